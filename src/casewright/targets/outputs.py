"""What a program printed, as a reply: plain text or one JSON object."""

import json
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from casewright.base.conversation import Conversation, ToolCall, Usage
from casewright.base.formats.documents import as_text
from casewright.base.formats.models import problems
from casewright.base.processes import Finished
from casewright.base.text import one_line
from casewright.targets.protocol import VoidError

REPLY_KEYS = ("tool_calls", "reasoning", "usage", "truncated", "refused")


def reply_from(value: dict[str, Any]) -> Conversation:
    """From `{output, tool_calls?, usage?}`. Calls and usage may be spelt as OpenAI spells them."""
    if value.get("output") is None:
        raise VoidError(one_line(as_text(value.get("error") or "its answer has no output"), 300))
    fields = {key: value[key] for key in REPLY_KEYS if value.get(key)}
    fields["output"] = as_text(value["output"])
    try:
        fields["tool_calls"] = tuple(map(tool_call_from, fields.get("tool_calls", ())))
        return Conversation.model_validate(fields | {"usage": usage_from(fields.get("usage"))})
    except ValidationError as error:
        raise VoidError(f"its answer is not valid: {problems(error)[0]}") from None
    except (LookupError, TypeError, AttributeError):
        raise VoidError("its answer is not valid: each tool call needs a name, and usage is an object") from None


def tool_call_from(call: dict[str, Any]) -> ToolCall:
    call = call.get("function") or call.get("custom") or call
    arguments = call.get("arguments", call.get("input"))
    with suppress(ValueError, TypeError):  # A model's arguments are JSON in a string, when they are valid.
        arguments = json.loads(call.get("arguments"))  # type: ignore[arg-type]
    denied = call.get("denied") is True
    return ToolCall(name=call["name"], input=arguments, failed=denied or call.get("failed") is True, denied=denied)


def usage_from(counts: dict[str, Any] | None) -> Usage | None:
    """Anthropic counts cached input apart from `input_tokens`. Others include it, even when they use its names."""
    if not counts:
        return None
    counts = {**(counts.get("prompt_tokens_details") or counts.get("input_tokens_details") or {}), **counts}

    def count(*spellings: str) -> int:
        return next((counts[name] for name in spellings if counts.get(name)), 0)

    apart = count("cache_read_input_tokens") + count("cache_creation_input_tokens")
    return Usage(
        input_tokens=count("prompt_tokens") or count("input_tokens") + apart,
        output_tokens=count("completion_tokens", "output_tokens"),
        cached_input_tokens=count("cached_input_tokens", "cached_tokens", "cache_read_input_tokens"),
        cache_write_input_tokens=count("cache_write_input_tokens", "cache_write_tokens", "cache_creation_input_tokens"),
    )


def read_text_output(finished: Finished) -> Conversation:
    if finished.failure:
        raise VoidError(finished.failure)
    return Conversation(output=finished.stdout)


def read_json_output(finished: Finished) -> Conversation:
    """The whole output, or its last line: programs log before they answer."""
    printed = read_text_output(finished).output.strip()
    for text in (printed, printed.rpartition("\n")[2]):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(text), dict):
                return reply_from(value)
    raise VoidError(f"printed {one_line(printed, 60)!r}, not a JSON object with an output")
