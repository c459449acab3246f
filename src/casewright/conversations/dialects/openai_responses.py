"""OpenAI's Responses API, which lists the reasoning, the text and each call of one answer as items of their own."""

from typing import Any

from casewright.conversations.conversation import Conversation, Message, ToolCall
from casewright.conversations.dialects.dialect import (
    Chat,
    MessageDialect,
    ModelResponse,
    Part,
    ResponseDialect,
    UnreadPart,
    read_call,
)
from casewright.conversations.passages import passages_from
from casewright.conversations.values import first
from casewright.files.formats.documents import as_text

# The calls that are ours to answer, each with the type of its result.
RESULT_TYPES = {"function_call": "function_call_output", "custom_tool_call": "custom_tool_call_output"}
HOSTED = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call")


def _message(item: dict[str, Any]) -> list[Chat] | None:
    match item.get("type"):
        case str(kind) if kind in RESULT_TYPES:
            return [{"role": "assistant", "tool_calls": [item | {"id": first(item, "call_id", "id")}], "joins": True}]
        case kind if kind in RESULT_TYPES.values():
            return [{"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output")}]
        case "reasoning":
            thought = "\n\n".join(part["text"] for part in item.get("summary") or ())
            return [{"role": "assistant", "reasoning_content": thought, "leads": True}] if thought else []
    return None


def _part(block: dict[str, Any]) -> Part | None:
    match block:
        case {"type": "input_text" | "output_text", "text": str(text)}:
            return text
        case {"type": "input_file"}:
            return UnreadPart("input_file")
    return None


def _calls(answer: dict[str, Any]) -> list[dict[str, Any]]:
    return [item for item in answer["output"] if item["type"] in RESULT_TYPES]


def _response(answer: dict[str, Any]) -> ModelResponse:
    items = answer["output"]
    said = [item for item in items if item["type"] == "message"]
    final = [item for item in said if item.get("phase") != "commentary"] or said
    parts = [part for item in final for part in item["content"]]
    thoughts = [one.get("summary") or one.get("content") or () for one in items if one["type"] == "reasoning"]
    reply = Conversation(
        output="".join(part.get("text") or part.get("refusal") or "" for part in parts),
        tool_calls=tuple(read_call(item).replace(id=item["call_id"]) for item in _calls(answer)),
        reasoning="\n\n".join(part["text"] for thought in thoughts for part in thought) or None,
        refused=any(part["type"] == "refusal" for part in parts),
        native=items,
    )
    ending = (answer.get("incomplete_details") or {}).get("reason") or answer.get("status")
    return ModelResponse(reply, ending, [_hosted(item) for item in items if item["type"] in HOSTED], _searches(items))


def _searches(items: list[dict[str, Any]]) -> dict[str, int]:
    """Opening a page, or looking within one, is not billed as a search."""
    kinds = [item["type"] for item in items if (item.get("action") or {}).get("type", "search") == "search"]
    return {"web_searches": kinds.count("web_search_call"), "storage_searches": kinds.count("file_search_call")}


def _hosted(item: dict[str, Any]) -> tuple[ToolCall, Message]:
    given = {key: item[key] for key in ("action", "queries", "code") if item.get(key)}
    call = read_call({"name": item["type"].removesuffix("_call"), "input": given, **item})
    found = [{"id": one.get("filename"), "text": one.get("text")} for one in item.get("results") or ()]
    said = item.get("error") or item.get("output") or item.get("outputs") or ""
    failed = item.get("status") == "failed" or bool(item.get("error"))
    return call, Message(role="tool", content=as_text(said), failed=failed, passages=passages_from(found))


MESSAGES = MessageDialect(_message, _part)
RESPONSES = ResponseDialect(_calls, _response)
