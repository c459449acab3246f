"""The base of the widgets that draw only the rows in view, so that length costs nothing."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import ClassVar, Self

from rich.segment import Segment
from rich.style import Style as RichStyle
from textual import events
from textual.binding import BindingType
from textual.cache import LRUCache
from textual.content import Content, Span
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from casewright.tui.display import BLANK, safe
from casewright.tui.keys import key

LAYOUTS_CACHED = 200
Run = tuple[int, int, RichStyle | None]


class Lines(ScrollView, can_focus=True, inherit_bindings=False):
    """Its place in the rows is marked on its right edge. Textual's scrollbar would slow every frame."""

    DEFAULT_CSS = """
    Lines {
        height: 1fr;
        overflow: hidden scroll;
        scrollbar-size-vertical: 0;
        background: $background;
        border: round $foreground 25%;
        border-title-color: $foreground 80%;
        border-subtitle-color: $foreground 62%;
        &:focus { border: round $primary; border-title-color: $text-primary; border-title-style: bold; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("move.down", "j,down", "Down", action="move(1)"),
        key("move.up", "k,up", "Up", action="move(-1)"),
        key("move.page-down", "pagedown,ctrl+d", "Down a page", action="page(1)"),
        key("move.page-up", "pageup,ctrl+u", "Up a page", action="page(-1)"),
        key("move.first", "g,home", "To the first"),
        key("move.last", "G,end", "To the last"),
    ]

    row_width = 0
    """Looked up once for each frame, since Textual works a widget's size out whenever it is asked."""
    _damage: tuple[Region, ...] = ()

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._titles = "", ""
        self._layouts = LRUCache[Hashable, list[Run]](LAYOUTS_CACHED)

    def entitle(self, title: str, subtitle: str = "") -> None:
        """Textual repaints every row for a new title, so its request is narrowed to the two edges."""
        if (title, subtitle) != self._titles:
            self._titles = title, subtitle
            edges = (-1, self.size.height) if self.size.height else ()
            self._damage = tuple(Region(-self.gutter.left, y, self.outer_size.width, 1) for y in edges)
            self.border_title, self.border_subtitle = safe(title), safe(subtitle)
            self._damage = ()

    def refresh(self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False) -> Self:
        return super().refresh(*(regions or self._damage), repaint=repaint, layout=layout, recompose=recompose)

    def repaint_rows(self, indexes: Iterable[int]) -> None:
        rows = (index - self.scroll_offset.y for index in indexes)
        if regions := [Region(0, y, self.size.width, 1) for y in rows if 0 <= y < self.size.height]:
            self.refresh(*regions)

    def hold(self, rows: int) -> None:
        """Set the length, without laying the screen out again."""
        before = self._thumb
        self.set_reactive(Lines.virtual_size, Size(0, rows))
        if self.is_mounted:
            self.scroll_y = self.scroll_target_y = min(self.scroll_y, self.max_scroll_y)
            if moved := set(before) ^ set(self._thumb):
                self.refresh(*(Region(0, y, self.outer_size.width, 1) for y in moved))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        if round(old_value) != round(new_value):
            self.refresh()

    @property
    def _thumb(self) -> range:
        """The rows of the edge that stand for those in view. It touches an end only when that end is shown."""
        height, top, last_top = self.size.height, self.scroll_offset.y, self.max_scroll_y
        if not (height and last_top):
            return range(0)
        length = max(1, min(height - 2, height * height // self.virtual_size.height))
        start = 0 if not top else height - length if top >= last_top else 1 + (height - length - 1) * top // last_top
        return range(start, start + length)

    def render_lines(self, crop: Region) -> list[Strip]:
        self.row_width = self.size.width
        strips = super().render_lines(crop)
        if (thumb := self._thumb) and crop.right == self.outer_size.width:
            first = self.gutter.top - crop.y
            for y in (first + row for row in thumb if 0 <= first + row < len(strips)):
                *row, edge = strips[y]
                strips[y] = Strip([*row, Segment(edge.text[:-1] + "┃", edge.style)], crop.width)
        return strips

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x == self.outer_size.width - 1 and self._thumb:
            self.capture_mouse()
            self._drag(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _drag(self, event: events.MouseEvent) -> None:
        share = (event.y - self.gutter.top) / max(1, self.size.height - 1)
        self.scroll_to(y=round(share * self.max_scroll_y), animate=False)

    def strip(self, rows: Sequence[Content], index: int, style: Style | None = None) -> Strip:
        base = self.visual_style + style if style else self.visual_style
        row = rows[index] if index < len(rows) else BLANK
        runs = self._runs(len(text := row.plain), tuple(row.spans), base)
        segments = [Segment(text[start:end], look) for start, end, look in runs]
        return Strip(segments).adjust_cell_length(self.row_width, base.rich_style)

    def _runs(self, length: int, spans: tuple[Span, ...], base: Style) -> list[Run]:
        """Where each style holds. A list's rows are mostly laid out alike, and resolving styles is slow."""
        if (runs := self._layouts.get((length, spans, base))) is None:
            pieces = Content(" " * length, list(spans)).render_segments(base)
            edges = pairwise(accumulate((len(piece.text) for piece in pieces), initial=0))
            runs = [(start, end, piece.style) for (start, end), piece in zip(edges, pieces, strict=True)]
            self._layouts[length, spans, base] = runs
        return runs

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._layouts.clear()

    def action_move(self, rows: int) -> None:
        raise NotImplementedError

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))
