"""OpenAI's Chat Completions, whose messages are the shape that the other dialects are rewritten in."""

from typing import Any

from casewright.conversations.conversation import Conversation, Media, UnknownPart
from casewright.conversations.dialects.dialect import (
    MessageDialect,
    ModelResponse,
    Part,
    ResponseDialect,
    UnreadPart,
    read_call,
    unknown,
)

# What a server wants back with its calls: DeepSeek and Kimi the first, vLLM the second, OpenRouter the third, Gemini
# the fourth, and LiteLLM the last.
THOUGHTS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content", "thinking_blocks")


def _part(block: dict[str, Any]) -> Part | None:
    match block:
        case {"type": "text", "text": str(text)} | {"refusal": str(text)}:
            return text
        case {"image_url": {"url": str(url)} | str(url)}:
            return Media("image", url)
        case {"type": "file" | "input_audio" as kind}:
            return UnreadPart(kind)
    return None


def _calls(answer: dict[str, Any]) -> list[dict[str, Any]]:
    message = answer["choices"][0]["message"]
    return list(message.get("tool_calls") or filter(None, [message.get("function_call")]))


def _response(answer: dict[str, Any]) -> ModelResponse:
    choice = answer["choices"][0]
    message = choice["message"]
    content, reasoning = message.get("content"), message.get("reasoning_content") or message.get("reasoning")
    unread: tuple[UnknownPart, ...] = ()
    if isinstance(content, list):
        unread = tuple(unknown(part) for part in content if part["type"] not in ("text", "thinking"))
        content = "".join(part["text"] for part in content if part["type"] == "text")
    calls = _calls(answer)
    native = {"message": _thoughts(message), "calls": {call["id"]: _thoughts(call) for call in calls}}
    reply = Conversation(
        output=content or message.get("refusal") or "",
        tool_calls=tuple(map(read_call, calls)),
        reasoning=reasoning or None,
        refused=bool(message.get("refusal")),
        native=native if calls else None,
        reported=("calls", "steps"),
    )
    return ModelResponse(reply, choice.get("finish_reason"), is_null=content is None, unread=unread)


def _thoughts(written: dict[str, Any]) -> dict[str, Any]:
    return {key: written[key] for key in THOUGHTS if written.get(key) is not None}


MESSAGES = MessageDialect(part=_part)
RESPONSES = ResponseDialect(_calls, _response)
