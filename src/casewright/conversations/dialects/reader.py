"""Turning messages of any dialect into our own, with each call tied to its result."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

from casewright.base.text import one_line
from casewright.conversations.conversation import Media, Message, RetrievedPassage, ToolCall, UnknownPart
from casewright.conversations.dialects.dialect import (
    ROLES,
    Chat,
    Part,
    ResultPart,
    Thought,
    UnreadPart,
    has_failed,
    name_in,
    read_calls,
    unknown,
)
from casewright.conversations.dialects.registry import MALFORMED, is_item, known_parts, rewritten
from casewright.conversations.values import first, table
from casewright.files.formats.documents import as_text

Shown: TypeAlias = str | Media | UnreadPart
Content: TypeAlias = str | tuple[str | Media, ...]

_ABOUT_CALLS = re.compile(r"(?!_)\w*?(tool|function|invocation|(?<!re)call|(?<![a-z])action)", re.IGNORECASE)
_ACCOUNTED_FOR = (
    "tool_calls",
    "function_call",
    "invalid_tool_calls",
    "tool_call_chunks",
    "tool_call_id",
    "tool_choice",
)


def _content(parts: list[Shown]) -> Content:
    shown = [f"[{part.kind}]" if isinstance(part, UnreadPart) else part for part in parts]
    texts = [part for part in shown if isinstance(part, str)]
    return "\n".join(texts) if len(texts) == len(shown) else tuple(shown)


def read_messages(written: Any, content: Callable[[list[Shown]], Content] = _content) -> list[Message]:
    """Every call gets an id, and every result the id of its call. Raises ValueError, which names the message.

    `content` makes what a speaker said out of its parts.
    """
    if not isinstance(written, list):
        raise ValueError("should be a list of messages")
    groups: list[tuple[Chat, list[Part]]] = []
    seen: set[str | None] = set()
    called: set[str] = set()
    for number, one in enumerate(written, 1):
        try:
            for chat in _chats(one):
                chat = _with_role(chat, called)
                parts = _parts_of(chat)
                if chat.get("repeats") and any(isinstance(part, ToolCall) and part.id in seen for part in parts):
                    continue
                for part in parts:
                    if isinstance(part, ToolCall):
                        seen.update([part.id] if part.id else ())
                        called.add(part.name)
                if groups and _continues(groups[-1][0], chat):
                    last, before = groups.pop()
                    chat, parts = last | {"leads": False} | chat, before + parts
                groups.append((chat, parts))
        except _NoRoleError:
            raise ValueError(f"message {number} needs a role: system, user, assistant or tool") from None
        except MALFORMED:
            keys = one_line(", ".join(map(str, one)), 80)
            cause = f"message {number} is not in the shape of any dialect that we read (its keys are {keys})"
            raise ValueError(f"{cause}; write it as a role with text for its content") from None
    return list(_tied([step for chat, parts in groups for step in _steps(chat, parts, content)]))


class _NoRoleError(Exception):
    pass


def _chats(written: Any) -> list[Chat]:
    if not isinstance(written, dict):
        raise _NoRoleError
    if (chats := rewritten(written)) is not None:
        return chats
    return [{"role": "assistant", "content": [written], "joins": True} if is_item(written) else written]


def _with_role(chat: Chat, called: set[str]) -> Chat:
    """Langfuse's LangChain callback writes a tool's name as the role of its result."""
    role = chat.get("role")
    if str(role).lower() in ROLES:
        return chat | {"role": ROLES[str(role).lower()]}
    if role in called or (role and chat.get("tool_call_id")):
        return chat | {"role": "tool", "name": role}
    raise _NoRoleError


def _continues(last: Chat, chat: Chat) -> bool:
    return bool(chat.get("joins") or last.get("leads")) and last["role"] == chat["role"] == "assistant"


def _parts_of(chat: Chat) -> list[Part]:
    """All that a message holds, in its content or beside it."""
    content = chat.get("content")
    if chat["role"] == "tool":
        if isinstance(content, list) and any(map(_is_about_a_call, content)):
            return _parts(content)
        name = chat.get("name")
        return [ResultPart(chat.get("tool_call_id"), content, has_failed(chat), name and str(name))]
    if isinstance(content, str) and len(chat) == 2:  # A role and a text, with nothing beside them.
        return _parts(content)
    parts = _parts(content)
    if not any(isinstance(part, Shown) for part in parts):
        parts += _parts(chat.get("refusal") or table(chat.get("audio")).get("transcript") or None)
    if not any(isinstance(part, Thought) for part in parts):
        parts += [Thought(as_text(said))] if (said := chat.get("reasoning_content") or chat.get("reasoning")) else []
    calls = [*read_calls(chat.get("tool_calls")), *read_calls(chat.get("function_call"))]
    # LangChain has a call both in its list and among the parts.
    listed = {call.id for call in calls if isinstance(call, ToolCall)}
    parts = [*(part for part in parts if not (isinstance(part, ToolCall) and part.id in listed)), *calls]
    return [*parts, *_beside(chat, parts)] if chat["role"] == "assistant" else parts


def _beside(chat: Chat, parts: list[Part]) -> Iterator[UnknownPart]:
    """What may be calls, under a key that no dialect reads, unless it only repeats those that were read."""
    ids = [part.id for part in parts if isinstance(part, ToolCall) and part.id]
    for key, value in (table(chat.get("additional_kwargs")) | chat).items():
        if key in _ACCOUNTED_FOR or not (value and _ABOUT_CALLS.match(str(key))):
            continue
        listed = value if isinstance(value, list) else [value]
        if not all(first(table(one), "id", "toolCallId") in ids for one in listed):
            yield UnknownPart(kind=str(key), written=value)


def _is_about_a_call(block: Any) -> bool:
    """Whether a tool's message holds results as parts, or else is the result itself."""
    with suppress(*MALFORMED):
        is_approval = isinstance(block, dict) and "approvalId" in block and known_parts(block) is not None
        return is_approval or any(isinstance(part, ResultPart) for part in known_parts(block) or ())
    return False


