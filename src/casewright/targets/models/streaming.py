"""A model's answer as a stream, for a person who is watching. It is then read as if it had come whole."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from io import StringIO
from typing import Any

from casewright.targets.models.endpoint import Endpoint, Outgoing, parsed
from casewright.targets.models.faults import TransientError
from casewright.targets.protocol import VoidError
from casewright.targets.streams.anthropic import AnthropicBuilder
from casewright.targets.streams.builder import Builder, UnknownEventError
from casewright.targets.streams.events import Event, EventReader
from casewright.targets.streams.openai import ChatBuilder, ResponsesBuilder

OF_THE_WHOLE = ("model", "system_fingerprint", "service_tier")
"""Each chunk of a chat completion repeats these. They choose the prices, and tell which server it is."""


class NoStreamError(Exception):
    """The server refused the request, which may be only because it asked for a stream."""


class _ChatReply(ChatBuilder):
    """One reply, with the thoughts that its server wants back beside the results of its calls."""

    MAY_HOLD_SEVERAL = False  # Some servers give a finish reason with each call.

    def _merge(self, message: dict[str, Any], delta: dict[str, Any]) -> None:
        super()._merge(message, delta)
        for key in ("content", "reasoning_content"):  # Empty is not the same as missing.
            if delta.get(key) == "":
                message.setdefault(key, "")
        if delta.get("extra_content"):
            message["extra_content"] = delta["extra_content"]
        for key in ("reasoning_details", "thinking_blocks"):
            for piece in delta.get(key) or ():
                _add_thought(message.setdefault(key, []), piece)


def _add_thought(thoughts: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """A thought comes in pieces, and its signature ends it. One that is encrypted comes whole."""
    last = thoughts[-1] if thoughts else {}
    key = next((one for one in ("text", "summary", "thinking") if one in last), None)
    if not key or last.get("signature") or any(last.get(one) != piece.get(one) for one in ("type", "index")):
        thoughts.append(dict(piece))
        return
    before, more = last[key] or "", piece.get(key) or ""
    is_repeated = piece.get("signature") and more == before
    last |= {name: one for name, one in piece.items() if one} | {key: before if is_repeated else before + more}


BUILDERS = (_ChatReply, ResponsesBuilder, AnthropicBuilder)


class _Reader:
    def __init__(self, hear: Callable[[str], None] = lambda text: None) -> None:
        self._hear = hear
        self.begin({})

    def begin(self, headers: Mapping[str, str]) -> None:
        """Again for each attempt."""
        self._events, self._text = EventReader("sse"), ""
        self._builder: Builder | None = None
        self._whole: dict[str, Any] = {}
        self._error: Any = None

    def feed(self, chunk: bytes, seconds: float) -> bool:
        before = self._text
        for event in self._events.feed(chunk, seconds):
            self._add(event)
        if self._text != before:
            self._hear(self._text.encode(errors="replace").decode())
        return True

    def _add(self, event: Event) -> None:
        match event.value:
            case {"error": error} | {"choices": [{"error": error}, *_]} | {"response": {"error": error}} if error:
                self._error = error
                return
            case {"type": "error"}:
                self._error = event.value
                return
            case {"choices": list()}:
                self._whole |= {key: event.value[key] for key in OF_THE_WHOLE if event.value.get(key)}
        self._builder = self._builder or next((one() for one in BUILDERS if one.knows(event)), None)
        try:
            with suppress(UnknownEventError):
                if self._builder and self._builder.add(event):
                    self._text += _text_in(event)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise VoidError("the answer's stream has an event that cannot be read") from None

    def response(self, content: bytes) -> bytes:
        self.feed(content, 0)
        self.feed(b"", 0)
        if last := self._events.unfinished(0):
            self._add(last)
        if self._error:
            return json.dumps({"error": self._error}).encode()
        if not (self._builder and self._builder.is_whole and self._builder.responses):
            raise TransientError("the answer's stream broke off before its last event")
        whole = self._whole | self._builder.responses[-1]
        for block in whole["content"] if isinstance(self._builder, AnthropicBuilder) else ():
            if isinstance(block.get("arguments"), StringIO):  # The block is sent back, and the API has no such key.
                block["input"] = parsed(block.pop("arguments").getvalue())
        return json.dumps(whole, default=StringIO.getvalue).encode()


def _text_in(event: Event) -> str:
    match event.value:
        case (
            {"choices": [{"delta": {"content": str(text)}}, *_]}
            | {"type": "response.output_text.delta", "delta": str(text)}
            | {"type": "content_block_delta", "delta": {"type": "text_delta", "text": str(text)}}
        ):
            return text
    return ""


class StreamingEndpoint(Endpoint):
    async def follow(self, body: bytes, hear: Callable[[str], None]) -> tuple[Any, float]:
        return await self.send(Outgoing("POST", self._url, self._headers, body, listener=_Reader(hear)))

    def understood(self, status: int, headers: Mapping[str, str], content: bytes) -> Any:
        if status in (400, 422):
            raise NoStreamError
        if status == 200 and not content.lstrip().startswith(b"{"):  # Some servers answer whole, whatever is asked.
            content = _Reader().response(content)
        return super().understood(status, headers, content)
