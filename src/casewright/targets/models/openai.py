"""OpenAI's Chat Completions, as OpenAI, Azure, Ollama, vLLM, llama.cpp, OpenRouter and LiteLLM speak it."""

from pathlib import Path
from typing import Any, Literal

from casewright.conversations.chats import read_call
from casewright.conversations.conversation import Conversation, Message, ToolCall
from casewright.files.formats.documents import as_text
from casewright.targets.models.attachments import PDF, Attachment
from casewright.targets.models.calls import answered, arguments_of
from casewright.targets.models.model import ModelTarget
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import Request, VoidError
from casewright.targets.replies import ended

AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}
# What a server wants back with its calls: DeepSeek and Kimi the first, vLLM the second, OpenRouter the third, Gemini
# the fourth, and LiteLLM the last.
THOUGHTS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content", "thinking_blocks")


class OpenAISettings(ModelSettings):
    kind: Literal["openai"]

    def open(self, folder: Path) -> ModelTarget:
        return OpenAITarget(self, folder)


class OpenAITarget(ModelTarget):
    OWN_URL = "https://api.openai.com/v1"
    OWN_KEY_VARIABLE = "OPENAI_API_KEY"
    TAKES = "JPEG, PNG, GIF and WebP images; and, from a file, WAV and MP3 audio, PDF and text"
    IDS_MAY_RECUR = True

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

    def calls_in(self, answer: dict[str, Any]) -> list[dict[str, Any]]:
        message = answer["choices"][0]["message"]
        return list(message.get("tool_calls") or filter(None, [message.get("function_call")]))

    def reply(self, answer: dict[str, Any]) -> Conversation:
        choice = answer["choices"][0]
        message = choice["message"]
        content, reasoning = message.get("content"), message.get("reasoning_content") or message.get("reasoning")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        calls = self.calls_in(answer)
        native = {"message": _thoughts(message), "calls": {call["id"]: _thoughts(call) for call in calls}}
        reply = Conversation(
            output=content or message.get("refusal") or "",
            tool_calls=tuple(map(read_call, calls)),
            reasoning=reasoning or None,
            usage=self.usage(answer),
            refused=bool(message.get("refusal")),
            native=native if calls else None,
        )
        reply = ended(reply, choice.get("finish_reason"))
        if content is None and not (reply.tool_calls or reply.refused or reply.truncated):
            raise VoidError("the answer's content is null", reply.usage)
        return reply


def _written(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": as_text(arguments_of(call))}
    return {"id": call.id, "type": "function", "function": function}


def _thoughts(written: dict[str, Any]) -> dict[str, Any]:
    return {key: written[key] for key in THOUGHTS if written.get(key) is not None}
