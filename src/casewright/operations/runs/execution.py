"""The operations that make trials or automatic grades, and may pay for them."""

from dataclasses import fields, replace
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.calls.cache import may_reuse
from casewright.calls.options import CallOptions
from casewright.dataset.samples.filters import Filters, flag_name
from casewright.dataset.samples.sample import Sample
from casewright.engine.plans.plan import Estimate, Plan, RunOptions, estimate_remaining
from casewright.engine.plans.regrade import adopt_revision, plan_regrade
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.grids.forecast import Calls, run_calls
from casewright.grids.grid import Grid, grid_runs
from casewright.grids.plan import Axes, plan_arms
from casewright.operations.answers import Answer, Status
from casewright.operations.arguments import DryRun, JudgeName, RunName
from casewright.operations.catalog import operation, operation_of
from casewright.operations.context import Context
from casewright.operations.runs.descriptions import describe_run
from casewright.operations.runs.evals import required_among, stored_flags, with_eval
from casewright.operations.runs.grids import finish_grid, forecast_grid, start_runs
from casewright.operations.selection import SamplingFlags, selected
from casewright.operations.spending import Cluster, Limits, estimated
from casewright.results.figures.summary import summary_of
from casewright.results.reports.documents import RunReport
from casewright.runs.loading import load_results
from casewright.runs.records import Header, StoredRun, open_run

Ran = Answer[RunReport | None]
"""A dry run has no report."""


@operation("run", preset=with_eval, renamed={("filters", "note"): "note_kind"})
def run(
    here: Context,
    eval: Annotated[str | None, Flag("Its flags are kept in casewright.toml.", offers="evals")] = None,
    *,
    min_pass: Annotated[float | None, Flag("Exit with 1 below this pass rate.", "RATE", least=0, most=1)] = None,
    resume: Annotated[RunName | None, Flag("Finish a run or a grid: its missing trials and grades.")] = None,
    race: Annotated[bool, Flag("Drop arms that are clearly behind.")] = False,
    cache: Annotated[
        bool, Flag("Reuse this project's earlier replies from the target.", label="reuse replies")
    ] = False,
    cluster: Cluster = None,
    dry_run: DryRun = False,
    options: RunOptions = RunOptions(),
    axes: Axes = Axes(),
    limits: Limits = Limits(),
    filters: Filters = Filters(),
    drawing: SamplingFlags = SamplingFlags(),
) -> Answer[RunReport | Grid | None]:
    """Run cases against a target, and grade the outputs. Takes all active cases unless told otherwise.

    For example: casewright run --target openai/MODEL --prompt system.md -n 20

    EVAL names a table of casewright.toml that holds flags, and those given here override it. To turn off a switch
    that it turns on, write --no-FLAG.
    """
    if cache and limits.no_cache:
        raise UsageError("--cache and --no-cache cannot both be given", remedy="Leave out one.")
    call_options = replace(limits.call_options(here, cluster), reuse_replies=cache)
    if not resume:
        arms = axes.arms(here.project, options)
        plans = plan_arms(here.dataset, _sample(here, eval, filters, drawing), arms, call_options, eval)
        plans = {label: replace(plan, header=plan.header.replace(eval=eval)) for label, plan in plans.items()}
        _warn_if_not_reused(here, next(iter(plans.values())).header, cache)
        if len(plans) == 1:
            return start(here, plans[""], call_options, dry_run, min_pass)
        if dry_run:
            return forecast_grid(here, plans, call_options)
        runs = start_runs(here, list(plans.values()), call_options)
        return finish_grid(here, runs, call_options, race=race, min_pass=min_pass)
    if eval:
        raise UsageError("--resume takes no eval: the run's cases and arm are pinned", remedy=f"Leave out {eval}.")
    _refuse_changes(options, axes, filters, drawing)
    grid = grid_runs(here.project, resume)
    runs = grid or [open_run(here.project, resume)]
    _warn_if_not_reused(here, runs[0].header, cache)
    if grid and not dry_run:
        return finish_grid(here, grid, call_options, race=race, min_pass=min_pass)
    if not dry_run:
        return finish(here, RunJob(runs[0]), call_options, min_pass)
    made = [load_results(one) for one in runs]
    left = [(one, estimate_remaining(one, reuse_replies=cache)) for one in made]
    calls = sum((run_calls(here.project, one.run.header, [*one.cases.values()], own) for one, own in left), Calls())
    return estimated(len(made[0].cases), sum((own for _, own in left), Estimate(0, 0, 0)), calls)


