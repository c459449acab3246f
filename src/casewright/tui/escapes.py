"""Telling Escape from Alt, which a terminal sends as the same byte."""

import re
from collections.abc import Container, Iterable

from textual import events
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.message import Message

ESCAPE = "\x1b"
AS_A_KEY = "[27u"
"""After the byte, this can only mean the Escape key."""
BEFORE_ANOTHER_KEY = re.compile(r"\x1b(?=[^\[O])")
ALT_KEYS = re.compile(r"(\x1b[^\x1b\[O])\1*")


class EscapeOrAlt(events.InputEvent):
    """Escape and one key that arrived together and alone. Alt is sent so, but tmux and ssh also join quick keys."""

    def __init__(self, character: str) -> None:
        super().__init__()
        self._character = character

    def keys(self, bound: Container[str]) -> list[events.Key]:
        """Alt only where it does something: a word at a time in a field, or a key that the user has mapped."""
        joined, alone = _keys(ESCAPE + self._character), _keys(self._character)
        names = {one.key for one in joined} - {one.key for one in alone if one.key != "backspace"}
        return joined if any(name in bound for name in names) else [*_keys(ESCAPE), *alone]


def _keys(data: str) -> list[events.Key]:
    parser = XTermParser()
    return [one for one in (*parser.feed(data), *parser.feed("")) if isinstance(one, events.Key)]


class EscapeParser(XTermParser):
    """Textual's own takes an Escape that another key follows within 0.1 s for Alt, and loses it."""

    _is_pasting = False
    _ended_in_escape = False

    def feed(self, data: str) -> Iterable[Message]:
        if ALT_KEYS.fullmatch(data) and not (self._is_pasting or self._ended_in_escape):
            return [EscapeOrAlt(character) for character in data[1::2]]
        parts = re.split(f"({re.escape(BRACKETED_PASTE_START)}|{re.escape(BRACKETED_PASTE_END)})", data)
        if self._ended_in_escape and data and data[0] not in "[O":
            parts[0] = AS_A_KEY + parts[0]
        for place, part in enumerate(parts):
            if place % 2:
                self._is_pasting = part == BRACKETED_PASTE_START
            elif not self._is_pasting:
                parts[place] = BEFORE_ANOTHER_KEY.sub(ESCAPE + AS_A_KEY, part)
        self._ended_in_escape = data.endswith(ESCAPE) and not self._is_pasting
        return super().feed("".join(parts))

    def tick(self) -> Iterable[Message]:
        for message in super().tick():
            self._ended_in_escape = False  # It has been handed over as a key.
            yield message

    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[events.Key]:
        """`alt` is left only for `[` and `O`, when no sequence followed them."""
        if alt:
            yield events.Key("escape", ESCAPE)
        yield from super()._sequence_to_key_events(sequence)
