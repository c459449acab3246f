"""One arm's share of the work: making its trials, grading them, and storing each as it finishes."""

from collections import deque
from collections.abc import Collection, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial

from casewright.base.errors import UsageError
from casewright.calls.cache import may_reuse
from casewright.calls.caller import Caller, Response
from casewright.calls.faults import within_the_trial
from casewright.calls.options import CallOptions
from casewright.calls.setup import TargetSetup
from casewright.checks.programs import Score
from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case
from casewright.engine.dialogue.exchange import Ask, Journal, Responder, TrialProgress, converse
from casewright.engine.dialogue.resumption import (
    Checkpointed,
    checkpoint_file,
    refuse_to_repeat_turns,
    require_no_calls,
)
from casewright.engine.dialogue.side_effects import has_inert_tools
from casewright.engine.dialogue.tool_names import near_misses, only_forbids, refuse_idle_checks, unknown_tools
from casewright.engine.dialogue.toolbox import ToolSources, WithState
from casewright.engine.dialogue.users import Script, SilentUserError, UserSimulator
from casewright.engine.jobs import TrialJob, remaining_jobs
from casewright.engine.watching import Watch, watched
from casewright.files.authors import now
from casewright.files.formats.jsonl import Appender
from casewright.files.formats.storable import storable, valid_text
from casewright.grading.asking import JudgeOfChecks, OpenJudge
from casewright.grading.checks import run_checks
from casewright.grading.identity import pinned_judge
from casewright.programs.machine_paths import portable
from casewright.runs.arms import settings_of
from casewright.runs.loading import load_results
from casewright.runs.origins import FromProgram
from casewright.runs.provenance.code_hashes import hold_code
from casewright.runs.provenance.file_snapshot import can_read_the_project, holding_files
from casewright.runs.records import GRADES, TRIALS, StoredRun, new_token
from casewright.runs.redaction.grading import as_far_as_seen, hides_secret
from casewright.runs.redaction.masked_trials import grading_masker
from casewright.runs.requests import request_for
from casewright.runs.rows import CallCost, Grading, TrialRow
from casewright.sandbox.settings import table_of
from casewright.targets.command import CommandSettings
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import CrashError, TargetSettings, ToolDefinition, ToolUserSettings, VoidError
from casewright.targets.python.functions import PythonSettings

# A new run whose first trials all crash or are void has a broken target, and more of them would show nothing.
MAX_OPENING_FAULTS = 25


@dataclass(frozen=True)
class RunJob:
    run: StoredRun
    target: TargetSettings | None = None
    """A suite gives its own, having checked it against its freeze. Otherwise it is the project's."""
    setup: TargetSetup = TargetSetup()
    cases: Sequence[Case] = ()
    """Those of a run that has just been made, which need not be read back."""
    regrade: bool = False
    """Grade every stored output again, and make no trial."""
    only: Collection[tuple[str, int]] | None = None
    """The trials to see to, by case and number, when not all of them."""
    imported: Sequence[TrialRow] = ()
    """Those of a run that has just been imported, which were stored without their secrets."""
    suite_judge: Sequence[str] = ()
    """The command that a prompt suite names as its judge. Any other came in a case, and is confined."""
    watch: Watch | None = None
    user: Responder | None = None
    """A person, who speaks once the case's own turns are over."""


def _crashed(steps: TrialProgress, cause: str) -> Response:
    """A failed trial, with all that it had done until then."""
    said = Conversation.of(steps.messages).without_native().replace(usage=steps.of_target.usage)
    return Response(said.replace(crashed=True, truncated=True, stopped=cause), said.latency, steps.cost, cached=False)


