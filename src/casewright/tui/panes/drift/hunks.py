"""A whole section with its changes marked, and a cursor that goes from one change to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from textual.content import Content

from casewright.base.text import counted
from casewright.files.formats.diffs import DiffRow, diff_hunks
from casewright.tui.display import ACCENT, Block, Indented, dotted, safe, wrapped
from casewright.tui.views.diff import hunk_blocks, is_marked, merged_row
from casewright.tui.widgets.text_view import TextView

LONG_LINE = 160
ROWS_ABOVE = 2


@dataclass
class Changes:
    blocks: list[Block] = field(default_factory=list)
    hunks: list[int] = field(default_factory=list)
    """Which of the blocks are changes."""
    folded: int = 0
    """In how many paragraphs changes of typography are not shown."""
    opens_at_top: bool = False

    def add_diff(self, old: str, new: str, *, side_by_side: bool) -> None:
        rows = [row for hunk in diff_hunks(old, new, context=len(old) + len(new)) for row in hunk]
        for changed, group in groupby(rows, lambda row: row.changed):
            if changed:
                self.hunks.append(len(self.blocks))
            run = list(group)
            shown = hunk_blocks(run, side_by_side=True) if side_by_side else _unified(run)
            self.blocks.append(Indented(safe(" "), list(shown), repeats=True))


def _unified(rows: Sequence[DiffRow]) -> Iterator[Block]:
    """A long paragraph with a few new words is shown once, or they would be a screen away from the old ones."""
    for is_edit, group in groupby(rows, _is_small_edit):
        run = list(group)
        yield from map(merged_row, run) if is_edit else hunk_blocks(run, side_by_side=False)


def _is_small_edit(row: DiffRow) -> bool:
    if not (row.changed and row.old and row.new):
        return False
    length = sum(len(text) for text, _ in row.old)
    return length > LONG_LINE and sum(len(text) for text, differs in row.old if differs) < length / 3


class HunkView(TextView):
    def __init__(self) -> None:
        super().__init__(classes="detail")
        self._changes, self._title, self._hunk = Changes(), "", 0
        self._follows = False
        """The view keeps to the hunk until it is scrolled by hand."""
        self._shown: object = None

    def show_changes(self, title: str, changes: Changes, subject: object) -> None:
        if subject != self._shown:
            self._hunk, self._follows = 0, not changes.opens_at_top
        self._title, self._changes, self._shown = title, changes, subject
        self._draw()

    def step(self, hunks: int) -> None:
        is_unseen = self._changes.opens_at_top and not self._follows and not self._hunk
        self._hunk, self._follows = self._hunk + (0 if is_unseen else hunks), True
        self._draw()

    def _draw(self) -> None:
        blocks, hunks = list(self._changes.blocks), self._changes.hunks
        self._hunk = max(0, min(self._hunk, len(hunks) - 1))
        if hunks and isinstance(current := blocks[hunks[self._hunk]], Indented):
            blocks[hunks[self._hunk]] = Indented(safe("▌", ACCENT), current.blocks, repeats=True)
        folded = self._changes.folded and f"typography folded in {counted(self._changes.folded, 'paragraph')}"
        place = f"change {self._hunk + 1:,} of {len(hunks):,}" if hunks else None
        self.entitle(self._title, dotted(folded or None, place))
        self.show(blocks, self._shown)
        self._follow()

    def _follow(self) -> None:
        """To the first word that differs, which may be deep in a paragraph."""
        if not (self._follows and self._changes.hunks and self.row_width):
            return
        index = self._changes.hunks[self._hunk]
        rows: list[Content] = list(wrapped(self._changes.blocks[index], self.row_width))
        while len(self._starts) <= index:
            self._wrap_more(self._unwrapped)
        start = self._starts[index]
        self._wrap_more(self._unwrapped, len(rows) + self.size.height)
        first = start + next((number for number, row in enumerate(rows) if is_marked(row)), 0)
        is_on_first_screen = not self._hunk and start + len(rows) <= self.size.height
        top = 0 if is_on_first_screen else max(0, first - ROWS_ABOVE)
        self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def on_resize(self) -> None:
        self.call_later(self._follow)  # Once the text is wrapped anew.

    def scroll_rows(self, rows: int) -> None:
        self._follows = False
        super().scroll_rows(rows)
