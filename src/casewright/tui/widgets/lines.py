"""The base of the widgets that draw only the rows in view, so that length costs nothing."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from casewright.tui.display import safe
from casewright.tui.keys import key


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

    _titles = ("", "")
    _damage: tuple[Region, ...] = ()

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
        segments = rows[index].render_segments(base) if index < len(rows) else []
        return Strip(segments).adjust_cell_length(self.size.width, base.rich_style)

    def action_move(self, rows: int) -> None:
        raise NotImplementedError

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))
