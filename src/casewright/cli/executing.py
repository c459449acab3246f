"""Carrying out a run from the command line, within the limits that its flags set."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from casewright.base.errors import UnfinishedError
from casewright.base.text import counted
from casewright.cli.console import Exit, say, staged_progress_bar, warn
from casewright.cli.invocation import Invocation
from casewright.cli.summaries import print_summary
from casewright.runs.engine.budget import Budget
from casewright.runs.engine.controls import Controls
from casewright.runs.engine.lanes import Lane
from casewright.runs.engine.scheduler import execute
from casewright.runs.figures.summary import summarise
from casewright.runs.plans.estimates import Estimate
from casewright.runs.plans.plan import Plan
from casewright.runs.store.records import StoredRun
from casewright.runs.store.results import load_results


def warn_of(warnings: Sequence[str]) -> None:
    for warning in warnings:
        warn(warning)


def carry_out(here: Invocation, plan: Plan, flags: dict[str, Any]) -> Exit:
    warn_of(plan.warnings)
    if flags["dry_run"]:
        return print_estimate(here, len(plan.cases), plan.estimate(use_cache=not flags["no_cache"]))
    return finish_run(here, plan.start(), flags)


def print_estimate(here: Invocation, cases: int, estimate: Estimate) -> Exit:
    data = {"dry_run": True, "cases": cases, "calls": estimate.calls, **vars(estimate)}
    here.answer(data, lambda: say(f"For {counted(cases, 'case')}, this would make {estimate}."))
    return Exit.DONE


def finish_run(here: Invocation, run: StoredRun, flags: dict[str, Any], *, regrade: bool = False) -> Exit:
    budget = Budget(flags["max_calls"], flags["max_cost"])
    try:
        with staged_progress_bar() as progress:
            controls = Controls(budget, flags["concurrency"], not flags["no_cache"], progress=progress, warn=warn)
            [results] = execute([Lane(run, regrade=regrade)], replace(controls, cluster=flags.get("cluster")))
    except KeyboardInterrupt:
        warn("Interrupted. Every finished trial is kept.")
        results = load_results(run)
    summary = summarise(results)
    print_summary(here, results, summary, {"calls": budget.calls})
    if not summary.complete or results.stopped:
        return Exit.UNFINISHED
    # An ungraded trial has not passed, so it cannot help to clear the bar.
    if (least := flags.get("min_pass")) is not None and (rate := summary.tally.passed / summary.tally.trials) < least:
        warn(f"{rate:.1%} of all trials passed, which is below --min-pass {least:g}.")
        return Exit.NO
    return Exit.DONE


@contextmanager
def controls_from(flags: dict[str, Any]) -> Iterator[Controls]:
    """For a suite's work, which the same command resumes."""

    with staged_progress_bar() as progress:
        budget = Budget(flags["max_calls"], flags["max_cost"])
        controls = Controls(budget, flags["concurrency"], not flags["no_cache"], progress=progress, warn=warn)
        try:
            yield replace(controls, cluster=flags.get("cluster"))
        except KeyboardInterrupt:
            remedy = "Run the same command again; finished trials are kept."
            raise UnfinishedError("interrupted", remedy=remedy) from None


def print_most_calls(here: Invocation, calls: int) -> Exit:
    here.answer({"dry_run": True, "calls": calls}, lambda: say(f"This would make at most {counted(calls, 'call')}."))
    return Exit.DONE
