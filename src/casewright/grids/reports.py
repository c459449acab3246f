"""A grid as a document, in the formats that a run has."""

from collections.abc import Callable
from functools import partial

from casewright.conversations.conversation import Conversation
from casewright.files.formats.markdown import escaped, table
from casewright.files.formats.pull_requests import fitted
from casewright.files.formats.spreadsheets import csv_text
from casewright.grids.grid import ARM_HEADER, SYMBOLS, Grid, GridArm
from casewright.results.figures.confusion import expected_of
from casewright.results.reports import documents
from casewright.results.reports.documents import CSV_COLUMNS, MAX_ROWS, ReportRow, RunReport
from casewright.runs.results import conversation_of, input_of


def replies_to(grid: Grid, case_id: str) -> list[list[ReportRow]]:
    """Each arm's trials of a case."""
    return [
        [
            ReportRow(one, conversation_of(arm.results.run, one) or Conversation(output=""), found={})
            for one in arm.cases.get(case_id, ())
        ]
        for arm in grid.arms
    ]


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
    readers = {"replies": partial(replies_to, grid), "input_of": input_of, "expected_of": expected_of}
    return documents.html_page("grid.html", grid=grid, header=ARM_HEADER, symbols=SYMBOLS, **readers)


GRID_FORMATS: dict[str, Callable[[Grid], str]] = {"markdown": _markdown, "junit": _junit, "csv": _csv, "html": _html}
