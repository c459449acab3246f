"""The table of trials as a list: each group's title, and then its rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len
from textual.content import Content
from textual.strip import Strip

from casewright.base.text import one_line
from casewright.results.table.groups import Group
from casewright.results.table.rows import Cell, Row
from casewright.tui.display import ACCENT, BAD, GOOD, LONGEST_CELL, MUTED, WARN, Block, cell, line, safe, symbol
from casewright.tui.widgets.row_list import GUTTER, RowList

ROWS_MEASURED = 200
MARGIN, GAP, SYMBOL = 2, 2, 2
NARROWEST_INPUT = 36
NARROWEST_REPLY = 12
LONGEST_LABEL = 48
FEWEST_LINES = 2
BELOW, EXPECTED = "└ ", "expected "
SHORTEST_INPUT, SPACES_IN_A_LABEL = 12, 3
FRAME = 3
"""The borders and the header."""


class Entry(NamedTuple):
    group: Group
    row: Row | None = None
    """None for the group's title."""
    is_second: bool = False
    """The second line of a row that takes two."""


@dataclass(frozen=True)
class Widths:
    input: int
    expected: int
    reply: int
    """Of each arm, with its symbol."""
    is_stacked: bool = False
    """The input and a short expected answer have one line, and the replies the next."""


def _shared_out(needs: Sequence[int], room: int) -> list[int]:
    """Those that need less than an even share get all of it, and the others share the rest."""
    given = list(needs)
    for done, at in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        given[at] = min(needs[at], room // (len(needs) - done))
        room -= given[at]
    return given


def _need(texts: Sequence[str]) -> int:
    return max((cell_len(one_line(text[:LONGEST_CELL])) for text in texts), default=0) + GAP


def widths_for(rows: Sequence[Row], arms: Sequence[str], room: int) -> Widths:
    """A label that is cut says nothing, so a row takes two lines before its answers are squeezed."""
    rows, room = rows[:: len(rows) // ROWS_MEASURED + 1], room - MARGIN
    asked, answers = _need(["input", *(row.input for row in rows)]), [row.expected for row in rows]
    expected = _need(["expected", *answers]) if any(answers) else 0
    if expected > LONGEST_LABEL and sum(map(bool, answers)) * 2 < len(answers):  # It would be mostly blank.
        expected = min(LONGEST_LABEL // 2, room // 5)
    elif expected > LONGEST_LABEL and any(" " in one for one in answers):  # Prose is cut anyway; the reply comes first.
        expected = min(expected, room // 4)
    reply = SYMBOL + _need([*(arms if arms[1:] else ["reply"]), *(one.preview for row in rows for one in row.made)])
    across = _shared_out([asked, expected, *[reply] * len(arms)], room)
    least = [min(asked, NARROWEST_INPUT), min(expected, LONGEST_LABEL), min(reply, LONGEST_LABEL)]
    if all(width >= needed for width, needed in zip(across, least, strict=False)):
        return Widths(across[0], across[1], min(across[2:]))
    each = min(reply, (room - len(BELOW)) // len(arms))
    return Widths(room, 0, max(each, min(reply, NARROWEST_REPLY)), is_stacked=True)


def _identity(entry: Entry) -> Hashable:
    return (entry.row.key, entry.is_second) if entry.row else entry.group.title


class TrialList(RowList[Entry]):
    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(self._entry, _identity, header=self._column_names, classes=classes)
        self.groups: Sequence[Group] = ()
        self.arm: int | None = None
        """The column that the user has moved to."""
        self.is_folded = False
        self._arms: Sequence[str] = [""]
        self._widths, self._laid_out_at = Widths(0, 0, NARROWEST_REPLY), 0

    def show_groups(
        self, groups: Sequence[Group], arms: Sequence[str], when_empty: Sequence[Block] = (), *, from_top: bool = False
    ) -> None:
        self.groups, self._arms, self._laid_out_at = groups, arms, self.row_width
        room = (self.row_width or self.app.size.width - 2) - GUTTER
        self._widths = widths_for([row for group in groups for row in group.rows], arms, room)
        lines = (False, True) if self._widths.is_stacked else (False,)
        entries: list[Entry] = []
        for group in groups:
            entries.append(Entry(group))
            entries += () if self.is_folded else (Entry(group, row, second) for row in group.rows for second in lines)
        if from_top:
            self.rows = ()
        self.show(entries, when_empty)
        if from_top:
            self.scroll_to(y=0, animate=False, immediate=True, force=True)
            self.move_to(0 if self.is_folded else 1)

    def fit(self) -> None:
        """A short table leaves its room to what is below it."""
        self.styles.max_height = max(len(self.rows), FEWEST_LINES) + FRAME

    def on_resize(self) -> None:
        if self.row_width and self.row_width != self._laid_out_at:
            self.show_groups(self.groups, self._arms, self._when_empty)
            if self.styles.has_rule("max_height"):
                self.fit()

    def toggle_folds(self) -> None:
        current, self.is_folded = self.current, not self.is_folded
        self.show_groups(self.groups, self._arms, self._when_empty)
        self.fit()
        if current:
            self.move_to(next(at for at, entry in enumerate(self.rows) if entry.group is current.group))

    def move_to(self, index: int) -> None:
        """The cursor rests on a row's first line, with its second in view."""
        index = max(0, min(index, len(self.rows) - 1))
        if self.rows and self._widths.is_stacked and self.rows[index].row:
            index -= self.rows[index].is_second
            super().move_to(index + 1)
        super().move_to(index)
        self.refresh()

    def action_move(self, rows: int) -> None:
        is_tall = self._widths.is_stacked and self.current is not None and self.current.row is not None
        self.move_to(self.cursor + rows + (rows == 1 and is_tall))

    def render_line(self, y: int) -> Strip:
        index = y - 1 + self.scroll_offset.y
        if y and index == self.cursor + 1 < len(self.rows) and self.rows[index].is_second:
            drawn = line(("▌ ", ACCENT), self._entry(self.rows[index], self.row_width - GUTTER))
            return self.strip([drawn], 0, self.get_visual_style("row-list--cursor"))
        return super().render_line(y)

    def _in_view(self, width: int) -> range:
        """The arms whose columns fit. They follow the one that the user has moved to."""
        widths = self._widths
        room = width - MARGIN - widths.expected - (len(BELOW) if widths.is_stacked else widths.input)
        count = max(1, min(len(self._arms), room // widths.reply))
        start = max(0, (self.arm or 0) - count + 1)
        return range(start, start + count)

    def _column_names(self, width: int) -> Content:
        widths, names = self._widths, self._arms if self._arms[1:] else ["reply"]
        if widths.is_stacked and not self._arms[1:]:
            return safe(" " * MARGIN + "input, with the reply below it", MUTED)
        arms = (
            cell(names[at], widths.reply, f"bold underline {ACCENT}" if at == self.arm else MUTED)
            for at in self._in_view(width)
        )
        asked = safe(BELOW, MUTED) if widths.is_stacked else cell("input", widths.input, MUTED)
        return line(" " * MARGIN, asked, cell("expected", widths.expected, MUTED), *arms)

    def _entry(self, entry: Entry, width: int) -> Content:
        row, widths = entry.row, self._widths
        if row is None:
            count = f"{'▸' if self.is_folded else '▾'} {len(entry.group.rows):,} × "
            return line((count, MUTED), cell(entry.group.title, width - len(count), f"bold {ACCENT}"))
        if widths.is_stacked and not entry.is_second:
            return _question(row, widths.input)
        plain = MUTED if widths.is_stacked else ""
        replies = (_reply(row, row.cells[at], widths.reply, plain) for at in self._in_view(width))
        if widths.is_stacked:
            return line(" " * MARGIN, (BELOW, MUTED), *replies)
        return line(_mark(row), cell(row.input, widths.input), cell(row.expected, widths.expected, MUTED), *replies)


class TrialPreview(TrialList, can_focus=False):
    """It has no cursor."""

    def move_to(self, index: int) -> None:
        self.cursor = -FRAME


def _mark(row: Row) -> Content:
    return safe("≠ " if row.differs else "  " if row.is_same_question else "~ ", WARN)


def _question(row: Row, width: int) -> Content:
    """With the expected answer, unless a reply below shows it. A label may cut the input short, and prose may not."""
    label = EXPECTED + row.expected
    least = cell_len(row.input[:LONGEST_CELL]) + GAP if row.expected.count(" ") > SPACES_IN_A_LABEL else SHORTEST_INPUT
    aside = cell_len(label[:LONGEST_CELL]) + 1
    if not row.expected or aside > width - least or any(one.preview == row.expected for one in row.made):
        aside = 0
    return line(_mark(row), cell(row.input, width - aside), cell(label, aside, MUTED))


def _reply(row: Row, one: Cell | None, width: int, plain: str) -> Content:
    if one is None:
        return cell("  not run", width, MUTED)
    style = {"passed": GOOD, "failed": BAD}.get(one.outcome, "") if row.differs else ""
    return line(symbol(one.outcome), " ", cell(one.preview, width - SYMBOL, style or plain))
