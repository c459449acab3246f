"""A whole section with its changes marked, and a cursor that goes from one change to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from textual.content import Content

from casewright.base.text import counted
from casewright.files.formats.diffs import DiffRow, diff_hunks
from casewright.sources.source import Section, Sources
from casewright.sources.typography import reflowed
from casewright.tui.display import ACCENT, BLANK, Block, Indented, dotted, safe, wrapped
from casewright.tui.views.diff import hunk_blocks, is_marked, merged_row
from casewright.tui.widgets.text_view import TextView

LONG_LINE = 160
ROWS_ABOVE = 2
LINES_AROUND, AROUND_STYLE, AROUND_INDENT = 120, "$foreground 40%", 3


@dataclass
class Changes:
    blocks: list[Block] = field(default_factory=list)
    hunks: list[int] = field(default_factory=list)
    """Which of the blocks are changes."""
    folded: int = 0
    """In how many paragraphs changes of typography are not shown."""
    opens_at_top: bool = False
    around: tuple[int, str, str] | None = None
    """The block at which the section starts, and the document's text before and after the section."""

    def surround(self, section: Section | None, sources: Sources) -> None:
        """Called just before the section's own text is added."""
        if section and (heading := section.heading):
            lines = sources.require(section.file).outline.lines
            sides = lines[max(0, heading.start - LINES_AROUND) : heading.start], lines[heading.end :][:LINES_AROUND]
            before, after = (reflowed(section.file, "\n".join(side).strip("\n")) for side in sides)
            self.around = len(self.blocks), before, after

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
        self.show(self._surrounded(blocks), self._shown)
        self._follow()

    def _surrounded(self, blocks: list[Block]) -> list[Block]:
        """The text around the section takes the room that is left, and no more. Each block keeps its index."""
        width, height = self.row_width, self.size.height
        spare = height - len(list(islice((row for block in blocks for row in wrapped(block, width)), height))) - 2
        if not self._changes.around or spare <= 0:
            return blocks
        start, *texts = self._changes.around
        before, after = (
            list(wrapped(Indented(safe(" " * AROUND_INDENT), [safe(text, AROUND_STYLE)]), width)) if text else []
            for text in texts
        )
        above = before[::-1][: max(spare // 3, spare - len(after))][::-1]
        opening = Indented(BLANK, [blocks[start - 1], *above, *([BLANK] if above else [])])
        return [*blocks[: start - 1], opening, *blocks[start:], BLANK, *after[: spare - len(above)]]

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
        self.call_later(self._draw)  # Once the text is wrapped anew.

    def scroll_rows(self, rows: int) -> None:
        self._follows = False
        super().scroll_rows(rows)
