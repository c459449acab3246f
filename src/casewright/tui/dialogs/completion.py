"""Help with an answer: names and paths that complete, and the names that a server offers."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual.binding import BindingType
from textual.message import Message
from textual.suggester import Suggester
from textual.widgets import Input, Static

from casewright.base.text import one_line, without_controls
from casewright.operations.completions import last_part, paths_like
from casewright.tui.display import KEY, MUTED, line, safe
from casewright.tui.keys import key

Lookup = Callable[[], Sequence[str]]
"""Asks for the names, off the screen's thread. Of lookups that are equal, only the first is made."""

ROWS_OFFERED = 5


class _Names(Suggester):
    """Of what follows the last comma."""

    def __init__(self, known: Sequence[str]) -> None:
        super().__init__(case_sensitive=True)
        self._known = [without_controls(one) for one in known]

    def like(self, value: str) -> tuple[str, list[str]]:
        begun = value.rpartition(",")[2].lstrip()
        return begun, [one for one in self._known if begun and one.startswith(begun)]

    async def get_suggestion(self, value: str) -> str | None:
        begun, found = self.like(value)
        return value + os.path.commonprefix(found)[len(begun) :] if found else None  # noqa: RUF071 (by characters)


class CompletingInput(Input):
    """Tab completes what was typed as far as it is certain, then lists the choices, and then moves on."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("answer.complete", "tab", "Complete the name or path, or go to the next field", "complete"),
    ]

    @dataclass
    class Ambiguous(Message):
        names: Sequence[str]

    def __init__(
        self, value: str, hint: str, root: Path | None, names: Sequence[str] = (), *, is_list: bool = False
    ) -> None:
        """With a `root`, the paths from there come before the `names`."""
        self._names = _Names(names)
        super().__init__(value, hint, compact=True, suggester=self._names)
        self._root, self._is_list, self._settled = root, is_list, value

    def action_complete(self) -> None:
        begun = self.value.rpartition(",")[2].lstrip() if self._is_list else self.value
        if not (found := paths_like(begun, self._root) if begun and self._root else []):
            begun, found = self._names.like(self.value)
        if not found or begun in found or self.value == self._settled:
            self.screen.focus_next()
        elif more := os.path.commonprefix(found).removeprefix(begun):  # noqa: RUF071 (by characters)
            self.value += more
            self.cursor_position = len(self.value)
        else:
            self._settled = self.value
            self.post_message(self.Ambiguous([one[len(begun) - len(last_part(begun)) :] for one in found]))


class Offers(Static):
    """Those of the names that hold what was typed. The arrows step through them."""

    DEFAULT_CSS = "Offers { height: auto; display: none; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self) -> None:
        super().__init__()
        self.matches: list[str] = []
        self._at = -1

    def say(self, text: str) -> None:
        self.matches, self._at, self.display = [], -1, bool(text)
        self.update(safe(one_line(text), MUTED))

    def offer(self, names: Sequence[str], typed: str) -> None:
        if self.matches and self._at >= 0 and self.matches[self._at] == typed:
            return
        provider, _, words = typed.lower().rpartition("/")
        self.matches = [
            one for one in names if one.lower().startswith(provider) and words in one.lower()[len(provider) :]
        ]
        self._at = -1
        if self.matches:
            self._draw()
        else:
            self.say("The server lists no such model." if names else "The server lists no model.")

    def completed(self, typed: str) -> str | None:
        """The only name that holds what was typed, or else the start that they all share, if that adds to it."""
        shared = os.path.commonprefix(self.matches)  # noqa: RUF071 (by characters)
        adds = len(self.matches) == 1 or shared.lower().startswith(typed.lower())
        return shared if typed and adds and shared != typed and typed not in self.matches else None

    def step(self, by: int) -> str:
        self._at = (max(self._at, 0) + by if by < 0 else self._at + by) % len(self.matches)
        self._draw()
        return self.matches[self._at]

    def _draw(self) -> None:
        first = max(0, self._at - ROWS_OFFERED + 1)
        rows = [
            safe(f"\n{'›' if at == self._at else ' '} {one_line(name)}", KEY if at == self._at else "")
            for at, name in enumerate(self.matches[first : first + ROWS_OFFERED], first)
        ]
        self.update(line((f"{len(self.matches):,} on the server. ↓ and ↑ choose, and typing narrows.", MUTED), *rows))
        self.display = True
