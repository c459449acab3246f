"""A document with each section's cases in the margin, and a cursor that goes from one section to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from textual import events
from textual.content import Content
from textual.strip import Strip

from casewright.base.text import one_line
from casewright.dataset.store.index import Entry
from casewright.sources.markdown import body_of, words_and_id
from casewright.sources.source import Section
from casewright.sources.typography import reflowed
from casewright.tui.display import ACCENT, BLANK, FAINT, MUTED, WARN, HangingIndent, line, safe, symbol, wrapped
from casewright.tui.widgets.panel import Panel
from casewright.tui.widgets.row_list import CursorMoved

MARGIN_SHARE, USUAL_WIDTH = 0.36, 80
ROWS_FOR_A_CASE, LONGEST_INPUT = 3, 400
WHEEL_ROWS = 3


@dataclass(frozen=True)
class SectionCases:
    section: Section
    text: str
    """Without its heading and its subsections."""
    cases: Sequence[Entry]
    outdated: frozenset[str] = frozenset()
    """The cases that were written for another text."""

    @property
    def title(self) -> str:
        return words_and_id(self.section.heading.title)[0] if self.section.heading else self.section.file


def _notes(part: SectionCases, width: int) -> Iterator[Content]:
    if not part.cases and part.text:
        yield safe("○ no case", MUTED)
    for case in part.cases:
        mark = (
            safe("~", WARN) if case.id in part.outdated else symbol(case.verdict) if case.verdict else safe("●", ACCENT)
        )
        rows = list(wrapped(HangingIndent(line(mark, " "), safe(one_line(case.asked[:LONGEST_INPUT]))), width))
        yield from rows[: ROWS_FOR_A_CASE - 1]
        if rest := rows[ROWS_FOR_A_CASE - 1 :]:
            yield rest[0].rstrip().truncate(width - 1) + "…" if rest[1:] else rest[0]


def _rows(part: SectionCases, width: int) -> list[Content]:
    margin = int(width * MARGIN_SHARE)
    page = max(2, width - margin - 3)
    hashes = "#" * part.section.heading.level + " " if part.section.heading else ""
    text = [*wrapped(safe(hashes + part.title, f"bold {ACCENT}"), page)]
    text += wrapped(safe(reflowed(part.section.file, part.text)), page) if part.text else ()
    pairs = [*zip_longest(text, _notes(part, margin), fillvalue=BLANK), (BLANK, BLANK)]
    return [line(left.truncate(page, pad=True), (" │ ", FAINT), right) for left, right in pairs]


def _marks(section: Section) -> tuple[object, ...]:
    """What a section is known by in another version of its file, the surest first."""
    words, heading_id = words_and_id(section.heading.title) if section.heading else (None, None)
    return not section.heading, heading_id, section.text, section.anchor, words, body_of(section.text).strip()


def _place_of(section: Section, others: Sequence[tuple[object, ...]]) -> int | None:
    for kind, mark in enumerate(_marks(section)):
        places = [place for place, marks in enumerate(others) if mark and marks[kind] == mark]
        if len(places) == 1:
            return places[0]
    return None


class MarginView(Panel):
    """A section is wrapped when it is first drawn, so a long document opens at once."""

    COMPONENT_CLASSES = {"margin--cursor"}  # noqa: RUF012 (declared by Textual)
    DEFAULT_CSS = "MarginView > .margin--cursor { background: $primary 12%; }"

    def __init__(self) -> None:
        super().__init__()
        self.parts: Sequence[SectionCases] = ()
        self.cursor = 0
        self._top = self._skipped = 0
        """The first section in view, and how many of its rows are above the view."""
        self._wrapped: dict[int, list[Content]] = {}
        self._seen: list[tuple[int, Content]] = []

    @property
    def current(self) -> SectionCases | None:
        return self.parts[self.cursor] if self.parts else None

    def show(self, parts: Sequence[SectionCases], at: Section | None = None) -> None:
        """The cursor follows its section through an edit, unless it is sent to another."""
        wanted = at or (self.current.section if self.current else None)
        marks = [_marks(one.section) for one in parts]
        place = _place_of(wanted, marks) if wanted else None
        if place is None:  # It is gone, so the nearest one above it stands in.
            above = (_place_of(one.section, marks) for one in reversed(self.parts[: self.cursor]))
            place = next((one for one in above if one is not None), 0)
        self._top = place if at else max(0, self._top + place - self.cursor)
        self.parts, self._wrapped = parts, {}
        self.move_to(place)

    def _rows_of(self, place: int) -> list[Content]:
        if place not in self._wrapped:
            self._wrapped[place] = _rows(self.parts[place], (self.row_width or USUAL_WIDTH) - 1)
        return self._wrapped[place]

    def on_resize(self) -> None:
        self._wrapped = {}
        self.move_to(self.cursor)

    def move_to(self, place: int) -> None:
        self.cursor = top = max(0, min(place, len(self.parts) - 1))
        room = self.size.height - len(self._rows_of(top)) if self.parts else 0
        while top > self._top and (room := room - len(self._rows_of(top - 1))) >= 0:
            top -= 1
        self._top, self._skipped = top, 0
        self._redraw()

    def scroll_rows(self, rows: int) -> None:
        """The cursor stays in view."""
        if not self.parts:
            return
        self._skipped += rows
        while self._skipped < 0 < self._top:
            self._top -= 1
            self._skipped += len(self._rows_of(self._top))
        while self._top < len(self.parts) - 1 and self._skipped >= len(self._rows_of(self._top)):
            self._skipped -= len(self._rows_of(self._top))
            self._top += 1
        self._skipped = max(0, min(self._skipped, len(self._rows_of(self._top)) - 2))
        self._redraw()
        self.cursor = max(self._top, min(self.cursor, self._seen[-1][0] if self._seen else self._top))

    def _redraw(self) -> None:
        places = range(self._top, len(self.parts))
        rows = ((place, row) for place in places for row in self._rows_of(place))
        self._seen = list(islice(rows, self._skipped, self._skipped + self.size.height))
        self.refresh()
        self.post_message(CursorMoved())

    def render_line(self, y: int) -> Strip:
        if y >= len(self._seen):
            return self.strip((), 0)
        place, row = self._seen[y]
        here = place == self.cursor
        style = self.get_visual_style("margin--cursor") if here else None
        return self.strip([line(("▌" if here else " ", ACCENT), row)], 0, style)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None and offset.y < len(self._seen):
            self.cursor = self._seen[offset.y][0]
            self._redraw()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-WHEEL_ROWS)

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.scroll_rows(pages * max(1, self.size.height - 1))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self.parts))
