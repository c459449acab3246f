"""Text of several lines."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import TextArea


class Editor(TextArea):
    """With the two keys of every editor that Textual's lacks."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+home", "text_start", show=False),
        Binding("ctrl+end", "text_end", show=False),
    ]

    def action_text_start(self) -> None:
        self.move_cursor((0, 0))

    def action_text_end(self) -> None:
        self.move_cursor(self.document.end)
