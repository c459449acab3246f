"""A grid's cases by its arms, above the replies to the current case."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content
from textual.widget import Widget

from casewright.base.text import cut_short, one_line
from casewright.files.formats.documents import as_text
from casewright.grids.grid import Grid
from casewright.grids.reports import replies_to
from casewright.results.figures.confusion import expected_of
from casewright.results.reports.documents import MAX_TEXT_LENGTH, ReportRow
from casewright.runs.results import input_of
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import ACCENT, BLANK, MUTED, Block, HangingIndent, SideBySide, cell, line, safe, symbol
from casewright.tui.keys import key
from casewright.tui.session import Session
from casewright.tui.widgets.row_list import RowList
from casewright.tui.widgets.text_view import TextView

NARROWEST_CASE = 16
MOST_SYMBOLS = 3


class GridDialog(Dialog):
    DEFAULT_CSS = """
    GridDialog > #box { width: 100%; height: 1fr; }
    GridDialog #box RowList { height: 2fr; }
    GridDialog #box TextView, GridDialog #box TextView:focus { height: 3fr; border-top: solid $foreground 25%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("grid.next-arm", "l,right", "Show the next arms' replies", "next arms", action="turn(1)"),
        key("grid.previous-arm", "h,left", "Show the previous arms' replies", "previous", action="turn(-1)"),
        key("grid.switch", "tab", "Move between the cases and the replies", "scroll replies"),
    ]

    def __init__(self, session: Session, grid: Grid, cases: list[str]) -> None:
        super().__init__(f"Grid {grid.name}")
        self._session, self._grid, self._cases = session, grid, cases
        self._list, self._replies = RowList[str](self._row, str, header=self._header), TextView()
        self._first = 0
        """The arm whose reply comes first."""
        self._column = max(4, min(MOST_SYMBOLS, grid.arms[0].results.run.header.trials) + 3)

    def contents(self) -> Iterable[Widget]:
        return self._list, self._replies

    def on_mount(self) -> None:
        self._list.show(self._cases)

    def _shown(self, width: int) -> range:
        """The arms whose columns fit. They follow the replies."""
        count = min(len(self._grid.arms), max(1, (width - NARROWEST_CASE) // self._column))
        start = min(self._first, len(self._grid.arms) - count)
        return range(start, start + count)

    def _header(self, width: int) -> Content:
        numbers = (cell(str(at + 1), self._column, ACCENT if at == self._first else MUTED) for at in self._shown(width))
        return line(*numbers, ("case, the most disputed first", MUTED))

    def _row(self, case: str, width: int) -> Content:
        cells = []
        for arm in (self._grid.arms[at] for at in self._shown(width)):
            trials = arm.cases.get(case, [])
            marks = safe(arm.count(case)) if trials[MOST_SYMBOLS:] else line(*(symbol(one.outcome) for one in trials))
            cells.append(marks.truncate(self._column, pad=True))
        return line(*cells, cell(case, width - self._column * len(cells)))

    def on_cursor_moved(self) -> None:
        if case := self._list.current:
            first = self._first

            def show(blocks: list[Block]) -> None:
                self._replies.show(blocks, (case, first))

            self._session.work.read(self, "replies", lambda: list(_side_by_side(self._grid, case, first)), show, None)

    def action_turn(self, step: int) -> None:
        self._first = (self._first + step) % len(self._grid.arms)
        self._list.refresh()
        self.on_cursor_moved()

    def action_switch(self) -> None:
        self.focus_next()


def _side_by_side(grid: Grid, case_id: str, first: int) -> Iterator[Block]:
    case = grid.cases[case_id]
    for title, text in (("input", input_of(case)), ("expected", expected_of(case))):
        yield from [HangingIndent(safe(f"{title} ", MUTED), safe(one_line(text, 600)))] if text else []
    arms = zip(grid.arms, replies_to(grid, case_id), strict=True)
    columns = [_column(number, arm.label, rows) for number, (arm, rows) in enumerate(arms, 1)]
    columns = [*columns[first:], *columns[:first], HangingIndent(BLANK, BLANK)]
    for left, right in zip(columns[::2], columns[1::2], strict=False):
        yield from (BLANK, SideBySide(left, right))


def _column(number: int, label: str, rows: list[ReportRow]) -> HangingIndent:
    parts = [safe(label, f"bold {ACCENT}")]
    for row in rows:
        parts += [safe(f"\n▸ {call.name} {one_line(as_text(call.input), 200)}", MUTED) for call in row.reply.tool_calls]
        parts.append(line("\n", symbol(row.result.outcome), " ", cut_short(row.reply.output.strip(), MAX_TEXT_LENGTH)))
        parts += [safe(f"\n{fault}", MUTED) for fault in row.result.faults]
    return HangingIndent(safe(f"{number} ", ACCENT), line(*parts, ("" if rows else "\nNo trial of this case.", MUTED)))
