"""OpenAI's Chat Completions, as OpenAI, Azure, Ollama, vLLM, llama.cpp, OpenRouter and LiteLLM speak it."""

import re
from typing import Any

from casewright.base.messages import Message
from casewright.targets.attachments import PDF, Attachment
from casewright.targets.model import ModelTarget
from casewright.targets.outputs import tool_call_from, usage_from
from casewright.targets.protocol import Reply, VoidError

AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}
# A server without a reasoning parser leaves the thoughts at the start of the content.
_THOUGHTS = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)


class OpenAITarget(ModelTarget):
    OWN_URL = "https://api.openai.com/v1"
    OWN_KEY_VARIABLE = "OPENAI_API_KEY"
    TAKES = "JPEG, PNG, GIF and WebP images; and, from a file, WAV and MP3 audio, PDF and text"

    def path(self, base: str) -> str:
        return f"{base.removesuffix('/chat/completions')}/chat/completions"

    def headers(self, key: str | None) -> dict[str, str]:
        if key is None:
            return {}
        return {"api-key": key} if self.host.endswith(".azure.com") else {"authorization": f"Bearer {key}"}

    def takes(self, attachment: Attachment) -> bool:
        is_known = attachment.is_at_hand and attachment.mime_type in (PDF, *AUDIO_FORMATS)
        return is_known or attachment.is_image or attachment.is_text

    def block(self, attachment: Attachment) -> dict[str, Any]:
        if attachment.is_image:
            return {"type": "image_url", "image_url": {"url": attachment.url()}}
        if attachment.is_text:
            return {"type": "text", "text": attachment.text()}
        if form := AUDIO_FORMATS.get(attachment.mime_type):
            return {"type": "input_audio", "input_audio": {"data": attachment.base64(), "format": form}}
        return {"type": "file", "file": {"filename": attachment.name, "file_data": attachment.url()}}

    def body(self, messages: list[Message]) -> dict[str, Any]:
        turns = [{"role": message.role, "content": self.content(message)} for message in messages]
        return {**self.settings.params, "model": self.settings.model, "messages": turns}

    def reply(self, answer: dict[str, Any]) -> Reply:
        choice = answer["choices"][0]
        message, ending = choice["message"], choice.get("finish_reason")
        content, reasoning = message.get("content"), message.get("reasoning_content") or message.get("reasoning")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        if content and (thoughts := _THOUGHTS.match(content)):
            content, reasoning = content[thoughts.end() :], thoughts[1].strip()
        reply = Reply(
            output=content or message.get("refusal") or "",
            tool_calls=tuple(map(tool_call_from, message.get("tool_calls") or ())),
            reasoning=reasoning or None,
            usage=usage_from(answer.get("usage")),
            truncated=ending == "length",
            refused=bool(message.get("refusal")) or ending == "content_filter",
        )
        if ending == "error":
            raise VoidError("the server failed part of the way through its answer")
        if content is None and not (reply.tool_calls or reply.refused or reply.truncated):
            raise VoidError("the answer's content is null")
        return reply
