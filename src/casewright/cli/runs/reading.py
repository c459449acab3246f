"""The verbs that look at runs: ls and show."""

from textwrap import indent

import click

from casewright.base.documents import as_text
from casewright.base.messages import text_of
from casewright.base.text import one_line
from casewright.cli.console import say, table
from casewright.cli.invocation import Command, Invocation, pass_invocation
from casewright.cli.summaries import print_summary
from casewright.runs.grading import find_result
from casewright.runs.records import Run, list_runs, open_run
from casewright.runs.results import Result, load_results, result_json
from casewright.runs.summary import TALLY_HEADER, summarise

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
@pass_invocation
def show(here: Invocation, name: str, case_id: str | None, trials: bool) -> None:
    """Show a run's totals, or one case's outputs and grades."""
    results = load_results(run := open_run(here.project, name, holdout=not (case_id or trials)))
    if case_id:
        chosen = results.by_case()[find_result(results, case_id, 1).case.id]
        here.answer(
            [result_json(run, one) for one in chosen],
            lambda: say("\n\n".join(describe_trial(run, one) for one in chosen)),
        )
        return
    more = {"results": [result_json(run, one) for one in results.trials]} if trials and here.as_json else {}
    if trials and not here.as_json:
        rows = ([one.case.id, one.trial, one.outcome, one_line(one.void or one.preview, 60)] for one in results.trials)
        say(table(["case", "trial", "outcome", "output"], rows) + "\n")
    print_summary(here, results, summarise(results), more)


def describe_trial(run: Run, result: Result) -> str:
    reply, case = run.trial_at(result.offset).reply, result.case
    calls = [f"▸ {call.name} {as_text(call.input)}" for call in reply.tool_calls] if reply else []
    output = "\n".join([*calls, reply.output.rstrip()]) if reply else result.void or ""
    lines = [f"{case.id} · trial {result.trial} · {result.outcome}" + (" (cut short)" if result.truncated else "")]
    for title, text in (
        ("input", text_of(case.input)),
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
