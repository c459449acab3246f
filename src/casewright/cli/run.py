"""`casewright run`."""

from dataclasses import replace
from typing import Any

import click
from click.core import ParameterSource

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.cli.console import Exit, progress_bar, say, warn
from casewright.cli.invocation import Command, Invocation, dry_run_option, pass_invocation
from casewright.cli.selecting import design_from, draw_options, filter_options, filters_from
from casewright.cli.summaries import print_summary
from casewright.dataset.samples import draw_sample, saved_ids
from casewright.runs.planning import Plan, RunOptions, plan_sample
from casewright.runs.records import Run, open_run
from casewright.runs.results import load_results
from casewright.runs.scheduler import execute
from casewright.runs.summary import summarise

FREE_ON_RESUME = ("resume", "concurrency", "min_pass", "directory", "json")


@click.command("run", cls=Command)
@click.option("--target", metavar="NAME", help="From casewright.toml. [default: the default, or the only one]")
@click.option("--prompt", metavar="FILE", help="Fills {{input}} and {{var}}; without {{input}}, the system message.")
@click.option("--sample", metavar="NAME", help="The cases of a saved sample.")
@click.option("--trials", type=click.IntRange(1), metavar="K", help="Tries at each case.")
@click.option("--concurrency", type=click.IntRange(1), metavar="N", help="Calls at a time.")
@click.option("--name", metavar="RUN", help="[default: the target and the time]")
@click.option("--min-pass", type=click.FloatRange(0, 1), metavar="RATE", help="Exit with 1 below this pass rate.")
@click.option("--resume", metavar="RUN", help="Finish a run: make its missing and void trials.")
@dry_run_option
@filter_options
@draw_options
@pass_invocation
def run_command(here: Invocation, /, **flags: Any) -> Exit:
    """Run cases against a target, and check the outputs. Takes all active cases unless told otherwise."""
    if flags["resume"]:
        _refuse_flags_on_resume()
        return _finish(here, open_run(here.project, flags["resume"]), flags)
    plan = _plan(here, flags)
    if flags["dry_run"]:
        data = {"dry_run": True, "cases": len(plan.cases), "trials": plan.calls, "calls": plan.calls}
        here.answer(
            data, lambda: say(f"Would make {counted(plan.calls, 'call')} for {counted(len(plan.cases), 'case')}.")
        )
        return Exit.DONE
    return _finish(here, plan.start(), flags)


def _refuse_flags_on_resume() -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        given = context.get_parameter_source(parameter.name or "") is ParameterSource.COMMANDLINE
        if given and parameter.name not in FREE_ON_RESUME:
            cause = f"{parameter.opts[-1]} cannot change on --resume: the run's cases and arm are pinned"
            raise UsageError(cause, remedy="Leave it out, or start a new run.")


def _plan(here: Invocation, flags: dict[str, Any]) -> Plan:
    filters, saved = filters_from(here, flags), flags["sample"]
    only = saved_ids(here.project, saved) if saved else []
    if saved and not only:
        raise UsageError(f"the sample {saved!r} holds no case", remedy="Draw it again with looser filters.")
    sample = draw_sample(here.dataset, filters, design_from(flags), only=only)
    if saved and not filters.given() and (retired := len(only) - sum(one.available for one in sample.draw.strata)):
        warn(f"Leaving out {counted(retired, 'case')} retired since the sample was drawn.")
    options = RunOptions(**{name: flags[name] for name in ("target", "trials", "concurrency", "name")})
    prompt = here.path(flags["prompt"]) if flags["prompt"] else None
    return plan_sample(
        here.dataset, sample, replace(options, prompt=prompt, criteria={"sample": saved} if saved else {})
    )


def _finish(here: Invocation, run: Run, flags: dict[str, Any]) -> Exit:
    try:
        with progress_bar(run.name) as progress:
            results = execute(run, concurrency=flags["concurrency"], progress=progress)
    except KeyboardInterrupt:
        warn("Interrupted. Every finished trial is kept.")
        results = load_results(run)
    summary = summarise(results)
    print_summary(here, results, summary)
    if not summary.complete:
        return Exit.UNFINISHED
    if (least := flags["min_pass"]) is not None:
        # An ungraded trial has not passed, so it cannot help to clear the bar.
        rate = summary.tally.passed / summary.tally.trials
        if rate < least:
            warn(f"{rate:.1%} of all trials passed, which is below --min-pass {least:g}.")
            return Exit.NO
    return Exit.DONE
