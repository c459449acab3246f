"""Reading messages, whoever wrote them. A new dialect is a module here, and an entry in `DIALECTS`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from casewright.conversations.conversation import Media, Message, ToolCall
from casewright.conversations.dialects import anthropic, langchain, openai_chat, openai_responses, opentelemetry
from casewright.conversations.dialects.dialect import (
    ROLES,
    Chat,
    Part,
    Thought,
    ToolResult,
    UnreadPart,
    has_failed,
    read_call,
)
from casewright.conversations.dialects.home_made import from_home_made
from casewright.files.formats.documents import as_text

__all__ = ["RESPONSES", "ROLES", "from_home_made", "is_message", "read_call", "read_messages", "read_part"]

DIALECTS = (
    openai_chat.MESSAGES,
    anthropic.MESSAGES,
    openai_responses.MESSAGES,
    opentelemetry.MESSAGES,
    langchain.MESSAGES,
)
"""The first that knows a message or a part reads it. Libraries mix them, even within one message."""

RESPONSES = {
    "openai": openai_chat.RESPONSES,
    "openai-responses": openai_responses.RESPONSES,
    "anthropic": anthropic.RESPONSES,
}
"""By the kind of target that calls the API."""


def is_message(value: Any) -> bool:
    with suppress(LookupError, TypeError, AttributeError):
        return isinstance(value, dict) and ("role" in value or _rewritten(value) is not None)
    return False


def read_messages(written: Any) -> list[Message]:
    """Every call gets an id, and every result the id of its call. Raises ValueError, which names the message."""
    if not isinstance(written, list):
        raise ValueError("should be a list of messages")
    groups: list[tuple[Chat, list[Message]]] = []
    for number, one in enumerate(written, 1):
        try:
            chats = _rewritten(one) if isinstance(one, dict) else [{}]
            for chat in [one] if chats is None else chats:
                if str(chat.get("role")).lower() not in ROLES:
                    raise _NoRoleError
                chat = _joined(groups.pop()[0], chat) if groups and _continues(groups[-1][0], chat) else chat
                groups.append((chat, _read(chat)))
        except _NoRoleError:
            raise ValueError(f"message {number} needs a role: system, user, assistant or tool") from None
        except (LookupError, TypeError, AttributeError, ValueError):
            raise ValueError(f"message {number} is neither in OpenAI's shape nor in Anthropic's") from None
    return list(_tied([message for _, messages in groups for message in messages]))


class _NoRoleError(Exception):
    pass


def _rewritten(written: dict[str, Any]) -> list[Chat] | None:
    for dialect in DIALECTS:
        if dialect.message and (chats := dialect.message(written)) is not None:
            return chats
    return None


def _continues(last: Chat, chat: Chat) -> bool:
    return bool(chat.get("joins") or last.get("leads")) and last["role"] == chat["role"] == "assistant"


def _joined(last: Chat, chat: Chat) -> Chat:
    calls = [*(last.get("tool_calls") or ()), *(chat.get("tool_calls") or ())]
    return last | {"leads": False} | chat | {"tool_calls": calls}


def _read(chat: Chat) -> list[Message]:
    """A tool's result inside another message becomes a message of its own."""
    role, content = ROLES[chat["role"].lower()], chat.get("content")
    if role == "tool":
        return [_result(ToolResult(chat.get("tool_call_id"), content, has_failed(chat)))]
    parts = _parts(content, is_spoken=True)
    calls = list(map(read_call, [*(chat.get("tool_calls") or ()), *filter(None, [chat.get("function_call")])]))
    listed = {call.id for call in calls}  # LangChain has a call both in its list and among the parts.
    calls += [part for part in parts if isinstance(part, ToolCall) and part.id not in listed]
    thoughts = "\n\n".join(part.text for part in parts if isinstance(part, Thought))
    results = [_result(part) for part in parts if isinstance(part, ToolResult)]
    own = Message(
        role=role,
        content=_content(parts) or chat.get("refusal") or "",
        tool_calls=tuple(calls),
        reasoning=thoughts or as_text(chat.get("reasoning_content") or "") or None,
    )
    return [own, *results] if role == "assistant" else [*results, *([own] if own.content or not results else [])]


def _result(result: ToolResult) -> Message:
    """A list that holds no part is the tool's own data."""
    content, call_id = result.content, result.call_id
    text = _content(_parts(content, is_spoken=False)) or ("" if content in (None, "") else as_text(content))
    return Message(role="tool", content=text, tool_call_id=call_id and str(call_id), failed=result.failed)


def _parts(content: Any, *, is_spoken: bool) -> list[Part]:
    if not isinstance(content, list):
        return [] if content is None else [as_text(content)]
    return [part for block in content if (part := read_part(block, is_spoken=is_spoken))]


def read_part(block: Any, *, is_spoken: bool = True) -> Part | None:
    if not isinstance(block, dict):
        return block if isinstance(block, str) else None
    if is_spoken and "type" not in block and isinstance(text := block.get("text"), str):
        return text  # In a tool's result, that would be one field of its data.
    for dialect in DIALECTS:
        if dialect.part and (part := dialect.part(block)) is not None:
            return part
    return None


def _content(parts: list[Part]) -> str | tuple[str | Media, ...]:
    named = (f"[{part.kind}]" if isinstance(part, UnreadPart) else part for part in parts)
    shown = [part for part in named if isinstance(part, str | Media)]
    texts = [part for part in shown if isinstance(part, str)]
    return "\n".join(texts) if len(texts) == len(shown) else tuple(shown)


def _tied(messages: list[Message]) -> Iterator[Message]:
    """A result that names no call answers the first that is still waiting."""
    waiting: list[str | None] = []
    for position, message in enumerate(messages):
        if message.tool_calls:
            calls = [one.replace(id=one.id or f"call-{position}-{n}") for n, one in enumerate(message.tool_calls, 1)]
            message, waiting = message.replace(tool_calls=tuple(calls)), [call.id for call in calls]
        elif message.role == "tool" and waiting:
            message = message.replace(tool_call_id=message.tool_call_id or waiting[0])
            waiting = [key for key in waiting if key != message.tool_call_id]
        yield message
