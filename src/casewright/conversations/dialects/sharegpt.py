"""ShareGPT's `from` and `value`. A call is a turn of its own, or stands between tags in the model's text."""

import re
from typing import Any

from casewright.conversations.conversation import UnknownPart
from casewright.conversations.dialects.dialect import ROLES, Chat, MessageDialect, Part, ResultPart, read_call
from casewright.conversations.values import parsed, table

_SPEAKERS = {**ROLES, **dict.fromkeys(("gpt", "chatgpt", "bard", "bing"), "assistant"), "observation": "tool"}
_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_RESULT = re.compile(r"<tool_response>(.*?)(?:</tool_response>|\Z)", re.DOTALL)


def _message(written: dict[str, Any]) -> list[Chat] | None:
    if not (isinstance(who := written.get("from"), str) and "value" in written):
        return None
    said, role = written["value"], _SPEAKERS.get(who.lower())
    if who == "function_call":
        calls = listed if isinstance(listed := parsed(said), list) else [said]
        return [{"role": "assistant", "content": list(map(_call, calls))}]
    if role == "assistant" and isinstance(said, str) and (calls := _CALL.findall(said)):
        said = [_CALL.sub("", said).strip(), *map(_call, calls)]
    elif role == "tool" and isinstance(said, str) and (results := _RESULT.findall(said)):
        said = [ResultPart(None, one.strip(), name=table(one).get("name")) for one in results]
    rest = {key: value for key, value in written.items() if key not in ("from", "value")}
    return [rest | {"role": role, "content": said}] if role else None


def _call(written: Any) -> Part:
    call = table(written)
    return read_call(call) if isinstance(call.get("name"), str) else UnknownPart(kind="function_call", written=written)


MESSAGES = MessageDialect(_message)
