"""OpenAI's Responses API, which lists the reasoning, the text and each call of one answer as items of their own."""

from typing import Any

from casewright.conversations.conversation import Conversation, Message, ToolCall
from casewright.conversations.dialects.dialect import (
    Chat,
    MessageDialect,
    ModelResponse,
    Part,
    ResponseDialect,
    ResultPart,
    Thought,
    UnreadPart,
    has_failed,
    read_call,
    unknown,
)
from casewright.conversations.passages import passages_from
from casewright.conversations.values import first, table
from casewright.files.formats.documents import as_text

# The calls that are ours to answer, each with the type of its result.
RESULT_TYPES = {"function_call": "function_call_output", "custom_tool_call": "custom_tool_call_output"}
# These hold their own results.
HOSTED = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call")
# The result of each of these is another item, from the provider or from the application.
_BUILT_IN = (
    "shell_call",
    "local_shell_call",
    "apply_patch_call",
    "computer_call",
    "tool_search_call",
    "clock_call",
    "video_metadata_call",
    "video_read_call",
    "program",
)
_CALLS = (*RESULT_TYPES, *_BUILT_IN, "mcp_approval_request")
_RESULTS = tuple(f"{kind}_output" for kind in (*RESULT_TYPES, *_BUILT_IN))
_SILENT = (
    "mcp_list_tools",
    "additional_tools",
    "configuration_update",
    "compaction",
    "compaction_trigger",
    "current_time_reminder",
    "reasoning_deadline",
)
_ABOUT_A_CALL = ("type", "id", "call_id", "status", "caller", "created_by", "execution", "fingerprint", "environment")


def _message(item: dict[str, Any]) -> list[Chat] | None:
    match kind := item.get("type"):
        case str() if kind in _CALLS and (kind in RESULT_TYPES or item.keys() & {"id", "call_id", "arguments"}):
            return [{"role": "assistant", "content": [_call(item)], "joins": True}]
        case str() if kind in _RESULTS:
            return [{"role": "tool", "content": [_result(item)]}]
        case str() if kind in HOSTED:
            call, result = _hosted(item)
            made = {"role": "assistant", "content": [call], "joins": True, "repeats": True}
            ties = {"tool_call_id": call.id, "failed": result.failed, "passages": result.passages}
            return [made, {"role": "tool", "content": result.content, **ties}]
        case "mcp_approval_response":
            denial = ResultPart(item.get("approval_request_id"), item.get("reason") or "The call was denied.", True)
            return [] if item.get("approve") else [{"role": "tool", "content": [denial]}]
        case "reasoning" if "text" not in item and not isinstance(item.get("content"), str):
            thought = _thought(item)
            return [{"role": "assistant", "content": [Thought(thought)], "leads": True}] if thought else []
        case str() if kind in _SILENT:
            return []
        case str() if kind.endswith("_call") and "call_id" in item:
            return [{"role": "assistant", "content": [unknown(item)], "joins": True}]
    return None


def _thought(item: dict[str, Any]) -> str:
    return "\n\n".join(part["text"] for part in item.get("summary") or item.get("content") or ())


def _call(item: dict[str, Any]) -> ToolCall:
    """A built-in tool is named by its type. A call that waits for approval has been made, as far as the model goes."""
    if item["type"] in _BUILT_IN:
        given = {key: value for key, value in item.items() if key not in _ABOUT_A_CALL and value not in (None, [])}
        item = {"name": item["type"].removesuffix("_call"), "input": given, **item}
    return read_call(item | {"id": first(item, "call_id", "id")})


def _result(item: dict[str, Any]) -> ResultPart:
    kind, said = item["type"].removesuffix("_output"), first(item, "output", "result", "tools")
    failed = has_failed(item) or item.get("status") == "failed"
    if kind == "shell_call" and isinstance(said, list):
        failed = failed or any(table(table(one).get("outcome")).get("exit_code") != 0 for one in said)
    elif kind == "computer_call" and isinstance(said, dict):
        said = [said]
    call_id = first(item, "call_id", "id") if kind == "local_shell_call" else item.get("call_id")
    return ResultPart(call_id, said, failed, kind.removesuffix("_call") if kind in _BUILT_IN else None)


