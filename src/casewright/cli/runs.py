"""`casewright runs`: reading and grading stored runs."""

from collections import Counter
from textwrap import indent
from typing import Any

import click

from casewright.base.documents import as_text
from casewright.base.errors import UsageError
from casewright.base.messages import text_of
from casewright.base.text import counted, one_line
from casewright.cli.console import say, table
from casewright.cli.invocation import Group, Invocation, dry_run_option, pass_invocation
from casewright.cli.marks import grade_options, parse_marks
from casewright.cli.summaries import TALLY_HEADER, print_summary, tally_cells
from casewright.runs.grading import Grade, find_result, record_verdicts, save_grade
from casewright.runs.records import Run, list_runs, open_run
from casewright.runs.results import Result, load_results, result_json
from casewright.runs.summary import summarise

SYMBOLS = {"pass": "✓", "fail": "✗", "invalid": "?", None: "·"}


@click.group("runs", cls=Group)
def runs_command() -> None:
    """Read and grade stored runs."""


@runs_command.command()
@pass_invocation
def ls(here: Invocation) -> None:
    """List the runs, newest first."""
    runs = [(run, summarise(load_results(run))) for run in list_runs(here.project)]
    rows = [
        [
            run.name,
            run.header.arm.target,
            run.header.at[:10],
            one.cases,
            *tally_cells(one.tally),
            "" if one.complete else "incomplete",
        ]
        for run, one in runs
    ]
    data = [summary.to_json() | {"target": run.header.arm.target, "at": run.header.at} for run, summary in runs]
    header = ["run", "target", "date", "cases", *TALLY_HEADER, ""]
    here.answer(data, lambda: say(table(header, rows) if rows else "No run yet. Start one with `casewright run`."))


@runs_command.command()
@click.argument("name", metavar="RUN")
@click.argument("case_id", metavar="[CASE]", required=False)
@click.option("--trials", is_flag=True, help="List every trial; under --json with its output, as `results`.")
@pass_invocation
def show(here: Invocation, name: str, case_id: str | None, trials: bool) -> None:
    """Show a run's totals, or one case's outputs and grades."""
    results = load_results(run := open_run(here.project, name))
    if case_id:
        chosen = results.by_case()[find_result(results, case_id, 1).case.id]
        here.answer(
            [result_json(run, one) for one in chosen], lambda: say("\n\n".join(_describe(run, one) for one in chosen))
        )
        return
    more = {"results": [result_json(run, one) for one in results.trials]} if trials and here.as_json else {}
    if trials and not here.as_json:
        rows = ([one.case.id, one.trial, one.outcome, one_line(one.void or one.preview, 60)] for one in results.trials)
        say(table(["case", "trial", "outcome", "output"], rows) + "\n")
    print_summary(here, results, summarise(results), more)


def _describe(run: Run, result: Result) -> str:
    reply, case = run.trial_at(result.offset).reply, result.case
    calls = [f"▸ {call.name} {as_text(call.input)}" for call in reply.tool_calls] if reply else []
    output = "\n".join([*calls, reply.output.rstrip()]) if reply else result.void or ""
    lines = [f"{case.id} · trial {result.trial} · {result.outcome}" + (" (cut short)" if result.truncated else "")]
    for title, text in (("input", text_of(case.input)), ("output", output), ("expected", case.expected)):
        lines += [f"  {title:<10}{indent(text, ' ' * 12).lstrip()}"] if text else []
    for line_id, text in case.lines.items():
        automatic = result.automatic.get(line_id)
        reason = "by a person" if line_id in result.personal else automatic and automatic.reason
        lines.append(f"  {SYMBOLS[result.marks.get(line_id)]} {line_id:<8}{text}" + (f" ({reason})" if reason else ""))
    if result.note and result.note.text:
        lines.append(f"  comment   {result.note.text}")
    return "\n".join(lines)


@runs_command.command()
@click.argument("name", metavar="RUN")
@click.argument("case_id", metavar="CASE")
@grade_options
@click.option("--clear", is_flag=True, help="Take back your earlier grade, so that the automatic one counts.")
@pass_invocation
def grade(here: Invocation, /, name: str, case_id: str, trial: int | None, clear: bool, **flags: Any) -> None:
    """Grade a trial, line by line or as a whole. Your grade outranks a check's or a judge's."""
    given = Grade(parse_marks(flags["rubric"]), flags["verdict"], flags["message"], flags["modes"])
    if given == Grade() and not clear:
        raise UsageError("no grade was given", remedy="Add --rubric r1=pass,r2=fail, or --verdict.")
    run = open_run(here.project, name)
    result = find_result(load_results(run), case_id, trial)
    result = save_grade(run, result, given if clear else Grade.of(result).plus(given))
    here.answer(result_json(run, result), lambda: say(_describe(run, result)))


@runs_command.command()
@click.argument("name", metavar="RUN")
@dry_run_option
@pass_invocation
def record(here: Invocation, name: str, dry_run: bool) -> None:
    """Write a run's automatic verdicts as notes, so that --verdict can draw them."""
    verdicts = record_verdicts(load_results(open_run(here.project, name)), dry_run=dry_run)
    counts = Counter(verdicts.values())
    detail = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    done = f"{'Would record' if dry_run else 'Recorded'} {counted(len(verdicts), 'verdict')}" + (
        detail and f": {detail}"
    )
    here.answer({"run": name, "recorded": len(verdicts), "verdicts": verdicts}, lambda: say(f"{done}."))
