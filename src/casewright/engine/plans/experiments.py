"""Runs whose cases come from a suite and not from the dataset: a prompt's, a skill's or a set of tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from casewright.base.errors import UsageError
from casewright.calls.options import CallOptions
from casewright.calls.setup import TargetSetup
from casewright.dataset.case import Case
from casewright.engine.growth import GrowingRuns
from casewright.engine.jobs import remaining_jobs
from casewright.engine.plans.plan import Estimate, Plan, estimate_remaining, free_name, new_header
from casewright.engine.plans.preflight import admit_cases
from casewright.engine.worker import RunJob
from casewright.files.formats.documents import digest
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic
from casewright.results.figures.summary import summarise
from casewright.runs.arms import Arm
from casewright.runs.loading import load_results
from casewright.runs.origins import FromSuite, Membership
from casewright.runs.records import Header, StoredRun, list_runs, run_names
from casewright.runs.results import Results
from casewright.sandbox.settings import SandboxSettings, for_agent
from casewright.targets.command import CommandSettings
from casewright.targets.protocol import TargetSettings


@dataclass(frozen=True)
class SuiteArm:
    """One arm of an experiment, before any call."""

    label: str
    arm: Arm
    target: TargetSettings
    setup: TargetSetup = field(default_factory=TargetSetup)


@dataclass(frozen=True)
class Experiment:
    """Some arms over the same cases. Repeating one goes on where it stopped."""

    project: ProjectFolder
    origin: FromSuite
    cases: Sequence[Case]
    arms: Sequence[SuiteArm]
    trials: int
    judge: Arm | None = None
    name: str | None = None
    is_private: bool = False
    """Its suite is kept out of the project, so git is to leave out its runs, which quote it."""

    def admit(self, call_options: CallOptions) -> None:
        """Refuse, before anything is paid for, what cannot work."""
        for one in self.arms:
            where = {"in_folders": one.setup.workspace is not None, "elsewhere": bool(call_options.cluster)}
            admit_cases(self.project, one.target, one.arm, self.cases, outside_media=False, **where)

    def estimates(self) -> list[tuple[Header, Estimate]]:
        """What each arm has left to do."""
        if runs := self._earlier() or self._made_in_another_sandbox():
            return [(run.header, estimate_remaining(load_results(run))) for run in runs]
        return [(plan.header, plan.estimate()) for plan in self._plans()]

    def carry_out(self, call_options: CallOptions) -> list[Results]:
        self.admit(call_options)
        for name in dict.fromkeys(one.arm.target for one in self.arms if _is_cut_off(one.target)):
            call_options.warn(
                f"{name} is confined with no network and no key, so it cannot reach a hosted model. "
                "If it needs one, take `sandbox = true` out of its target, which leaves it confined with both."
            )
        if runs := self._earlier() or self._made_in_another_sandbox():
            call_options.warn(f"Going on with {' and '.join(run.name for run in runs)}. A new name starts afresh.")
        runs = runs or [plan.start() for plan in self._plans()]
        for run in runs if self.is_private else ():
            write_atomic(run.folder / ".gitignore", "*\n")
        run_jobs = [RunJob(run, one.target, one.setup) for run, one in zip(runs, self.arms, strict=True)]
        return GrowingRuns(call_options).grow(run_jobs, self.origin.suite)

    @property
    def _identity(self) -> str:
        arms = [[one.arm.fingerprint for one in self.arms], self.judge and self.judge.fingerprint]
        return digest(
            [self.origin.suite, self.name, self.trials, arms, [[case.id, case.fingerprint] for case in self.cases]]
        )

    def _earlier(self) -> list[StoredRun]:
        """The same experiment's runs, unless they were unnamed and came to their end with no person's help."""
        latest = _arms_of(list_runs(self.project), self._identity)
        runs = [latest[one.label] for one in self.arms if one.label in latest]
        is_whole = len(runs) == len(self.arms)
        return runs if is_whole and (self.name or not all(map(_ended_by_itself, runs))) else []

    def _made_in_another_sandbox(self) -> list[StoredRun]:
        """Runs from before their agents were confined as they are now. Those with every trial can still be graded."""
        for sandbox in (False, True):
            then = replace(self, arms=[replace(one, arm=_with_sandbox(one, sandbox)) for one in self.arms])
            runs = then._earlier() if then._identity != self._identity else []
            if runs and all(job.graders for run in runs for job in remaining_jobs(load_results(run))):
                return runs
            if runs and self.name:
                cause = f"the run {runs[0].name} began {'in another sandbox' if sandbox else 'unconfined'}"
                remedy = f"Choose another name, or give the target `sandbox = {str(sandbox).lower()}` to go on with it."
                raise UsageError(cause, remedy=remedy)
        return []

    def _plans(self) -> list[Plan]:
        plans = []
        for one in self.arms:
            header = new_header(self.project, one.arm, self.judge, self.origin).replace(
                trials=self.trials, experiment=Membership(id=self._identity, arm=one.label)
            )
            wanted = self.name and (f"{self.name}-{one.label}" if self.arms[1:] else self.name)
            if wanted in run_names(self.project):
                cause = f"there already is a run {wanted!r}, with another target, prompt, judge or set of cases"
                raise UsageError(cause, remedy="A run cannot go on after those change. Choose another name.")
            name = free_name(self.project, wanted, f"{self.origin.name}-{one.label}")
            plans.append(Plan(self.project, name, header, self.cases, is_named=bool(wanted)))
        return plans


def _with_sandbox(one: SuiteArm, sandbox: bool) -> Arm:
    """Only where the target has an agent's default, since any other change of sandbox was the user's."""
    own = one.target.sandbox if isinstance(one.target, CommandSettings) else None
    if not (isinstance(own, SandboxSettings) and own.agent and own is for_agent(own.agent)):
        return one.arm
    others = {key: value for key, value in one.arm.settings.items() if key != "sandbox"}
    return one.arm.replace(settings=others | ({"sandbox": True} if sandbox else {}))


def _is_cut_off(target: TargetSettings) -> bool:
    return isinstance(target, CommandSettings) and target.sandbox is True and target.output.endswith("-stream")


def _ended_by_itself(run: StoredRun) -> bool:
    results = load_results(run)
    needs_person = any(one.note or (one.outcome == "ungraded" and one.case.lines) for one in results.trials)
    return summarise(results).complete and not needs_person


def _arms_of(runs: Sequence[StoredRun], experiment: str) -> dict[str, StoredRun]:
    """The newest run of each arm."""
    return {part.arm: run for run in reversed(runs) if (part := run.header.experiment) and part.id == experiment}


def latest_experiment(project: ProjectFolder, origin: FromSuite, labels: Sequence[str]) -> list[Results]:
    """The results of the last experiment on a suite that had these arms, if there is one."""
    runs = [run for run in list_runs(project) if run.header.origin == origin]
    parts = (part for run in runs if (part := run.header.experiment) and part.arm in labels)
    arms = next((_arms_of(runs, part.id) for part in parts), {})
    return [load_results(arms[label]) for label in labels] if arms.keys() >= set(labels) else []
