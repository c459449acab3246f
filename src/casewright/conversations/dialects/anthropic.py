"""Anthropic's blocks. A tool's result is a block inside another message."""

from typing import Any

from casewright.conversations.conversation import Conversation, Media, Message
from casewright.conversations.dialects.dialect import (
    NOTHING,
    Chat,
    MessageDialect,
    ModelResponse,
    Part,
    ResponseDialect,
    ResultPart,
    Thought,
    UnreadPart,
    has_failed,
    read_call,
    unknown,
    with_texts_joined,
)
from casewright.conversations.values import first, table
from casewright.files.formats.documents import as_text

HOSTED = ("server_tool_use", "mcp_tool_use")
_SILENT = ("redacted_thinking", "compaction", "fallback", "mcp_tool_listing", "tool_addition", "tool_removal")


def _message(written: dict[str, Any]) -> list[Chat] | None:
    """Citations cut a sentence into several blocks."""
    match written:
        case {"role": "assistant", "content": list(blocks)} if any(table(one).get("citations") for one in blocks):
            texts = (one["text"] if table(one).get("type") == "text" else one for one in blocks)
            return [written | {"content": with_texts_joined(texts)}]
    return None


def _part(block: dict[str, Any]) -> Part | None:
    match block:
        case {"tool_use_id": call_id}:
            content = block.get("content")
            is_error = isinstance(content, dict) and str(content.get("type")).endswith("_tool_result_error")
            return ResultPart(call_id, content, is_error or has_failed(block))
        case {"type": kind} if kind == "tool_use" or kind in HOSTED:
            return read_call(block)
        case {"type": "thinking"}:
            return Thought(as_text(first(block, "thinking", "content") or ""))
        case {"type": kind} if kind in _SILENT:
            return NOTHING
        case {"type": "image", "source": {"url": str(url)}}:
            return Media("image", url)
        case {"type": "image" | "document" as kind, "source": {"type": "base64", "media_type": mime, "data": data}}:
            return Media("image" if kind == "image" else "file", f"data:{mime};base64,{data}")
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return text
        case {"type": "search_result", "content": list(found)} | {
            "type": "document",
            "source": {"content": list(found)},
        }:
            texts = (one.get("text") if isinstance(one, dict) else one for one in found)
            return "\n".join(text for text in texts if isinstance(text, str))
        case {"type": "document" | "container_upload" as kind} | {"type": "image" as kind, "source": _}:
            return UnreadPart(kind)
    return None


def _calls(answer: dict[str, Any]) -> list[dict[str, Any]]:
    return [block for block in answer["content"] if block["type"] == "tool_use"]


def _response(answer: dict[str, Any]) -> ModelResponse:
    blocks = answer["content"]
    start = max((n for n, block in enumerate(blocks) if block["type"] in HOSTED or "tool_use_id" in block), default=0)
    reply = Conversation(
        output="".join(block["text"] for block in blocks[start:] if block["type"] == "text"),
        tool_calls=tuple(map(read_call, _calls(answer))),
        reasoning="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking") or None,
        native=blocks if any(block["type"] != "text" for block in blocks) else None,
        reported=("calls", "steps"),
    )
    results = {block["tool_use_id"]: block for block in blocks if "tool_use_id" in block}
    hosted = [read_call(block) for block in blocks if block["type"] in HOSTED]
    done = [(call, _hosted_result(results.get(call.id, {}))) for call in hosted]
    before = with_texts_joined(block["text"] if block["type"] == "text" else None for block in blocks[:start])
    unread = tuple(unknown(block) for block in blocks if block["type"] != "text" and _part(block) is None)
    preamble = "\n\n".join(filter(None, before))
    return ModelResponse(reply, answer.get("stop_reason"), done, preamble=preamble, unread=unread)


def _hosted_result(block: dict[str, Any]) -> Message:
    content = block.get("content") or ""
    failed = bool(block.get("is_error")) or (isinstance(content, dict) and "error_code" in content)
    if isinstance(content, list):  # A page that was found is encrypted, and only the model can read it.
        content = [{key: value for key, value in one.items() if key != "encrypted_content"} for one in content]
    return Message(role="tool", content=as_text(content), failed=failed)


MESSAGES = MessageDialect(_message, _part)
RESPONSES = ResponseDialect(_calls, _response)