def _parts(content: Any) -> list[Part]:
    if not isinstance(content, list):
        return [as_text(content)] if content not in (None, "") else []
    return [part for block in content if block not in (None, {}) for part in _spoken(block) if part]


def _spoken(block: Any) -> list[Part]:
    if (parts := known_parts(block)) is not None:
        return parts
    match block:
        case {"text": str(text)} if "type" not in block:
            return [text]
        case {"type": "text", **rest} if not any(rest.values()):
            return []
    return [unknown(block)] if isinstance(block, dict | list) else [as_text(block)]


Step: TypeAlias = tuple[Message, str | None]
"""A result has its tool's name beside it."""


def _steps(chat: Chat, parts: list[Part], content: Callable[[list[Shown]], Content]) -> Iterator[Step]:
    """A result inside a message becomes one of its own. What the assistant says after it is a new message."""
    role, said = chat["role"], list[Part]()
    if len(parts) == 1 and not isinstance(parts[0], ResultPart):
        yield _message(chat, parts, content), None
        return
    listed = given if isinstance(given := chat.get("passages"), tuple) else ()
    found = tuple(one for one in listed if isinstance(one, RetrievedPassage))
    for part in parts:
        if not isinstance(part, ResultPart):
            said.append(part)
            continue
        if said and role == "assistant":
            yield _message(chat, said, content), None
            said = []
        yield _result(part, found, name_in(chat, "agent")), part.name
    if said or not (role == "tool" or any(isinstance(part, ResultPart) for part in parts)):
        yield _message(chat, said, content), None


def _message(chat: Chat, parts: list[Part], content: Callable[[list[Shown]], Content]) -> Message:
    return Message(
        role=chat["role"],
        # In a log, the `agent` of a user's message is whom it was said to.
        agent=name_in(chat, "agent") if chat["role"] in ("assistant", "tool") else None,
        handoff=name_in(chat, "handoff"),
        content=content([part for part in parts if isinstance(part, Shown)]),
        tool_calls=tuple(part for part in parts if isinstance(part, ToolCall)),
        reasoning="\n\n".join(part.text for part in parts if isinstance(part, Thought) and part.text) or None,
        unread=tuple(part for part in parts if isinstance(part, UnknownPart)),
    )


def _result(result: ResultPart, passages: tuple[RetrievedPassage, ...], agent: str | None) -> Message:
    """What is no part is the tool's own data, and stays whole."""
    said, call_id = result.content, str(result.call_id) if result.call_id else None
    shown = list(map(_returned, said)) if isinstance(said, list) else []
    if any(part is not None for part in shown):
        text = _content([kept for part, one in zip(shown, said, strict=True) if (kept := _or_text(part, one))])
    else:
        text = "" if said is None else as_text(said)
    return Message(
        role="tool", content=text, tool_call_id=call_id, failed=result.failed, passages=passages, agent=agent
    )


def _returned(block: Any) -> Shown | None:
    """In a tool's result, a `text` without a type is one field of its data."""
    with suppress(*MALFORMED):
        if not isinstance(block, dict) or block.keys() & {"type", "image_url"}:
            match known_parts(block):
                case [str() | Media() | UnreadPart() as part] if part or table(block).get("type") == "text":
                    return part
    return None


def _or_text(part: Shown | None, written: Any) -> Shown:
    return as_text(written) if part is None else part


def _tied(steps: list[Step]) -> Iterator[Message]:
    """A result that names no call answers the first that is still waiting, which must be of the tool that it names."""
    waiting: list[ToolCall] = []
    for position, (message, name) in enumerate(steps):
        if message.tool_calls:
            waiting = list(message.tool_calls)
            if not all(one.id for one in waiting):
                waiting = [one.replace(id=one.id or f"call-{position}-{n}") for n, one in enumerate(waiting, 1)]
                message = message.replace(tool_calls=tuple(waiting))
        elif message.role == "tool" and waiting:
            call = next((one for one in waiting if one.name == name), waiting[0])
            if name in (None, call.name) and not message.tool_call_id:
                message = message.replace(tool_call_id=call.id)
            waiting = [one for one in waiting if one.id != message.tool_call_id]
        yield message
