"""`skill runtime`."""

from typing import Any

import click

from casewright.base.text import counted
from casewright.cli.console import Exit, exit_for, say, say_decision, table
from casewright.cli.executing import controls_from, print_most_calls
from casewright.cli.invocation import (
    Command,
    Invocation,
    cluster_option,
    dry_run_option,
    pass_invocation,
    spending_options,
)
from casewright.cli.skill.routing import target_option, trust_option
from casewright.runs.gate.evidence import GateVerdict
from casewright.runs.store.records import open_run
from casewright.runs.store.results import load_results
from casewright.skills.effect import Runtime
from casewright.skills.runtime import RuntimeOptions, plan_runtime, preflight
from casewright.skills.skill import open_skill


@click.command(cls=Command)
@click.argument("path", metavar="SKILL")
@click.argument("evals", required=False)
@target_option
@click.option("--judge", metavar="NAME", help="Grades the prose assertions.")
@click.option("--trials", type=click.IntRange(1), metavar="K", help="[default: 3]")
@click.option("--environment", metavar="NAME", help="From evals/environment.json: its target, model and trials.")
@click.option("--name", metavar="RUN", help="The runs are RUN-without and RUN-with.")
@click.option("--against", metavar="RUN", help="An earlier run with the skill. Exit with 1 only if this one is worse.")
@trust_option
@spending_options
@cluster_option
@dry_run_option
@pass_invocation
def runtime(here: Invocation, /, path: str, evals: str | None, **flags: Any) -> Exit:
    """Run each case through an agent, without the skill and with it. The exit code is the gate's decision."""
    skill = open_skill(here.path(path))
    cases = preflight(skill, here.path(evals) if evals else None)
    earlier = load_results(open_run(here.project, flags["against"])) if flags["against"] else None
    given = RuntimeOptions(
        flags["target"], flags["judge"], flags["trials"], flags["environment"], flags["trust"], flags["name"]
    )
    with plan_runtime(here.project, skill, cases, given) as experiment, controls_from(flags) as controls:
        if flags["dry_run"]:
            return print_most_calls(here, experiment.calls)
        found = Runtime(skill, cases, *experiment.carry_out(controls))
    verdict = found.verdict(earlier)
    regressed = bool(earlier and verdict and verdict.regressed)
    data = found.to_json() | (verdict.to_json() if verdict else {"decision": None}) | {"regressed": regressed}
    regression = f"{'A' if regressed else 'No'} regression from {earlier.run.name}." if earlier else None
    here.answer(data, lambda: _describe(found, verdict, regression))
    if verdict is None:
        return Exit.UNFINISHED
    return (Exit.NO if regressed else Exit.DONE) if earlier else exit_for(verdict.decision)


def _describe(found: Runtime, verdict: GateVerdict | None, regression: str | None) -> None:
    for summary in found.summaries:
        say(f"{summary.run}: {summary.tally}" + (f" · {summary.spending}" if str(summary.spending) else ""))
    rates, readings = found.tables()
    say("\n" + table(*rates))
    if found.passed_without_skill:
        passes = counted(found.passed_without_skill, "pass", "passes")
        say(f"{passes} came without the skill having loaded, and do not count.")
    if found.rates["with"]["loaded"].value == 0:
        say("The skill never loaded, so this says nothing of its body. Try `skill trigger` first.", colour="yellow")
    if found.rates["without"]["loaded"].hits:
        say("The skill loaded in the arm without it, so the agent has another copy installed.", colour="yellow")
    if excesses := [f"{count} {name.replace('_', ' ')}" for name, count in found.excesses().items() if count]:
        say(", ".join(excesses))
    say("\n" + table(*readings) + "\n")
    if verdict is None:
        say("No verdict yet. Grade any prose in the workbench, then repeat this command; it also retries void trials.")
    elif regression:
        say(f"{regression} {verdict.train}", bold=True)
    else:
        say_decision(verdict.decision, verdict.reason)
