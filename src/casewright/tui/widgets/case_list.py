"""A list of cases, in columns that are as wide as what they hold."""

import re
from collections.abc import Iterable, Sequence
from operator import attrgetter

from rich.cells import cell_len
from textual.content import Content
from textual.strip import Strip

from casewright.dataset.store.index import Entry
from casewright.tui.display import ACCENT, LONGEST_CELL, MUTED, WARN, Block, cell, line, safe, symbol
from casewright.tui.widgets.row_list import GUTTER, RowList

ROWS_MEASURED = 200
MARKS, GAP = 2, 2
NARROWEST_CLASS, NARROWEST_ANSWER = 8, 12
_MADE_ID = re.compile(r".+-[0-9a-f]{6}")
"""Such an id repeats the class and the input."""
COLUMNS = {"id": "id", "class": "class_", "input": "asked", "expected": "expected"}


def _need(name: str, texts: Iterable[str | None]) -> int:
    widest = max((cell_len(text[:LONGEST_CELL]) for text in texts if text), default=0)
    return max(widest, len(name)) + GAP if widest else 0


class CaseList(RowList[Entry]):
    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(self._row, attrgetter("id"), header=self._column_names, classes=classes)
        self._needs = [0, 0, 0, 0]
        self._previewed: Sequence[Entry] = ()

    def show(self, rows: Sequence[Entry], when_empty: Sequence[Block] = (), *, keep_place: bool = True) -> None:
        self._previewed = ()
        self._measure(rows)
        super().show(rows, when_empty, keep_place=keep_place)

    def preview(self, rows: Sequence[Entry]) -> None:
        """Draw these until the list is shown. They are not its rows, so no key takes them for the whole."""
        self._previewed = rows
        self._measure(rows)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        if self._previewed and y <= len(self._previewed):
            width = self.row_width - GUTTER
            row = self._row(self._previewed[y - 1], width) if y else self._column_names(width)
            return self.strip([row.pad_left(GUTTER)], 0)
        return super().render_line(y)

    def _measure(self, rows: Sequence[Entry]) -> None:
        measured = rows[:: len(rows) // ROWS_MEASURED + 1]
        self._needs = [_need(name, map(attrgetter(field), measured)) for name, field in COLUMNS.items()]
        if sum(bool(_MADE_ID.fullmatch(entry.id)) for entry in measured) * 2 > len(measured):
            self._needs[0] = 0

    def _widths(self, width: int) -> tuple[int, int, int, int]:
        """The input keeps three fifths of the row. Ids show whole or not at all, and the answer gets what is left."""
        id_need, class_need, input_need, answer_need = self._needs
        room = width - MARKS
        names = room - min(input_need, room * 3 // 5)
        id_width = id_need if id_need + min(class_need, names // 2) <= names else 0
        class_width = min(class_need, names - id_width) if names - id_width >= min(class_need, NARROWEST_CLASS) else 0
        rest = room - id_width - class_width
        answer_width = min(answer_need, rest - input_need)
        if answer_width < min(answer_need, NARROWEST_ANSWER):
            answer_width = 0
        return id_width, class_width, rest - answer_width, answer_width

    def _column_names(self, width: int) -> Content:
        return line(" " * MARKS, *(cell(*column, MUTED) for column in zip(COLUMNS, self._widths(width), strict=True)))

    def _row(self, entry: Entry, width: int) -> Content:
        id_width, class_width, input_width, answer_width = self._widths(width)
        retired = entry.status == "retired"
        return line(
            safe("–", MUTED) if retired else symbol(entry.verdict),
            ("*" if entry.overrides else " ", WARN),
            cell(entry.id, id_width, f"strike {MUTED}" if retired else ACCENT),
            cell(entry.class_ or "", class_width, MUTED),
            cell(entry.asked, input_width, f"strike {MUTED}" if retired else ""),
            cell(entry.expected or "", answer_width, MUTED),
        )
