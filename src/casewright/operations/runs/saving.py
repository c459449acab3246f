"""Keeping what a run did as a named eval, so that `run` can repeat it and `ci` can check it."""

import json
import shlex
from collections.abc import Sequence
from itertools import product
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.calls.options import CallOptions
from casewright.engine.plans.plan import json_or_text
from casewright.files.project import ProjectFolder, checked_name
from casewright.files.storage.files import rewrite
from casewright.grids.grid import grid_runs
from casewright.grids.plan import plan_arms
from casewright.operations.answers import Answer, Passage, strong
from casewright.operations.arguments import DryRun, RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.runs.evals import NOTE_KIND
from casewright.operations.runs.named import NamedEval, require_graders
from casewright.runs.records import Header, StoredRun, open_run
from casewright.runs.stored_settings import is_withheld
from casewright.settings import NO_JUDGE, Settings, settings_with

BY_HAND = "Write its [evals.NAME] table in casewright.toml yourself."


@operation("runs save")
def save(
    here: Context,
    run: RunName,
    eval: Annotated[str, Flag("The name that `run` and `ci` will take.", "EVAL")],
    *,
    judge: Annotated[str | None, Flag("For rubric lines. [default: the run's]", "NAME", offers="judges")] = None,
    required: Annotated[Sequence[str], Flag("Cases that must pass in `ci`.", "GLOB", offers="cases")] = (),
    min_pass: Annotated[float | None, Flag("Fail below this pass rate.", "RATE", least=0, most=1)] = None,
    dry_run: DryRun = False,
) -> Answer[dict[str, Any]]:
    """Save a run's or a grid's targets, prompts, judge and choice of cases as a named eval, for `run` and `ci`.

    For example: casewright runs save first support --required 'refund-*'
    """
    import tomlkit

    runs, settings = grid_runs(here.project, run) or [open_run(here.project, run)], here.settings
    if checked_name(eval, "eval") in settings.evals:
        remedy = "Choose another name, or edit its table."
        raise UsageError(f"there already is an eval {eval!r}", place=here.project.settings_file, remedy=remedy)
    for one in runs:
        _require_repeatable(one, settings)
    first = runs[0].header
    flags = _arms([one.header for one in runs]) | {
        "judge": judge or (first.judge.target if first.judge else settings.defaults.judge and NO_JUDGE),
        "user": first.user and first.user.target,
        "trials": None if first.trials == settings.defaults.trials == 1 else first.trials,
        "outside_media": first.outside_media or None,
        **_cases(first, here.project),
        **({"required": list(required)} if required else {}),
        "min_pass": min_pass,
    }
    table = {key: value for key, value in flags.items() if value is not None}
    _try(here, eval, table, runs)
    text = settings_with(here.project, {"evals": {eval: table}})
    said: list[Passage] = [tomlkit.dumps({"evals": {eval: table}}).strip()]
    if not dry_run:
        rewrite(here.project.settings_file, text)
        accept = shlex.join(["casewright", "ci", eval, "--accept"])
        said = [strong(f"Saved the eval {eval} in casewright.toml."), *said, f"`{accept}` measures its baseline."]
    return Answer(table, {"eval": eval, "run": run, "flags": table, "dry_run": dry_run}, said)


def _require_repeatable(run: StoredRun, settings: Settings) -> None:
    arm, cause = run.header.arm, ""
    if run.header.origin.kind != "dataset" or arm.is_imported:
        remedy = "Save one that `casewright run` made."
        raise UsageError(f"the run {run.name} did not send the dataset's cases to a target", remedy=remedy)
    if not settings.targets.get(arm.target):
        cause = f"its target {arm.target} is not in casewright.toml"
    elif arm.prompt is not None and not arm.prompt_file:
        cause = "its prompt is in no file"
    elif any(map(is_withheld, arm.params.values())):
        cause = "one of its parameters holds a secret, which was not stored"
    if cause:
        raise UsageError(f"the run {run.name} cannot be saved, since {cause}", remedy=BY_HAND)


def _arms(headers: Sequence[Header]) -> dict[str, Any]:
    """The flags whose combinations are these arms."""
    pairs = dict.fromkeys((one.arm.target, one.arm.prompt_file) for one in headers)
    targets, prompts = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))
    flags: dict[str, Any] = {"targets": targets} if targets[1:] else {"target": targets[0]}
    flags |= {"prompts": prompts} if prompts[1:] else {"prompt": prompts[0]}
    flags["skip"] = [f"{one[0]}:{one[1]}" for one in product(targets, prompts) if one not in pairs] or None
    values = {
        name: list(dict.fromkeys(json.dumps(one.arm.params.get(name), ensure_ascii=False) for one in headers))
        for name in headers[0].arm.params
    }
    flags["param"] = {name: _in_toml(own[0]) for name, own in values.items() if not own[1:]} or None
    flags["vary"] = {name: _varied(own) for name, own in values.items() if own[1:]} or None
    return flags


def _in_toml(written: str) -> Any:
    """A parameter's text is read as JSON if it can be, so JSON also writes a null, which TOML lacks."""
    value = json.loads(written)
    return written if "null" in written or json_or_text(value) != value else value


def _varied(written: Sequence[str]) -> Any:
    return ",".join(written) if "null" in "".join(written) else list(map(json.loads, written))


def _cases(header: Header, project: ProjectFolder) -> dict[str, Any]:
    """A count alone draws in proportion, so a balanced draw must name its strata."""
    assert header.origin.kind == "dataset"
    draw = {NOTE_KIND if key == "note" else key.replace("-", "_"): one for key, one in header.origin.draw.items()}
    if "ids_from" in draw:  # The eval must also run in other clones.
        draw["ids_from"] = project.relative(project.root / draw["ids_from"])
    is_explained = draw.keys() & {"by", "weight", "sample", "required"}
    is_by_class = header.origin.is_balanced and "count" in draw and not is_explained
    return draw | ({"by": "class"} if is_by_class else {})


class _WithEval(Context):
    """The project as it would be with one more eval."""

    def __init__(self, here: Context, name: str, table: dict[str, Any]) -> None:
        super().__init__(here.project.root)
        self._settings = here.settings.model_copy(update={"evals": {name: table}})

    @property
    def settings(self) -> Settings:
        return self._settings


def _try(here: Context, name: str, table: dict[str, Any], runs: Sequence[StoredRun]) -> None:
    """An eval that could not run is refused. One that a person must grade can still be repeated."""
    named = NamedEval.of(_WithEval(here, name, table), name)
    plans = list(plan_arms(here.dataset, named.sample, named.arms, CallOptions()).values())
    now, then = {case.id for plan in plans for case in plan.cases}, {case for run in runs for case in run.cases()}
    if now != then:
        sizes = f"{counted(len(now), 'case')} today, of which {len(now & then):,} are among the run's {len(then):,}"
        here.warn(f"The eval chooses {sizes}.")
    try:
        for plan in plans:
            require_graders(name, plan)
    except UsageError as error:
        here.warn(f"`ci` will refuse it, since {error.cause}. {error.remedy}")
