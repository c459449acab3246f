"""Token counts, in whichever spelling. Runs, traces and transcripts all count here."""

from contextlib import suppress
from typing import Any

from casewright.conversations.conversation import Usage
from casewright.conversations.values import first, number, table

# Anthropic's and Langfuse's names for cached input. Beside `input_tokens` or `input`, they are not a part of it.
_READ_APART = ("cache_read_input_tokens", "cacheReadInputTokens", "input_cached_tokens", "input_cache_read")
_WRITTEN_APART = ("cache_creation_input_tokens", "cacheCreationInputTokens", "input_cache_creation")
_READ = (
    "cached_input_tokens",
    "cachedInputTokens",
    "cacheReadTokens",
    "cached_tokens",
    "prompt_cache_hit_tokens",
    "cache_read",
    *_READ_APART,
)
_WRITTEN = ("cache_write_input_tokens", "cacheWriteTokens", "cache_write_tokens", "cache_creation", *_WRITTEN_APART)
_INPUT_DETAILS = (
    "prompt_tokens_details",
    "input_tokens_details",
    "prompt_token_details",
    "input_token_details",
    "inputTokenDetails",
)
_INPUT = ("prompt_tokens", "promptTokens", "input_tokens", "inputTokens", "input")
_OUTPUT = ("completion_tokens", "completionTokens", "output_tokens", "outputTokens", "output")
_OUTPUT_DETAILS = ("completion_tokens_details", "output_tokens_details")


def read_usage(counts: Any) -> Usage | None:
    """Raises ValueError for what is not an object of counts."""
    if not counts:
        return None
    if not isinstance(counts, dict):
        raise ValueError("usage should be an object")
    if counts.keys() & {"promptTokenCount", "prompt_token_count"}:
        return _read_gemini(counts)
    thoughts = table(first(counts, *_OUTPUT_DETAILS)).get("reasoning_tokens")
    counts = {"reasoning_tokens": thoughts, **table(first(counts, *_INPUT_DETAILS)), **counts}
    if isinstance(counts.get("cache_creation"), dict):  # Anthropic's own is a breakdown by lifetime.
        del counts["cache_creation"]

    def count(*spellings: str) -> int:
        for name in filter(counts.get, spellings):
            if (found := number(counts[name])) is None:
                raise ValueError(f"usage.{name} should be a number of tokens")
            return int(found)
        return 0

    apart = count(*_READ_APART) + count(*_WRITTEN_APART)
    asked = count(*_INPUT[:2]) or count(*_INPUT[2:]) + apart
    answered = count(*_OUTPUT)
    answered += count("output_reasoning_tokens", "output_reasoning")  # Langfuse counts these apart too.
    # Some servers leave reasoning out of the output. It then shows in the total, or is too much to be a part.
    answered += thought if (thought := count("reasoning_tokens")) > answered else 0
    total = count("total_tokens", "totalTokens")
    has_input, has_output = first(counts, *_INPUT) is not None, first(counts, *_OUTPUT) is not None
    if has_output and not has_input and total > answered:
        asked, has_input = max(asked, total - answered), True
    answered = max(answered, total - asked) if asked and has_input else answered
    unsplit = max(total - asked - answered, 0)
    return Usage(
        input_tokens=asked,
        output_tokens=answered,
        unsplit_tokens=unsplit,
        is_partial=bool(unsplit) or not (has_input and (has_output or total)),
        cached_input_tokens=count(*_READ),
        cache_write_input_tokens=count(*_WRITTEN),
    )


def _read_gemini(counts: dict[str, Any]) -> Usage:
    """It counts thoughts apart from the output, and what its own tools returned apart from the input."""
    spelt = {name.replace("_", "").lower(): name for name in counts}

    def count(kind: str) -> int:
        name = spelt.get(f"{kind}tokencount", "")
        if (found := number(counts.get(name) or 0)) is None:
            raise ValueError(f"usage.{name} should be a number of tokens")
        return int(found)

    return Usage(
        input_tokens=count("prompt") + count("tooluseprompt"),
        output_tokens=count("candidates") + count("thoughts"),
        cached_input_tokens=count("cachedcontent"),
        is_partial=not (
            count("prompt") and (count("candidates") or count("total") == count("prompt") + count("thoughts"))
        ),
    )


def reported_usage(counts: Any) -> Usage | None:
    """Of an application, whose bad counts must not cost its answer."""
    try:
        return read_usage(counts)
    except ValueError:
        return Usage(is_partial=True)


def recorded_usage(counts: Any) -> Usage | None:
    """Of a log, where zeros mean that nothing was counted, and bad counts must not cost the conversation."""
    with suppress(ValueError):
        if (usage := read_usage(table(counts))) and usage.tokens:
            return usage
    return None
