"""The base of the widgets that draw only the rows in view, so that length costs nothing."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import ClassVar, Self

from rich.segment import Segment
from rich.style import Style as RichStyle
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
    DEFAULT_CSS = """
    Lines {
        height: 1fr;
        overflow: hidden scroll;
        scrollbar-size-vertical: 1;
        scrollbar-background: $background;
        scrollbar-color: $foreground 20%;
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
        """Set the length. The scrollbar is always there, so the screen need not be laid out again."""
        self.set_reactive(Lines.virtual_size, Size(0, rows))
        if self.is_mounted:
            self.vertical_scrollbar.window_virtual_size = rows
            self.scroll_y = self.scroll_target_y = min(self.scroll_y, self.max_scroll_y)

    def strip(self, rows: Sequence[Content], index: int, style: Style | None = None) -> Strip:
        base = self.visual_style + style if style else self.visual_style
        row = rows[index] if index < len(rows) else BLANK
        runs = self._runs(len(text := row.plain), tuple(row.spans), base)
        segments = [Segment(text[start:end], look) for start, end, look in runs]
        return Strip(segments).adjust_cell_length(self.size.width, base.rich_style)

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
