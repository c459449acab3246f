"""Making and grading a run's remaining trials, several at a time, and storing each as it finishes."""

import asyncio
import shutil
import threading
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from casewright.base.authors import now
from casewright.base.conversation import Conversation, transcript
from casewright.base.errors import CasewrightError, UsageError
from casewright.base.formats.jsonl import Appender
from casewright.base.machine_paths import portable
from casewright.base.progress import Progress, unwatched
from casewright.base.settings import TargetSettings
from casewright.base.workers import run_workers
from casewright.dataset.case import Case
from casewright.dataset.checks import ProgramCheck, Score
from casewright.grading.checks import run_checks
from casewright.runs.engine.budget import Budget, BudgetSpentError
from casewright.runs.engine.caller import Caller
from casewright.runs.engine.jobs import TrialJob, remaining_jobs
from casewright.runs.engine.judge import judge_trial
from casewright.runs.engine.staging import Staging
from casewright.runs.store.arms import settings_of
from casewright.runs.store.records import GRADES, TRIALS, Grading, StoredRun, TrialRow, new_token
from casewright.runs.store.requests import request_for
from casewright.runs.store.results import Results, load_results
from casewright.targets.protocol import AllowanceError, VoidError

# A new run whose first trials are all void has a broken target, and more of them would show nothing.
MAX_OPENING_VOIDS = 25
# Workers that start together stay together, and then each reply waits while all the others are stored.
SECONDS_BETWEEN_STARTS, MAX_SECONDS_STARTING = 0.003, 0.1


def execute(
    run: StoredRun,
    *,
    target: TargetSettings | None = None,
    staging: Staging | None = None,
    concurrency: int | None = None,
    use_cache: bool = True,
    budget: Budget | None = None,
    regrade: bool = False,
    progress: Progress = unwatched,
    stop: threading.Event | None = None,
) -> Results:
    """Do what remains: missing and void trials, and missing grades. Setting `stop` ends it early.

    A suite gives its own `target`, having checked it against its freeze.
    Every finished trial is kept, however this ends. A run that is refused before its first is removed.
    """
    with run.writing():
        if run.header.suite and not target:
            cause = f"the run {run.name} belongs to the suite {run.header.suite}"
            raise UsageError(cause, remedy="Repeat the command that started it; that goes on where it stopped.")
        earlier = load_results(run)
        session = _Session(earlier, remaining_jobs(earlier, regrade=regrade), budget or Budget(), progress, staging)
        try:
            asyncio.run(session.work(target, concurrency or run.header.concurrency, use_cache, stop))
        except CasewrightError as error:
            if not isinstance(error, AllowanceError) and not (run.folder / TRIALS).stat().st_size:
                shutil.rmtree(run.folder, ignore_errors=True)
            raise
    return replace(load_results(run, earlier.cases), stopped=session.stopped)


