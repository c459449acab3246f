"""Anthropic's Messages API."""

from itertools import groupby
from pathlib import Path
from typing import Any, Literal, TypeGuard

from casewright.conversations.conversation import Message, ToolCall
from casewright.conversations.dialects import RESPONSES
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import table
from casewright.files.formats.documents import json_line
from casewright.targets.models.attachments import PDF, Attachment
from casewright.targets.models.model import ModelTarget, Send
from casewright.targets.models.settings import ModelSettings
from casewright.targets.models.tool_calls import answered, arguments_of
from casewright.targets.protocol import Request, VoidError

API_VERSION = "2023-06-01"
DEFAULT_MAX_TOKENS = 4096  # The API has no default of its own.
MAX_PAUSES = 10  # Each request is paid for. A turn that is still paused then is truncated.
SYSTEM_ROLES = ("system", "developer")


class AnthropicSettings(ModelSettings):
    kind: Literal["anthropic"]

    def open(self, folder: Path) -> ModelTarget:
        return AnthropicTarget(self, folder)


class AnthropicTarget(ModelTarget):
    DIALECT = RESPONSES["anthropic"]
    OWN_URL = "https://api.anthropic.com"
    OWN_KEY_VARIABLE = "ANTHROPIC_API_KEY"
    TAKES = "JPEG, PNG, GIF and WebP images, PDF, and text files"

    def path(self, base: str) -> str:
        return f"{base.removesuffix('/messages').removesuffix('/v1')}/v1/messages"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": API_VERSION} | ({"x-api-key": key} if key else {})

    def takes(self, attachment: Attachment) -> bool:
        is_pdf = attachment.mime_type == PDF and (attachment.is_at_hand or attachment.is_on_web)
        return is_pdf or attachment.is_image or attachment.is_text

    def block(self, attachment: Attachment) -> dict[str, Any]:
        if attachment.is_on_web:
            source = {"type": "url", "url": attachment.url()}
        elif attachment.is_text:
            source = {"type": "text", "media_type": "text/plain", "data": attachment.text()}
        else:
            source = {"type": "base64", "media_type": attachment.mime_type, "data": attachment.base64()}
        return {"type": "image" if attachment.is_image else "document", "source": source}

    def body(self, request: Request) -> dict[str, Any]:
        system = "\n\n".join(message.text for message in request.messages if message.role in SYSTEM_ROLES)
        spoken = (one for one in answered(request.messages) if one.role not in SYSTEM_ROLES and not _is_silent(one))
        turns: list[dict[str, Any]] = []
        for are_results, grouped in groupby(spoken, lambda one: one.role == "tool"):
            group = list(grouped)
            # The results of calls that were made at once go back in one message.
            turns += [{"role": "user", "content": list(map(_result, group))}] if are_results else map(self._turn, group)
        tools = [
            {"name": one.name, "description": one.description, "input_schema": one.parameters} for one in request.tools
        ]
        body = {"max_tokens": DEFAULT_MAX_TOKENS, **self.with_tools(tools), "model": self.settings.model}
        return body | {"messages": turns} | ({"system": self._after_own(system)} if system else {})

    async def post(self, send: Send, body: dict[str, Any], sent: bytes) -> tuple[Any, float]:
        """The server pauses a long run of its own tools, and goes on when it is sent what it has said so far."""
        answer, latency = await send(sent)
        for _ in range(MAX_PAUSES):
            if not (_has_blocks(answer) and answer.get("stop_reason") == "pause_turn"):
                break
            try:
                rest, seconds = await send(json_line(_continuation(body, answer)))
            except VoidError as error:
                error.usage = recorded_usage(answer.get("usage"))
                raise
            latency += seconds
            answer = _joined(answer, rest) if _has_blocks(rest) else rest
        return answer, latency

    def _turn(self, message: Message) -> dict[str, Any]:
        """Thinking blocks are signed, so they go back exactly as they came. A blank text block is refused."""
        if not (message.native or message.tool_calls):
            return {"role": message.role, "content": self.content(message)}
        calls = {call.id: _call_block(call) for call in message.tool_calls}
        blocks = message.native or [{"type": "text", "text": message.text}, *calls.values()]
        blocks = [one for one in blocks if one["type"] != "text" or one["text"].strip()]
        kept = [one for one in blocks if one["type"] != "tool_use" or one["id"] in calls]
        return {
            "role": message.role,
            "content": [one | calls[one["id"]] if one["type"] == "tool_use" else one for one in kept],
        }

    def _after_own(self, system: str) -> Any:
        """The target's own `system` goes first, since what is cached is the start of a request."""
        if not (own := self.settings.params.get("system")):
            return system
        blocks = [*(own if isinstance(own, list) else [own]), system]
        return [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]


def _has_blocks(answer: Any) -> TypeGuard[dict[str, Any]]:
    return isinstance(table(answer).get("content"), list) and all(isinstance(one, dict) for one in answer["content"])


def _continuation(body: dict[str, Any], paused: dict[str, Any]) -> dict[str, Any]:
    blocks = [one for one in paused["content"] if one.get("type") != "text" or str(one.get("text")).strip()]
    body = body | {"messages": [*body["messages"], {"role": "assistant", "content": blocks}]} if blocks else body
    if container := table(paused.get("container")).get("id"):  # Its code goes on among the same files.
        own = body.get("container")
        return body | {"container": own | {"id": container} if isinstance(own, dict) else container}
    return body


def _joined(paused: dict[str, Any], rest: dict[str, Any]) -> dict[str, Any]:
    whole = {"content": paused["content"] + rest["content"], "usage": _sum(paused.get("usage"), rest.get("usage"))}
    return rest | whole | {"container": rest.get("container") or paused.get("container")}


def _sum(earlier: Any, later: Any) -> Any:
    """Of two responses' usage, in which counts are nested, and stand beside words such as the tier."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {key: _sum(earlier.get(key), later.get(key)) for key in earlier | later}
    if type(earlier) is type(later) and type(earlier) in (int, list):
        return earlier + later
    return earlier if later is None else later


def _is_silent(message: Message) -> bool:
    """An empty message is refused. Without it, the user's messages on either side are read as one."""
    return message.role == "assistant" and not (message.text.strip() or message.tool_calls)


def _call_block(call: ToolCall) -> dict[str, Any]:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_of(call)}


def _result(message: Message) -> dict[str, Any]:
    block = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.text}
    # An error may not be empty.
    return block | ({"is_error": True, "content": message.text or "The tool failed."} if message.failed else {})
