"""The AI SDK's model messages, and its UI messages, where one part holds both a call and its result."""

from typing import Any

from casewright.conversations.conversation import ToolCall
from casewright.conversations.dialects.dialect import NOTHING, MessageDialect, Part, ResultPart, attached
from casewright.conversations.values import first, parsed, table

# Sources are citations. An approval is about a call that has a part of its own.
_SILENT = ("step-start", "source", "source-url", "source-document", "tool-approval-request", "tool-approval-response")
_DENIED = "The call was denied."


def _part(block: dict[str, Any]) -> Part | list[Part] | None:
    match block:
        case {"type": str(kind)} if kind in _SILENT or (kind.startswith("data-") and "data" in block):
            return NOTHING
        case {"type": "tool-invocation", "toolInvocation": dict(used)}:  # Before version 5.
            return [_call(used, used["toolName"]), *([_result(used)] if "result" in used else [])]
        case {"type": str(kind), "toolCallId": _, "state": _} if kind == "dynamic-tool" or kind.startswith("tool-"):
            return [_call(block, block.get("toolName") or kind.removeprefix("tool-")), *_outcome(block)]
        case {"type": "tool-call", "toolName": name}:
            return _call(block, name)
        case {"type": "tool-result", "toolCallId": _}:
            return _result(block)
        case {"type": "tool-error", "toolCallId": call_id}:
            return ResultPart(call_id, block.get("error"), failed=True)
        case {"type": "image", "image": data} | {"type": "image-url", "url": data}:
            return attached(data, first(block, "mediaType", "mimeType"), is_image=True)
        case {"type": "file" | "media" | "file-data" | "file-url" | "image-data", "mediaType": mime}:
            return attached(first(block, "url", "data"), mime)
    return None


def _call(block: dict[str, Any], name: str) -> ToolCall:
    return ToolCall(id=block.get("toolCallId"), name=name, input=parsed(first(block, "input", "args", "rawInput")))


def _result(block: dict[str, Any]) -> ResultPart:
    call_id, output = block.get("toolCallId"), block.get("output", block.get("result"))
    match output:
        case {"type": "execution-denied"}:
            return ResultPart(call_id, table(output).get("reason") or _DENIED, failed=True)
        case {"type": "text" | "json" | "content" | "error-text" | "error-json" as kind, "value": value}:
            return ResultPart(call_id, value, failed=kind.startswith("error"))
    return ResultPart(call_id, output, failed=block.get("isError") is True)


def _outcome(block: dict[str, Any]) -> list[Part]:
    match block["state"]:
        case "output-available":
            return [ResultPart(block["toolCallId"], block.get("output"))]
        case "output-error":
            return [ResultPart(block["toolCallId"], block.get("errorText"), failed=True)]
        case "output-denied":
            return [ResultPart(block["toolCallId"], table(block.get("approval")).get("reason") or _DENIED, failed=True)]
    return []


MESSAGES = MessageDialect(part=_part)
