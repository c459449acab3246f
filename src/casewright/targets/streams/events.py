"""Cutting bytes into events as they arrive: server-sent events, a JSON value on each line, or the AI SDK 4's lines."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

Framing = Literal["sse", "lines", "coded", "none"]
DONE = "[DONE]"
_STARTS: dict[Framing, re.Pattern[str]] = {
    "sse": re.compile(r"(data|event|id|retry)?:"),
    "coded": re.compile(r'[0g3]:"|[289a-fh-k]:[{\[]'),
    "lines": re.compile(r"\x1e?\s*\{"),
}


@dataclass(frozen=True)
class Event:
    name: str
    text: str
    value: Any
    """None unless the text is JSON."""
    seconds: float
    """Since the request was sent."""

    @property
    def kind(self) -> str:
        """Some applications name their events, and others give them a field for that."""
        fields = self.value if isinstance(self.value, dict) else {}
        names = (self.name != "message" and self.name, fields.get("type"), fields.get("event"))
        return next((name for name in names if name and isinstance(name, str)), "")


class EventReader:
    def __init__(self, framing: Framing | None) -> None:
        self.framing = framing
        """Unless it is given, the first line shows it."""
        self.has_other_lines = False
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), True)
        self._line: list[str] = []
        self._name = ""
        self._data: list[str] = []

    def feed(self, chunk: bytes, seconds: float) -> Iterator[Event]:
        *ends, rest = self._decoder.decode(chunk, final=not chunk).split("\n")
        for end in ends:
            line, self._line = "".join((*self._line, end)), []
            yield from self._read(line, seconds)
        self._line.append(rest)

    def unfinished(self, seconds: float) -> Event | None:
        """What came after the last whole event."""
        lines = ("".join(self._line), "") if self.framing == "sse" or any(self._line) else ()
        return next((event for line in lines for event in self._read(line, seconds)), None)

    def _read(self, line: str, seconds: float) -> Iterator[Event]:
        if self.framing is None and line.strip():
            self.framing = next((name for name, start in _STARTS.items() if start.match(line)), "none")
        if self.framing == "sse":
            yield from self._field(line, seconds)
        elif self.framing != "none" and line.strip():
            name, _, text = line.partition(":") if self.framing == "coded" else ("", "", line.strip())
            yield _event(name, text, seconds)

    def _field(self, line: str, seconds: float) -> Iterator[Event]:
        field, _, value = line.partition(":")
        if not line:
            if self._data or self._name:
                yield _event(self._name, "\n".join(self._data), seconds)
            self._name, self._data = "", []
        elif field == "data":
            self._data.append(value.removeprefix(" "))
        elif field == "event":
            self._name = value.strip()
        elif field not in ("", "id", "retry"):
            self.has_other_lines = True


def _event(name: str, text: str, seconds: float) -> Event:
    with suppress(ValueError, RecursionError):
        return Event(name, text, json.loads(text), seconds)
    return Event(name, text, None, seconds)
