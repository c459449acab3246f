"""A form's field that turns through its options."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from casewright.base.text import one_line
from casewright.tui.display import MUTED, line, safe
from casewright.tui.keys import key


class Choice(Widget, can_focus=True):
    DEFAULT_CSS = "Choice { height: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("choice.next", "right,space", "The next option", "change", action="turn(1)", typing=True),
        key("choice.previous", "left", "The previous option", action="turn(-1)", typing=True),
    ]

    class Changed(Message):
        pass

    def __init__(self, value: str, options: Sequence[str], blank: str, *, is_open: bool) -> None:
        super().__init__()
        self._options, self._blank = list(dict.fromkeys([*options, value])), blank
        self.value, self._is_open = value, is_open
        self.typed = ""

    def render(self) -> Content:
        shown = safe(one_line(self.value)) if self.value else safe(self._blank or "none", MUTED)
        offer = "  or type PROVIDER/MODEL" if self._is_open and self.has_focus and not self.typed else ""
        return line(("‹ ", MUTED), shown, (" ›" + offer, MUTED))

    def on_key(self, event: events.Key) -> None:
        if self._is_open and (event.key == "backspace" or (event.is_printable and event.key != "space")):
            event.stop()
            self.type(self.value[:-1] if event.key == "backspace" else f"{self.typed}{event.character}")

    def on_paste(self, event: events.Paste) -> None:
        if self._is_open:
            self.type(self.typed + one_line(event.text))

    def type(self, text: str) -> None:
        self.typed = text
        self._become(text)

    def on_click(self) -> None:
        self.action_turn(1)

    def action_turn(self, step: int) -> None:
        self._options, self.typed = list(dict.fromkeys([*self._options, self.value])), ""
        self._become(self._options[(self._options.index(self.value) + step) % len(self._options)])

    def _become(self, value: str) -> None:
        self.value = value
        self.refresh()
        self.post_message(self.Changed())
