"""Grids of arms: carrying one out for `run`, and reading a stored one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted, money
from casewright.calls.options import CallOptions
from casewright.engine.plans.plan import Plan
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.grids.forecast import Forecast
from casewright.grids.grid import ARM_HEADER, Grid, open_grid
from casewright.grids.racing import run_race
from casewright.operations.answers import Answer, Line, Passage, Status, Table, strong
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.runs.descriptions import describe_trial
from casewright.results.figures.summary import commonest_errors
from casewright.results.reports.trials import result_json
from casewright.runs.records import StoredRun, open_run


@operation("runs arms")
def arms(
    here: Context,
    grid: Annotated[str, Flag(metavar="GRID", offers="grids")],
    case: Annotated[str | None, Flag(offers="cases")] = None,
    *,
    cases: Annotated[bool, Flag("List every case with each arm's outcomes, the most disputed first.")] = False,
) -> Answer[Grid]:
    """Compare the arms of a grid, or their replies to one case. The run of one arm also names its grid."""
    found = open_grid(here.project, grid)
    if case:
        return _replies(found, case)
    if not cases:
        return Answer(found, found.to_json(), describe_grid(found))
    ids = found.disputed_first
    rows = ([case_id, *(arm.marks(case_id) for arm in found.arms)] for case_id in ids)
    outcomes = {one: {arm.label: [r.outcome for r in arm.cases.get(one, ())] for arm in found.arms} for one in ids}
    text = [Table(["case", *(arm.label for arm in found.arms)], rows), "", *describe_grid(found)]
    return Answer(found, found.to_json() | {"outcomes": outcomes}, text)


def _replies(grid: Grid, case: str) -> Answer[Grid]:
    if case not in grid.cases:
        raise UsageError(f"{grid.name} has no case {case!r}", remedy=choices(case, grid.cases, most=20))
    text: list[Passage] = []
    for arm in grid.arms:
        trials = [describe_trial(arm.results.run, one) for one in arm.cases.get(case, ())]
        text += [strong(arm.label), *(trials or ["It has no trial of this case."]), ""]
    data = {arm.label: [result_json(arm.results.run, one) for one in arm.cases.get(case, ())] for arm in grid.arms}
    return Answer(grid, data, text[:-1])


def describe_grid(grid: Grid) -> Iterator[Passage]:
    costs = [cost for arm in grid.arms if (cost := arm.summary.spending.cost) is not None]
    trials = counted(sum(arm.summary.tally.trials for arm in grid.arms), "trial")
    size = f"{counted(len(grid.arms), 'arm')}, {counted(len(grid.cases), 'case')}, {trials}"
    yield strong(f"Grid {grid.name}: {size}" + (f", cost {money(sum(costs))}" if costs else ""))
    yield Table(ARM_HEADER, grid.rows)
    yield from ("", *grid.conclusions)
    for arm in grid.arms:
        yield from (Line(f"{arm.label}: {count:,} × {why}", "bad") for why, count in commonest_errors(arm.results, 1))
    if grid.stopped:
        yield Line(f"The grid {grid.stopped}.", "caution")
    if not (grid.is_complete or grid.arms[0].results.run.header.origin.suite):
        raced = " --race" * any(arm.is_dropped for arm in grid.arms)
        yield Line(f"Incomplete. Finish it with `casewright run --resume {grid.name}{raced}`.", "caution")


def start_runs(here: Context, plans: Sequence[Plan], call_options: CallOptions) -> list[StoredRun]:
    """The calls and the likely cost are said first."""
    warn_of(here, plans)
    here.warn(str(Forecast.of(list(plans))))
    return [plan.start() for plan in plans]


def warn_of(here: Context, plans: Sequence[Plan]) -> None:
    for warning in dict.fromkeys(warning for plan in plans for warning in plan.warnings):
        here.warn(warning)


def forecast_grid(here: Context, plans: Mapping[str, Plan], call_options: CallOptions) -> Answer[None]:
    warn_of(here, list(plans.values()))
    forecast = Forecast.of(list(plans.values()))
    listed = [
        {"arm": label, "target": plan.header.arm.target, "prompt": plan.header.arm.prompt_file}
        for label, plan in plans.items()
    ]
    text = [*(f"  {label}" for label in plans), str(forecast)]
    return Answer(None, {"dry_run": True, **forecast.to_json(), "arms": listed}, text)


def finish_grid(
    here: Context, runs: Sequence[StoredRun], call_options: CallOptions, *, race: bool, min_pass: float | None
) -> Answer[Grid]:
    stopped = None
    try:
        if race:
            stopped = run_race([run for run in runs if not _is_dropped(run)] or runs, call_options)
        else:
            made = execute([RunJob(run) for run in runs], call_options, counted(len(runs), "arm"))
            stopped = next((one.stopped for one in made if one.stopped and call_options.budget.is_spent), None)
    except KeyboardInterrupt:
        here.warn("Interrupted. Every finished trial is kept.")
    grid = Grid.of([open_run(here.project, run.name) for run in runs], stopped)
    status = Status.DONE if grid.is_complete else Status.UNFINISHED
    for arm in grid.arms if min_pass and grid.is_complete else ():
        if not arm.is_dropped and (shortfall := arm.summary.shortfall(min_pass)):
            here.warn(f"{arm.label}: {shortfall}")
            status = Status.NO
    return Answer(grid, grid.to_json() | {"calls": call_options.budget.calls}, describe_grid(grid), status)


def _is_dropped(run: StoredRun) -> bool:
    return bool(run.header.experiment and run.header.experiment.dropped)