class _Session:
    """One sitting of work on a run."""

    def __init__(
        self, earlier: Results, jobs: list[TrialJob], budget: Budget, progress: Progress, staging: Staging | None
    ) -> None:
        self._staging = staging
        self._earlier = earlier
        self._run = earlier.run
        self._jobs = jobs
        self._budget = budget
        self._progress = progress
        self._done = earlier.planned - len(jobs)
        self._has_worked = bool(earlier.trials)
        self._target: Caller | None = None
        self._judge: Caller | None = None
        self._denied: set[str] = set()
        self._spent: AllowanceError | None = None
        self.stopped: str | None = None

    async def work(
        self, target: TargetSettings | None, concurrency: int, use_cache: bool, stop: threading.Event | None
    ) -> None:
        run, header = self._run, self._run.header
        async with AsyncExitStack() as stack:
            if any(not job.graders for job in self._jobs):
                settings = target or settings_of(run.project, header.arm, "Put it back as it was, or start a new run.")
                folder = run.project.root / (header.arm.folder or "")
                caller = Caller(header.arm, settings, folder, self._budget, use_cache=use_cache, staging=self._staging)
                self._target = await stack.enter_async_context(caller)
            if header.judge and any(job.case.rubric for job in self._jobs):
                remedy = f"`casewright runs regrade {run.name}` has today's judge grade every output."
                settings = settings_of(run.project, header.judge, remedy)
                caller = Caller(header.judge, settings, run.project.root, self._budget, use_cache=use_cache)
                self._judge = await stack.enter_async_context(caller)
            self._trials = stack.enter_context(Appender(run.folder / TRIALS))
            self._grades = stack.enter_context(Appender(run.folder / GRADES))
            jobs = iter(self._jobs)
            count = min(concurrency, len(self._jobs))
            gap = min(SECONDS_BETWEEN_STARTS, MAX_SECONDS_STARTING / max(1, count))
            await run_workers([self._worker(jobs, number * gap) for number in range(count)], stop)
        if self._spent:
            raise self._spent

    async def _worker(self, jobs: Iterator[TrialJob], delay: float) -> None:
        await asyncio.sleep(delay)
        while not self.stopped and (job := next(jobs, None)):
            try:
                trial = self._run.trial_at(job.earlier.offset) if job.earlier and job.graders else await self._try(job)
                await self._grade(job.case, trial, job.graders)
            except BudgetSpentError as error:
                self.stopped = error.cause
                return
            except AllowanceError as error:  # The calls in flight are paid for, so they may finish.
                self.stopped, self._spent = error.cause, error
                return
            self._done += 1
            self._progress(self._done, self._earlier.planned)
            if not self._has_worked and MAX_OPENING_VOIDS <= self._done < len(self._jobs):
                self.stopped = f"stopped because the first {self._done} trials were all void"
            await asyncio.sleep(0)  # Cached replies never wait, and Ctrl-C must still be heard.

    async def _try(self, job: TrialJob) -> TrialRow:
        assert self._target
        made = partial(TrialRow, case=job.case.id, trial=job.trial, attempt=new_token(), at=now())
        request = request_for(job.case, self._run.header.arm, job.trial)
        try:
            # What a person called void must not come back from the cache.
            answer = await self._target.ask(request, fresh=job.earlier is not None)
        except VoidError as error:
            trial = made(void=portable(str(error), self._run.project.root) or "the call failed")
        else:
            trial = made(**vars(answer))
            self._has_worked = True
            self._warn_of_denials(answer.reply)
        self._trials.add(trial.to_json())
        return trial

    def _warn_of_denials(self, reply: Conversation) -> None:
        """At once, so that the run can be stopped before more is paid for, and once for each tool."""
        if self._staging and (tools := {call.name for call in reply.tool_calls if call.denied} - self._denied):
            self._denied |= tools
            self._staging.warn(
                f"The agent was denied permission to use {', '.join(sorted(tools))}, so its trials may fail. "
                "Allow that in the target's command: Claude Code takes `--permission-mode acceptEdits "
                "--allowedTools Bash,Skill`, and Codex `--sandbox workspace-write`."
            )

    async def _grade(self, case: Case, trial: TrialRow, graders: set[str]) -> None:
        if not (reply := trial.reply):
            return
        graders = graders or self._earlier.graders_for(case, truncated=reply.truncated)
        if "checks" in graders:
            for _ in (check for check in case.checks if isinstance(check, Score)):
                await self._budget.reserve()  # Such a command is a judge, and is paid for like one.
                self._budget.settle(None)
            lines, error = await run_checks(case, reply, self._run.project.root, self._prompt_for_checks(case))
            self._grades.add(Grading.of_checks(case, trial, lines, error).to_json())
        if "judge" in graders and self._judge and (arm := self._run.header.judge):
            self._grades.add((await judge_trial(self._judge, arm.fingerprint, case, trial, reply)).to_json())

    def _prompt_for_checks(self, case: Case) -> str:
        """Only a program is shown what the target was sent."""
        is_wanted = any(isinstance(check, ProgramCheck) for check in case.checks)
        return transcript(request_for(case, self._run.header.arm, 1).messages) if is_wanted else ""
