"""The report for a pull request: short enough to post as a comment."""

from collections.abc import Iterator
from itertools import islice

from casewright.base.markdown import escaped, table
from casewright.base.text import counted
from casewright.runs.comparison import Comparison
from casewright.runs.reports.contents import Report
from casewright.runs.summary import TALLY_HEADER

MAX_ROWS = 40


def as_markdown(report: Report) -> str:
    return "\n\n".join(block for block in _blocks(report) if block) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    summary, header = report.summary, report.results.run.header
    tally = summary.tally
    yield f"# Run {escaped(summary.run)}"
    yield f"**{tally}**"
    judge = f", judged by {escaped(header.judge.target)}" if header.judge else ""
    size = f"{counted(summary.cases, 'case')}, {counted(tally.trials, 'trial')}"
    yield f"{escaped(header.arm.target)}{judge}: {size}. {summary.spending}"
    if not summary.complete:
        yield f"**Incomplete:** {tally.void} void, {tally.judge_errors} with a judge error, {summary.pending} to go."
    if summary.corrected:
        yield f"Pass rate {summary.corrected}."
    if report.comparison:
        yield from _comparison(report.comparison)
    yield "## By class"
    yield table(["class", *TALLY_HEADER], ([name, *one.cells] for name, one in report.classes))
    if report.confusion and (mistakes := report.confusion.mistakes):
        yield "## Confusions"
        yield table(["expected", "given", "trials"], mistakes[:MAX_ROWS])
    if summary.modes:
        yield "## Failure modes"
        yield table(["mode", "trials"], summary.modes.items())
    if faulty := tally.failed + tally.void:
        yield "## Failed and void trials" + (f" (the first {MAX_ROWS} of {faulty:,})" if faulty > MAX_ROWS else "")
        rows = islice(report.rows("failed", "void"), MAX_ROWS)
        cells = ([row.result.case.id, row.result.trial, "; ".join(row.faults), row.reply.output[:1000]] for row in rows)
        yield table(["case", "trial", "why", "output"], cells)


def _comparison(comparison: Comparison) -> Iterator[str]:
    yield f"## Against {escaped(comparison.base.run.name)}"
    yield str(comparison)
    yield "\n".join(
        f"- {len(ids):,} {title}: {escaped(', '.join(ids), 1000)}" for title, ids in comparison.groups.items() if ids
    )
