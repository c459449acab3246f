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
"""Such an id repeats the class and the input. Only its end tells it from its neighbours."""
MADE_ID_END = 8


def _need(texts: Iterable[str | None]) -> int:
    return max((cell_len(text[:LONGEST_CELL]) + GAP for text in texts if text), default=0)


class CaseList(RowList[Entry]):
    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(self._row, attrgetter("id"), classes=classes)
        self._needs, self._are_ids_made = [0, 0, 0, 0], False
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
        if y < len(self._previewed):
            return self.strip([self._row(self._previewed[y], self.row_width - GUTTER).pad_left(GUTTER)], 0)
        return super().render_line(y)

    def _measure(self, rows: Sequence[Entry]) -> None:
        measured = rows[:: len(rows) // ROWS_MEASURED + 1]
        self._needs = [_need(map(attrgetter(name), measured)) for name in ("id", "class_", "asked", "expected")]
        self._are_ids_made = all(_MADE_ID.fullmatch(entry.id) for entry in measured)

    def _row(self, entry: Entry, width: int) -> Content:
        """The input keeps three fifths of the row, and the expected answer gets only what the input leaves."""
        id_need, class_need, input_need, answer_need = self._needs
        room, shown_id = width - MARKS, entry.id
        if self._are_ids_made and id_need + class_need + input_need > room:
            shown_id, id_need = f"…{entry.id[-6:]}", MADE_ID_END
        names = room - min(input_need, room * 3 // 5)
        class_width = min(class_need, max(names // 2, names - id_need)) if names > 3 * NARROWEST_CLASS else 0
        id_width = min(id_need, names - class_width)
        rest = room - id_width - class_width
        answer_width = min(answer_need, rest - input_need)
        if answer_width < min(answer_need, NARROWEST_ANSWER):
            answer_width = 0
        retired = entry.status == "retired"
        return line(
            safe("–", MUTED) if retired else symbol(entry.verdict),
            ("*" if entry.overrides else " ", WARN),
            cell(shown_id, id_width, f"strike {MUTED}" if retired else ACCENT),
            cell(entry.class_ or "", class_width, MUTED),
            cell(entry.asked, rest - answer_width, MUTED if retired else ""),
            cell(entry.expected or "", answer_width, MUTED),
        )
