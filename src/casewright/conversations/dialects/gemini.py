"""Gemini's contents. A part has no type, only the field that is set, in camel case or as Python spells it."""

import re
from typing import Any

from casewright.conversations.conversation import ToolCall
from casewright.conversations.dialects.dialect import (
    NOTHING,
    Chat,
    MessageDialect,
    Part,
    ResultPart,
    Thought,
    attached,
    read_call,
    with_texts_joined,
)
from casewright.conversations.values import first, table

_ABOUT_A_PART = {"thought", "thought_signature", "media_resolution", "media_processing"}


def _fields(written: Any) -> dict[str, Any]:
    return {re.sub("(?=[A-Z])", "_", str(key)).lower(): one for key, one in table(written).items() if one is not None}


def _message(written: dict[str, Any]) -> list[Chat] | None:
    match written:
        case {"candidates": [{"content": {"parts": _} | {"role": "model"} as content} as candidate, *_]}:
            made = _made_by_the_sdk(_fields(written).get("automatic_function_calling_history") or [])
            return [*made, _chat("model", [*_grounding(_fields(candidate)), *(content.get("parts") or ())])]
        case {"parts": list(parts)} if written.keys() <= {"role", "parts"} and all(map(_is_untyped, parts)):
            return [_chat(written.get("role") or "user", parts)]
    return None


def _is_untyped(part: Any) -> bool:
    return isinstance(part, dict) and _part(part) is not None


def _chat(role: str, parts: list[Any]) -> Chat:
    """The model's text may be cut anywhere, even within a word."""
    if role != "model":
        return {"role": role, "content": parts}
    texts = (text if isinstance(one, dict) and isinstance(text := _part(one), str) else one for one in parts)
    return {"role": role, "content": with_texts_joined(texts)}


def _made_by_the_sdk(history: list[dict[str, Any]]) -> list[Chat]:
    """The Python SDK runs functions itself, and lists those calls after all that it was sent."""
    start = 0
    for position, one in enumerate(history, 1):
        if one.get("role") != "model" and not any("function_response" in _fields(part) for part in one["parts"]):
            start = position
    return [_chat(one.get("role") or "user", one["parts"]) for one in history[start:]]


def _grounding(candidate: dict[str, Any]) -> list[Part]:
    """A search shows only beside the content, unless the request asked for the server's calls."""
    found = _fields(candidate.get("grounding_metadata"))
    if any("tool_call" in _fields(part) for part in candidate["content"].get("parts") or ()):
        return []
    done: list[Part] = []
    for name, key in (("google_search", "web_search_queries"), ("retrieval", "retrieval_queries")):
        if queries := found.get(key):
            done += [
                ToolCall(name=name, input={"queries": queries}),
                ResultPart(None, found.get("grounding_chunks"), name=name),
            ]
    if pages := _fields(candidate.get("url_context_metadata")).get("url_metadata"):
        urls = [_fields(page).get("retrieved_url") for page in pages]
        done += [ToolCall(name="url_context", input={"urls": urls}), ResultPart(None, pages, name="url_context")]
    return done


def _part(block: dict[str, Any]) -> Part | None:
    if "type" in block:
        return None
    match fields := _fields(block):
        case {"function_call": {"name": str()} as call}:
            return read_call(call)
        case {"function_response": dict(result)}:
            said = result.get("response")
            return ResultPart(result.get("id"), said, bool(table(said).get("error")), result.get("name"))
        case {"executable_code": dict(code)}:
            given = {key: code[key] for key in ("language", "code") if code.get(key)}
            return ToolCall(id=code.get("id"), name="code_execution", input=given)
        case {"code_execution_result": dict(result)}:
            failed = result.get("outcome") in ("OUTCOME_FAILED", "OUTCOME_DEADLINE_EXCEEDED")
            return ResultPart(result.get("id"), result.get("output"), failed, "code_execution")
        case {"tool_call": dict(call)} if name := _tool(call):
            return ToolCall(id=call.get("id"), name=name, input=call.get("args"))
        case {"tool_response": dict(result)}:
            return ResultPart(result.get("id"), result.get("response"), name=_tool(result))
        case {"inline_data": dict(file)} | {"file_data": dict(file)}:
            return attached(first(_fields(file), "data", "file_uri"), _fields(file).get("mime_type"))
        case {"text": str(text), "thought": True}:
            return Thought(text)
        case {"text": str(text)} | {"audio_transcription": {"text": str(text)}} if _is_only(fields, "text"):
            return text
    return NOTHING if fields and _is_only(fields) else None


def _is_only(fields: dict[str, Any], *said: str) -> bool:
    rest = fields.keys() - {*said, *_ABOUT_A_PART, "audio_transcription"}
    return all(key.endswith("_metadata") for key in rest)


def _tool(written: dict[str, Any]) -> str:
    fields = _fields(written)
    return str(fields.get("tool_name") or str(fields.get("tool_type", "")).lower())


MESSAGES = MessageDialect(_message, _part)
