"""The verbs that weigh one thing against another: compare and agreement."""

from typing import Any

import click

from casewright.base.errors import UsageError
from casewright.base.text import counted, one_line
from casewright.cli.console import Exit, exit_for, say, say_decision, say_diff, some, table
from casewright.cli.invocation import Command, Invocation, pass_invocation, rule_option
from casewright.grading.agreement import Agreement
from casewright.runs.figures.comparison import CLASS_HEADER, FLIP_HEADER, RunComparison, compare
from casewright.runs.gate.evidence import GateVerdict
from casewright.runs.gate.stored import gate_runs
from casewright.runs.review.calibration import Corrected, JudgeCheck, check_judge, corrected_rate
from casewright.runs.store.records import open_run
from casewright.runs.store.results import Results, load_results

MAX_DISPUTES_LISTED = 20
MAX_FLIPS_LISTED = 10


@click.command("compare", cls=Command)
@click.argument("base", metavar="A")
@click.argument("candidate", metavar="B")
@click.option("--gate", is_flag=True, help="Decide whether to keep B; the exit code is the decision.")
@click.option("--no-worse", is_flag=True, help="Ask the gate only about harm: exit with 1 if B is worse, else 0.")
@click.option("--test", nargs=2, metavar="A B", help="With --gate: the same two arms' runs on a holdout.")
@click.option("--must-pass", multiple=True, metavar="ID", help="With --gate: a case that B may not break.")
@rule_option(help="With --gate. [default: evidence]")
@pass_invocation
def compare_(here: Invocation, /, base: str, candidate: str, gate: bool, no_worse: bool, **flags: Any) -> Exit:
    """Compare run B with run A on the questions that both saw."""
    if no_worse and (flags["rule"] == "classic" or flags["must_pass"]):
        raise UsageError("--rule classic and --must-pass weigh a gain", remedy="Leave them out, or use --gate alone.")
    if any(flags.values()) and not (gate or no_worse):
        raise UsageError("--test, --must-pass and --rule are for the gate", remedy="Add --gate.")
    verdict = _gate(here, base, candidate, flags) if gate or no_worse else None
    comparison = compare(*(load_results(open_run(here.project, name)) for name in (base, candidate)))

    def describe() -> None:
        _describe_comparison(comparison)
        if verdict and no_worse:
            say(f"A regression. {verdict.reason}" if verdict.regressed else "No regression is shown.", bold=True)
        elif verdict:
            say_decision(verdict.decision, verdict.reason)

    data = comparison.to_json() | (verdict.to_json() if verdict else {})
    if verdict and no_worse:
        here.answer(data | {"regressed": verdict.regressed}, describe)
        return Exit.NO if verdict.regressed else Exit.DONE
    here.answer(data, describe)
    return exit_for(verdict.decision) if verdict else Exit.DONE


def _gate(here: Invocation, base: str, candidate: str, flags: dict[str, Any]) -> GateVerdict:
    def pair(one: str, other: str) -> tuple[Results, Results]:
        return load_results(open_run(here.project, one)), load_results(open_run(here.project, other))

    test = pair(*flags["test"]) if flags["test"] else None
    return gate_runs(pair(base, candidate), test, rule=flags["rule"] or "evidence", must_pass=flags["must_pass"])


def _describe_comparison(comparison: RunComparison) -> None:
    for name, tally in comparison.tallies.items():
        say(f"{name}: {tally}")
    say(str(comparison), bold=True)
    for caveat in comparison.caveats:
        say(caveat, colour="yellow")
    for title, ids in comparison.groups.items():
        if ids:
            say(f"{len(ids):,} {title}: {some(ids)}")
    if diff := comparison.prompt_diff:
        say("\nThe prompt:", bold=True)
        say_diff(diff, "  ")
    if rows := comparison.class_rows:
        say("\n" + table(CLASS_HEADER, rows))
    for title, pairs in comparison.flips.items():
        rest = f" (the first {MAX_FLIPS_LISTED}; --json lists them all)" if pairs[MAX_FLIPS_LISTED:] else ""
        say(f"\n{title.capitalize()}{rest}:", bold=True)
        cells = ([pair.case_id, *(one_line(cell, 60) for cell in pair.cells[1:])] for pair in pairs[:MAX_FLIPS_LISTED])
        say(table(FLIP_HEADER, cells))


@click.command(cls=Command)
@click.argument("name", metavar="RUN")
@pass_invocation
def agreement(here: Invocation, name: str) -> None:
    """Check the judge against people's grades, and correct its pass rate."""
    results = load_results(open_run(here.project, name))
    checked, corrected = check_judge(results), corrected_rate(results)
    data = {"run": name} | checked.to_json() | {"corrected": corrected and corrected.to_json()}
    here.answer(data, lambda: _describe_agreement(name, checked, corrected))


def _describe_agreement(name: str, checked: JudgeCheck, corrected: Corrected | None) -> None:
    def row(title: str, one: Agreement) -> list[object]:
        kappa = "n/a" if one.kappa is None else f"{one.kappa:.2f}"
        return [title, one.lines, one.agreement, kappa, one.sensitivity, one.specificity]

    if checked.overall.lines:
        rows = [row("all", checked.overall), *(row(title, one) for title, one in checked.classes.items())]
        say(table(["class", "lines", "agreement", "kappa", "sensitivity", "specificity"], rows))
    else:
        say("No rubric line has been graded by both a person and the judge.")
    if checked.disputes:
        say(f"\n{counted(len(checked.disputes), 'disputed line')}:", bold=True)
    for result, line in checked.disputes[:MAX_DISPUTES_LISTED]:
        say(f"{result.case.id} trial {result.trial} {line}: {one_line(result.case.lines[line], 80)}")
        say(f"    a person says {result.personal[line]}; the judge says otherwise: {result.automatic[line].reason}")
    say(
        f"\nPass rate: {corrected}"
        if corrected
        else f"\nFor a corrected pass rate: `casewright runs grade {name} --queue random`."
    )
