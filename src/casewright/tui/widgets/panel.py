"""A titled box of rows. It draws only those in view, so that length costs nothing."""

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content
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
        scrollbar-size-vertical: 1;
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

    def entitle(self, title: str, subtitle: str = "") -> None:
        self.border_title, self.border_subtitle = safe(title), safe(subtitle)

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