def _part(block: dict[str, Any]) -> Part | None:
    match block:
        case {"type": "input_text" | "output_text", "text": str(text)}:
            return text
        case {"type": "reasoning_text" | "summary_text", "text": str(text)}:
            return Thought(text)
        case {"type": "reasoning", "summary": [_, *_]}:
            return Thought(_thought(block))
        case {"type": "function_call" | "custom_tool_call", "name": _}:
            return _call(block)
        case {"type": "input_file" | "input_image" | "computer_screenshot" as kind}:
            return UnreadPart(kind)
    return None


def _calls(answer: dict[str, Any]) -> list[dict[str, Any]]:
    return [item for item in answer["output"] if item["type"] in RESULT_TYPES]


def _response(answer: dict[str, Any]) -> ModelResponse:
    items = answer["output"]
    start = max((n for n, item in enumerate(items) if item["type"] in (*HOSTED, *_RESULTS)), default=0)
    before = [item for item in items[:start] if item["type"] == "message" and item.get("phase") != "final_answer"]
    said = [item for n, item in enumerate(items) if item["type"] == "message" and (n >= start or item not in before)]
    final = [item for item in said if item.get("phase") != "commentary"] or said
    parts = [part for item in final for part in item["content"]]
    thoughts = [_thought(item) for item in items if item["type"] == "reasoning"]
    hosted, waiting = _sorted_calls(items)
    known = ("message", "reasoning", *_CALLS, *_RESULTS, *HOSTED, *_SILENT, "mcp_approval_response")
    unread = [item for item in items if item["type"] not in known]
    unread += [part for part in parts if not part.keys() & {"text", "refusal"}]
    reply = Conversation(
        output=_text(parts),
        tool_calls=tuple(map(_call, waiting)),
        reasoning="\n\n".join(filter(None, thoughts)) or None,
        refused=any(part["type"] == "refusal" for part in parts),
        # A built-in tool's call is refused without a result of its own shape, so it goes back as a function's.
        native=items if all(item["type"] in RESULT_TYPES for item in waiting) else None,
        reported=("calls", "steps"),
    )
    ending = (answer.get("incomplete_details") or {}).get("reason") or answer.get("status")
    preamble = "\n\n".join(_text(item["content"]) for item in before)
    return ModelResponse(reply, ending, hosted, _searches(items), preamble=preamble, unread=tuple(map(unknown, unread)))


def _text(parts: list[dict[str, Any]]) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)


def _sorted_calls(items: list[dict[str, Any]]) -> tuple[list[tuple[ToolCall, Message]], list[dict[str, Any]]]:
    """Those that the provider carried out, with their results, and those that wait for one."""
    hosted, waiting = [], []
    results = [item for item in items if item["type"] in _RESULTS]
    for item in items:
        if item["type"] in HOSTED:
            hosted.append(_hosted(item))
        elif item["type"] in _CALLS:
            key = (f"{item['type']}_output", item.get("call_id"))
            if found := next((one for one in results if (one["type"], one.get("call_id")) == key), None):
                results.remove(found)
                result = _result(found)
                said = Message(role="tool", content=as_text(result.content or ""), failed=result.failed)
                hosted.append((_call(item), said))
            else:
                waiting.append(item)
    return hosted, waiting


def _searches(items: list[dict[str, Any]]) -> dict[str, int]:
    """Opening a page, or looking within one, is not billed as a search."""
    kinds = [item["type"] for item in items if (item.get("action") or {}).get("type", "search") == "search"]
    return {"web_searches": kinds.count("web_search_call"), "storage_searches": kinds.count("file_search_call")}


def _hosted(item: dict[str, Any]) -> tuple[ToolCall, Message]:
    given = {key: item[key] for key in ("action", "queries", "code") if item.get(key)}
    call = read_call({"name": item["type"].removesuffix("_call"), "input": given, **item})
    call = call.replace(id=item.get("approval_request_id") or call.id)
    listed = map(table, item.get("results") or ())
    found = [{"id": first(one, "filename", "url"), "text": first(one, "text", "snippet")} for one in listed]
    found = [one for one in found if one["id"] or one["text"]]
    said = item.get("error") or item.get("output") or item.get("outputs") or ""
    failed = item.get("status") == "failed" or bool(item.get("error"))
    return call, Message(role="tool", content=as_text(said), failed=failed, passages=passages_from(found))


MESSAGES = MessageDialect(_message, _part)
RESPONSES = ResponseDialect(_calls, _response)
