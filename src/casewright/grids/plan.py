"""From targets, prompts and parameter values to one planned run for each arm."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count, product
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.calls.options import CallOptions
from casewright.dataset.samples.sample import Sample
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.plan import Plan, RunOptions, json_or_text, plan_sample
from casewright.files.formats.documents import as_text
from casewright.files.project import ProjectFolder, checked_name
from casewright.grids.grid import grid_names
from casewright.runs.origins import Membership
from casewright.runs.records import NameTakenError, new_token, run_names

MAX_ARMS = 64
LONGEST_NAME = 110


@dataclass(frozen=True)
class Axes:
    """Several arms

    Every combination is run on the same cases.
    For example: --targets small,large --prompts short.md,long.md
    """

    targets: Annotated[Sequence[str], Flag("Compare these targets.", "A,B", commas=True, offers="targets")] = ()
    prompts: Annotated[Sequence[Path], Flag("Compare these prompts.", "FILE,FILE", commas=True)] = ()
    vary: Annotated[Mapping[str, Any] | None, Flag("Compare these values of a model's parameter.", "NAME=A,B")] = None
    skip: Annotated[Sequence[str], Flag("Leave out this target with this prompt.", "TARGET:FILE")] = ()

    def arms(self, project: ProjectFolder, options: RunOptions) -> dict[str, RunOptions]:
        """By a label that says what sets each apart, and so is empty for an only arm."""
        for one, several in (("target", self.targets), ("prompt", self.prompts)):
            if getattr(options, one) and several:
                raise UsageError(f"--{one} and --{one}s cannot both be given", remedy=f"List them all in --{one}s.")
        targets: dict[str, Any] = {name: name for name in self.targets} or {"": options.target}
        prompts: dict[str, Any] = {project.relative(path): path for path in self.prompts} or {"": options.prompt}
        varied = {name: _values(name, given) for name, given in (self.vary or {}).items()}
        axes, arms = [targets, prompts, *varied.values()], dict[str, RunOptions]()
        for labels in product(*axes):
            if len(arms) == MAX_ARMS:
                raise UsageError(f"a grid has at most {MAX_ARMS} arms", remedy="Vary fewer things at a time.")
            target, prompt, *values = (axis[label] for axis, label in zip(axes, labels, strict=True))
            if prompt and f"{target}:{project.relative(prompt)}" in self.skip:
                continue
            param = {**(options.param or {}), **dict(zip(varied, values, strict=True))}
            label = " ".join(label for axis, label in zip(axes, labels, strict=True) if len(axis) > 1)
            arms[label] = replace(options, target=target, prompt=prompt, param=param)
        if not arms:
            raise UsageError("--skip leaves no arm", remedy="Skip fewer, or choose another target or prompt.")
        return arms


def _values(name: str, given: Any) -> dict[str, Any]:
    if isinstance(given, str):
        values = json_or_text(f"[{given}]")
        given = values if isinstance(values, list) else [json_or_text(one.strip()) for one in given.split(",")]
    if not (given and isinstance(given, list | tuple)):
        raise UsageError(f"--vary gives {name} no list of values", remedy=f"Write it as {name}=A,B.")
    return {f"{name}={as_text(value)}": value for value in given}


def plan_arms(
    dataset: Dataset, sample: Sample, arms: Mapping[str, RunOptions], call_options: CallOptions, stem: str | None = None
) -> dict[str, Plan]:
    """Every arm is admitted before any is started. A name that has to be made up starts with `stem`."""
    project, [first, *others] = dataset.project, arms.values()
    if not others:
        plan = plan_sample(dataset, sample, first, call_options)
        return {"": replace(plan, name=_free_name(project, stem)) if stem and not first.name else plan}
    if first.name and checked_name(first.name, "grid") in _taken_names(project):
        remedy = f"Choose another name, or finish it with `casewright run --resume {first.name}`."
        raise NameTakenError(f"there already is a run {first.name!r}", remedy=remedy)
    grid, identity = first.name or _free_name(project, stem or "grid"), new_token()
    plans: dict[str, Plan] = {}
    for position, (label, options) in enumerate(arms.items()):
        words = "-".join([grid, *re.findall(r"[\w.]+", re.sub(r"\.(md|txt|njk)\b", "", label))])[:LONGEST_NAME]
        name = _numbered(words, {*run_names(project), *(plan.name for plan in plans.values())})
        plan = plan_sample(dataset, sample, replace(options, name=name), call_options)
        membership = Membership(id=identity, arm=label, grid=grid, position=position)
        plans[label] = replace(plan, header=plan.header.replace(experiment=membership), is_named=False)
    return plans


def _taken_names(project: ProjectFolder) -> set[str]:
    return {*run_names(project), *grid_names(project)}


def _free_name(project: ProjectFolder, stem: str) -> str:
    return _numbered("-".join([*re.findall(r"\w+", stem[:60]), f"{datetime.now():%m%d-%H%M}"]), _taken_names(project))


def _numbered(stem: str, taken: set[str]) -> str:
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem}-{number}") not in taken)
