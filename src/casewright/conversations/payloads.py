"""What applications record as a model's input and output, in whichever library's shape, read as messages."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from casewright.conversations.chats import ROLES, passages_from, read_call, read_messages
from casewright.conversations.conversation import Message, RetrievedPassage, Usage
from casewright.files.formats.documents import as_text

_HOLDERS = ("messages", "choices", "generations", "message", "output", "input", "body", "contents")
_TEXTS = ("text", "content", "prompt", "question", "query", "answer", "response", "result", "completion")
_ITEMS = ("function_call", "custom_tool_call", "function_call_output", "custom_tool_call_output", "reasoning")
_LAST_SECOND = 253_402_300_799


def parsed(value: Any) -> Any:
    """Exports often hold JSON as text, and sometimes twice over."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return parsed(json.loads(value))
    return value


def table(value: Any) -> dict[str, Any]:
    return found if isinstance(found := parsed(value), dict) else {}


def first(record: Mapping[str, Any], *names: str) -> Any:
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)


def label(value: Any) -> str | None:
    return None if value in (None, "") else as_text(value)


def present(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def seconds(time: Any) -> float:
    """From ISO 8601, in UTC unless it says otherwise, or from a count of any unit since 1970. Else 0."""
    with suppress(ValueError, TypeError, OverflowError):
        number = float(time)
        return next((one for power in (0, 3, 6, 9) if 0 <= (one := number / 10**power) < 1e11), 0)
    with suppress(ValueError, TypeError):
        moment = datetime.fromisoformat(time)
        return min(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0), _LAST_SECOND)
    return 0


def number(value: Any) -> float | None:
    with suppress(ValueError, TypeError):
        return found if 0 <= (found := float(value)) < 1e15 else None
    return None


def usage_in(counts: Any) -> Usage | None:
    """Anthropic alone counts cached tokens apart from the other input."""
    counts = table(counts)
    asked, answered, read, written = (
        int(number(first(counts, *names)) or 0)
        for names in (
            ("input_tokens", "prompt_tokens", "input", "promptTokens"),
            ("output_tokens", "completion_tokens", "output", "completionTokens"),
            ("cache_read_input_tokens",),
            ("cache_creation_input_tokens",),
        )
    )
    cached = {"cached_input_tokens": read, "cache_write_input_tokens": written}
    return Usage(input_tokens=asked + read + written, output_tokens=answered, **cached) if asked or answered else None


def tools_in(offered: Any) -> tuple[dict[str, Any], ...]:
    tools = [table(one) for one in offered] if isinstance(offered := parsed(offered), list) else []
    return tuple(
        present({"name": str(one["name"]), "description": one.get("description"), "parameters": parsed(schema)})
        for one in (table(tool.get("function")) or tool for tool in tools)
        if one.get("name")
        for schema in [first(one, "parameters", "input_schema")]
    )


def exchange(asked: Any, answered: Any) -> dict[str, tuple[Message, ...]]:
    """A span's `asked` and `answered`. An output that repeats the input, as a graph's state does, loses that part."""
    before, after = messages_in(asked, "user"), messages_in(answered, "assistant")
    if before and [one.as_chat() for one in after[: len(before)]] == [one.as_chat() for one in before]:
        after = after[len(before) :] or (after if before[0].role == "assistant" else ())
    return {"asked": before, "answered": after}


def tool_exchange(name: Any, call_id: Any, given: Any, result: Any, error: str | None) -> dict[str, Any]:
    """The same for a tool's span. One whose result was not recorded answers nothing."""
    inner = table(result).get("output", result) if len(table(result)) == 1 else result
    if (message := _unwrapped(table(inner))).get("tool_call_id"):
        call_id, result = call_id or message["tool_call_id"], message.get("content")
    call = read_call({"id": call_id, "name": str(name or "tool"), "input": parsed(given)})
    results = [] if (said := error if result is None else result) is None else [as_text(said)]
    asked = Message(role="assistant", content="", tool_calls=(call,))
    return {"asked": (asked,), "answered": tuple(Message(role="tool", content=text) for text in results)}


def passages_in(found: Any) -> tuple[RetrievedPassage, ...]:
    """What a retriever returned."""
    listed = first(table(found), "documents", "output") or parsed(found)
    return passages_from(list(map(_document, listed))) if isinstance(listed, list) else ()


def _document(written: Any) -> Any:
    """LangChain's are known by their source, unless they have an id."""
    fields = table(written).get("kwargs") or table(written)
    return fields | {"id": fields.get("id") or table(fields.get("metadata")).get("source")} if fields else written


def messages_in(payload: Any, role: str) -> tuple[Message, ...]:
    """`role` is that of plain text, and of data that holds no messages."""
    return tuple(read_messages(_joined(list(_written(payload, role)))))


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    value = _unwrapped(value)
    kind = value.get("type")
    return "role" in value or kind in _ITEMS or (str(kind) in ROLES and "content" in value)


