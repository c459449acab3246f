"""OpenAI's Responses API. Each request holds the whole conversation, so that the cache and a resume work."""

from pathlib import Path
from typing import Any, Literal

from casewright.conversations.conversation import Message, ToolCall
from casewright.conversations.dialects import RESPONSES
from casewright.conversations.dialects.openai_responses import RESULT_TYPES
from casewright.files.formats.documents import as_text
from casewright.targets.models.attachments import PDF, Attachment
from casewright.targets.models.model import ModelTarget
from casewright.targets.models.openai import OpenAITarget
from casewright.targets.models.settings import ModelSettings
from casewright.targets.models.tool_calls import answered, arguments_of
from casewright.targets.protocol import Request


class ResponsesSettings(ModelSettings):
    kind: Literal["openai-responses"]

    def open(self, folder: Path) -> ModelTarget:
        return ResponsesTarget(self, folder)


class ResponsesTarget(OpenAITarget):
    DIALECT = RESPONSES["openai-responses"]
    TAKES = "JPEG, PNG, GIF and WebP images, PDF, and text files"
    TEXT_TYPE = "input_text"
    ID_KEY = "call_id"
    IDS_MAY_RECUR = False
    ASKS_FOR_A_STREAM = ModelTarget.ASKS_FOR_A_STREAM

    def path(self, base: str) -> str:
        return f"{base.removesuffix('/responses')}/responses"

    def takes(self, attachment: Attachment) -> bool:
        is_pdf = attachment.mime_type == PDF and (attachment.is_at_hand or attachment.is_on_web)
        return is_pdf or attachment.is_image or attachment.is_text

    def block(self, attachment: Attachment) -> dict[str, Any]:
        if attachment.is_image:
            return {"type": "input_image", "image_url": attachment.url(), "detail": "auto"}
        if attachment.is_text:
            return {"type": "input_text", "text": attachment.text()}
        if attachment.is_on_web:
            return {"type": "input_file", "file_url": attachment.url()}
        return {"type": "input_file", "filename": attachment.name, "file_data": attachment.url()}

    def body(self, request: Request) -> dict[str, Any]:
        # A strict schema must require every parameter, and a tool's own seldom does.
        body = self.with_tools([{"type": "function", **tool.to_json(), "strict": False} for tool in request.tools])
        if body.get("store") is False:  # The server then keeps no reasoning, so it has to travel.
            body["include"] = list(dict.fromkeys([*body.get("include", ()), "reasoning.encrypted_content"]))
        items: list[dict[str, Any]] = []
        for message in answered(request.messages):
            items += [_result(message, items)] if message.role == "tool" else self._items(message)
        return body | {"model": self.settings.model, "input": items}

    def _items(self, message: Message) -> list[dict[str, Any]]:
        calls = {call.id: _call_item(call) for call in message.tool_calls}
        if not message.native:
            is_silent = message.role == "assistant" and not message.text
            return [*([] if is_silent else [{"role": message.role, "content": self.content(message)}]), *calls.values()]
        items = [one for one in message.native if one["type"] not in RESULT_TYPES or one["call_id"] in calls]
        while items and items[-1]["type"] == "reasoning":  # It is refused without the item that it led to.
            items.pop()
        return items


def _call_item(call: ToolCall) -> dict[str, Any]:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": as_text(arguments_of(call))}


def _result(message: Message, earlier: list[dict[str, Any]]) -> dict[str, Any]:
    kinds = (RESULT_TYPES.get(item["type"]) for item in earlier if item.get("call_id") == message.tool_call_id)
    kind = next(kinds, None) or "function_call_output"
    return {"type": kind, "call_id": message.tool_call_id, "output": message.text}
