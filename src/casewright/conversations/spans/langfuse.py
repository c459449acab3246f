"""Langfuse's own conventions, which hold both in its exports and in the spans that its SDKs send."""

from typing import Any

from casewright.conversations.conversation import Usage
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import first, number, parsed, present, table

_OPERATIONS = {"generation": "chat", "tool": "execute_tool"}
_OBSERVATION = "langfuse.observation."
_METADATA = ("langfuse.trace.metadata", "langfuse.observation.metadata")
_ABOUT = {
    "name": ("langfuse.trace.name",),
    "user_id": ("langfuse.user.id", "user.id"),
    "tags": ("langfuse.trace.tags",),
    "release": ("langfuse.release",),
    "version": ("langfuse.version",),
    "environment": ("langfuse.environment",),
    "prompt_name": ("langfuse.observation.prompt.name",),
    "prompt_version": ("langfuse.observation.prompt.version",),
}


def arguments_in(given: Any) -> Any:
    """`@observe` records a function's arguments as `args` and `kwargs`."""
    match parsed(given):
        case {"args": [], "kwargs": named}:
            return named
        case {"args": [only], "kwargs": named} if not named:
            return only
    return given


def usage_in(details: Any) -> Usage | None:
    """Each kind of token is counted apart, under any name that has `input` or `output` in it."""
    written = table(details)
    counts = {name: int(count) for name, one in written.items() if (count := number(one)) is not None}
    if not counts.keys() & {"input", "output"} or "unit" in written:
        return recorded_usage(written) if written.get("unit") in (None, "TOKENS") else None

    def of(*words: str) -> int:
        return sum(count for name, count in counts.items() if all(word in name for word in words))

    read = of("cache_read") or of("cached")
    stored = counts.get("input_cache_creation") or counts.get("cache_creation_input_tokens")
    stored = stored or of("cache_creation") or of("cache_write")
    asked, answered, total = of("input"), of("output"), counts.get("total", 0)
    if 0 < total < asked + answered:  # Some integrations list the parts beside their whole.
        answered = counts.get("output", 0)
        asked = max(total - answered, counts.get("input", 0))
    sides = {"prompt_tokens": asked, "completion_tokens": answered}
    known = {name: count for name, count in sides.items() if count or counts.keys() >= {"input", "output"}}
    return recorded_usage(known | {"total_tokens": total, "cached_tokens": read, "cache_write_tokens": stored})


def cost_in(details: Any) -> float | None:
    costs = {name: cost for name, one in table(details).items() if (cost := number(one)) is not None}
    return costs.get("total", sum(costs.values())) if costs else None


def in_usual_attributes(facts: dict[str, Any], span_name: Any) -> dict[str, Any]:
    """A span's attributes, with Langfuse's under the names that the other conventions have."""
    if not any(key.startswith("langfuse.") for key in facts):
        return facts
    own = {key.removeprefix(_OBSERVATION): value for key, value in facts.items() if key.startswith(_OBSERVATION)}
    model = first(own, "model.name", "model")
    kind = str(own.get("type") or ("generation" if model else "span")).lower()
    metadata = table(facts.get("metadata")) | {name: parsed(first(facts, *keys)) for name, keys in _ABOUT.items()}
    for prefix in _METADATA:
        metadata |= table(facts.get(prefix))
        metadata |= {key[len(prefix) + 1 :]: parsed(one) for key, one in facts.items() if key.startswith(f"{prefix}.")}
    output = own.get("output", facts.get("langfuse.trace.output"))
    usual = {
        "gen_ai.operation.name": None if kind == "span" else _OPERATIONS.get(kind, kind),
        "gen_ai.request.model": model,
        "gen_ai.agent.name": span_name if kind == "agent" else None,
        "gen_ai.tool.call.id": metadata.get("tool_call_id"),
        "gen_ai.tool.definitions": table(own.get("input")).get("tools"),
        "session.id": facts.get("langfuse.session.id"),
        "llm.cost.total": cost_in(own.get("cost_details")),
        "error.type": (own.get("status_message") or "an error") if own.get("level") == "ERROR" else None,
    }
    said = {"input.value": arguments_in(own.get("input", facts.get("langfuse.trace.input"))), "output.value": output}
    said = {key: value for key, value in said.items() if value is not None}
    return present(usual) | said | facts | {"metadata": present(metadata)}
