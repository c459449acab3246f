"""Pydantic AI's messages: requests and responses, whose parts each have a `part_kind`."""

from typing import Any

from casewright.conversations.dialects.dialect import (
    NOTHING,
    Chat,
    MessageDialect,
    Part,
    ResultPart,
    Thought,
    attached,
    read_call,
)
from casewright.files.formats.documents import as_text

# These record how the agent was set up. Nothing is said or done in them.
_SETTINGS = (
    "instruction-baseline",
    "instruction-delta",
    "instruction-digest",
    "tool-availability-delta",
    "capability-load-delta",
    "model-settings-delta",
)


def _message(written: dict[str, Any]) -> list[Chat] | None:
    match written:
        case {"kind": "response", "parts": list(parts)}:
            return [{"role": "assistant", "content": parts}]
        case {"kind": "request", "parts": list(parts)}:
            return [_asked(part) for part in parts if part["part_kind"] not in _SETTINGS]
    return None


def _asked(part: dict[str, Any]) -> Chat:
    match part:
        case {"part_kind": "user-prompt"}:
            return {"role": "user", "content": part["content"]}
        case {"part_kind": "tool-return" | "retry-prompt", "tool_name": str()}:
            return {"role": "user", "content": [part]}
        # A demand to try again comes from the framework, and starts no turn of the user.
        case {"part_kind": "system-prompt" | "retry-prompt" | "retry-feedback"}:
            return {"role": "system", "content": as_text(part["content"])}
    return {"role": "system", "content": [part]}


def _part(block: dict[str, Any]) -> Part | None:
    match block:
        case {"part_kind": "text", "content": str(text)} | {"kind": "text-content", "content": str(text)}:
            return text
        case {"part_kind": "thinking" | "compaction"}:
            return Thought(block.get("content") or "")
        case {"part_kind": "tool-call" | "builtin-tool-call"}:
            arguments = block.get("args") or {}
            return read_call({"id": block.get("tool_call_id"), "name": block["tool_name"], "arguments": arguments})
        case {"part_kind": "tool-return" | "builtin-tool-return" | "retry-prompt" as kind}:
            failed = kind == "retry-prompt" or block.get("outcome", "success") != "success"
            return ResultPart(block.get("tool_call_id"), as_text(block.get("content")), failed)
        case {"kind": "image-url" | "audio-url" | "video-url" | "document-url" as kind, "url": str(url)}:
            return attached(url, None, is_image=kind == "image-url")
        case {"kind": "binary", "media_type": str(mime), "data": str(data)}:
            return attached(data, mime)
        case {"kind": "cache-point"}:
            return NOTHING
        case {"part_kind": "file", "content": dict(content)}:
            return _part(content)
    return None


MESSAGES = MessageDialect(_message, _part)
