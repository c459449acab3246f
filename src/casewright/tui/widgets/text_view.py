"""Read-only text of any length."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, takewhile, zip_longest

from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip

from casewright.tui.display import BLANK, Block, wrapped
from casewright.tui.widgets.panel import Panel

ROWS_AT_A_TIME = 150
USUAL_WIDTH = 80


def _letters(row: Content) -> int:
    """Without a cursor's bar, which stands on every row however many there are."""
    return len(row.plain) - row.plain.count(" ") - row.plain.count("▌")


class TextView(Panel):
    """Wraps the first rows at once and the rest between keys."""

    DEFAULT_CSS = "TextView { padding-left: 1; scrollbar-gutter: stable; }"

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._blocks: Sequence[Block] = ()
        self._subject: object = None
        self._revealed: range | None = None
        self._rows: list[Content] = []
        self._starts: list[int] = []
        self._unwrapped: Iterator[Content] = iter(())
        self._wrapped_at = 0

    @property
    def text(self) -> str:
        return "\n".join(row.plain for block in self._blocks for row in wrapped(block, 10_000))

    def show(self, blocks: Sequence[Block], subject: object = None, reveal: range | None = None) -> None:
        """The scroll position stays while the subject does. `reveal` names blocks to bring into view."""
        top = self.scroll_offset.y if subject == self._subject else 0
        self._blocks, self._subject, self._revealed = blocks, subject, reveal
        self._rewrap(top)

    def block_at(self, y: int) -> int:
        return sum(start <= y + self.scroll_offset.y for start in self._starts) - 1

    def on_resize(self) -> None:
        """The same words stay at the top, though their row has another number."""
        if self._wrapped_at != self.row_width:
            passed = sum(map(_letters, self._rows[: self.scroll_offset.y]))
            rows = (row for block in self._blocks for row in wrapped(block, self.row_width or USUAL_WIDTH))
            ends = takewhile(lambda end: end <= passed, accumulate(map(_letters, rows)))
            self._rewrap(sum(1 for _ in ends) if passed else 0)

    def _rewrap(self, top: int) -> None:
        self._wrapped_at = self.row_width
        before, self._rows, self._starts = self._rows, [], []
        self._unwrapped = self._wrap(self._wrapped_at or USUAL_WIDTH)
        self._wrap_more(self._unwrapped, top + ROWS_AT_A_TIME)
        self.scroll_to(y=top, animate=False, immediate=True, force=True)
        if self._revealed is not None and self._wrapped_at:
            while len(self._starts) <= min(self._revealed.start, len(self._blocks) - 1):
                self._wrap_more(self._unwrapped)
            self._wrap_more(self._unwrapped, self.size.height + 1)
            edges = [*self._starts, len(self._rows)]
            first, last = (edges[min(index, len(edges) - 1)] for index in (self._revealed.start, self._revealed.stop))
            wanted = Region(0, first, 1, min(last - first, self.size.height))
            self.scroll_to_region(wanted, animate=False, immediate=True, force=True)
        seen = slice(self.scroll_offset.y, self.scroll_offset.y + self.size.height)
        for y, (old, new) in enumerate(zip_longest(before[seen], self._rows[seen], fillvalue=BLANK), seen.start):
            if not old.is_same(new):
                self.refresh_line(y)

    def _wrap(self, width: int) -> Iterator[Content]:
        for block in self._blocks:
            self._starts.append(len(self._rows))
            yield from wrapped(block, width)

    def _wrap_more(self, source: Iterator[Content], count: int | None = ROWS_AT_A_TIME) -> None:
        if source is not self._unwrapped:
            return
        before = len(self._rows)
        for row in islice(source, count):  # One by one, since `_wrap` notes where each block starts.
            self._rows.append(row)
        self.hold(len(self._rows))
        if before:
            self.refresh()
        if len(self._rows) - before == count:
            self.set_timer(0.005, lambda: self._wrap_more(source))

    def render_line(self, y: int) -> Strip:
        return self.strip(self._rows, y + self.scroll_offset.y)

    def scroll_rows(self, rows: int) -> None:
        self._revealed = None  # Or the next resize would scroll back to it.
        self.scroll_relative(y=rows, animate=False, immediate=True)

    def action_move(self, rows: int) -> None:
        self.scroll_rows(rows)

    def action_first(self) -> None:
        self.scroll_rows(-len(self._rows))

    def action_last(self) -> None:
        self._wrap_more(self._unwrapped, None)
        self.scroll_rows(len(self._rows))