def _sample(here: Context, eval: str | None, filters: Filters, drawing: SamplingFlags) -> Sample:
    """An eval has the same cases as in `ci`, unless another -n is given."""
    sample = selected(here, filters, drawing)
    if not eval:
        return sample
    stored = stored_flags(here, operation_of(run).parameters, eval)
    return sample.requiring(required_among(sample, stored)) if drawing.count == stored.get("count") else sample


@operation("runs regrade")
def regrade(
    here: Context, run: RunName, *, judge: JudgeName | None = None, dry_run: DryRun = False, limits: Limits = Limits()
) -> Ran:
    """Grade stored outputs again, by today's checks and rubrics, without calling the target."""
    plan = plan_regrade(open_run(here.project, run), judge)
    for warning in plan.warnings:
        here.warn(warning)
    if dry_run:
        header, estimate = plan.run.header.replace(judge=plan.judge), plan.estimate()
        return estimated(len(plan.cases), estimate, run_calls(here.project, header, [*plan.cases.values()], estimate))
    return finish(here, RunJob(plan.start(), regrade=True), limits.call_options(here))


def regrade_case(run: StoredRun, case_id: str) -> bool:
    """`runs regrade`, for one case and with no call. False if its input has changed."""
    return adopt_revision(run, case_id)


def _warn_if_not_reused(here: Context, header: Header, cache: bool) -> None:
    if cache and not may_reuse(header):
        why = "the run began with --no-cache" if header.no_cache else "arms that are compared are all measured now"
        here.warn(f"--cache is not used, since {why}.")
    elif cache and (target := here.settings.targets.get(header.arm.target)) and not target.cache:
        here.warn(f"--cache is not used, since the target {header.arm.target} does not have `cache = true`.")


def _refuse_changes(*groups: RunOptions | Axes | Filters | SamplingFlags) -> None:
    given = [one.name for group in groups for one in fields(group) if getattr(group, one.name) != one.default]
    for name in {"note", "label"}.intersection(given):
        raise UsageError(f"--resume takes no --{name}", remedy="Leave it out, and use `casewright runs label`.")
    for name in given:
        cause = f"--{flag_name(name)} cannot change on --resume: the run's cases and arm are pinned"
        raise UsageError(cause, remedy="Leave it out, or start a new run.")


def start(here: Context, plan: Plan, call_options: CallOptions, dry_run: bool, min_pass: float | None = None) -> Ran:
    for warning in plan.warnings:
        here.warn(warning)
    if dry_run:
        estimate = plan.estimate(reuse_replies=call_options.reuse_replies)
        return estimated(len(plan.cases), estimate, run_calls(here.project, plan.header, plan.cases, estimate))
    return finish(here, RunJob(plan.start(), cases=plan.cases, imported=plan.imported), call_options, min_pass)


def finish(here: Context, run_job: RunJob, call_options: CallOptions, min_pass: float | None = None) -> Ran:
    try:
        [results] = execute([run_job], call_options)
    except KeyboardInterrupt:
        here.warn("Interrupted. Every finished trial is kept.")
        results = load_results(run_job.run)
    report, status = RunReport(results, summary_of(run_job.run, results)), Status.DONE
    if not report.summary.complete or results.stopped:
        status = Status.UNFINISHED
    elif shortfall := report.summary.shortfall(min_pass):
        here.warn(shortfall)
        status = Status.NO
    return Answer(report, lambda: report.to_json() | {"calls": call_options.budget.calls}, describe_run(report), status)
