"""A prompt with a mark beside each instruction, and a cursor that goes from one instruction to the next."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip

from casewright.sources.instructions import Instruction
from casewright.tui.display import ACCENT, BAD, GOOD, MUTED, WARN, Block, line, safe, wrapped
from casewright.tui.widgets.panel import Panel
from casewright.tui.widgets.row_list import CursorMoved, RowChosen

MARKS = {
    "guarded": ("✓", GOOD),
    "unguarded": ("✗", BAD),
    "undecided": ("?", WARN),
    "outdated": ("~", WARN),
    "not measured": ("·", MUTED),
}
TINTED = ("unguarded", "outdated")
USUAL_WIDTH, MARK_WIDTH, MOST_COUNTED = 80, 4, 99
_LEAD = re.compile(r"\s*(?:\S{1,4}\s+)?")


@dataclass(frozen=True)
class Marked:
    instruction: Instruction
    state: str
    cases: Sequence[str] = ()
    remark: str = ""
    is_backed_up: bool = False
    """Another instruction says the same, so no draft could fail without this one."""


@dataclass(frozen=True)
class _Row:
    number: int | None
    """Of the file's line, on the first row that shows it."""
    text: Content
    place: int | None = None
    """Which instruction it is part of."""
    is_first: bool = False


def _pieces(text: str, marked: Sequence[Marked]) -> Iterator[tuple[int | None, str]]:
    """The whole text in order. An instruction takes its bullet with it, and the rest belongs to none."""
    at = 0
    for place, one in enumerate(marked):
        start = one.instruction.start
        opening = text.rfind("\n", 0, start) + 1
        start = opening if opening >= at and _LEAD.fullmatch(text, opening, start) else start
        yield from ((None, text[at:start]), (place, text[start : one.instruction.end]))
        at = one.instruction.end
    yield None, text[at:].rstrip()


def _rows(text: str, marked: Sequence[Marked], width: int) -> Iterator[_Row]:
    """Sentences that share a line each get a row, so that each has its own mark."""
    number, numbered = 1, 0
    for place, piece in _pieces(text, marked):
        parts, is_first = piece.split("\n"), place is not None
        for index, part in enumerate(parts):
            number += index > 0
            if not part.strip() and (numbered == number or index == len(parts) - 1):
                continue
            style = "" if place is not None else f"bold {ACCENT}" if part.startswith("#") else MUTED
            bullet = re.match(r"\s*(?:[-*+•]|\d{1,3}[.)]) ", part)
            lead = safe(bullet[0] if bullet and bullet.end() < width // 2 else "", MUTED)
            body = safe(part[bullet.end() if bullet and lead else 0 :].rstrip(), style)
            for count, row in enumerate(wrapped(body, width - lead.cell_length)):
                shown = row.pad_left(lead.cell_length) if count else lead + row
                yield _Row(None if numbered == number else number, shown, place, is_first)
                numbered, is_first = number, False


class Gutter(Panel):
    COMPONENT_CLASSES = {"gutter--cursor", "gutter--unguarded", "gutter--outdated"}  # noqa: RUF012 (declared by Textual)
    DEFAULT_CSS = """
    Gutter { scrollbar-gutter: stable; }
    Gutter > .gutter--unguarded { background: $error 12%; }
    Gutter > .gutter--outdated { background: $warning 10%; }
    Gutter > .gutter--cursor { background: $foreground 7%; }
    Gutter:focus > .gutter--cursor { background: $primary 25%; }
    """

    def __init__(self) -> None:
        super().__init__(classes="home")
        self.marked: Sequence[Marked] = ()
        self.cursor = 0
        self._text, self._digits = "", 2
        self._rows: list[_Row] = []
        self._when_empty: Sequence[Block] = ()

    @property
    def current(self) -> Marked | None:
        return self.marked[self.cursor] if self.marked else None

    @property
    def row_count(self) -> int:
        return len(self._rows)

    def show(self, text: str, marked: Sequence[Marked], when_empty: Sequence[Block] = ()) -> None:
        """The cursor follows its instruction through an edit."""
        key = self.current and self.current.instruction.key
        self._text, self.marked, self._when_empty = text, marked, when_empty
        self._digits = max(2, len(str(text.count("\n") + 1)))
        self.cursor = next((place for place, one in enumerate(marked) if one.instruction.key == key), self.cursor)
        self.on_resize()

    def on_resize(self) -> None:
        width = (self.row_width or USUAL_WIDTH) - self._digits - MARK_WIDTH - 4
        self._rows = list(_rows(self._text, self.marked, width))
        self.hold(len(self._rows))
        self.move_to(self.cursor)

    def move_to(self, place: int) -> None:
        self.cursor = max(0, min(place, len(self.marked) - 1))
        own = [y for y, row in enumerate(self._rows) if row.place == self.cursor]
        if own and self.size.height:
            # What is above the first instruction, or below the last, could not be reached otherwise.
            first = own[0] - 1 if self.cursor else 0
            end = own[-1] + 2 if self.cursor < len(self.marked) - 1 else len(self._rows)
            for top, bottom in ((first, end), (own[0], own[-1] + 1)):
                wanted = Region(0, top, 1, min(bottom - top, self.size.height))
                self.scroll_to_region(wanted, animate=False, immediate=True, force=True)
        self.refresh()
        self.post_message(CursorMoved())

    def render_line(self, y: int) -> Strip:
        if not self._rows:
            blocks = self._when_empty
            return self.strip([row.pad_left(1) for one in blocks for row in wrapped(one, self.row_width - 2)], y)
        if (y := y + self.scroll_offset.y) >= len(self._rows):
            return self.strip((), 0)
        row = self._rows[y]
        number, here = (f"{row.number or '':>{self._digits}} ", "$foreground 42%"), row.place == self.cursor
        if row.place is None:
            return self.strip([line(" ", number, " " * (MARK_WIDTH + 2), row.text)], 0)
        one = self.marked[row.place]
        symbol, colour = MARKS[one.state]
        count = min(len(one.cases), MOST_COUNTED) if one.state == "guarded" else ""
        mark = (f"{symbol}{count:>2}" if row.is_first else "").ljust(MARK_WIDTH)
        edge = "▌" if here else " "
        drawn = line((edge, ACCENT), number, (mark, f"bold {colour}"), ("┃ ", colour), row.text)
        tint = "cursor" if here else one.state if one.state in TINTED else None
        return self.strip([drawn], 0, self.get_visual_style(f"gutter--{tint}") if tint else None)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            for row in self._rows[offset.y + self.scroll_offset.y :][:1]:
                if row.place is not None:
                    self.move_to(row.place)
                    if event.chain == 2:
                        self.post_message(RowChosen())

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        """By rows, since an instruction may take several."""
        start = next((y for y, row in enumerate(self._rows) if row.place == self.cursor), 0)
        passed = self._rows[start::pages][: self.size.height]
        self.action_move(pages * max(1, len({row.place for row in passed} - {None, self.cursor})))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self.marked))
