"""What a program printed, as a reply: plain text, one JSON object, or an agent's stream of events."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from casewright.base.documents import as_text
from casewright.base.models import problems
from casewright.base.processes import Finished
from casewright.base.text import one_line
from casewright.targets.protocol import Reply, ToolCall, Usage, VoidError

REPLY_KEYS = ("tool_calls", "reasoning", "usage", "truncated", "refused")
CODEX_TOOLS = ("command_execution", "file_change", "web_search")


def read_output(form: str, finished: Finished) -> Reply:
    try:
        return _READERS[form](finished)
    except (LookupError, TypeError, AttributeError, ValidationError):
        raise VoidError(finished.failure or f"printed something that is not in the format {form}") from None


def reply_from(value: dict[str, Any]) -> Reply:
    """From `{output, tool_calls?, usage?}`. Calls and usage may be spelt as OpenAI spells them."""
    if value.get("output") is None:
        raise VoidError(one_line(as_text(value.get("error") or "its answer has no output"), 300))
    fields = {key: value[key] for key in REPLY_KEYS if value.get(key)}
    fields["output"] = as_text(value["output"])
    try:
        fields["tool_calls"] = tuple(map(tool_call_from, fields.get("tool_calls", ())))
        return Reply.model_validate(fields | {"usage": usage_from(fields.get("usage"))})
    except ValidationError as error:
        raise VoidError(f"its answer is not valid: {problems(error)[0]}") from None
    except (LookupError, TypeError, AttributeError):
        raise VoidError("its answer is not valid: each tool call needs a name, and usage is an object") from None


def tool_call_from(call: dict[str, Any]) -> ToolCall:
    call = call.get("function") or call.get("custom") or call
    arguments = call.get("arguments", call.get("input"))
    with suppress(ValueError, TypeError):  # A model's arguments are JSON in a string, when they are valid.
        arguments = json.loads(call.get("arguments"))  # type: ignore[arg-type]
    return ToolCall(name=call["name"], input=arguments, failed=call.get("failed") is True)


def usage_from(counts: dict[str, Any] | None) -> Usage | None:
    """Anthropic counts cached input apart from the rest; OpenAI includes it."""
    if not counts:
        return None
    read = counts.get("prompt_tokens") or counts.get("input_tokens") or 0
    read += sum(counts.get(f"cache_{use}_input_tokens") or 0 for use in ("creation", "read"))
    return Usage(input_tokens=read, output_tokens=counts.get("completion_tokens") or counts.get("output_tokens") or 0)


def _text(finished: Finished) -> Reply:
    if finished.failure:
        raise VoidError(finished.failure)
    return Reply(output=finished.stdout)


def _json(finished: Finished) -> Reply:
    """The whole output, or its last line: programs log before they answer."""
    printed = _text(finished).output.strip()
    for text in (printed, printed.rpartition("\n")[2]):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(text), dict):
                return reply_from(value)
    raise VoidError(f"printed {one_line(printed, 60)!r}, not a JSON object with an output")


def _events(finished: Finished) -> Iterator[dict[str, Any]]:
    for line in finished.stdout.split("\n"):
        with suppress(ValueError, RecursionError):
            if isinstance(event := json.loads(line), dict):
                yield event


def _claude_stream(finished: Finished) -> Reply:
    """An agent that ran out of turns or budget exits with an error, but has given a reply that was cut short."""
    calls: dict[str, ToolCall] = {}
    said, result = "", None
    for event in _events(finished):
        content = event["message"]["content"] if event.get("type") in ("assistant", "user") else ()
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                calls[block["id"]] = ToolCall(name=block["name"], input=block.get("input"))
            elif block["type"] == "tool_result" and block.get("is_error") and block["tool_use_id"] in calls:
                calls[block["tool_use_id"]] = calls[block["tool_use_id"]].replace(failed=True)
            elif block["type"] == "text" and event["type"] == "assistant" and not event.get("parent_tool_use_id"):
                said = block["text"]
        result = event if event.get("type") == "result" else result
    if result is None:
        raise VoidError(finished.failure or "its stream has no result; use --output-format stream-json --verbose")
    capped = result.get("subtype") in ("error_max_turns", "error_max_budget_usd")
    if not capped and (result.get("is_error") or result.get("subtype", "success") != "success"):
        cause = result.get("result") or result.get("errors") or result.get("subtype")
        raise VoidError(f"the agent failed: {one_line(as_text(cause), 300)}")
    return Reply(
        output=result.get("result") or said,
        tool_calls=tuple(calls.values()),
        usage=usage_from(result.get("usage")),
        truncated=capped or result.get("stop_reason") == "max_tokens",
    )


def _codex_stream(finished: Finished) -> Reply:
    events = list(_events(finished))
    turns = [event for event in events if event.get("type") in ("turn.completed", "turn.failed")]
    if not turns:
        raise VoidError(finished.failure or "its stream has no finished turn; use `codex exec --json`")
    if turns[-1]["type"] == "turn.failed":
        raise VoidError(f"the agent failed: {one_line(turns[-1]['error']['message'], 300)}")
    items = [event["item"] for event in events if event.get("type") == "item.completed"]
    said = [item["text"] for item in items if item["type"] == "agent_message"]
    return Reply(
        output=said[-1] if said else "",
        tool_calls=tuple(_codex_call(item) for item in items if item["type"] in (*CODEX_TOOLS, "mcp_tool_call")),
        reasoning="\n\n".join(item["text"] for item in items if item["type"] == "reasoning") or None,
        usage=usage_from(turns[-1].get("usage")),
    )


def _codex_call(item: dict[str, Any]) -> ToolCall:
    failed = item.get("status") in ("failed", "declined")
    if item["type"] == "mcp_tool_call":
        return ToolCall(name=f"mcp__{item['server']}__{item['tool']}", input=item.get("arguments"), failed=failed)
    given = {key: item[key] for key in ("command", "changes", "query") if key in item}
    return ToolCall(name=item["type"], input=given, failed=failed)


_READERS: dict[str, Callable[[Finished], Reply]] = {
    "text": _text,
    "json": _json,
    "claude-stream": _claude_stream,
    "codex-stream": _codex_stream,
}
