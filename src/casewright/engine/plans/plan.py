"""Deciding what a run will do, and how many calls that takes, given what the cache holds."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import JsonValue
from pydantic_core import from_json

from casewright.base.errors import UsageError
from casewright.base.flags import MAX_TRIES, Flag
from casewright.base.text import counted
from casewright.calls.cache import ReplyCache, may_reuse
from casewright.calls.options import CallOptions
from casewright.dataset.case import Case
from casewright.dataset.samples.sample import Sample
from casewright.dataset.scope import ONLY_PROMPT, ONLY_TARGET, is_meant_for
from casewright.dataset.store.dataset import Dataset
from casewright.engine.jobs import remaining_jobs, require_room
from casewright.engine.plans.cases import without_held
from casewright.engine.plans.preflight import admit_cases, cautions, choose_judge, choose_user
from casewright.files.authors import current_author, now
from casewright.files.project import ProjectFolder
from casewright.runs import records
from casewright.runs.arms import Arm, arm_of, with_params
from casewright.runs.migrations import FORMAT_VERSION
from casewright.runs.origins import FromDataset, Origin
from casewright.runs.records import Header, StoredRun
from casewright.runs.requests import request_for
from casewright.runs.results import Results
from casewright.runs.rows import TrialRow
from casewright.settings import load_settings
from casewright.targets.models.settings import ModelSettings
from casewright.targets.models.shorthands import FORMS
from casewright.targets.python.functions import GivenFunction

TARGET_HELP = f"One from casewright.toml, or {FORMS}. [default: the default, or the only one]"


@dataclass(frozen=True)
class Estimate:
    target_calls: int
    judge_calls: int
    """At most, unless an answer is unreadable and the judge is asked again."""
    cached: int
    open_ended: int = 0
    """Trials with tools or a simulated user, whose calls cannot be counted beforehand."""

    @property
    def calls(self) -> int:
        return self.target_calls + self.judge_calls

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        judge = f" and up to {self.judge_calls:,} to the judge" if self.judge_calls else ""
        cached = f"; {self.cached:,} more are in the cache" if self.cached else ""
        return f"{counted(self.target_calls, 'call')} to the target{judge}{cached}"


def is_open_ended(arm: Arm, case: Case) -> bool:
    return bool("tools" in arm.settings or case.dialogue.user or case.dialogue.tool_results)


def estimate_calls(
    project: ProjectFolder, header: Header, trials: Sequence[tuple[Case, int]], *, reuse_replies: bool
) -> Estimate:
    settings, cached = load_settings(project).targets.get(header.arm.target), 0
    if reuse_replies and may_reuse(header) and settings and settings.cache:
        with closing(ReplyCache(header.arm, settings, project.root)) as cache:
            keys = (cache.key(request_for(case, header.arm, number)) for case, number in trials)
            cached = sum(cache.get(key) is not None for key in keys)
    judged = sum(case.judge_calls for case, _ in trials) * header.judge.votes if header.judge else 0
    talks = [case.dialogue for case, _ in trials]
    open_ended = sum(is_open_ended(header.arm, case) for case, _ in trials)
    return Estimate(len(trials) - cached + sum(len(one.turns) for one in talks), judged, cached, open_ended)


def estimate_remaining(results: Results, *, regrade: bool = False, reuse_replies: bool = False) -> Estimate:
    jobs = remaining_jobs(results, regrade=regrade)
    trials = [(job.case, job.trial) for job in jobs if not job.graders]
    made = estimate_calls(results.run.project, results.run.header, trials, reuse_replies=reuse_replies)
    votes = judge.votes if (judge := results.run.header.judge) else 0
    return replace(made, judge_calls=made.judge_calls + votes * sum("judge" in job.graders for job in jobs))


@dataclass(frozen=True)
class RunOptions:
    """What is run

    For example: --target small --prompt system.md --judge large --trials 3
    """

    target: Annotated[str | None, Flag(TARGET_HELP, "NAME", offers="targets")] = None
    prompt: Annotated[Path | None, Flag("Fills {{input}} and {{var}}; without {{input}}, the system message.")] = None
    param: Annotated[Mapping[str, Any] | None, Flag("A model's parameter, as JSON or text.", "NAME=VALUE")] = None
    judge: Annotated[str | None, Flag("A judge or target for rubric lines, or `none`.", "NAME", offers="judges")] = None
    user: Annotated[str | None, Flag("The target that plays simulated users.", "NAME", offers="targets")] = None
    trials: Annotated[int | None, Flag("Tries at each case.", "K", least=1, most=MAX_TRIES)] = None
    name: Annotated[str | None, Flag("[default: the target and the time]", "RUN")] = None
    note: Annotated[str | None, Flag("What is new in this run, for its history.", "TEXT")] = None
    label: Annotated[Mapping[str, str] | None, Flag("To find the run by.", "KEY=VALUE")] = None
    outside_media: Annotated[bool, Flag("Allow media files from outside the project to be sent.")] = False

    @property
    def params(self) -> dict[str, JsonValue]:
        if "" in (given := self.param or {}):
            raise UsageError("--param has no name", remedy="Write it as NAME=VALUE.")
        return {name: json_or_text(value) for name, value in given.items()}


def json_or_text(value: Any) -> Any:
    try:
        return from_json(value, allow_inf_nan=False) if isinstance(value, str) else value
    except ValueError:
        return value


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

    def __post_init__(self) -> None:
        if not self.imported:
            require_room(len(self.cases), self.header.trials)

    @property
    def warnings(self) -> list[str]:
        """For every face to show before the first call. What came with its own cases or scores needs no check."""
        if self.header.origin.has_own_cases or any(trial.score is not None for trial in self.imported):
            return list(self.left_out)
        return [*self.left_out, *cautions(self.project, self.header, self.cases)]

    def estimate(self, *, reuse_replies: bool = False) -> Estimate:
        if self.imported:
            votes = {case.id: self.header.judge.votes * case.judge_calls for case in self.cases if self.header.judge}
            return Estimate(0, sum(votes.get(trial.case, 0) for trial in self.imported if trial.reply), 0)
        trials = [(case, number) for case in self.cases for number in range(1, self.header.trials + 1)]
        return estimate_calls(self.project, self.header, trials, reuse_replies=reuse_replies)

    def start(self) -> StoredRun:
        name = self.name
        while True:
            try:
                return records.create_run(self.project, name, self.header, self.cases, self.imported)
            except records.NameTakenError:
                if self.is_named:
                    raise
                name = _numbered(self.project, self.name)


def plan_sample(
    dataset: Dataset, sample: Sample, options: RunOptions, call_options: CallOptions = CallOptions()
) -> Plan:
    origin = FromDataset.of(sample)
    plan = plan_cases(dataset.project, sample.cases(dataset), options.target, options, origin, call_options)
    return replace(plan, left_out=[*sample.warnings, *plan.left_out])


def plan_cases(
    project: ProjectFolder,
    cases: Sequence[Case],
    target: GivenFunction | str | None,
    options: RunOptions,
    origin: Origin,
    call_options: CallOptions,
    prompt_text: str | None = None,
) -> Plan:
    settings = load_settings(project)
    name = target.name if isinstance(target, GivenFunction) else settings.target_name(target)
    called = target if isinstance(target, GivenFunction) else settings.targets[name]
    if not cases:
        raise UsageError("no case matches, so there is nothing to run", remedy="Loosen the filters.")
    called = with_params(name, called, options.params)
    if isinstance(called, ModelSettings) and "model" in options.params and options.params["model"] != called.model:
        remedy = f"Give each model as a target, such as {FORMS}. --targets A,B compares them."
        raise UsageError("the model is part of a target, and is not a parameter", remedy=remedy)
    arm = arm_of(project, name, called).with_prompt(project, options.prompt).replace(params=options.params)
    arm = arm if prompt_text is None else arm.replace(prompt=prompt_text, replaces_system=True)
    given, cases = len(cases), [case for case in cases if is_meant_for(case.tags, name, arm.prompt_file)]
    which = " with ".join(filter(None, (name, arm.prompt_file)))
    if not cases:
        remedy = f"Take away their {ONLY_TARGET} or {ONLY_PROMPT} tags, or leave this arm out with --skip."
        raise UsageError(f"none of the cases is meant for {which}", remedy=remedy)
    left_out = [f"{which} leaves out {counted(given - len(cases), 'case')} tagged for others."] * (given > len(cases))
    held_back = tuple(case.id for case in cases if case.holds)
    cases, held = without_held(cases)
    admit_cases(project, called, arm, cases, outside_media=options.outside_media, elsewhere=bool(call_options.cluster))
    header = new_header(project, arm, choose_judge(project, settings, options.judge, cases), origin).replace(
        trials=options.trials or settings.defaults.trials,
        concurrency=call_options.concurrency or settings.defaults.concurrency,
        outside_media=options.outside_media,
        no_cache=not call_options.use_cache,
        user=choose_user(project, settings, options.user, cases),
        held_back=held_back,
        **records.annotations(options.note, options.label),
    )
    run = free_name(project, options.name, name)
    return Plan(project, run, header, cases, is_named=bool(options.name), left_out=[*left_out, *held])


def new_header(project: ProjectFolder, arm: Arm, judge: Arm | None, origin: Origin) -> Header:
    return Header(
        version=FORMAT_VERSION,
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