def _written(payload: Any, role: str) -> Iterator[dict[str, Any]]:
    value = parsed(payload)
    if value in (None, "", [], {}):
        return
    if is_message(value):
        yield from _chat(_unwrapped(value))
    elif isinstance(value, list) and any(map(is_message, value)):
        for item in value:  # An item with a type and no role, such as a hosted search, has no place in a chat.
            if is_message(item) or not (isinstance(item, dict) and "type" in item):
                yield from _chat(_unwrapped(item)) if isinstance(item, dict) else [{"role": role, "content": item}]
    elif isinstance(value, list) and all(
        isinstance(one, list) and len(one) == 2 and str(one[0]) in ROLES for one in value
    ):
        yield from ({"role": who, "content": content} for who, content in value)
    elif isinstance(value, list) and (isinstance(value[0], list) or table(value[0]).keys() & {"message", "text"}):
        yield from _written(value[0], role)  # The first of several choices, or a batch of one.
    elif isinstance(value, dict) and (key := _holder(value)):
        if role == "user" and (system := first(value, "system", "instructions")):
            yield {"role": "system", "content": system}
        yield from _written(value[key], role)
    else:
        yield {
            "role": role,
            "content": payload if isinstance(payload, str) and value is not str(value) else as_text(value),
        }


def _holder(value: dict[str, Any]) -> str | None:
    holders = [key for key in _HOLDERS if value.get(key)]
    return next(iter(holders or [key for key in _TEXTS if isinstance(value.get(key), str)]), None)


def _unwrapped(value: dict[str, Any]) -> dict[str, Any]:
    """LangChain serialises a message as its class and arguments, or as its type and data."""
    match value:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)} if "Message" in name:
            return fields | {"type": name.partition("Message")[0].lower()}
        case {"type": str(kind), "data": dict(fields)} if kind in ROLES:
            return fields | {"type": kind}
    return value


def _chat(one: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """In OpenAI's chat shape or Anthropic's, from those of the Responses API, LangChain and OpenTelemetry."""
    match one:
        case {"type": "function_call" | "custom_tool_call"}:
            yield {"role": "assistant", "tool_calls": [one | {"id": first(one, "call_id", "id")}], "joins": True}
        case {"type": "function_call_output" | "custom_tool_call_output"}:
            yield {"role": "tool", "tool_call_id": one.get("call_id"), "content": one.get("output")}
        case {"role": "tool", "content": {"function": {}} | {"input_schema": {}}} if "tool_call_id" not in one:
            pass  # Langfuse's LangChain callback lists the tools' definitions among the messages.
        case {"type": "reasoning"}:
            if thought := "\n\n".join(part["text"] for part in one.get("summary") or ()):
                yield {"role": "assistant", "reasoning_content": thought, "leads": True}
        case {"role": role, "parts": list(parts)}:
            blocks = [_block(part) for part in parts]
            has_results = any("tool_use_id" in block for block in blocks)
            yield {"role": "user" if has_results and role == "tool" else role, "content": blocks}
        case _:
            calls = [*(one.get("tool_calls") or ()), *(one.get("invalid_tool_calls") or ())]
            calls = calls or table(one.get("additional_kwargs")).get("tool_calls") or []
            content = one.get("content")
            if isinstance(content, list) and str(first(one, "role", "type")) != "tool":
                blocks = [_block(part) if isinstance(part, dict) else part for part in content]
                content = [part for part in blocks if not (calls and table(part).get("type") == "tool_use")]
            yield one | {"role": first(one, "role", "type"), "content": content, "tool_calls": calls}


def _block(part: dict[str, Any]) -> dict[str, Any]:
    match part:
        case {"type": "text", "content": content}:
            return {"type": "text", "text": as_text(content)}
        case {"text": str()} if "type" not in part:
            return part | {"type": "text"}
        case {"type": "reasoning"}:
            return {"type": "thinking", "thinking": as_text(first(part, "content", "text", "reasoning") or "")}
        case {"type": "tool_call"}:
            return part | {"type": "tool_use"}
        case {"type": "tool_call_response"}:
            result = part.get("response", part.get("result"))
            return {"tool_use_id": part.get("id"), "content": None if result is None else as_text(result)}
        case {"type": "uri", "modality": "image", "uri": url}:
            return {"image_url": url}
        case {"type": "blob", "modality": "image", "mime_type": mime, "content": data}:
            return {"image_url": f"data:{mime};base64,{data}"}
        case {"type": "uri" | "blob"}:
            return {"type": "file"}
    return part


def _joined(written: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The Responses API lists the reasoning, the text and each call of one answer as items of their own."""
    chat: list[dict[str, Any]] = []
    for one in written:
        last = chat[-1] if chat and chat[-1]["role"] == one["role"] == "assistant" else {}
        if last and (one.get("joins") or last.get("leads")):
            calls = [*(last.get("tool_calls") or ()), *(one.get("tool_calls") or ())]
            chat[-1] = last | {"leads": False} | one | {"tool_calls": calls}
        else:
            chat.append(one)
    return chat
