"""Following a response as it arrives, and deciding whether it was a stream, and a whole one."""

import json
import re
from collections.abc import Callable, Mapping
from io import StringIO
from typing import Any

from casewright.base.text import one_line
from casewright.conversations.conversation import UnknownPart
from casewright.files.formats.documents import as_text
from casewright.targets.error_replies import error_in
from casewright.targets.models.endpoint import parsed
from casewright.targets.outages import failure_of_text, raise_if_void
from casewright.targets.protocol import CrashError, VoidError
from casewright.targets.streams.anthropic import AnthropicBuilder
from casewright.targets.streams.builder import Builder, UnknownEventError
from casewright.targets.streams.events import DONE, Event, EventReader, Framing
from casewright.targets.streams.openai import ChatBuilder, ResponsesBuilder
from casewright.targets.web.streams.ai_sdk import AiSdkBuilder, DataStreamBuilder
from casewright.targets.web.streams.pieces import Pieces, UnknownStreamError, at

BUILDERS = (ChatBuilder, ResponsesBuilder, AnthropicBuilder, AiSdkBuilder)
LISTS = ("steps", "tool_calls", "passages")
_JSON_LINES = ("ndjson", "jsonl", "jsonlines", "json-seq", "stream+json")
_IDLE = ("ping", "keepalive", "keep-alive", "heartbeat")
_LAST = ("done", "end")
# A tool that fails is a step, after which the answer may still come.
_FAILED = re.compile(r"(?!.*(tool|call|mcp)).*(error|exception|failed|failure|aborted|cancell?ed)", re.IGNORECASE)


