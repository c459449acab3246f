"""Before any call: refusing what a target or a judge could not do, and warning of what the user may not mean."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.text import counted, first_of
from casewright.checks.check import Check
from casewright.checks.effects import Limit, State
from casewright.checks.programs import Inspect
from casewright.conversations.conversation import Conversation
from casewright.conversations.inputs import media_of, messages_of
from casewright.dataset.case import Case
from casewright.dataset.dialogue import FORMAT_KEY, dialogue_in
from casewright.dataset.migrations import shadowed_fields
from casewright.dataset.store.dataset import Dataset
from casewright.engine.dialogue.tool_names import refuse_idle_checks
from casewright.engine.plans.cases import refuse_unsound
from casewright.engine.plans.prompts import admit_prompt
from casewright.files.project import ProjectFolder
from casewright.grading.embedders import require_embedder
from casewright.grading.identity import load_judge
from casewright.grading.judge import judge_request
from casewright.programs.processes import PYTHON
from casewright.runs.arms import Arm, arm_of
from casewright.runs.records import Header, list_runs
from casewright.runs.requests import request_for
from casewright.sandbox.launcher import Launcher
from casewright.sandbox.settings import SandboxSettings, table_of, without_access
from casewright.settings import NO_JUDGE, Settings, load_settings
from casewright.targets.command import CommandSettings
from casewright.targets.models.settings import ModelSettings
from casewright.targets.prices import pricing_of
from casewright.targets.protocol import Target, TargetSettings, ToolUserSettings
from casewright.targets.web.application import HttpSettings

_BARE_NAME = re.compile(r"[\w.-]+")


def choose_judge(project: ProjectFolder, settings: Settings, name: str | None, cases: Sequence[Case]) -> Arm | None:
    """The named judge, else the default, checked against every case that it will grade."""
    name = name or settings.defaults.judge
    if name is None or (name == NO_JUDGE and name not in settings.targets):
        return None
    judge = load_judge(project, name)
    for voter in judge.voters:
        target = voter.settings.open(project.root)
        for case in (case for case in cases if case.rubric):
            target.admit(judge_request(case, Conversation(output=""), 1))
    return judge.arm


def choose_user(project: ProjectFolder, settings: Settings, name: str | None, cases: Sequence[Case]) -> Arm | None:
    """The named target, else the default, if any case has a simulated user."""
    name = name and settings.target_name(name)
    if not (first := next((case for case in cases if case.dialogue.user), None)):
        return None
    if not (name := name or settings.defaults.user):
        remedy = (
            f"Name the target that plays it with --user, or as `user` under [defaults]. {choices('', settings.targets)}"
        )
        raise UsageError("has a simulated user, and nobody to play it", place=first.id, remedy=remedy)
    simulator = settings.targets[settings.target_name(name)]
    simulator.open(project.root)
    if isinstance(simulator, HttpSettings) and not simulator.sends("messages", "prompt"):
        cause = f"the simulated user's goal will not be sent to {name}"
        raise UsageError(cause, remedy="Put {{messages}} or {{prompt}} in its body.")
    return arm_of(project, name, simulator)


def admit_cases(
    project: ProjectFolder,
    settings: TargetSettings,
    arm: Arm,
    cases: Sequence[Case],
    *,
    outside_media: bool,
    in_folders: bool = False,
    elsewhere: bool = False,
) -> None:
    """With `elsewhere` the calls are made on a cluster, so its keys and programs need not be here."""
    target = Target() if elsewhere else settings.open(project.root)
    states = [name for name, source in load_settings(project).tools_of(settings).items() if source.state]
    is_priced = cache(lambda: pricing_of(settings) is not None)  # The list of prices is slow to load.
    refuse_unsound(cases)
    if any(check.type in ("similar", "not_similar") for case in cases for check in case.every_check):
        require_embedder(project.root)
    admit_prompt(project.root, settings, arm, cases)
    if isinstance(settings, ModelSettings) and not settings.tools:
        refuse_idle_checks(arm.target, cases, (), settings.own_tool_names)
    for case in cases:
        require_media(project, case, outside_media=outside_media)
        is_confined = isinstance(settings, CommandSettings) and settings.sandbox
        if elsewhere and is_confined and (case.dialogue.turns or case.dialogue.user):
            cause = "is a conversation, and a confined command's folder cannot follow it from worker to worker"
            raise UsageError(cause, place=case.id, remedy="Run it without --cluster, or leave it out with --exclude.")
        target.admit(replace(request_for(case, arm, 1), case=case.name))
        for check in case.numbered_checks.values():
            check.admit(project.root)
        for check in case.every_check:
            if isinstance(check, Inspect) and not in_folders:
                remedy = "Run it with `skill runtime` or `task run`, or leave it out with --exclude."
                raise UsageError("inspects an agent's folder, and this run makes none", place=case.id, remedy=remedy)
            if isinstance(check, Inspect) and check.command and not elsewhere:
                _admit_test(check, settings, project)
            for cause, remedy in _unmeasured(check, arm.target, settings, states, is_priced):
                raise UsageError(cause, place=case.id, remedy=remedy)


def _unmeasured(
    check: Check, target: str, settings: TargetSettings, states: Sequence[str], is_priced: Callable[[], bool]
) -> Iterator[tuple[str, str]]:
    """Why no trial of this target could record what the check reads, and the remedy."""
    if isinstance(check, State) and not states:
        cause = f"checks the tools' state, and the target {target} has no tools that report one"
        yield cause, "Give a model tools that have a `state`, or leave the case out with --exclude."
    elif isinstance(check, State) and (check.source not in states if check.source else len(states) > 1):
        cause = f"checks the tools' state, and does not name one of the target {target}'s as its `source`"
        yield cause, choices(check.source or "", states)
    if check.READS_CALLS and (remedy := settings.setting_needed_for("tool_calls")):
        yield f"checks tool calls, and the target {target} reports none", remedy
    if isinstance(check, Limit) and check.type in ("max_tokens", "max_cost"):
        if remedy := settings.setting_needed_for("usage"):
            yield f"has a {check.type} check, and the target {target} reports no tokens", remedy
        # An application's spans may name its models, or give their cost.
        is_agent = isinstance(settings, CommandSettings) and settings.output not in ("text", "json")
        if check.type == "max_cost" and (is_agent or isinstance(settings, ModelSettings)) and not is_priced():
            remedy = "Give it `prices = { input = …, output = … }` for a million tokens, or check max_tokens instead."
            yield f"has a max_cost check, and the target {target} has no prices", remedy


def _admit_test(check: Inspect, agent: TargetSettings, project: ProjectFolder) -> None:
    sandbox = check.sandbox or (isinstance(agent, CommandSettings) and without_access(agent.sandbox))
    # A program given by a path or a placeholder may appear only in the agent's folder.
    Launcher(sandbox, project.root).admit(check.command[:1] if _BARE_NAME.fullmatch(check.command[0]) else [PYTHON])


def require_media(project: ProjectFolder, case: Case, *, outside_media: bool) -> None:
    for location in (media.location for media in media_of(case.input) if media.is_local):
        if not (project.root / location).is_file():
            remedy = "Restore the file, or leave the case out with --exclude."
            raise UsageError(f"its media file {location} is missing", place=case.id, remedy=remedy)
        if not (outside_media or project.contains(location)):
            remedy = "If you mean to send it, pass --outside-media."
            raise UsageError(f"its media file {location} is outside the project", place=case.id, remedy=remedy)


def cautions(project: ProjectFolder, header: Header, cases: Sequence[Case]) -> Iterator[str]:
    """None of them stops the run."""
    is_graded = any(case.numbered_checks or (case.rubric and header.judge) for case in cases)
    lead = "" if is_graded else "Nothing will be graded. "
    if bare := [case for case in cases if not (case.rubric or case.numbered_checks)]:
        yield (
            f"{lead}There is no check and no rubric in {len(bare):,} of {counted(len(cases), 'case')}. "
            f"To compare each output with an expected answer:\n  {_adding_checks(project, bare[0])}\n"
            "After that, `casewright runs regrade` grades stored outputs without calling the target."
        )
    if not is_graded and len(bare) < len(cases):
        yield f"{'' if bare else lead}Rubric lines need a judge (--judge NAME), or your own grades afterwards."
    if header.arm.prompt is None and not header.arm.is_imported and not all(map(_has_system_message, cases)):
        yield from _forgotten_prompt(project, header.arm.target)
    if not header.arm.is_imported:
        targets = load_settings(project).targets
        own = targets.get(header.arm.target)
        if isinstance(own, ModelSettings) and own.params.get("model", own.model) != own.model:
            yield f"The target {header.arm.target} calls {own.model}. The `model` in its params is not sent."
        if isinstance(own, CommandSettings) and (sandbox := table_of(own.sandbox)):
            yield from _of_the_sandbox(project, header.arm.target, sandbox)
        yield from _unplayed(header.arm.target, own, cases)
        yield from _unsent(project, targets, header, cases)


def _of_the_sandbox(project: ProjectFolder, target: str, sandbox: SandboxSettings) -> Iterator[str]:
    if any((project.root / name).resolve() in (project.root, project.root / "dataset") for name in sandbox.read):
        yield f"The sandbox of {target} may read the dataset, with its answers. Name only what it needs in `read`."


def _unplayed(target: str, settings: TargetSettings | None, cases: Sequence[Case]) -> Iterator[str]:
    """The parts of cases that look like a dialogue, and will not reach the target."""
    is_given_results = isinstance(settings, ToolUserSettings) and settings.is_given_tools
    if not is_given_results and (recorded := [case for case in cases if case.dialogue.tool_results]):
        yield (
            f"The `tool_results` of {_named(recorded)} will not be used, since {target} runs its own tools. "
            "Only a model, or a function that has `tools`, is given them."
        )
    if lookalikes := [case for case in cases if dialogue_in(shadowed_fields(case))]:
        keys = " and ".join(f"`{key}`" for key in dialogue_in(shadowed_fields(lookalikes[0])))
        yield (
            f"The {keys} of {_named(lookalikes)} will not be used, since a case's file without `{FORMAT_KEY}` "
            f'holds data of your own there. If it is a conversation, add `"{FORMAT_KEY}": 2` to the file, '
            "and run `casewright doctor --repair`."
        )


def _unsent(
    project: ProjectFolder, targets: Mapping[str, TargetSettings], header: Header, cases: Sequence[Case]
) -> Iterator[str]:
    """What an endpoint that is sent only the latest message will never hear."""
    arm = header.arm

    def lacks(name: str, *more: str) -> bool:
        settings = targets.get(name)
        return isinstance(settings, HttpSettings) and not settings.sends("messages", "prompt", *more)

    remedy = "Put {{messages}} or {{prompt}} in its body."
    if lacks(arm.target, "session") and (talks := [one for one in cases if one.dialogue.turns or one.dialogue.user]):
        yield (
            f"Nothing will tell {arm.target} that the turns of {_named(talks)} belong together. "
            "Put {{session}} or {{messages}} in its body."
        )
    for voter in load_judge(project, header.judge.target).voters if header.judge else ():
        if lacks(voter.arm.target):
            yield f"The judge's instructions will not be sent to {voter.arm.target}. {remedy}"


def _named(cases: Sequence[Case]) -> str:
    return first_of([case.id for case in cases], "case")


def _adding_checks(project: ProjectFolder, case: Case) -> str:
    dataset, file = Dataset(project), case.source.file if case.source and case.source.imported else ""
    mapping = dataset.read(dataset.manifest).imports.get(file)
    if mapping and not mapping.dialect:
        expected = [] if case.expected else ["--expected", mapping.class_ or "COLUMN"]
        words = ["import", file, *expected, "--check", "equals"]
    else:
        words = ["update", case.id, *([] if case.expected else ["--set", "expected=ANSWER"]), "--check-add", "equals"]
    return shlex.join(["casewright", "dataset", *words, "--why", "Add a check"])


def _has_system_message(case: Case) -> bool:
    """As one made of a trace has. It needs no prompt, which would take that message's place."""
    return any(one.role in ("system", "developer") for one in messages_of(case.input))


def _forgotten_prompt(project: ProjectFolder, target: str) -> Iterator[str]:
    with suppress(DataError):  # A damaged run must not keep a new one from starting; `doctor` names it.
        last = next(
            (run for run in list_runs(project) if run.header.arm.target == target and not run.header.origin.suite), None
        )
        if last and (file := last.header.arm.prompt_file):
            flag = shlex.join(["--prompt", file])
            yield f"This run has no prompt, but the last run of {target}, {last.name}, had one: {flag}"
