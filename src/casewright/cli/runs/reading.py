"""The verbs that look at runs: ls and show."""

from textwrap import indent
from typing import get_args

import click

from casewright.base.formats.documents import as_text
from casewright.base.text import counted, one_line
from casewright.cli.console import say, table
from casewright.cli.invocation import Command, Invocation, pass_invocation
from casewright.cli.summaries import print_summary
from casewright.grading.scores import Outcome
from casewright.runs.figures.confusion import expected_of
from casewright.runs.figures.summary import TALLY_HEADER, summarise
from casewright.runs.reports.trials import result_json
from casewright.runs.review.grades import find_result
from casewright.runs.review.search import matching
from casewright.runs.store.records import StoredRun, list_runs, open_run
from casewright.runs.store.results import SKILL_MISSED, Result, conversation_of, input_of, load_results

SYMBOLS = {"pass": "✓", "fail": "✗", "invalid": "?", None: "·"}


@click.command(cls=Command)
@pass_invocation
def ls(here: Invocation) -> None:
    """List the runs, newest first."""
    runs = [(run, summarise(load_results(run))) for run in list_runs(here.project, holdout=True)]
    rows = [
        [
            run.name,
            run.header.arm.target,
            run.header.at[:10],
            one.cases,
            *one.tally.cells,
            "" if one.complete else "incomplete",
        ]
        for run, one in runs
    ]
    data = [summary.to_json() | {"target": run.header.arm.target, "at": run.header.at} for run, summary in runs]
    header = ["run", "target", "date", "cases", *TALLY_HEADER, ""]
    here.answer(data, lambda: say(table(header, rows) if rows else "No run yet. Start one with `casewright run`."))


@click.command(cls=Command)
@click.argument("name", metavar="RUN")
@click.argument("case_id", metavar="[CASE]", required=False)
@click.option("--trials", is_flag=True, help="List every trial; under --json with its output, as `results`.")
@click.option("--outcome", multiple=True, type=click.Choice(get_args(Outcome)), help="List the trials that ended so.")
@click.option("--where", default="", metavar="FILTER", help="List the trials that this finds: 'late class:billing'.")
@pass_invocation
def show(here: Invocation, name: str, case_id: str | None, trials: bool, outcome: tuple[str, ...], where: str) -> None:
    """Show a run's totals, its trials, or one case's outputs and grades."""
    listing = trials or bool(outcome or where)
    results = load_results(run := open_run(here.project, name, holdout=not (case_id or listing)))
    chosen = results.by_case()[find_result(results, case_id, 1).case.id] if case_id else results.trials
    chosen = [chosen[at] for at in matching(chosen, where) if not outcome or chosen[at].outcome in outcome]
    if case_id:
        here.answer(
            [result_json(run, one) for one in chosen],
            lambda: say("\n\n".join(describe_trial(run, one) for one in chosen) or "No trial matches."),
        )
        return
    more = {"results": [result_json(run, one) for one in chosen]} if listing and here.as_json else {}
    if listing and not here.as_json:
        say(table(["case", "trial", "outcome", "input", "expected", "output", "why"], map(_trial_cells, chosen)))
        say(f"{len(chosen):,} of {counted(len(results.trials), 'trial')}. The totals below are of the whole run.\n")
    print_summary(here, results, summarise(results), more)


def _trial_cells(result: Result) -> list[object]:
    texts = input_of(result.case), expected_of(result.case), result.preview, "; ".join(result.faults)
    return [result.case.id, result.trial, result.outcome, *(one_line(text, 60) for text in texts)]


def describe_trial(run: StoredRun, result: Result) -> str:
    reply, case = conversation_of(run, result), result.case
    calls = [f"▸ {call.name} {as_text(call.input)}" for call in reply.tool_calls] if reply else []
    output = "\n".join([*calls, reply.output.rstrip()]) if reply else result.void or ""
    lines = [f"{case.id} · trial {result.trial} · {result.outcome}" + (" (cut short)" if result.truncated else "")]
    lines += [f"  ✗ {SKILL_MISSED}"] if result.skill_missed else []
    for title, text in (
        ("input", input_of(case)),
        ("output", output),
        ("diff", reply and reply.diff),
        ("expected", case.expected),
    ):
        lines += [f"  {title:<10}{indent(text, ' ' * 12).lstrip()}"] if text else []
    for line_id, text in case.lines.items():
        reason = result.reason(line_id)
        lines.append(f"  {SYMBOLS[result.marks.get(line_id)]} {line_id:<8}{text}" + (f" ({reason})" if reason else ""))
    if result.note and result.note.text:
        lines.append(f"  comment   {result.note.text}")
    if result.note and result.note.modes:
        lines.append(f"  modes     {', '.join(result.note.modes)}")
    return "\n".join(lines)