class Stream:
    """`paths` are the target's, by the names of its settings. `event`, `done` and `cumulative` are its settings too."""

    def __init__(
        self,
        paths: Mapping[str, str],
        event: str | None,
        done: str | None,
        masked: Callable[[str], str],
        *,
        cumulative: bool | None,
    ) -> None:
        self._paths = {name: path for name, path in paths.items() if name != "reply"}
        self._pieces = Pieces(paths["reply"], event, cumulative=cumulative) if "reply" in paths else None
        self._done, self._masked = done, masked
        self._reader = EventReader(None)
        self._is_declared = self._shows_its_end = self._has_ended = self._owes_an_end = False
        self._builder: Builder | None = None
        self._waiting: list[Event] = []
        """Those that came while no maker was known."""
        self._failure: Exception | None = None
        self._seconds = 0.0
        self._values: dict[str, Any] = {}
        self._unread: dict[str, Any] = {}
        self.first_token: float | None = None

    def begin(self, headers: Mapping[str, str]) -> None:
        kind = headers.get("Content-Type", "").partition(";")[0].strip().lower()
        framing: Framing | None = "lines" if kind.endswith(_JSON_LINES) else None
        self._reader = EventReader(framing)
        self._is_declared = bool(framing) or kind == "text/event-stream" or "x-vercel-ai-data-stream" in headers
        self._is_declared |= self._done is not None
        self._shows_its_end = "Content-Length" in headers or "chunked" in headers.get("Transfer-Encoding", "").lower()

    def feed(self, chunk: bytes, seconds: float) -> bool:
        """Whether more is wanted."""
        self._seconds = seconds
        for event in self._reader.feed(chunk, seconds):
            self._add(event)
            if (self._failure and (self._is_declared or self._builder)) or (self._done and self._has_ended):
                return False
        return True

    def close(self) -> bool:
        """Whether it was a stream. Many are sent under another content type, so their form counts too."""
        last = None
        if not (self._done and self._has_ended):
            self.feed(b"", self._seconds)
            last = self._reader.unfinished(self._seconds)
        events, framing = [*self._waiting, *filter(None, [last])], self._reader.framing
        if last and (isinstance(last.value, dict | list) or self._is_last(last) or _FAILED.fullmatch(last.kind)):
            self._add(last)
        elif last:
            self._failure = self._failure or CrashError("its stream broke off in the middle of an event")
        if self._is_declared or self._builder:
            return True
        if framing == "sse":
            has_data = any(one.text for one in self._waiting) or bool(last and last.text.startswith("{"))
            return has_data and not self._reader.has_other_lines
        return len(events) > 1 and all(isinstance(one.value, dict) for one in events[:-1]) and events[-1].text[0] == "{"

    def _is_last(self, event: Event) -> bool:
        fields = event.value if isinstance(event.value, dict) else {}
        if self._done:
            return self._done in (event.kind, event.text.strip()) or bool(fields.get(self._done))
        return event.text.strip() == DONE or event.kind in _LAST or fields.get("done") is True

    def _add(self, event: Event) -> None:
        if self._failure or event.kind in _IDLE:
            return
        self._failure = self._error_in(event)
        is_last, is_read = self._is_last(event), self._gather(event)
        self._has_ended |= is_last
        self._owes_an_end |= isinstance(event.value, dict) and event.value.get("done") is False
        if self._pieces and not (is_last and self._pieces.is_bare) and self._pieces.add(event):
            self._saw_token(event)
        if self._builder:
            self._build(self._builder, event, is_read or is_last)
            return
        self._waiting.append(event)
        known = DataStreamBuilder if self._reader.framing == "coded" and event.value is not None else None
        if maker := known or next((one for one in BUILDERS if one.knows(event)), None):
            self._builder = maker()
            for one in self._waiting:
                self._build(self._builder, one, any(at(one.value, path) is not None for path in self._paths.values()))

    def _error_in(self, event: Event) -> Exception | None:
        is_coded = self._reader.framing == "coded"
        is_error = event.name == "3" if is_coded else bool(_FAILED.fullmatch(event.kind))
        if isinstance(event.value, dict) and not is_coded:
            is_error = is_error or bool(error_in(event.value, self._pieces.steps if self._pieces else ()))
            is_error = is_error or bool(at(event.value, "choices[0].error")) or bool(event.value.get("void"))
        if not is_error:
            return None
        said = self._masked(event.text)
        try:
            raise_if_void(parsed(said))
        except VoidError as outage:
            return outage
        said = as_text(at(parsed(said), "response.error") or at(parsed(said), "errorText") or parsed(said))
        return failure_of_text(f"its stream ended in an error: {one_line(said, 200)}", said)

    def _gather(self, event: Event) -> bool:
        found = {name: one for name, path in self._paths.items() if (one := at(event.value, path)) is not None}
        for name, value in found.items():
            if name in LISTS:
                self._values.setdefault(name, []).extend(value if isinstance(value, list) else [value])
            else:
                self._values[name] = value
        return bool(found)

    def _build(self, builder: Builder, event: Event, is_read: bool) -> None:
        try:
            if event.value is None and event.text.lstrip().startswith(("{", '"')):
                raise ValueError("it is not JSON")
            if builder.add(event):
                self._saw_token(event)
        except UnknownEventError:
            if event.text.strip() and not is_read:
                self._unread.setdefault(event.kind or "event", event.value or event.text)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            why = f" ({error})" if isinstance(error, ValueError) else ""
            self._failure = self._failure or CrashError(f"its stream broke off at {self._shown(event)}{why}")

    def _saw_token(self, event: Event) -> None:
        if self.first_token is None:
            self.first_token = round(event.seconds, 4)

    def _shown(self, event: Event) -> str:
        return one_line(self._masked(event.text), 120)

    def result(self) -> tuple[list[dict[str, Any]], dict[str, Any], tuple[UnknownPart, ...]]:
        """A known maker's responses, what the paths led to, and the first event of each kind that nothing read.

        Raises unless the stream was whole.
        """
        if self._failure:
            raise self._failure
        if (self._done and not self._has_ended) or (self._builder and not self._builder.is_whole):
            raise CrashError("its stream broke off before its last event")
        if not self._builder:
            self._require_described()
        if self._pieces:
            if not self._pieces.found:
                raise CrashError(f"no event of its stream has the path of `reply`, as in {self._sample()}")
            self._values["output"] = self._pieces.joined()
        # Written out and read again, the halves of a character that came in two events are one.
        whole = [self._builder.responses if self._builder else [], self._values, self._unread]
        responses, values, unread = parsed(json.dumps(whole, default=StringIO.getvalue))
        return responses, values, tuple(UnknownPart(kind=kind, written=one) for kind, one in unread.items())

    def _sample(self) -> str:
        return self._shown(self._waiting[len(self._waiting) // 2])

    def _require_described(self) -> None:
        if all(map(self._is_last, self._waiting)) and not (self._pieces and self._pieces.found):
            raise CrashError("its stream has no events with an answer")
        if not self._pieces:
            remedy = 'Set the target\'s `reply` to the path of the text within an event, or to "$" for bare text.'
            raise UnknownStreamError(f"its stream has events of an unknown kind, such as {self._sample()}", remedy)
        for event in () if self._pieces.is_bare else self._waiting:
            if event.value is None and event.text.lstrip().startswith("{"):
                raise CrashError(f"its stream has an event that is not JSON: {self._shown(event)}")
        if self._owes_an_end and not self._has_ended:
            raise CrashError("its stream broke off before its last event")
        if not (self._has_ended or self._shows_its_end):
            cause = "its stream ends only by closing the connection, which cannot be told from breaking off"
            raise UnknownStreamError(cause, "Set the target's `done` to its last event, or send it in chunks.")
