"""Text typed into a pane itself, which takes effect at each key."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import BindingType
from textual.keys import KEY_NAME_REPLACEMENTS
from textual.message import Message
from textual.suggester import Suggester
from textual.widgets import Input

from casewright.base.errors import CasewrightError
from casewright.base.queries import Vocabulary, completed
from casewright.tui.keys import key

CHOICES_LISTED, SECONDS_CHOICES_SHOW = 12, 6


class _LastTerm(Suggester):
    def __init__(self, vocabulary: Callable[[], Vocabulary]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._vocabulary = vocabulary

    def completed(self, value: str) -> tuple[str, list[str]]:
        try:
            return completed(value, self._vocabulary())
        except (CasewrightError, OSError):  # The pane says what it cannot read.
            return value, []

    async def get_suggestion(self, value: str) -> str | None:
        """Only what continues the text can be shown behind it."""
        found = self.completed(value)[0]
        return found if found != value and found.casefold().startswith(value.casefold()) else None


class Field(Input):
    DEFAULT_CSS = """
    Field.-textual-compact { width: 1fr; background: $foreground 5%; &:focus { background: $primary 20%; } }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("field.done", "enter", "Keep this and go back", "done", typing=True),
        key("field.leave", "escape", "Go back", "back", typing=True),
        key("field.complete", "tab", "Complete the filter's name or value", "complete", typing=True),
    ]

    class Left(Message):
        """The focus should go back to the pane's home."""

    def __init__(self, value: str = "", placeholder: str = "", *, id: str | None = None) -> None:
        super().__init__(value, placeholder, id=id, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def begin(self) -> None:
        self.screen.set_focus(self)

    def complete_from(self, vocabulary: Callable[[], Vocabulary]) -> None:
        self.suggester = _LastTerm(vocabulary)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "complete" or self.suggester is not None

    def action_complete(self) -> None:
        """Several choices are listed. With nothing to complete, the key does what it does elsewhere."""
        value, found = self.suggester.completed(self.value) if isinstance(self.suggester, _LastTerm) else ("", [])
        if not found or (value == self.value and not found[1:]):
            self.screen.focus_next()
            return
        self.value, self.cursor_position = value, len(value)
        if found[1:]:
            more = f" · and {len(found) - CHOICES_LISTED:,} more" if found[CHOICES_LISTED:] else ""
            self.notify(" · ".join(found[:CHOICES_LISTED]) + more, timeout=SECONDS_CHOICES_SHOW)

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """Textual finds no character for the keys that it renames, so a pane's binding would take them."""
        if key == "tab":
            return self.suggester is not None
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
