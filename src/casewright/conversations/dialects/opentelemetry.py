"""The messages of OpenTelemetry's GenAI conventions, which have `parts` where a chat has content."""

from typing import Any

from casewright.conversations.conversation import Media
from casewright.conversations.dialects.dialect import (
    Chat,
    MessageDialect,
    Part,
    ResultPart,
    Thought,
    UnreadPart,
    read_call,
)
from casewright.conversations.values import first
from casewright.files.formats.documents import as_text


def _message(written: dict[str, Any]) -> list[Chat] | None:
    match written:
        case {"role": _, "parts": list(parts)}:
            return [written | {"content": parts or written.get("content")}]
    return None


def _part(block: dict[str, Any]) -> Part | None:
    match block:
        case {"type": "text", "content": content}:
            return as_text(content)
        case {"type": "reasoning"}:
            return Thought(as_text(first(block, "content", "text", "reasoning") or ""))
        case {"type": "tool_call"}:
            return read_call(block)
        case {"type": "server_tool_call", "server_tool_call": given}:
            return read_call(block | {"input": given})
        case {"type": "tool_call_response" | "server_tool_call_response"}:
            result = block.get("response", block.get("result", block.get("server_tool_call_response")))
            return ResultPart(block.get("id"), None if result is None else as_text(result))
        case {"type": "uri", "modality": "image", "uri": str(url)}:
            return Media("image", url)
        case {"type": "blob", "modality": "image", "mime_type": mime, "content": data}:
            return Media("image", f"data:{mime};base64,{data}")
        case {"type": "uri" | "blob" | "binary" | "audio-url" | "video-url" | "document-url"}:
            return UnreadPart("file")
    return None


MESSAGES = MessageDialect(_message, _part)
