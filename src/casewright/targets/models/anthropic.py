"""Anthropic's Messages API."""

from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from casewright.base.chats import read_call
from casewright.base.conversation import Conversation, Message
from casewright.targets.models.attachments import PDF, Attachment
from casewright.targets.models.model import ModelTarget, answered
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import Request
from casewright.targets.replies import ended, usage_from

API_VERSION = "2023-06-01"
DEFAULT_MAX_TOKENS = 4096  # The API has no default of its own.
SYSTEM_ROLES = ("system", "developer")


class AnthropicSettings(ModelSettings):
    kind: Literal["anthropic"]

    def open(self, folder: Path) -> ModelTarget:
        return AnthropicTarget(self, folder)


class AnthropicTarget(ModelTarget):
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
        spoken = (one for one in answered(request.messages) if one.role not in SYSTEM_ROLES)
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

    def _turn(self, message: Message) -> dict[str, Any]:
        """Thinking blocks are signed, so a message that has calls goes back exactly as it came."""
        return {"role": message.role, "content": message.native or self.content(message)}

    def _after_own(self, system: str) -> Any:
        """The target's own `system` goes first, since what is cached is the start of a request."""
        if not (own := self.settings.params.get("system")):
            return system
        blocks = [*(own if isinstance(own, list) else [own]), system]
        return [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]

    def reply(self, answer: dict[str, Any]) -> Conversation:
        blocks = answer["content"]
        reply = Conversation(
            output="".join(block["text"] for block in blocks if block["type"] == "text"),
            tool_calls=tuple(read_call(block) for block in blocks if block["type"].endswith("tool_use")),
            reasoning="\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking") or None,
            usage=usage_from(answer.get("usage")),
            native=blocks,
        )
        return ended(reply, answer.get("stop_reason"))


def _result(message: Message) -> dict[str, Any]:
    block = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.text}
    return block | ({"is_error": True} if message.failed else {})
