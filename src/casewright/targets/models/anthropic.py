"""Anthropic's Messages API."""

from pathlib import Path
from typing import Any, Literal

from casewright.base.chats import read_call
from casewright.base.conversation import Conversation, Message
from casewright.targets.models.attachments import PDF, Attachment
from casewright.targets.models.model import ModelTarget
from casewright.targets.models.settings import ModelSettings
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

    def body(self, messages: list[Message]) -> dict[str, Any]:
        system = "\n\n".join(message.text for message in messages if message.role in SYSTEM_ROLES)
        turns = [{"role": one.role, "content": self.content(one)} for one in messages if one.role not in SYSTEM_ROLES]
        body = {"max_tokens": DEFAULT_MAX_TOKENS, **self.settings.params, "model": self.settings.model}
        return body | {"messages": turns} | ({"system": self._after_own(system)} if system else {})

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
        )
        return ended(reply, answer.get("stop_reason"))
