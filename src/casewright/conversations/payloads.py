"""Finding the messages in what an application recorded as a model's or a tool's input and output."""

import re
from collections.abc import Iterator
from typing import Any

from casewright.conversations.conversation import Message, UnknownPart
from casewright.conversations.dialects import ROLES, are_parts, is_message, read_call, read_messages
from casewright.conversations.dialects.langchain import unwrapped
from casewright.conversations.values import first, parsed, present, table
from casewright.files.formats.documents import as_text

_HOLDERS = ("messages", "choices", "generations", "message", "output", "input", "body", "contents")
_TEXTS = ("text", "content", "prompt", "question", "query", "answer", "response", "result", "completion")
_OF_MESSAGES = re.compile(
    r'\s*[\[{][\s\[{]*"(?:.*?")??(role|parts|choices|candidates|generations|messages|tool_calls|tool_use|function_call)"',
    re.DOTALL,
)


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
    if (message := unwrapped(table(inner))).get("tool_call_id"):
        call_id, result = call_id or message["tool_call_id"], message.get("content")
    call = read_call({"id": call_id, "name": str(name or "tool"), "input": parsed(given)})
    results = [] if (said := error if result is None else result) is None else [as_text(said)]
    asked = Message(role="assistant", content="", tool_calls=(call,))
    return {"asked": (asked,), "answered": tuple(Message(role="tool", content=text) for text in results)}


def messages_in(payload: Any, role: str) -> tuple[Message, ...]:
    """`role` is that of plain text, and of data that holds no messages."""
    return tuple(read_messages(list(_written(payload, role))))


def _written(payload: Any, role: str) -> Iterator[dict[str, Any]]:
    value = parsed(payload)
    if value in (None, "", [], {}):
        return
    if is_message(value):
        yield value
    elif role == "assistant" and isinstance(value, str) and _OF_MESSAGES.match(value):
        # A limit on an attribute's length leaves JSON that breaks off.
        yield {"role": role, "content": [UnknownPart(kind="messages that are not whole JSON", written=value)]}
    elif isinstance(value, list) and any(map(is_message, value)):
        yield from (item if isinstance(item, dict) else {"role": role, "content": item} for item in value)
    elif are_parts(parts := value.get("content") if isinstance(value, dict) else value):
        yield {"role": role, "content": parts}
    elif isinstance(value, list) and all(
        isinstance(one, list) and len(one) == 2 and str(one[0]) in ROLES for one in value
    ):
        yield from ({"role": who, "content": content} for who, content in value)
    elif isinstance(value, list) and (isinstance(value[0], list) or table(value[0]).keys() & {"message", "text"}):
        yield from _written(value[0], role)  # The first of several choices, or a batch of one.
    elif isinstance(value, dict) and (key := _holder(value)):
        if role == "user" and (system := system_in(value)):
            yield {"role": "system", "content": system}
        yield from _written(value[key], role)
    else:
        yield {
            "role": role,
            "content": payload if isinstance(payload, str) and value is not str(value) else as_text(value),
        }


def breaks_off(message: Message) -> bool:
    """Whether its text is the start of messages in JSON, as a limit on an attribute's length leaves them."""
    return bool(_OF_MESSAGES.match(message.text)) and isinstance(parsed(message.text), str)


def system_in(request: dict[str, Any]) -> Any:
    """The content of a system prompt that stands beside the messages."""
    names = ("system_instruction", "systemInstruction")
    found = first(request, "system", "instructions", *names) or first(table(request.get("config")), *names)
    return found.get("parts", found) if isinstance(found, dict) else found


def _holder(value: dict[str, Any]) -> str | None:
    holders = [key for key in _HOLDERS if value.get(key)]
    return next(iter(holders or [key for key in _TEXTS if isinstance(value.get(key), str)]), None)
