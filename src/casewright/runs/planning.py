"""Deciding what a run will do, and refusing what cannot work before anything is called."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from casewright.base.authors import current_author, now
from casewright.base.errors import UsageError
from casewright.base.files import read_text
from casewright.base.messages import media_of
from casewright.base.project import Project
from casewright.base.settings import load_settings
from casewright.dataset.case import Case
from casewright.dataset.samples import Sample
from casewright.dataset.store import Dataset
from casewright.runs.records import (
    FORMAT_VERSION,
    Arm,
    Header,
    Run,
    create_run,
    new_token,
    refuse_taken_name,
    run_folder,
)
from casewright.targets.kinds import open_target
from casewright.targets.prompts import render
from casewright.targets.protocol import Request


@dataclass(frozen=True)
class RunOptions:
    """None stands for the project's default."""

    target: str | None = None
    prompt: Path | None = None
    trials: int | None = None
    concurrency: int | None = None
    name: str | None = None
    criteria: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    project: Project
    name: str
    header: Header
    cases: Sequence[Case]

    @property
    def calls(self) -> int:
        return len(self.cases) * self.header.trials

    def start(self) -> Run:
        return create_run(self.project, self.name, self.header, self.cases)


def request_for(case: Case, prompt: str | None, trial: int) -> Request:
    """The one place where a case becomes a request."""
    return Request(render(prompt, case.input, case.vars, case.id), case.input, case.id, case.vars, trial)


def plan_sample(dataset: Dataset, sample: Sample, options: RunOptions) -> Plan:
    project, settings = dataset.project, load_settings(dataset.project)
    name = settings.target_name(options.target)
    cases = sample.cases(dataset)
    if not cases:
        raise UsageError("no case matches, so there is nothing to run", remedy="Loosen the filters.")
    arm = Arm(
        target=name,
        settings=settings.targets[name].to_json(),
        prompt=read_text(options.prompt) if options.prompt else None,
        prompt_file=project.relative(options.prompt) if options.prompt else None,
    )
    target = open_target(settings.targets[name], project.root)
    for case in cases:
        target.admit(request_for(case, arm.prompt, 1))
        _require_media(project, case)
    header = Header(
        version=FORMAT_VERSION,
        id=new_token(),
        at=now(),
        by=current_author(project.root),
        arm=arm,
        trials=options.trials or settings.defaults.trials,
        concurrency=options.concurrency or settings.defaults.concurrency,
        dataset_rev=sample.revision,
        criteria=sample.criteria | options.criteria,
    )
    return Plan(project, free_name(project, options.name, name), header, cases)


def _require_media(project: Project, case: Case) -> None:
    for media in media_of(case.input):
        if media.is_local and not (project.root / media.location).is_file():
            remedy = "Restore the file, or leave the case out with --exclude."
            raise UsageError(f"its media file {media.location} is missing", place=case.id, remedy=remedy)


def free_name(project: Project, wanted: str | None, target: str) -> str:
    if wanted:
        refuse_taken_name(project, wanted)
        return wanted
    stem = f"{target}-{datetime.now():%m%d-%H%M}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not run_folder(project, name).exists())
