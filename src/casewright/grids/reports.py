"""A grid as a document, in the formats that a run has."""

from collections.abc import Callable

from casewright.base.text import counted
from casewright.files.formats.markdown import escaped, table
from casewright.files.formats.pull_requests import fitted
from casewright.files.formats.spreadsheets import csv_text
from casewright.grids.grid import ARM_HEADER, Grid, GridArm
from casewright.results.figures.metrics import METRIC_HEADER
from casewright.results.reports import documents
from casewright.results.reports.documents import CSV_COLUMNS, MAX_ROWS, RunReport
from casewright.results.table.table import TrialTable


def _markdown(grid: Grid) -> str:
    cases = grid.disputed_first[:MAX_ROWS]
    blocks = [
        f"# Grid {escaped(grid.name)}",
        table(ARM_HEADER, grid.rows),
        escaped(" ".join(grid.conclusions)) + ("" if grid.is_complete else " **Incomplete.**"),
        f"## Cases, the most disputed first ({len(cases)} of {len(grid.cases):,})",
        table(
            ["case", *(arm.label for arm in grid.arms)],
            ([one, *(arm.marks(one) for arm in grid.arms)] for one in cases),
        ),
    ]
    return fitted(blocks)


def _report(arm: GridArm) -> RunReport:
    return RunReport(arm.results, arm.summary)


def _junit(grid: Grid) -> str:
    return documents.junit_document([documents.junit_suite(_report(arm)) for arm in grid.arms if not arm.is_dropped])


def _csv(grid: Grid) -> str:
    rows = ((arm.label, row) for arm in grid.arms for row in _report(arm).rows())
    return csv_text(["arm", *CSV_COLUMNS], ([arm, *(cell(row) for cell in CSV_COLUMNS.values())] for arm, row in rows))


def _html(grid: Grid) -> str:
    from casewright.results.reports.pages.charts import Figure, rate_point
    from casewright.results.reports.pages.frame import Opening, html_page

    rates = [rate_point(arm.label, arm.summary.tally) for arm in grid.ranked]
    tones = {at: "quiet" for at, arm in enumerate(grid.ranked) if arm.label in grid.behind}
    figure = Figure(
        "Pass rate, in percent of trials", rates, tones=tones, note="Grey is shown to be worse." * bool(tones)
    )
    conclusions = grid.conclusions
    opening = Opening(
        *(f"Grid {grid.name}", " ".join(conclusions[:2]), [figure]),
        details=[f"{counted(len(grid.arms), 'arm')} on {counted(len(grid.cases), 'case')}.", *conclusions[2:]],
        cautions=[] if grid.is_complete else ["Incomplete: some trials are void, or not yet made or graded."],
    )
    units = {
        "rate": "pass rate",
        "cost/1k": "cost of 1,000 trials, at its prices",
        "median s": "median latency, seconds",
    }
    return html_page(
        "grid.html",
        opening,
        TrialTable.of(*(arm.results for arm in grid.arms), names=[arm.label for arm in grid.arms]),
        header=[units.get(title, title) for title in ARM_HEADER],
        rows=grid.rows,
        metric_header=("arm", *METRIC_HEADER),
        metrics=[[arm.label, *row] for arm in grid.ranked for row in arm.summary.metric_rows],
    )


GRID_FORMATS: dict[str, Callable[[Grid], str]] = {"markdown": _markdown, "junit": _junit, "csv": _csv, "html": _html}
