"""Before any call: refusing what a target or a judge could not do, and warning of what the user may not mean."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from casewright.base.conversation import Conversation
from casewright.base.errors import DataError, UsageError, choices
from casewright.base.inputs import media_of
from casewright.base.processes import PYTHON
from casewright.base.project import ProjectFolder
from casewright.base.sandbox.launcher import Launcher
from casewright.base.sandbox.settings import without_access
from casewright.base.text import counted
from casewright.checks.effects import State
from casewright.checks.programs import Inspect
from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.grading.judge import judge_request
from casewright.runs.store.arms import Arm, arm_of
from casewright.runs.store.judges import load_judge
from casewright.runs.store.records import Header, list_runs
from casewright.runs.store.requests import request_for
from casewright.settings import NO_JUDGE, Settings, load_settings
from casewright.targets.command import CommandSettings
from casewright.targets.protocol import Target, TargetSettings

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
    player = settings.targets[settings.target_name(name)]
    player.open(project.root)
    return arm_of(project, name, player)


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
    shows_no_tools = isinstance(settings, CommandSettings) and settings.output == "text"
    has_state = any(source.state for source in load_settings(project).tools_of(settings).values())
    for case in cases:
        require_media(project, case, outside_media=outside_media)
        target.admit(request_for(case, arm, 1))
        for check in case.numbered_checks.values():
            check.admit(project.root)
            if isinstance(check, Inspect) and not in_folders:
                remedy = "Run it with `skill runtime` or `task run`, or leave it out with --exclude."
                raise UsageError("inspects an agent's folder, and this run makes none", place=case.id, remedy=remedy)
            if isinstance(check, Inspect) and check.command and not elsewhere:
                _admit_test(check, settings, project)
            if isinstance(check, State) and not has_state:
                cause = f"checks the tools' state, and the target {arm.target} has no tools that report one"
                remedy = "Give a model tools that have a `state`, or leave the case out with --exclude."
                raise UsageError(cause, place=case.id, remedy=remedy)
            if check.READS_CALLS and shows_no_tools:
                cause = "checks tool calls, and a command that prints plain text reports none"
                raise UsageError(cause, place=case.id, remedy='Set the target\'s output = "json", or a stream format.')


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
    if header.arm.prompt is None and not header.arm.is_imported:
        yield from _forgotten_prompt(project, header.arm.target)


def _adding_checks(project: ProjectFolder, case: Case) -> str:
    dataset, file = Dataset(project), case.source.file if case.source and case.source.imported else ""
    mapping = dataset.read(dataset.manifest).imports.get(file)
    if mapping and not mapping.dialect:
        expected = [] if case.expected else ["--expected", mapping.class_ or "COLUMN"]
        words = ["import", file, *expected, "--check", "equals"]
    else:
        words = ["update", case.id, *([] if case.expected else ["--set", "expected=ANSWER"]), "--check-add", "equals"]
    return shlex.join(["casewright", "dataset", *words, "--why", "Add a check"])


def _forgotten_prompt(project: ProjectFolder, target: str) -> Iterator[str]:
    with suppress(DataError):  # A damaged run must not keep a new one from starting; `doctor` names it.
        last = next(
            (run for run in list_runs(project) if run.header.arm.target == target and not run.header.origin.suite), None
        )
        if last and (file := last.header.arm.prompt_file):
            flag = shlex.join(["--prompt", file])
            yield f"This run has no prompt, but the last run of {target}, {last.name}, had one: {flag}"
