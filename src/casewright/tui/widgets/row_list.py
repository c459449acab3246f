"""The one list: a cursor and marks over any number of rows."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from operator import indexOf
from typing import Generic, TypeVar

from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from casewright.tui.display import ACCENT, KEY, Block, line, wrapped
from casewright.tui.widgets.panel import Panel

T = TypeVar("T")

GUTTER = 2


@dataclass
class CursorMoved(Message):
    """The row under the cursor is another, or has changed."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, CursorMoved)


class RowChosen(Message):
    """A row was clicked twice."""


@dataclass(frozen=True)
class Place(Generic[T]):
    """Where a list was left."""

    rows: Sequence[T]
    cursor: int


class RowList(Panel, Generic[T]):
    COMPONENT_CLASSES = {"row-list--cursor"}  # noqa: RUF012 (declared by Textual)
    DEFAULT_CSS = """
    RowList > .row-list--cursor { background: $foreground 7%; }
    RowList:focus > .row-list--cursor { background: $primary 25%; }
    """

    def __init__(
        self,
        draw: Callable[[T, int], Content],
        identify: Callable[[T], Hashable],
        *,
        header: Callable[[int], Content] | None = None,
        classes: str | None = None,
    ) -> None:
        """`draw` makes a row of a given width. `identify` tells which row is which when the rows are replaced."""
        super().__init__(classes=classes)
        self._draw, self._identify = draw, identify
        self._header, self._top = header, 1 if header else 0
        self._when_empty: Sequence[Block] = ()
        self.rows: Sequence[T] = ()
        self.cursor = 0
        self.marks: set[Hashable] = set()

    @property
    def current(self) -> T | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def chosen(self) -> list[T]:
        """The marked rows that are listed, or else the one under the cursor."""
        marked = [row for row in self.rows if self._identify(row) in self.marks] if self.marks else []
        return marked or list(self.rows[self.cursor : self.cursor + 1])

    @property
    def place(self) -> Place[T]:
        return Place(self.rows, self.cursor)

    def return_to(self, place: Place[T]) -> None:
        """Its rows may be stale, so the caller shows fresh ones next, among which the cursor follows its own."""
        self.rows, self.cursor = place.rows, place.cursor
        self.show(place.rows)

    def show(self, rows: Sequence[T], when_empty: Sequence[Block] = (), *, keep_place: bool = True) -> None:
        """The cursor follows its row. If that is gone, `keep_place` has it follow the next, not go to the top."""
        try:
            place = indexOf(map(self._identify, rows), self._identify(self.rows[self.cursor]))
        except (ValueError, IndexError):
            place = self._successor(rows) if keep_place and self.rows else 0
        self.rows, self._when_empty = rows, when_empty
        self.hold(self._top + len(rows))
        self.refresh()
        self.move_to(place)

    def _successor(self, rows: Sequence[T]) -> int:
        """The first row that is left from the cursor on, or a new one that took the place of those that went."""
        places = {self._identify(row): place for place, row in enumerate(rows)}
        old = list(map(self._identify, self.rows))
        for gone, identity in enumerate(old[self.cursor :]):
            if (place := places.get(identity)) is not None:
                known = set(old)
                while gone and place and self._identify(rows[place - 1]) not in known:
                    gone, place = gone - 1, place - 1
                return place
        return self.cursor

    def move_to(self, index: int) -> None:
        before, self.cursor = self.cursor, max(0, min(index, len(self.rows) - 1))
        self._reveal_cursor()
        self.refresh_line(self._top + before)
        self.refresh_line(self._top + self.cursor)
        self.post_message(CursorMoved())

    def _reveal_cursor(self) -> None:
        if self.size.height:
            self.scroll_to_region(Region(0, self.cursor, 1, self._top + 1), animate=False, immediate=True, force=True)

    def toggle_mark(self) -> None:
        if (current := self.current) is not None:
            self.marks ^= {self._identify(current)}
            self.action_move(1)

    def mark_all(self) -> None:
        listed = set(map(self._identify, self.rows))
        self._mark(set() if listed <= self.marks else listed)

    def clear_marks(self) -> None:
        self._mark(set())

    def _mark(self, marks: set[Hashable]) -> None:
        self.marks = marks
        self.refresh()
        self.action_move(0)

    def render_line(self, y: int) -> Strip:
        width, index = self.row_width - GUTTER, y - self._top + self.scroll_offset.y
        if not self.rows:
            return self.strip([row.pad_left(1) for block in self._when_empty for row in wrapped(block, width)], y)
        if self._header and y == 0:
            return self.strip([self._header(width).pad_left(GUTTER)], 0)
        if index >= len(self.rows):
            return self.strip((), 0)
        row, here = self.rows[index], index == self.cursor
        mark = "◆" if self._identify(row) in self.marks else " "
        drawn = line(("▌" if here else " ", ACCENT), (mark, KEY), self._draw(row, width))
        return self.strip([drawn], 0, self.get_visual_style("row-list--cursor") if here else None)

    def on_resize(self) -> None:
        self._reveal_cursor()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        y = -1 if offset is None else offset.y - self._top
        if y >= 0 and (index := y + self.scroll_offset.y) < len(self.rows):
            self.move_to(index)
            if event.chain == 2:
                self.post_message(RowChosen())

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self.rows))
