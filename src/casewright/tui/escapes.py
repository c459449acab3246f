"""Telling Escape from Alt, which a terminal sends as the same byte."""

import re
import sys
from collections.abc import Iterable

from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.message import Message

ESCAPE = "\x1b"
AS_A_KEY = "[27u"
"""After the byte, this can only mean the Escape key."""
BEFORE_ANOTHER_KEY = re.compile(r"\x1b(?=[^\[O])")
ALT_KEYS = re.compile(r"(\x1b[^\x1b])\1*")


class EscapeParser(XTermParser):
    """Textual's own takes an Escape that another key follows within 0.1 s for Alt, and loses it.

    Here it is Alt only when the two bytes arrive together and alone, as a terminal sends them.
    """

    _is_pasting = False
    _ended_in_escape = False

    def feed(self, data: str) -> Iterable[Message]:
        parts = re.split(f"({re.escape(BRACKETED_PASTE_START)}|{re.escape(BRACKETED_PASTE_END)})", data)
        if self._ended_in_escape and data and data[0] not in "[O":
            parts[0] = AS_A_KEY + parts[0]
        for place, part in enumerate(parts):
            if place % 2:
                self._is_pasting = part == BRACKETED_PASTE_START
            elif not self._is_pasting and not ALT_KEYS.fullmatch(data):
                parts[place] = BEFORE_ANOTHER_KEY.sub(ESCAPE + AS_A_KEY, part)
        self._ended_in_escape = data.endswith(ESCAPE) and not self._is_pasting
        return super().feed("".join(parts))

    def tick(self) -> Iterable[Message]:
        for message in super().tick():
            self._ended_in_escape = False  # It has been handed over as a key.
            yield message


def keep_escapes() -> None:
    """Textual's driver has no setting for its parser."""
    if sys.platform != "win32":
        from textual.drivers import linux_driver

        setattr(linux_driver, "XTermParser", EscapeParser)  # noqa: B010 (not a name that it exports)
