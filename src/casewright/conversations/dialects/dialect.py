"""What a dialect of messages provides, and what all of them share."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from casewright.conversations.conversation import Conversation, Media, Message, Role, ToolCall

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}

Chat: TypeAlias = dict[str, Any]
"""A message with the keys of OpenAI's chat messages. Its `content` may list the parts of any dialect.

With `joins` it belongs to the assistant's message before it, and with `leads` to the one after it.
"""


@dataclass(frozen=True)
class Thought:
    text: str


@dataclass(frozen=True)
class ToolResult:
    call_id: Any
    content: Any
    """Text, the tool's own data, or a list of parts."""
    failed: bool = False


@dataclass(frozen=True)
class UnreadPart:
    """Something that we cannot keep, such as a file. A message shows only its kind."""

    kind: str


Part: TypeAlias = str | Media | UnreadPart | ToolCall | Thought | ToolResult


@dataclass(frozen=True)
class MessageDialect:
    """Each function gives None for what is not written in this dialect."""

    message: Callable[[dict[str, Any]], list[Chat] | None] | None = None
    """Rewrites a message whose keys are not those of a chat. One that says nothing becomes an empty list."""
    part: Callable[[dict[str, Any]], Part | None] | None = None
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
    denied, key = call.get("denied") is True, written.get("id")
    failed = denied or call.get("failed") is True
    return ToolCall(id=key and str(key), name=call["name"], input=arguments, failed=failed, denied=denied)


def has_failed(result: dict[str, Any]) -> bool:
    return True in (result.get("is_error"), result.get("failed")) or result.get("status") == "error"
