"""OpenAI's Chat Completions, as OpenAI, Azure, Ollama, vLLM, llama.cpp, OpenRouter and LiteLLM speak it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

from casewright.conversations.conversation import Message, ToolCall
from casewright.conversations.dialects import RESPONSES
from casewright.files.formats.documents import as_text
from casewright.targets.models.attachments import PDF, Attachment
from casewright.targets.models.model import ModelTarget
from casewright.targets.models.settings import ModelSettings
from casewright.targets.models.tool_calls import answered, arguments_of
from casewright.targets.protocol import Request

AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}


class OpenAISettings(ModelSettings):
    kind: Literal["openai"]

    def open(self, folder: Path) -> ModelTarget:
        return OpenAITarget(self, folder)


class OpenAITarget(ModelTarget):
    DIALECT = RESPONSES["openai"]
    OWN_URL = "https://api.openai.com/v1"
    OWN_KEY_VARIABLE = "OPENAI_API_KEY"
    TAKES = "JPEG, PNG, GIF and WebP images; and, from a file, WAV and MP3 audio, PDF and text"
    IDS_MAY_RECUR = True
    ASKS_FOR_A_STREAM: ClassVar[Mapping[str, Any]] = {"stream": True, "stream_options": {"include_usage": True}}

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

    def body(self, request: Request) -> dict[str, Any]:
        params = self.with_tools([{"type": "function", "function": tool.to_json()} for tool in request.tools])
        return {**params, "model": self.settings.model, "messages": list(map(self._turn, answered(request.messages)))}

    def _turn(self, message: Message) -> dict[str, Any]:
        turn: dict[str, Any] = {"role": message.role, "content": self.content(message)}
        if message.role == "tool":
            return turn | {"tool_call_id": message.tool_call_id}
        if not message.tool_calls:
            return turn
        native = message.native or {"message": {}, "calls": {}}
        calls = [_written(call) | native["calls"].get(call.id, {}) for call in message.tool_calls]
        return {**turn, **native["message"], "tool_calls": calls}


def _written(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": as_text(arguments_of(call))}
    return {"id": call.id, "type": "function", "function": function}
