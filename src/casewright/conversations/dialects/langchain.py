"""LangChain's messages, which have a type where a chat has a role."""

from typing import Any

from casewright.conversations.dialects.dialect import (
    ROLES,
    Chat,
    MessageDialect,
    Part,
    ResultPart,
    UnreadPart,
    attached,
    has_failed,
    read_call,
)
from casewright.conversations.values import first, table

_OWN_KEYS = {"additional_kwargs", "invalid_tool_calls"}


def unwrapped(value: dict[str, Any]) -> dict[str, Any]:
    """LangChain serialises a message as its class and arguments, or as its type and data."""
    match value:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)} if "Message" in name:
            return fields | {"type": name.partition("Message")[0].lower()}
        case {"type": str(kind), "data": dict(fields)} if kind in ROLES:
            return fields | {"type": kind}
        case {"type": str(kind)} if kind.endswith("MessageChunk"):
            return value | {"type": kind.partition("Message")[0].lower()}
    return value


def _message(written: dict[str, Any]) -> list[Chat] | None:
    match one := unwrapped(written):
        case {"role": "tool", "content": {"function": {}} | {"input_schema": {}}} if "tool_call_id" not in one:
            return []  # Langfuse's LangChain callback lists the tools' definitions among the messages.
    is_typed = not one.get("role") and str(one.get("type")) in ROLES and "content" in one
    if not (is_typed or ("role" in one and (one is not written or one.keys() & _OWN_KEYS))):
        return None
    calls = [*(one.get("tool_calls") or ()), *(one.get("invalid_tool_calls") or ())]
    more = table(one.get("additional_kwargs"))
    calls = calls or more.get("tool_calls") or ([] if one.get("function_call") else more.get("function_call")) or []
    return [one | {"role": first(one, "role", "type"), "tool_calls": calls}]


def _part(block: dict[str, Any]) -> Part | None:
    """Its standard content blocks, where no other dialect has the same."""
    match block:
        case {"type": "server_tool_call" | "invalid_tool_call", "name": str()}:
            return read_call(block)
        case {"type": "server_tool_result", "tool_call_id": call_id}:
            return ResultPart(call_id, block.get("output"), has_failed(block))
        case {"type": "text-plain", "text": str(text)}:
            return text
        case {"type": "image"} if block.keys() & {"url", "base64", "file_id"}:
            return attached(first(block, "url", "base64"), block.get("mime_type"), is_image=True)
        case {"type": "audio" | "video" | "text-plain" as kind} if block.keys() & {"url", "base64", "file_id"}:
            return UnreadPart(kind)
    return None


MESSAGES = MessageDialect(_message, _part)
