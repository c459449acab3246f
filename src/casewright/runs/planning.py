"""Deciding what a run will do, and refusing what cannot work before anything is called."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from casewright.base.authors import current_author, now
from casewright.base.errors import UsageError
from casewright.base.files import read_text
from casewright.base.messages import Message, media_of, text_of
from casewright.base.processes import find_program
from casewright.base.project import Project
from casewright.base.settings import CommandSettings, Settings, TargetSettings, load_settings
from casewright.dataset import checks
from casewright.dataset.case import Case
from casewright.dataset.samples import Sample
from casewright.dataset.store import Dataset
from casewright.grading.judge import judge_request
from casewright.runs import records
from casewright.runs.arms import arm_of
from casewright.runs.records import Arm, Header, Run, Trial
from casewright.runs.replies import ReplyCache
from casewright.targets.functions import GivenFunction
from casewright.targets.kinds import open_target
from casewright.targets.prompts import render, render_template
from casewright.targets.protocol import Reply, Request, Target

NO_JUDGE = "none"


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
    criteria: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Estimate:
    target_calls: int
    judge_calls: int
    """At most, unless an answer is unreadable and the judge is asked again."""
    cached: int

    @property
    def calls(self) -> int:
        return self.target_calls + self.judge_calls

    def __str__(self) -> str:
        judge = f" and up to {self.judge_calls:,} to the judge" if self.judge_calls else ""
        cached = f"; {self.cached:,} more are in the cache" if self.cached else ""
        return f"{self.target_calls:,} call{'s' * (self.target_calls != 1)} to the target{judge}{cached}"


@dataclass(frozen=True)
class Plan:
    project: Project
    name: str
    header: Header
    cases: Sequence[Case]
    imported: Sequence[Trial] = ()
    is_named: bool = True
    """Otherwise its name was made up, and gives way to a run that starts sooner."""

    @property
    def calls(self) -> int:
        return self.estimate().calls

    def estimate(self, *, use_cache: bool = True) -> Estimate:
        if self.imported:
            judged = {case.id for case in self.cases if case.rubric and self.header.judge}
            return Estimate(0, sum(trial.case in judged for trial in self.imported if trial.reply), 0)
        trials = [(case, number) for case in self.cases for number in range(1, self.header.trials + 1)]
        return estimate_calls(self.project, self.header, trials, use_cache=use_cache)

    def start(self) -> Run:
        name = self.name
        while True:
            try:
                return records.create_run(self.project, name, self.header, self.cases, self.imported)
            except records.NameTakenError:
                if self.is_named:
                    raise
                name = _numbered(self.project, self.name)


def request_for(case: Case, arm: Arm, trial: int) -> Request:
    """The one place where a case becomes a request."""
    if arm.answers:
        before, _, after = (arm.prompt or "").rpartition("{{input}}")
        messages = [Message("user", (before + text_of(case.input) + after,))]
    elif arm.is_template and arm.prompt is not None:
        messages = render_template(arm.prompt, case.vars, case.name)
    else:
        messages = render(arm.prompt, case.input, case.vars, case.name)
    return Request(messages, case.input, case.name, case.vars, trial)


def estimate_calls(
    project: Project, header: Header, trials: Sequence[tuple[Case, int]], *, use_cache: bool
) -> Estimate:
    settings, cached = load_settings(project).targets.get(header.arm.target), 0
    if use_cache and settings and settings.cache:
        with closing(ReplyCache(header.arm, project.root)) as cache:
            keys = (cache.key(request_for(case, header.arm, number)) for case, number in trials)
            cached = sum(cache.get(key) is not None for key in keys)
    judged = sum(bool(case.rubric) for case, _ in trials) if header.judge else 0
    return Estimate(len(trials) - cached, judged, cached)


def plan_sample(dataset: Dataset, sample: Sample, options: RunOptions) -> Plan:
    options = replace(options, criteria=sample.criteria | options.criteria)
    return plan_cases(dataset.project, sample.cases(dataset), options.target, options, revision=sample.revision)


def plan_cases(
    project: Project, cases: Sequence[Case], target: GivenFunction | str | None, options: RunOptions, *, revision: int
) -> Plan:
    settings = load_settings(project)
    name = target.name if isinstance(target, GivenFunction) else settings.target_name(target)
    called = target if isinstance(target, GivenFunction) else settings.targets[name]
    if not cases:
        raise UsageError("no case matches, so there is nothing to run", remedy="Loosen the filters.")
    arm = arm_of(project, name, called)
    if options.prompt:
        arm = arm.replace(prompt=read_text(options.prompt), prompt_file=project.relative(options.prompt))
    admit_cases(project, called, arm, cases, outside_media=options.outside_media, elsewhere=bool(options.cluster))
    header = new_header(project, arm, choose_judge(project, settings, options.judge, cases)).replace(
        trials=options.trials or settings.defaults.trials,
        concurrency=options.concurrency or settings.defaults.concurrency,
        dataset_rev=revision,
        criteria=options.criteria | ({"outside-media": True} if options.outside_media else {}),
    )
    return Plan(project, free_name(project, options.name, name), header, cases, is_named=bool(options.name))


def new_header(project: Project, arm: Arm, judge: Arm | None) -> Header:
    by, concurrency = current_author(project.root), load_settings(project).defaults.concurrency
    version, token = records.FORMAT_VERSION, records.new_token()
    return Header(version=version, id=token, at=now(), by=by, arm=arm, judge=judge, trials=1, concurrency=concurrency)


def choose_judge(project: Project, settings: Settings, name: str | None, cases: Sequence[Case]) -> Arm | None:
    """The named judge, else the default, checked against every case that it will grade."""
    name = name or settings.defaults.judge
    if name is None or (name == NO_JUDGE and name not in settings.targets):
        return None
    judge_settings = settings.targets[settings.target_name(name)]
    judge = open_target(judge_settings, project.root)
    for case in cases:
        if case.rubric:
            judge.admit(judge_request(case, Reply(output=""), 1))
    return arm_of(project, name, judge_settings)


def admit_cases(
    project: Project,
    settings: TargetSettings,
    arm: Arm,
    cases: Sequence[Case],
    *,
    outside_media: bool,
    in_folders: bool = False,
    elsewhere: bool = False,
) -> None:
    """With `elsewhere` the calls are made on a cluster, so its keys and programs need not be here."""
    target = Target() if elsewhere else open_target(settings, project.root)
    shows_no_tools = isinstance(settings, CommandSettings) and settings.output == "text"
    for case in cases:
        require_media(project, case, outside_media=outside_media)
        target.admit(request_for(case, arm, 1))
        for check in case.checks:
            if isinstance(check, checks.Command):
                find_program(check.command[0], project.root)
            if isinstance(check, checks.Inspect) and not in_folders:
                remedy = "Run it with `skill runtime` or `task run`, or leave it out with --exclude."
                raise UsageError("inspects an agent's folder, and this run makes none", place=case.id, remedy=remedy)
            # One given by a path or a placeholder may appear only in the agent's folder.
            if isinstance(check, checks.Inspect) and not elsewhere and re.fullmatch(r"[\w.-]+", _program(check)):
                find_program(_program(check), project.root)
            if isinstance(check, checks.Process) and shows_no_tools:
                cause = "checks tool calls, and a command that prints plain text reports none"
                raise UsageError(cause, place=case.id, remedy='Set the target\'s output = "json", or a stream format.')


def _program(check: checks.Inspect) -> str:
    return check.command[0] if check.command else ""


def require_media(project: Project, case: Case, *, outside_media: bool) -> None:
    for location in (media.location for media in media_of(case.input) if media.is_local):
        if not (project.root / location).is_file():
            remedy = "Restore the file, or leave the case out with --exclude."
            raise UsageError(f"its media file {location} is missing", place=case.id, remedy=remedy)
        if not (outside_media or project.contains(location)):
            remedy = "If you mean to send it, pass --outside-media."
            raise UsageError(f"its media file {location} is outside the project", place=case.id, remedy=remedy)


def free_name(project: Project, wanted: str | None, stem: str) -> str:
    if wanted:
        records.refuse_taken_name(project, wanted)
        return wanted
    return _numbered(project, "-".join([*re.findall(r"\w+", stem[:60]), f"{datetime.now():%m%d-%H%M}"]))


def _numbered(project: Project, stem: str) -> str:
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not records.run_folder(project, name).exists())
