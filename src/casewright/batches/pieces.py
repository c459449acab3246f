"""Messages and spans as pieces that are named by their content, so that whatever is repeated is stored once. No I/O.

A piece is some fields of a message or a span, a stretch of a list, or the id of the piece that took its place.
"""

import hmac
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from pydantic_core import from_json, to_json

from casewright.batches.records import Refs, SpanLine, SpanRow
from casewright.conversations.conversation import Message, Usage
from casewright.conversations.spans.span import Span

ID_LENGTH = 12
# Parts of a message come back without the rest: a call in its tool's span, an answer without its reasoning or its cost.
_MESSAGE_PARTS = (("role", "content"), ("reasoning", "unread"), ("passages",))
_SPAN_PARTS = (("tools",), ("metadata",), ("error", "passages"))
_IN_ROW = {"hash", "trace", "id", "parent", "session", "start", "end", "usage", "cost"}
_SHORT_LIST, _LONGEST_STRETCH = 6, 12


def id_of(data: bytes, key: bytes = b"") -> str:
    """An id outlives text that is masked later. Without the key, no guess at that text can be tried against it."""
    return urlsafe_b64encode(hmac.digest(key, data, "sha256")[:9]).decode()


def line_of(piece_id: str, data: bytes) -> bytes:
    return b'["%b",%b]\n' % (piece_id.encode(), data)


def id_in(line: bytes) -> str:
    return line[2 : 2 + ID_LENGTH].decode(errors="replace")


def parts_of(whole: Message | Span) -> list[bytes]:
    is_span = isinstance(whole, Span)
    left_out = {*_IN_ROW, "asked", "answered"} if is_span else None
    fields = whole.model_dump(exclude_defaults=True, exclude=left_out)
    calls = [{"tool_calls": [call]} for call in fields.pop("tool_calls", ())]
    groups = _SPAN_PARTS if is_span else _MESSAGE_PARTS
    parts = [{name: fields.pop(name) for name in group if name in fields} for group in groups if fields]
    return [to_json(part, inf_nan_mode="null") for part in (*parts, *calls, fields) if part]


class Packer:
    """Gathers the pieces of one conversation."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self.pieces: dict[str, bytes] = {}
        self._packed: dict[int, tuple[Message | Span, str]] = {}

    def put(self, data: bytes) -> str:
        self.pieces[piece_id := id_of(data, self._key)] = data
        return piece_id

    def whole(self, whole: Message | Span) -> str:
        if id(whole) not in self._packed:
            self._packed[id(whole)] = whole, " ".join(map(self.put, parts_of(whole)))
        return self._packed[id(whole)][1]

    def tools(self, tools: Sequence[Mapping[str, Any]]) -> str | None:
        return self.put(to_json({"tools": tools}, inf_nan_mode="null")) if tools else None

    def spans(self, spans: Iterable[Span]) -> list[SpanLine]:
        return [
            SpanLine(trace=trace, session=session, spans=tuple(map(self._span, some)))
            for (trace, session), some in groupby(spans, key=lambda span: (span.trace, span.session))
        ]

    def _span(self, span: Span) -> SpanRow:
        asked, answered = (self.folded(list(map(self.whole, said))) for said in (span.asked, span.answered))
        usage: tuple[int, int] | Usage | None = span.usage
        if span.usage and span.usage.to_json().keys() <= {"input_tokens", "output_tokens"}:
            usage = span.usage.input_tokens, span.usage.output_tokens
        facts = span.hash, span.id, span.parent, span.start, span.end
        return SpanRow(*facts, self.whole(span), asked, answered, usage, span.cost)

    def folded(self, items: Sequence[str | tuple[str]]) -> Refs:
        """Every call repeats the history, or a window of it, so even a list of ids for each would grow as a square.

        A list is cut after items that their own hash picks. Two lists that overlap thus share their stretches.
        """
        if len(items) <= _SHORT_LIST:
            return tuple(items)
        stretches, start = list[str | tuple[str]](), 0
        for end, item in enumerate(items, 1):
            is_picked = zlib.crc32((item if isinstance(item, str) else item[0]).encode()) % 2 == 0
            if (is_picked and end - start > 1) or end - start == _LONGEST_STRETCH:
                stretches.append((self.put(to_json(items[start:end])),))
                start = end
        return (*self.folded(stretches), *items[start:])


class Unpacker:
    """A message that is repeated is one object, so a long conversation takes no more memory than its text."""

    def __init__(self, fetch: Callable[[Collection[str]], Mapping[str, bytes]]) -> None:
        self._fetch = fetch
        self._values: dict[str, Any] = {}
        self._stretches: dict[str, list[str]] = {}
        self._messages: dict[str, Message] = {}

    def _load(self, ids: Iterable[str]) -> None:
        if wanted := {one for one in ids if one not in self._values}:
            self._values |= {one: from_json(data) for one, data in self._fetch(wanted).items()}

    def present_id(self, piece_id: str) -> str:
        """That of the piece which has taken its place, if any has."""
        self._load([piece_id])
        return self.present_id(value) if isinstance(value := self._values[piece_id], str) else piece_id

    def _value(self, piece_id: str) -> Any:
        value = self._values.get(piece_id)
        return value if isinstance(value, dict | list) else self._values[self.present_id(piece_id)]

    def unfolded(self, refs: Iterable[str | Sequence[str]]) -> list[str]:
        items: list[str] = []
        for ref in refs:
            if isinstance(ref, str):
                items.append(ref)
                continue
            if ref[0] not in self._stretches:
                self._stretches[ref[0]] = self.unfolded(self._value(ref[0]))
            items += self._stretches[ref[0]]
        return items

    def fields(self, ref: str | None) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for piece in map(self._value, ref.split() if ref else ()):
            fields |= (
                {"tool_calls": fields.get("tool_calls", []) + piece["tool_calls"]} if "tool_calls" in piece else piece
            )
        return fields

    def messages(self, refs: Refs, count: int | None = None) -> list[Message]:
        listed = self.unfolded(refs)[:count]
        new = {ref for ref in listed if ref not in self._messages}
        self._load(one for ref in new for one in ref.split())
        self._messages |= {ref: Message.model_validate(self.fields(ref)) for ref in new}
        return [self._messages[ref] for ref in listed]

    def spans(self, lines: Iterable[SpanLine]) -> list[tuple[str, Span]]:
        """Each with the reference of its own text. One that a merge has doubled comes once."""
        lines = list(lines)
        self.load(refs for line in lines for row in line.spans for refs in ((row.rest,), row.asked, row.answered))
        return list({row.hash: (row.rest, self._span(line, row)) for line in lines for row in line.spans}.values())

    def _span(self, line: SpanLine, row: SpanRow) -> Span:
        own = row._asdict() | {"trace": line.trace, "session": line.session} | self.fields(row.rest)
        own |= {"asked": self.messages(row.asked), "answered": self.messages(row.answered)}
        if isinstance(row.usage, tuple):
            own["usage"] = Usage(input_tokens=row.usage[0], output_tokens=row.usage[1])
        del own["rest"]
        return Span.model_validate(own)

    def load(self, lists: Iterable[Refs]) -> None:
        """Fetches at once what would otherwise be fetched for each."""
        self._load(one for refs in lists for ref in self.unfolded(refs) for one in ref.split())

    def unpacked(self) -> Iterator[tuple[str, Message]]:
        """Each message so far, with its reference."""
        return iter(self._messages.items())