class RunWorker:
    def __init__(self, run_job: RunJob, call_options: CallOptions) -> None:
        if (suite := run_job.run.header.origin.suite) and not run_job.target:
            cause = f"the run {run_job.run.name} belongs to the suite {suite}"
            raise UsageError(cause, remedy="Repeat the command that started it; that goes on where it stopped.")
        if run_job.run.header.no_cache and not run_job.regrade:
            call_options = replace(call_options, use_cache=False)
        self._job, self._call_options, self.run = run_job, call_options, run_job.run
        self.earlier = load_results(run_job.run, {case.id: case for case in run_job.cases} or None)
        jobs = remaining_jobs(self.earlier, regrade=run_job.regrade)
        self.jobs = deque(job for job in jobs if run_job.only is None or job.key in run_job.only)
        self.planned = self.earlier.planned if run_job.only is None else len(run_job.only)
        self.stopped: str | None = None
        self._opening_faults: list[str] | None = None if self.earlier.trials else []
        self._imported = {one.attempt: one for one in run_job.imported}
        self._masked = grading_masker(self.run)
        self._denied: set[str] = set()
        self._warned: set[str] = set()
        self._unchecked: list[Case] = []

    async def open(self, stack: AsyncExitStack) -> None:
        """Only what its jobs need, so that grading asks for no key of the target's."""
        project, header, call_options = self.run.project, self.run.header, self._call_options
        if isinstance(header.origin, FromProgram):  # Before a call is paid for that nothing here could grade.
            for check in (check for job in self.jobs for check in job.case.checks if check.type == "python"):
                check.admit(project.root)
        if unmade := [job for job in self.jobs if not job.graders]:
            remedy = "Put it back as it was, or start a new run."
            settings = self._job.target or settings_of(project, header.arm, remedy)
            hold_code(self.run, "arm", header.arm)
            # A suite has frozen its own files.
            if not header.origin.suite and any(map(can_read_the_project, filter(None, (header.arm, header.user)))):
                stack.enter_context(holding_files(self.run))
            reuses, setup = call_options.reuse_replies and may_reuse(header), self._job.setup
            setup = setup.of_cases(job.case for job in unmade)
            caller = Caller(header.arm, settings, project.root, call_options, setup, reuses=reuses)
            self._target = await stack.enter_async_context(caller)
            self._tools = (
                ToolSources(project, settings)
                if isinstance(settings, ToolUserSettings) and settings.is_given_tools
                else None
            )
            self._unchecked = [job.case for job in unmade]
            if self._tools and not self.earlier.trials:
                await self._refuse_idle_checks(self._tools)
            if self._tools and not self._tools.has_any:
                self._warn_of_unknown_tools(self._tools, ())
            if header.user and any(job.case.dialogue.user for job in unmade):
                simulator = settings_of(project, header.user, remedy)
                hold_code(self.run, "user", header.user)
                caller = Caller(header.user, simulator, project.root, call_options, reuses=reuses)
                self._user = await stack.enter_async_context(caller)
            # What a function remembered went with its process, and a confined command's folder with its run.
            self._forgets = isinstance(settings, PythonSettings) or (
                isinstance(settings, CommandSettings) and bool(settings.sandbox)
            )
            sandbox = table_of(settings.sandbox) if isinstance(settings, CommandSettings) else None
            is_contained = isinstance(settings, ModelSettings) or bool(sandbox and not sandbox.network)
            self._may_repeat_turns = settings.repeat_calls or is_contained
            self._may_repeat = settings.repeat_calls or has_inert_tools(project, settings)
            resumed = [job.key for job in unmade if not job.is_fresh]
            self._journal = stack.enter_context(Journal(self.run, resumed))
        if header.judge and any(job.case.judge_calls for job in self.jobs):
            remedy = f"`casewright runs regrade {self.run.name}` has today's judge grade every output."
            judge = pinned_judge(project, header.judge, remedy)
            hold_code(self.run, "judge", header.judge, afresh=self._job.regrade)
            self._judge = await OpenJudge.open(judge, project.root, call_options, stack)
        if not header.arm.is_traces:  # A batch has no file of trials, and none to make.
            self._trials = stack.enter_context(Appender(self.run.folder / TRIALS))
        self._grades = stack.enter_context(Appender(self.run.folder / GRADES))

    async def do(self, job: TrialJob) -> None:
        if job.earlier and job.graders:
            stored = self.run.trial_at(job.earlier.offset)
            trial = self._imported.get(job.earlier.attempt) or stored
            is_whole = job.earlier.attempt in self._imported
        else:
            stored = trial = await self._make(job)
            is_whole = True
        if reply := trial.reply:
            graders = job.graders or self.earlier.graders_for(job.case, truncated=reply.truncated)
            judged = job.earlier.gradings.get("judge") if job.earlier and job.graders else None
            if judged and not judged.error and hides_secret(reply):  # This judge has seen more than is stored.
                graders = graders - {"judge"}
            await self._grade(job.case, stored, self.run.opened(job.case, reply, trial), graders, is_whole=is_whole)

    async def _make(self, job: TrialJob) -> TrialRow:
        made = partial(TrialRow, case=job.case.id, trial=job.trial, attempt=new_token(), at=now())
        steps = self._journal.of(job.key)
        if (earlier := job.earlier) and job.is_fresh:
            steps.waste(
                CallCost.total([CallCost(usage=earlier.usage, cost=earlier.cost), earlier.wasted]), earlier.user
            )
        try:
            with within_the_trial():
                response = await self._converse(job, steps)
        except CrashError as error:
            response = _crashed(steps, portable(valid_text(str(error)), self.run.project.root) or "it crashed")
            self._trials.add((trial := made(**vars(response), user=steps.of_user, wasted=steps.wasted)).to_line())
            self._finish(job, steps)
            self._count_fault("all crashed")
        except VoidError as error:
            cause = portable(valid_text(str(error)), self.run.project.root) or "the call failed"
            if isinstance(error, SilentUserError):
                steps.waste(user=CallCost(usage=error.usage, cost=error.cost))
            trial = made(
                void=cause, usage=steps.of_target.usage, cost=steps.cost, user=steps.of_user, wasted=steps.wasted
            )
            self._trials.add(trial.to_line())
            steps.waste(steps.broken)
            self._count_fault("were all void")
        else:
            self._trials.add((trial := made(**vars(response), user=steps.of_user, wasted=steps.wasted)).to_line())
            self._finish(job, steps)
            self._opening_faults = None
            self._warn_of_denials(response.reply)
            for warning in () if self._tools else near_misses(job.case, response.reply):
                self._warn_once(warning)
        return trial

    def _finish(self, job: TrialJob, steps: TrialProgress) -> None:
        self._journal.finish(job.key)
        if self._tools and self._tools.has_any:
            with suppress(OSError):
                checkpoint_file(self.run, steps.session).unlink()

    async def _converse(self, job: TrialJob, steps: TrialProgress) -> Response:
        dialogue = job.case.dialogue
        # A target that read the note in a secret's place could not give the secret away.
        if steps.messages and (self._forgets or hides_secret(steps.messages)):
            if not self._may_repeat:
                require_no_calls(steps.messages, dialogue.tool_results if self._tools else ())
            if not self._may_repeat_turns:
                refuse_to_repeat_turns()
            steps.start_over()
        request = request_for(job.case, self.run.header.arm, job.trial, steps.session)
        users: list[Responder] = [Script(dialogue.turns)] if dialogue.turns else []
        if dialogue.user:
            users.append(UserSimulator(dialogue.user, self._user.in_conversation(fresh=job.is_fresh), request))
        if self._job.user:
            users.append(self._job.user)
        ask = self._asking(steps, self._target.in_conversation(fresh=job.is_fresh))
        if self._tools and (self._tools.has_any or dialogue.tool_results):
            async with self._tools.toolbox(dialogue.tool_results) as toolbox:
                self._warn_of_unknown_tools(self._tools, toolbox.provided)
                file = checkpoint_file(self.run, steps.session)
                tools = toolbox if self._may_repeat else Checkpointed(toolbox, dialogue.tool_results, file)
                if not (changed := await tools.restore(steps.messages)):
                    request = replace(request, tools=toolbox.definitions)
                    users = [WithState(user, toolbox) for user in users] if job.case.turn_of else users
                    response = await converse(ask, request, [tools, *users], steps)
                    return replace(response, reply=response.reply.replace(state=await toolbox.state()))
            self._warn_once(f"The tool {changed} answers otherwise than before, so interrupted trials begin again.")
            steps.start_over()
            return await self._converse(job, steps)
        if users:
            return await converse(ask, request, users, steps)
        response = await self._asking(steps, partial(self._target.ask, fresh=job.is_fresh))(request)
        return replace(response, reply=response.reply.without_native())

    def _asking(self, steps: TrialProgress, ask: Ask) -> Ask:
        return partial(steps.paying, watched(ask, steps, self._job.watch) if self._job.watch else ask)

    def _count_fault(self, fault: str) -> None:
        if (faults := self._opening_faults) is not None:
            faults.append(fault)
            if len(faults) >= MAX_OPENING_FAULTS and self.jobs:
                all_alike = fault if len(set(faults)) == 1 else "all crashed or were void"
                self.stopped = f"stopped because the first {len(faults)} trials {all_alike}"

    async def _refuse_idle_checks(self, tools: ToolSources) -> None:
        """Before any arm's first call. A source that cannot be opened is left for the trials to report."""
        cases = [case for case in self._unchecked if any(map(only_forbids, case.numbered_checks.values()))]
        if cases and tools.has_any:
            with suppress(VoidError):
                async with tools.toolbox(()) as toolbox:
                    provided = toolbox.provided
                refuse_idle_checks(self.run.header.arm.target, cases, provided, tools.model.own_tool_names)

    def _warn_of_unknown_tools(self, tools: ToolSources, provided: Sequence[ToolDefinition]) -> None:
        """For all cases at once. A server names its tools only when a trial opens it, just before the first call."""
        cases, self._unchecked = self._unchecked, []
        for warning in unknown_tools(self.run.header.arm.target, cases, provided, tools.model.own_tool_names):
            self._call_options.warn(warning)

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self._call_options.warn(warning)

    def _warn_of_denials(self, reply: Conversation) -> None:
        """At once, so that the run can be stopped before more is paid for, and once for each tool."""
        if tools := {call.name for call in reply.tool_calls if call.denied} - self._denied:
            self._denied |= tools
            self._call_options.warn(
                f"The agent was denied permission to use {', '.join(sorted(tools))}, so its trials may fail. "
                "Allow that in the target's command: Claude Code takes `--permission-mode acceptEdits "
                "--allowedTools Bash,Skill`, and Codex `--sandbox workspace-write`."
            )

    async def _grade(
        self, case: Case, trial: TrialRow, reply: Conversation, graders: Collection[str], *, is_whole: bool
    ) -> None:
        if "checks" in graders:
            for _ in (check for check in case.numbered_checks.values() if isinstance(check, Score)):
                await self._call_options.budget.reserve()  # Such a command is a judge, and is paid for like one.
                self._call_options.budget.settle(None)
            asks = self.run.header.judge and any(check.ASKS_JUDGE for check in case.every_check)
            judge = JudgeOfChecks(self._judge, case, trial.trial) if asks else None
            try:
                with within_the_trial():
                    lines, error = await run_checks(case, reply, self.run.project.root, self._job.suite_judge, judge)
            except VoidError as fault:
                lines, error = {}, portable(str(fault), self.run.project.root)
            grading = Grading.of_checks(case, trial, lines, error)
            grading = self._masked(storable(judge.charged(grading) if judge else grading), trial)
            self._grades.add((grading if is_whole else as_far_as_seen(grading, self.run, case, reply)).to_line())
        if "judge" in graders and self.run.header.judge:
            grading = storable(await self._judge.grade(case, reply, trial.trial, trial.attempt))
            self._grades.add(self._masked(grading, trial).to_line())
