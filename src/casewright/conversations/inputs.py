"""A case's input: text, a list of parts, or a conversation whose messages hold either."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, TypeAlias

from casewright.conversations.conversation import Media, Message

MEDIA_KINDS = ("image", "audio", "video", "file")
ROLES = ("system", "developer", "user", "assistant")

Input: TypeAlias = str | list[Any]
"""As it is stored. `messages_of` gives every shape one form."""


def is_conversation(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) and "role" in item for item in value)


def messages_of(value: Any) -> list[Message]:
    """Raises ValueError for anything that is not a valid input."""
    if isinstance(value, str) and value.strip():
        return [Message(role="user", content=value)]
    if not is_conversation(value):
        return [Message(role="user", content=_parts(value))]
    for item in value:
        if not isinstance(item, dict) or item.get("role") not in ROLES or "content" not in item:
            raise ValueError(f"each message needs a content and a role: {', '.join(ROLES)}")
    return [Message(role=item["role"], content=_parts(item["content"])) for item in value]


def _parts(value: Any) -> tuple[str | Media, ...]:
    if not isinstance(value, str | list):
        raise ValueError("should be text, a list of parts, or a list of messages")
    parts = (value,) if isinstance(value, str) else tuple(map(_part, value))
    if not any(isinstance(part, Media) or part.strip() for part in parts):
        raise ValueError("is empty")
    return parts


def _part(part: Any) -> str | Media:
    if isinstance(part, str):
        return part
    keys = [key for key in ("text", *MEDIA_KINDS) if key in part] if isinstance(part, dict) else []
    if len(keys) != 1 or not isinstance(value := part[keys[0]], str):
        raise ValueError(f"a part is text, or an object with one of: text, {', '.join(MEDIA_KINDS)}")
    return value if keys == ["text"] else Media(keys[0], value, part.get("mimeType"))


def text_of(value: Input) -> str:
    return value if isinstance(value, str) else "\n".join(message.text for message in messages_of(value))


def asked_in(value: Input) -> str:
    """What the user says. A list shows this, since many cases may open with one system prompt."""
    if isinstance(value, str):
        return value
    return "\n".join(one.text for one in messages_of(value) if one.role == "user").strip() or text_of(value)


def media_of(value: Input) -> list[Media]:
    if isinstance(value, str):
        return []
    return [part for message in messages_of(value) for part in message.parts if isinstance(part, Media)]


def with_paths(value: Input, rewrite: Callable[[str], str]) -> Input:
    """The same input, with the path of each local media file rewritten."""

    def rewritten(item: Any) -> Any:
        if isinstance(item, dict) and "role" in item:
            return item | {"content": with_paths(item["content"], rewrite)}
        part = _part(item)
        return item | {part.kind: rewrite(part.location)} if isinstance(part, Media) and part.is_local else item

    return value if isinstance(value, str) else [rewritten(item) for item in value]


def opening_input(messages: Sequence[Message], *, whole: bool = False) -> Input:
    """All before the first answer, or else the whole, as a case stores it."""
    opening = [
        {"role": one.role, "content": [p if isinstance(p, str) else {p.kind: p.location} for p in one.parts]}
        for one in takewhile(lambda one: whole or one.role != "assistant", messages)
        if any(one.parts) and not (whole and one.role == "tool")
    ]
    return messages[0].text if opening and opening == [{"role": "user", "content": [messages[0].text]}] else opening
