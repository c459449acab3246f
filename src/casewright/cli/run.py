"""`casewright run`."""

from dataclasses import fields, replace
from typing import Any

import click
from click.core import ParameterSource

from casewright.base.errors import UsageError
from casewright.cli.console import Exit
from casewright.cli.executing import carry_out, finish_run, print_estimate
from casewright.cli.invocation import (
    Command,
    Invocation,
    cluster_option,
    dry_run_option,
    pass_invocation,
    spending_options,
)
from casewright.cli.selecting import design_from, draw_options, filter_options, filters_from
from casewright.dataset.samples.sample import draw_from_saved
from casewright.runs.plans.estimates import estimate_remaining
from casewright.runs.plans.plan import Plan, RunOptions, plan_sample
from casewright.runs.store.records import open_run
from casewright.runs.store.results import load_results

FREE_ON_RESUME = (
    "resume",
    "concurrency",
    "cluster",
    "min_pass",
    "no_cache",
    "max_calls",
    "max_cost",
    "dry_run",
    "directory",
    "json",
)


@click.command("run", cls=Command)
@click.option("--target", metavar="NAME", help="From casewright.toml. [default: the default, or the only one]")
@click.option("--prompt", metavar="FILE", help="Fills {{input}} and {{var}}; without {{input}}, the system message.")
@click.option("--judge", metavar="NAME", help="The target that grades rubric lines, or `none`.")
@click.option("--sample", metavar="NAME", help="The cases of a saved sample.")
@click.option("--trials", type=click.IntRange(1), metavar="K", help="Tries at each case.")
@click.option("--name", metavar="RUN", help="[default: the target and the time]")
@click.option("--min-pass", type=click.FloatRange(0, 1), metavar="RATE", help="Exit with 1 below this pass rate.")
@click.option("--resume", metavar="RUN", help="Finish a run: its missing and void trials, and missing grades.")
@click.option("--outside-media", is_flag=True, help="Allow media files from outside the project to be sent.")
@spending_options
@cluster_option
@dry_run_option
@filter_options
@draw_options
@pass_invocation
def run_command(here: Invocation, /, **flags: Any) -> Exit:
    """Run cases against a target, and grade the outputs. Takes all active cases unless told otherwise."""
    if flags["resume"]:
        _refuse_flags_on_resume()
        run = open_run(here.project, flags["resume"])
        if not flags["dry_run"]:
            return finish_run(here, run, flags)
        results = load_results(run)
        return print_estimate(here, len(results.cases), estimate_remaining(results, use_cache=not flags["no_cache"]))
    return carry_out(here, _plan(here, flags), flags)


def _refuse_flags_on_resume() -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        given = context.get_parameter_source(parameter.name or "") is ParameterSource.COMMANDLINE
        if given and parameter.name not in FREE_ON_RESUME:
            cause = f"{parameter.opts[-1]} cannot change on --resume: the run's cases and arm are pinned"
            raise UsageError(cause, remedy="Leave it out, or start a new run.")


def _plan(here: Invocation, flags: dict[str, Any]) -> Plan:
    sample = draw_from_saved(here.dataset, flags["sample"], filters_from(here, flags), design_from(flags))
    options = RunOptions(**{field.name: flags[field.name] for field in fields(RunOptions) if field.name in flags})
    prompt = here.path(flags["prompt"]) if flags["prompt"] else None
    return plan_sample(here.dataset, sample, replace(options, prompt=prompt))
