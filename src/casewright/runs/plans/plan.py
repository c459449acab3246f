"""Deciding what a run will do."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count
from pathlib import Path

from pydantic import JsonValue

from casewright.base.authors import current_author, now
from casewright.base.errors import UsageError
from casewright.base.project import ProjectFolder
from casewright.base.settings import load_settings
from casewright.dataset.case import Case
from casewright.dataset.samples.sample import Sample
from casewright.dataset.store.dataset import Dataset
from casewright.runs.plans.admission import admit_cases, choose_judge
from casewright.runs.plans.cautions import cautions
from casewright.runs.plans.estimates import Estimate, estimate_calls
from casewright.runs.store import records
from casewright.runs.store.arms import Arm, arm_of, with_params
from casewright.runs.store.origins import FromDataset, Origin
from casewright.runs.store.records import Header, StoredRun, TrialRow
from casewright.targets.functions import GivenFunction


@dataclass(frozen=True)
class RunOptions:
    """None stands for the project's default."""

    target: str | None = None
    prompt: Path | None = None
    judge: str | None = None
    trials: int | None = None
    concurrency: int | None = None
    name: str | None = None
    outside_media: bool = False
    """Allow media files from outside the project to be sent."""
    cluster: str | None = None
    params: Mapping[str, JsonValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    project: ProjectFolder
    name: str
    header: Header
    cases: Sequence[Case]
    imported: Sequence[TrialRow] = ()
    is_named: bool = True
    """Otherwise its name was made up, and gives way to a run that starts sooner."""
    left_out: Sequence[str] = ()
    """What was said as its cases were chosen."""

    @property
    def warnings(self) -> list[str]:
        """For every face to show before the first call."""
        return [*self.left_out, *cautions(self.project, self.header, self.cases)]

    def estimate(self, *, use_cache: bool = True) -> Estimate:
        if self.imported:
            judged = {case.id for case in self.cases if case.rubric and self.header.judge}
            return Estimate(0, sum(trial.case in judged for trial in self.imported if trial.reply), 0)
        trials = [(case, number) for case in self.cases for number in range(1, self.header.trials + 1)]
        return estimate_calls(self.project, self.header, trials, use_cache=use_cache)

    def start(self) -> StoredRun:
        name = self.name
        while True:
            try:
                return records.create_run(self.project, name, self.header, self.cases, self.imported)
            except records.NameTakenError:
                if self.is_named:
                    raise
                name = _numbered(self.project, self.name)


def plan_sample(dataset: Dataset, sample: Sample, options: RunOptions) -> Plan:
    origin = FromDataset(
        revision=sample.revision, draw=sample.criteria | ({"sample": sample.saved} if sample.saved else {})
    )
    plan = plan_cases(dataset.project, sample.cases(dataset), options.target, options, origin)
    return replace(plan, left_out=sample.warnings)


def plan_cases(
    project: ProjectFolder,
    cases: Sequence[Case],
    target: GivenFunction | str | None,
    options: RunOptions,
    origin: Origin,
) -> Plan:
    settings = load_settings(project)
    name = target.name if isinstance(target, GivenFunction) else settings.target_name(target)
    called = target if isinstance(target, GivenFunction) else settings.targets[name]
    if not cases:
        raise UsageError("no case matches, so there is nothing to run", remedy="Loosen the filters.")
    called = with_params(name, called, options.params)
    arm = arm_of(project, name, called).with_prompt(project, options.prompt).replace(params=dict(options.params))
    admit_cases(project, called, arm, cases, outside_media=options.outside_media, elsewhere=bool(options.cluster))
    header = new_header(project, arm, choose_judge(project, settings, options.judge, cases), origin).replace(
        trials=options.trials or settings.defaults.trials,
        concurrency=options.concurrency or settings.defaults.concurrency,
        outside_media=options.outside_media,
    )
    return Plan(project, free_name(project, options.name, name), header, cases, is_named=bool(options.name))


def new_header(project: ProjectFolder, arm: Arm, judge: Arm | None, origin: Origin) -> Header:
    return Header(
        version=1,
        id=records.new_token(),
        at=now(),
        by=current_author(project.root),
        arm=arm,
        judge=judge,
        trials=1,
        concurrency=load_settings(project).defaults.concurrency,
        origin=origin,
    )


def free_name(project: ProjectFolder, wanted: str | None, stem: str) -> str:
    if wanted:
        records.refuse_taken_name(project, wanted)
        return wanted
    return _numbered(project, "-".join([*re.findall(r"\w+", stem[:60]), f"{datetime.now():%m%d-%H%M}"]))


def _numbered(project: ProjectFolder, stem: str) -> str:
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not records.run_folder(project, name).exists())
