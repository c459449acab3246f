"""The dialects that we know, and whether a value is written in one. A new one is a module, and an entry here."""

from contextlib import suppress
from typing import Any

from casewright.conversations.dialects import (
    ai_sdk,
    anthropic,
    gemini,
    langchain,
    openai_chat,
    openai_responses,
    opentelemetry,
    pydantic_ai,
    sharegpt,
)
from casewright.conversations.dialects.dialect import Chat, Part

DIALECTS = (
    openai_chat.MESSAGES,
    anthropic.MESSAGES,
    openai_responses.MESSAGES,
    gemini.MESSAGES,
    opentelemetry.MESSAGES,
    ai_sdk.MESSAGES,
    langchain.MESSAGES,
    pydantic_ai.MESSAGES,
    sharegpt.MESSAGES,
)
"""The first that knows a message or a part reads it. Libraries mix them, even within one message."""

RESPONSES = {
    "openai": openai_chat.RESPONSES,
    "openai-responses": openai_responses.RESPONSES,
    "anthropic": anthropic.RESPONSES,
}
"""By the kind of target that calls the API."""

MALFORMED = (LookupError, TypeError, AttributeError, ValueError)
_CHAT_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id"}
"""Most messages have only these, with text for their content. No dialect needs to rewrite them."""


def is_message(value: Any) -> bool:
    with suppress(*MALFORMED):
        return isinstance(value, dict) and ("role" in value or rewritten(value) is not None)
    return False


def are_messages(value: Any) -> bool:
    """A list of messages, among which there may be items of a type that we do not know."""
    if not (isinstance(value, list) and any(map(is_message, value))):
        return False
    return all(is_item(one) or is_message(one) for one in value)


def are_parts(value: Any) -> bool:
    """The content of one message, without the message around it."""
    with suppress(*MALFORMED):
        return isinstance(value, list) and all(map(is_item, value)) and any(known_parts(one) for one in value)
    return False


def is_item(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("type"), str) and "role" not in value


def rewritten(written: dict[str, Any]) -> list[Chat] | None:
    if written.keys() <= _CHAT_KEYS and isinstance(written.get("content") or "", str):
        return None
    for dialect in DIALECTS:
        if dialect.message and (chats := dialect.message(written)) is not None:
            return chats
    return None


def known_parts(block: Any) -> list[Part] | None:
    if not isinstance(block, dict):
        return [block] if isinstance(block, Part) else None
    for dialect in DIALECTS:
        if dialect.part and (part := dialect.part(block)) is not None:
            return part if isinstance(part, list) else [part]
    return None
