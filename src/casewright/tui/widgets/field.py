"""Text typed into a pane itself, which takes effect at each key."""

from typing import ClassVar

from textual.binding import BindingType
from textual.keys import KEY_NAME_REPLACEMENTS
from textual.message import Message
from textual.widgets import Input

from casewright.tui.keys import key


class Field(Input):
    DEFAULT_CSS = """
    Field.-textual-compact { width: 1fr; background: $foreground 5%; &:focus { background: $primary 20%; } }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("field.done", "enter", "Keep this and go back", "done", typing=True),
        key("field.leave", "escape", "Go back", "back", typing=True),
    ]

    class Left(Message):
        """The focus should go back to the pane's home."""

    def __init__(self, value: str = "", placeholder: str = "", *, id: str | None = None) -> None:
        super().__init__(value, placeholder, id=id, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def begin(self) -> None:
        self.screen.set_focus(self)

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """Textual finds no character for the keys that it renames, so a pane's binding would take them."""
        return key in KEY_NAME_REPLACEMENTS.values() or super().check_consume_key(key, character)

    def action_done(self) -> None:
        self.post_message(self.Left())

    def action_leave(self) -> None:
        self.action_done()


class FilterBox(Field):
    """Takes up a row only while it is in use."""

    DEFAULT_CSS = "FilterBox.-textual-compact { padding: 0 2; }"

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder)
        self.display = False

    def begin(self) -> None:
        self.display = True
        super().begin()

    def watch_value(self, value: str) -> None:
        self.display = bool(value) or self.has_focus

    def on_blur(self) -> None:
        self.display = bool(self.value) or self.screen.focused is self

    def action_leave(self) -> None:
        self.clear()
        super().action_leave()
