"""Two agents on a suite's approved tasks. Each task is a case, and each trial gets a copy of its repository."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.flags import Flag
from casewright.base.text import one_line
from casewright.calls.options import CallOptions
from casewright.calls.setup import TargetSetup
from casewright.calls.workspaces.workspace import HIDDEN, START, Workspace, require_agent
from casewright.checks.programs import Inspect
from casewright.dataset.case import Case
from casewright.dataset.content import standalone_case
from casewright.engine.plans.experiments import Experiment, SuiteArm
from casewright.engine.plans.preflight import choose_judge
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import checksum
from casewright.runs.arms import arm_of
from casewright.runs.origins import FromSuite
from casewright.runs.results import Results
from casewright.settings import load_settings
from casewright.tasks.repository import prepare, write_hidden_tests
from casewright.tasks.suites import CommandList, SessionKind, Task, TaskSuite

ARMS = ("baseline", "candidate")
SECONDS_FOR_A_CHECK = 600
INSTRUCTIONS: dict[SessionKind, str] = {
    "code-review": "Review the change that is staged in this repository (`git diff --cached`). Report each fault with "
    "its place and its consequence. Change nothing.",
    "spec-review": "Review this repository, with whatever is staged (`git diff --cached`), against its specification. "
    "Report where the two differ. You may commit and push to origin.",
    "process": "Implement the ticket in this repository, and say what you did.",
}
AgentArm = Annotated[str, Flag("A command target, or TARGET:PROMPT_FILE.", "ARM", offers="agents")]
_BULLET = re.compile(r"^[-*] +", re.MULTILINE)


def origin_of(suite: TaskSuite) -> FromSuite:
    return FromSuite(kind="tasks", name=suite.name)


def case_of(task: Task) -> Case:
    manifest, inputs, grading = task.manifest, task.input_files(), task.manifest.process_grading
    commands: dict[str | None, CommandList] = {None: manifest.checks}
    commands |= {"fail to pass": grading.fail_to_pass, "pass to pass": grading.pass_to_pass} if grading else {}
    test = manifest.model_dump(mode="json", include={"sandbox"}, exclude_defaults=True)
    test |= {"type": "inspect", "timeout": SECONDS_FOR_A_CHECK}
    criteria = manifest.criteria.strip()
    fields = {
        "class": manifest.session,
        "input": INSTRUCTIONS[manifest.session] + (f"\n\nRead first: {', '.join(inputs)}" if inputs else ""),
        "rubric": [one_line(one) for one in _BULLET.split(criteria)[1:]] if _BULLET.match(criteria) else [criteria],
        "checks": [test | {"name": name, "command": command} for name, group in commands.items() for command in group],
    }
    # The commits and the inputs are part of the question, so a run with others is not comparable.
    given = {name: checksum(path) or "" for name, path in inputs.items()}
    given |= {".git/base": manifest.base, ".git/change": manifest.change}
    return standalone_case(task.name, fields, str(task.file)).replace(media=given, verbatim=True)


@dataclass(frozen=True)
class TaskOptions:
    """The experiment

    For example: --baseline old-agent --candidate new-agent --trials 3
    """

    baseline: AgentArm
    candidate: AgentArm
    judge: Annotated[
        str | None, Flag("Grades the written criteria. Without one, a person does.", "NAME", offers="judges")
    ] = None
    trials: Annotated[int | None, Flag("[default: the suite's trials_per_arm]", "K", least=1)] = None
    task: Annotated[Sequence[str], Flag("[default: every approved task]", "TASK")] = ()
    name: Annotated[str | None, Flag("The runs are RUN-baseline and RUN-candidate.", "RUN")] = None


@dataclass(frozen=True)
class TaskRun:
    tasks: list[Task]
    experiment: Experiment
    places: dict[str, Workspace]
    """Filled only as it is carried out, so that a plan is quick."""

    @classmethod
    def plan(cls, project: ProjectFolder, suite: TaskSuite, options: TaskOptions) -> "TaskRun":
        named = [suite.task(name) for name in dict.fromkeys(options.task)]
        tasks = [task for task in named or suite.tasks if task.is_approved]
        if not tasks or len(tasks) < len(named):
            cause = "a proposed task is never run" if named else f"the suite {suite.name} has no approved task"
            raise UsageError(cause, remedy="Read one, then run `casewright task approve`.")
        cases = list(map(case_of, tasks))
        places: dict[str, Workspace] = {}
        agents = zip(ARMS, (options.baseline, options.candidate), strict=True)
        arms = [_arm(project, suite, label, given, places) for label, given in agents]
        judge = choose_judge(project, load_settings(project), options.judge, cases)
        trials = options.trials or suite.manifest.trials_per_arm
        is_private = not suite.folder.resolve().is_relative_to(project.root.resolve())
        experiment = Experiment(project, origin_of(suite), cases, arms, trials, judge, options.name, is_private)
        return cls(tasks, experiment, places)

    def carry_out(self, call_options: CallOptions) -> list[Results]:
        """Every task is prepared before the first trial, so that one which cannot be costs nothing."""
        self.experiment.admit(call_options)
        with TemporaryDirectory(prefix="casewright-") as scratch:
            for done, (task, case) in enumerate(zip(self.tasks, self.experiment.cases, strict=True)):
                call_options.progress("Preparing", done, len(self.tasks))
                if call_options.stop.is_set():
                    raise UnfinishedError("stopped before any trial")
                (bundle := Path(scratch, str(done))).mkdir()
                tree = prepare(task, bundle / START)
                write_hidden_tests(task, bundle / HIDDEN)
                checks = tuple(one for one in case.checks if isinstance(one, Inspect))
                self.places[case.id] = Workspace(bundle, checks, tree, hide=(task.repository, task.folder.parents[2]))
            return self.experiment.carry_out(call_options)


def _arm(project: ProjectFolder, suite: TaskSuite, label: str, given: str, places: dict[str, Workspace]) -> SuiteArm:
    known, (name, _, prompt) = load_settings(project), given.partition(":")
    agent = require_agent(name, known.targets[name := known.target_name(name)])
    agent = agent.in_folders(suite.manifest.stated_sandbox)
    arm = arm_of(project, name, agent).with_prompt(project, project.root / prompt if prompt else None)
    return SuiteArm(label, arm, agent, TargetSetup(places.__getitem__))
