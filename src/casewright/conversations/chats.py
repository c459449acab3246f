"""Messages as other programs write them, in OpenAI's shape or Anthropic's."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from casewright.conversations.conversation import Media, Message, RetrievedPassage, Role, ToolCall
from casewright.files.formats.documents import as_text

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "developer",
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")


def read_call(written: dict[str, Any]) -> ToolCall:
    """Arguments that are not valid JSON stay the text that they were."""
    call = written.get("function") or written.get("custom") or written
    arguments = call.get("arguments", call.get("input", call.get("args")))
    with suppress(ValueError, TypeError, RecursionError):
        arguments = json.loads(call.get("arguments"))  # type: ignore[arg-type]
    denied, key = call.get("denied") is True, written.get("id")
    failed = denied or call.get("failed") is True
    return ToolCall(id=key and str(key), name=call["name"], input=arguments, failed=failed, denied=denied)


def read_messages(written: Any) -> list[Message]:
    """Every call gets an id, and every result the id of its call. Raises ValueError, which names the message."""
    if not isinstance(written, list):
        raise ValueError("should be a list of messages")
    messages: list[Message] = []
    for number, one in enumerate(written, 1):
        if not isinstance(one, dict) or str(one.get("role")).lower() not in ROLES:
            raise ValueError(f"message {number} needs a role: system, user, assistant or tool")
        try:
            messages += _read(one)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise ValueError(f"message {number} is neither in OpenAI's shape nor in Anthropic's") from None
    return list(tied(messages))


def _read(written: dict[str, Any]) -> Iterator[Message]:
    """Anthropic puts a tool's results inside another message, and here each is one of its own."""
    role, content = ROLES[written["role"].lower()], written.get("content")
    if role == "tool":
        yield _result(written.get("tool_call_id"), content, written)
        return
    blocks = [one for one in content if isinstance(one, dict)] if isinstance(content, list) else []
    calls = [*(written.get("tool_calls") or ()), *filter(None, [written.get("function_call")])]
    calls += [block for block in blocks if block.get("type") in CALL_BLOCKS]
    thoughts = [block["thinking"] for block in blocks if block.get("type") == "thinking"]
    results = [_result(one["tool_use_id"], one.get("content"), one) for one in blocks if "tool_use_id" in one]
    own = Message(
        role=role,
        content=_content(content) or written.get("refusal") or "",
        tool_calls=tuple(map(read_call, calls)),
        reasoning="\n\n".join(thoughts) or as_text(written.get("reasoning_content") or "") or None,
    )
    yield from [own, *results] if role == "assistant" else [*results, *([own] if own.content or not results else [])]


def _result(call_id: Any, content: Any, written: dict[str, Any]) -> Message:
    failed = True in (written.get("is_error"), written.get("failed")) or written.get("status") == "error"
    failed |= isinstance(content, dict) and str(content.get("type")).endswith("_tool_result_error")
    # A list that holds no part is the tool's own data.
    text = _content(content) or ("" if content in (None, "") else as_text(content))
    return Message(role="tool", content=text, tool_call_id=call_id and str(call_id), failed=failed)


def _content(content: Any) -> str | tuple[str | Media, ...]:
    if not isinstance(content, list):
        return "" if content is None else as_text(content)
    parts = [part for block in content if (part := _part(block))]
    texts = [part for part in parts if isinstance(part, str)]
    return "\n".join(texts) if len(texts) == len(parts) else tuple(parts)


def _part(block: Any) -> str | Media | None:
    match block:
        case {"type": "text" | "input_text" | "output_text", "text": str(text)} | {"refusal": str(text)} | str(text):
            return text
        case {"image_url": {"url": str(url)} | str(url)} | {"type": "image", "source": {"url": str(url)}}:
            return Media("image", url)
        case {"type": "image" | "document" as kind, "source": {"type": "base64", "media_type": mime, "data": data}}:
            return Media("image" if kind == "image" else "file", f"data:{mime};base64,{data}")
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return text
        case {"type": "search_result", "content": list(found)} | {
            "type": "document",
            "source": {"content": list(found)},
        }:
            return "\n".join(part for one in found if isinstance(part := _part(one), str))
        case {"type": "file" | "document" | "input_file" | "input_audio" as kind}:
            return f"[{kind}]"
    return None


def tied(messages: list[Message]) -> Iterator[Message]:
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


def passages_from(written: Any) -> tuple[RetrievedPassage, ...]:
    """Each is its text, or `{id, text}`. An object with neither is kept whole, as text."""

    def passage(one: Any) -> RetrievedPassage:
        fields = one if isinstance(one, dict) else {}
        key, text = fields.get("id"), fields.get("text") or fields.get("content") or fields.get("page_content")
        return RetrievedPassage(
            id=None if key is None else as_text(key), text=as_text(text or (one if key is None else ""))
        )

    return tuple(map(passage, written)) if isinstance(written, list) else ()
