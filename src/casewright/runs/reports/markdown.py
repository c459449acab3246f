"""The report for a pull request: short enough to post as a comment."""

from collections.abc import Iterator
from itertools import islice

from casewright.base.formats.markdown import escaped, fenced, table
from casewright.base.text import counted
from casewright.runs.figures.comparison import CLASS_HEADER, FLIP_HEADER, RunComparison
from casewright.runs.figures.confusion import OTHERS_HEADER
from casewright.runs.figures.summary import TALLY_HEADER
from casewright.runs.reports.contents import ReportRow, RunReport

MAX_ROWS = 40
MAX_FLIPS = 15
MAX_CELL_LENGTH = 200
MAX_DIFF_LENGTH = 6000


def as_markdown(report: RunReport) -> str:
    return "\n\n".join(block for block in _blocks(report) if block) + "\n"


def _blocks(report: RunReport) -> Iterator[str]:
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
        if report.confusion.others:
            yield table(OTHERS_HEADER, report.confusion.commonest_others)
    if summary.modes:
        yield "## Failure modes"
        yield table(["mode", "trials"], summary.modes.items())
    if faulty := tally.failed + tally.void:
        yield "## Failed and void trials" + _first(MAX_ROWS, faulty)
        rows = islice(report.rows("failed", "void"), MAX_ROWS)
        yield table(["case", "trial", "input", "expected", "output", "why"], map(_cells, rows), MAX_CELL_LENGTH)


def _cells(row: ReportRow) -> list[object]:
    result = row.result
    return [result.case.id, result.trial, row.input, row.expected, row.reply.output, "; ".join(result.faults)]


def _comparison(comparison: RunComparison) -> Iterator[str]:
    yield f"## Against {escaped(comparison.base.run.name)}"
    yield "\n".join(f"- {escaped(name)}: {tally}" for name, tally in comparison.tallies.items())
    yield f"**{comparison}**"
    yield from comparison.caveats
    yield "\n".join(
        f"- {len(ids):,} {title}: {escaped(', '.join(ids), 1000)}" for title, ids in comparison.groups.items() if ids
    )
    if diff := comparison.prompt_diff:
        yield "### The prompt"
        yield fenced(diff[:MAX_DIFF_LENGTH] + "\n…" * (len(diff) > MAX_DIFF_LENGTH), "diff")
    if rows := comparison.class_rows:
        yield "### Classes that moved" + _first(MAX_ROWS, len(rows))
        yield table(CLASS_HEADER, rows[:MAX_ROWS])
    for title, pairs in comparison.flips.items():
        yield f"### {title.capitalize()}" + _first(MAX_FLIPS, len(pairs))
        yield table(FLIP_HEADER, (pair.cells for pair in pairs[:MAX_FLIPS]), MAX_CELL_LENGTH)


def _first(most: int, count: int) -> str:
    return f" (the first {most} of {count:,})" if count > most else ""
