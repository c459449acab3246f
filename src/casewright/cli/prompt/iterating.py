"""The verbs that measure: baseline, try and improve."""

from typing import Any

import click

from casewright.base.storage.files import read_text
from casewright.base.text import counted
from casewright.cli.console import Exit, exit_for, say, say_decision, warn
from casewright.cli.executing import controls_from, print_most_calls
from casewright.cli.invocation import (
    Command,
    Invocation,
    cluster_option,
    dry_run_option,
    pass_invocation,
    rule_option,
    spending_options,
)
from casewright.cli.prompt.shared import folder_argument, open_workdir, percent
from casewright.prompts import rounds
from casewright.prompts.rewriter import Refused, improve, most_calls_to_improve
from casewright.prompts.rounds import Round
from casewright.prompts.standing import Standing
from casewright.runs.engine.budget import BudgetSpentError


def _describe(result: Round) -> None:
    say_decision(result.decision, result.reason)
    test = "test not consulted" if result.test is None else f"test {percent(result.test)}"
    say(f"{result.version}: train {percent(result.train)}, {test}; {counted(result.calls, 'call')}.")
    for line in (f"The best is {result.standing.best.version}.", *result.standing.advice):
        say(line)


@click.command(cls=Command)
@folder_argument
@click.option("--prompt", metavar="FILE", help="[default: the best so far, or the suite's prompt_file]")
@click.option("--trials", type=click.IntRange(1), default=rounds.BASELINE_TRIALS, show_default=True, metavar="K")
@spending_options
@cluster_option
@dry_run_option
@pass_invocation
def baseline(here: Invocation, /, folder: str, prompt: str | None, trials: int, **flags: Any) -> Exit:
    """Freeze the suite, and measure the prompt on both splits. Run it again after changing the suite."""
    workdir = open_workdir(here, folder)
    if flags["dry_run"]:
        return print_most_calls(here, rounds.most_calls(workdir, trials, arms=1))
    with controls_from(flags) as controls:
        result = rounds.baseline(workdir, controls, prompt=here.path(prompt) if prompt else None, trials=trials)
    here.answer(result.to_json(), lambda: _describe(result))
    return Exit.DONE


@click.command("try", cls=Command)
@folder_argument
@click.argument("file")
@click.option("--hypothesis", required=True, metavar="TEXT", help="The cause, the one edit, and what should move.")
@rule_option(default="evidence", help="`classic` is Prompt Rail's.")
@spending_options
@cluster_option
@dry_run_option
@pass_invocation
def try_(here: Invocation, /, folder: str, file: str, hypothesis: str, **flags: Any) -> Exit:
    """One whole iteration: leak check, measure, gate, record. Repeat the command to resume it.

    Exits with 0 for KEEP, 1 for REVERT, 3 for OVERFIT and 4 for INCONCLUSIVE.
    """
    workdir, path = open_workdir(here, folder), here.path(file)
    if not path.exists() and (workdir.folder / file).exists():
        path = workdir.folder / file
    with controls_from(flags) as controls:
        if flags["dry_run"]:
            rounds.prepare_candidate(workdir, read_text(path), hypothesis, controls, path)
            return print_most_calls(here, rounds.most_calls_to_try(workdir))
        result = rounds.try_prompt(workdir, read_text(path), hypothesis, controls, path=path, rule=flags["rule"])
    here.answer(result.to_json(), lambda: _describe(result))
    return exit_for(result.decision)


@click.command("improve", cls=Command)
@folder_argument
@click.option("--with", "rewriter", metavar="TARGET", required=True, help="The model that proposes each edit.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True, metavar="N")
@spending_options
@cluster_option
@dry_run_option
@pass_invocation
def improve_(here: Invocation, /, folder: str, rewriter: str, rounds: int, **flags: Any) -> Exit:
    """Run the loop unattended. The rewriter sees train failures and past hypotheses, and nothing of test."""
    workdir, done, stopped = open_workdir(here, folder), list[dict[str, Any]](), None
    if flags["dry_run"]:
        return print_most_calls(here, most_calls_to_improve(workdir, rounds, flags["max_calls"]))

    def report(result: Round | Refused) -> None:
        done.append(result.to_json())
        warn(f"Round {len(done)}: {result.decision}. {result.reason}")

    with controls_from(flags) as controls:
        try:
            improve(workdir, rewriter, rounds, controls, report)
        except BudgetSpentError as error:
            stopped = error.cause
    standing = Standing.of(workdir)
    best = standing.best

    def describe() -> None:
        spent = f"{counted(len(done), 'round')}, {counted(controls.budget.calls, 'call')}" + (
            f"; {stopped}" if stopped else ""
        )
        say(f"{spent}. Best: {best.version}, train {percent(best.train)}, test {percent(best.test_score)}.", bold=True)
        for line in standing.advice:
            say(line)

    here.answer({"rounds": done, "calls": controls.budget.calls, "stopped": stopped} | standing.to_json(), describe)
    return Exit.UNFINISHED if stopped else Exit.DONE
