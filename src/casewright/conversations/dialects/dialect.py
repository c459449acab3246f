"""What a dialect of messages provides, and what all of them share."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from casewright.conversations.conversation import Conversation, Media, Message, Role, ToolCall, UnknownPart

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}

Chat: TypeAlias = dict[str, Any]
"""A message with the keys of OpenAI's chat messages. Its `content` may list the parts of any dialect, or a `Part`.

With `joins` it belongs to the assistant's message before it, and with `leads` to the one after it.
With `repeats`, a call whose id was seen before is that same call.
"""


@dataclass(frozen=True)
class Thought:
    text: str


@dataclass(frozen=True)
class ResultPart:
    call_id: Any
    content: Any
    """Text, the tool's own data, or a list of parts."""
    failed: bool = False
    name: str | None = None
    """The tool's, which finds the call where there is no id."""


@dataclass(frozen=True)
class UnreadPart:
    """Something that we cannot keep, such as a file. A message shows only its kind."""

    kind: str


Part: TypeAlias = str | Media | UnreadPart | ToolCall | Thought | ResultPart | UnknownPart

NOTHING = ""
"""A part that is known, and is neither speech nor an action."""


@dataclass(frozen=True)
class MessageDialect:
    """Each function gives None for what is not written in this dialect."""

    message: Callable[[dict[str, Any]], list[Chat] | None] | None = None
    """Rewrites a message whose keys are not those of a chat. One that says nothing becomes an empty list."""
    part: Callable[[dict[str, Any]], Part | list[Part] | None] | None = None
    """Reads one part of a message's content."""


@dataclass(frozen=True)
class ModelResponse:
    reply: Conversation
    ending: str | None
    """Why it ended, in the provider's word."""
    hosted: Sequence[tuple[ToolCall, Message]] = ()
    """The calls that the provider carried out itself, with their results."""
    billed: Mapping[str, int] = field(default_factory=dict)
    """What it shows to be billed, and leaves out of its counts."""
    is_null: bool = False
    """It has no content, not even an empty one."""
    preamble: str = ""
    """What it said before the last hosted call, which is no part of the answer."""
    unread: tuple[UnknownPart, ...] = ()


@dataclass(frozen=True)
class ResponseDialect:
    """Of an API that we call. Its functions raise the usual errors of a lookup for a response of another shape."""

    calls: Callable[[dict[str, Any]], list[dict[str, Any]]]
    """Those that wait for a result, as they are written in the response."""
    read: Callable[[dict[str, Any]], ModelResponse]


def read_call(written: dict[str, Any]) -> ToolCall:
    """Arguments that are not valid JSON stay the text that they were."""
    call = written.get("function") or written.get("custom") or written
    arguments = call.get("arguments", call.get("input", call.get("args")))
    with suppress(ValueError, TypeError, RecursionError):
        arguments = json.loads(call.get("arguments"))  # type: ignore[arg-type]
    denied, key = call.get("denied") is True, written.get("id") or written.get("toolCallId")
    failed = denied or call.get("failed") is True
    name = call.get("toolName") or call["name"]
    agent = name_in(written, "agent")
    return ToolCall(id=key and str(key), name=name, input=arguments, failed=failed, denied=denied, agent=agent)


def read_calls(listed: Any) -> list[ToolCall | UnknownPart]:
    """One that cannot be read is kept as unread, and costs neither the others nor the answer."""

    def call(written: Any) -> ToolCall | UnknownPart:
        try:
            return read_call(written)
        except (LookupError, TypeError, AttributeError, ValueError):
            return UnknownPart(kind="tool_calls", written=written)

    return list(map(call, listed if isinstance(listed, list | tuple) else filter(None, [listed])))


def name_in(written: dict[str, Any], key: str) -> str | None:
    return name if isinstance(name := written.get(key), str) and name else None


def has_failed(result: dict[str, Any]) -> bool:
    return True in (result.get("is_error"), result.get("failed")) or result.get("status") == "error"


def unknown(written: Any) -> UnknownPart:
    """A part without a type is named by its first field."""
    fields = written if isinstance(written, dict) else {}
    kind = fields.get("type") or next((key for key, value in fields.items() if value is not None), "part")
    return UnknownPart(kind=str(kind), written=written)


def attached(data: Any, mime_type: Any, *, is_image: bool = False) -> Media | UnreadPart:
    """From an address or from base64. Only an image is kept."""
    is_image = is_image or str(mime_type).startswith("image/")
    if is_image and isinstance(data, str):
        if not (image := Media("image", data)).is_local:
            return image
        if mime_type:  # Google's SDK writes base64 in the alphabet for addresses.
            return Media("image", f"data:{mime_type};base64,{data.replace('-', '+').replace('_', '/')}")
    return UnreadPart("image" if is_image else "file")


def with_texts_joined(parts: Iterable[Any]) -> list[Any]:
    """For texts that are pieces of one, and not paragraphs."""
    joined: list[Any] = []
    for part in parts:
        is_piece = isinstance(part, str) and joined and isinstance(joined[-1], str)
        joined.append(joined.pop() + part if is_piece else part)
    return joined
