"""A titled box of rows. It draws only those in view, so that length costs nothing."""

from collections.abc import Sequence
from typing import ClassVar, Self

from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from casewright.tui.display import BLANK, safe
from casewright.tui.keys import key


class Panel(ScrollView, can_focus=True, inherit_bindings=False):
    DEFAULT_CSS = """
    Panel {
        height: 1fr;
        overflow: hidden auto;
        scrollbar-size: 0 1;
        scrollbar-color: $foreground 30%;
        scrollbar-background: $background;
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

    _titles = "", ""
    _edges: tuple[Region, ...] = ()

    def entitle(self, title: str, subtitle: str = "") -> None:
        """Textual repaints every row for a new title, which makes a cursor lag, so that is narrowed to the edges."""
        if (title, subtitle) != self._titles:
            self._titles, rows = (title, subtitle), (-1, self.size.height) if self.size.height else ()
            self._edges = tuple(Region(-self.gutter.left, y, self.outer_size.width, 1) for y in rows)
            self.border_title, self.border_subtitle = safe(title), safe(subtitle)
            self._edges = ()

    def refresh(self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False) -> Self:
        return super().refresh(*(regions or self._edges), repaint=repaint, layout=layout, recompose=recompose)

    def hold(self, rows: int) -> None:
        """Set the length. While it all fits, the screen need not be laid out again."""
        if max(rows, self.virtual_size.height) <= self.size.height:
            self.set_reactive(Panel.virtual_size, Size(0, rows))
        else:
            self.virtual_size = Size(0, rows)

    @property
    def row_width(self) -> int:
        return self.scrollable_content_region.width

    def strip(self, rows: Sequence[Content], index: int, style: Style | None = None) -> Strip:
        base = self.visual_style + style if style else self.visual_style
        row = rows[index] if index < len(rows) else BLANK
        return Strip(row.render_segments(base)).adjust_cell_length(self.row_width, base.rich_style)

    def action_move(self, rows: int) -> None:
        raise NotImplementedError

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))
