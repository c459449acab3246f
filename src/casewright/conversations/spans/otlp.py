"""OpenTelemetry's spans as OTLP JSON, under the GenAI conventions, OpenInference's or Langfuse's."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from casewright.conversations.passages import passages_in
from casewright.conversations.payloads import exchange, messages_in, tool_exchange, tools_in
from casewright.conversations.spans import langfuse
from casewright.conversations.spans.span import SESSIONS, Span, SpanKind
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import first, label, number, parsed, present, seconds, table

_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "llm"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
}
_SILENT = ("embedding", "embeddings", "retriever", "retrieval", "reranker", "evaluator", "guardrail")
_READ = (
    *("gen_ai.", "llm.", "input.", "output.", "tool.", "tool_call.", "embedding.", "retrieval."),
    *("openinference.", "langfuse."),
)
CHOICE, DETAILS = "gen_ai.choice", "gen_ai.client.inference.operation.details"
_RENAMED = {
    "model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
    "agent": ("gen_ai.agent.name",),
}
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def is_otlp(record: dict[str, Any]) -> bool:
    return bool(record.keys() & {"resourceSpans", "resource_spans", "batches"})


def is_cut(written: dict[str, Any]) -> bool:
    """The SDKs keep 128 attributes of a span, unless they are told otherwise."""
    return bool(first(written, "droppedAttributesCount", "dropped_attributes_count"))


def written_spans(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each with the attributes of its resource beside it."""
    for resource in first(record, "resourceSpans", "resource_spans", "batches") or ():
        shared = resource_of(resource)
        for scope in first(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or ():
            yield from (span | {"resource": shared} for span in scope.get("spans") or ())


def resource_of(holder: dict[str, Any]) -> dict[str, Any]:
    facts = attributes_of(holder.get("resource") or {}).items()
    return {key.removeprefix("langfuse."): one for key, one in facts if not key.startswith(("telemetry.", "process."))}


def trace_of(written: dict[str, Any]) -> str | None:
    return _id(first(written, "traceId", "trace_id"))


def is_request_to_a_service(written: dict[str, Any]) -> bool:
    is_client = written.get("kind") in (3, "SPAN_KIND_CLIENT")
    return is_client and any(key.startswith(("http.", "rpc.")) for key in attributes_of(written))


def is_served_request(written: dict[str, Any]) -> bool:
    return written.get("kind") in (2, 5, "SPAN_KIND_SERVER", "SPAN_KIND_CONSUMER")


def is_empty_search(written: dict[str, Any]) -> bool:
    """A retriever's span without documents may only have left them out, so it must say that there were none."""
    facts = attributes_of(written)
    is_search = str(first(facts, "openinference.span.kind", "gen_ai.operation.name")).lower().startswith("retriev")
    found = (parsed(facts.get(key)) for key in ("output.value", "gen_ai.retrieval.documents"))
    return is_search and any(one in ([], {"documents": []}) for one in found)


def is_of_pydantic_ai(written: dict[str, Any]) -> bool:
    return any(key.startswith(("pydantic_ai.", "logfire.")) for key in attributes_of(written))


def read_span(written: dict[str, Any]) -> Span:
    facts = langfuse.in_usual_attributes(attributes_of(written), written.get("name"))
    events = [(event.get("name"), attributes_of(event)) for event in written.get("events") or ()]
    for name, more in events:
        facts |= more if name == DETAILS else {}
    operation = str(first(facts, "openinference.span.kind", "gen_ai.operation.name", "llm.request.type") or "").lower()
    asked, answered = _chat(facts, events)
    kind = _KINDS.get(operation, "model" if not operation and (asked or answered) else "other")
    error = _error(written.get("status") or {}, facts, events)
    if kind == "tool":
        said = _tool(facts, written.get("name"), error)
    elif operation in _SILENT:
        said = {}
    else:
        if is_cut(written):  # Each part of a message is an attribute, and the whole request is only one.
            asked = max(asked, facts.get("input.value"), key=lambda one: len(messages_in(one, "user")))
        said = exchange(asked or facts.get("input.value"), answered or facts.get("output.value"))
        if (system := facts.get("gen_ai.system_instructions")) and not any(
            one.role == "system" for one in said["asked"]
        ):
            parts = parts if isinstance(parts := parsed(system), list) else [{"text": system}]
            said["asked"] = messages_in([{"role": "system", "parts": parts}], "system") + said["asked"]
    parent = _id(first(written, "parentSpanId", "parent_span_id"))
    metadata = _metadata(facts, written, is_root=not parent, kind=kind)
    offered = [table(one).get("tool", {}).get("json_schema") for one in _listed(facts, "llm.tools")]
    if not (trace := trace_of(written)):
        raise ValueError("the span has no traceId")
    return Span(
        kind=kind,
        format="otlp",
        trace=trace,
        id=_id(first(written, "spanId", "span_id")) or "",
        parent=parent,
        session=label(first(facts | metadata, "gen_ai.conversation.id", "session.id", *SESSIONS)),
        agent=label(first(facts | metadata, "gen_ai.agent.name", "agent.name", "lc_agent_name")),
        start=seconds(int(first(written, "startTimeUnixNano", "start_time_unix_nano") or 0) / 1e9),
        end=seconds(int(first(written, "endTimeUnixNano", "end_time_unix_nano") or 0) / 1e9),
        **said,
        passages=passages_in([one.get("document") for one in _listed(facts, "retrieval.documents")])
        or passages_in(facts.get("langfuse.observation.output") if operation == "retriever" else None),
        tools=tools_in(facts.get("gen_ai.tool.definitions") or offered),
        usage=langfuse.usage_in(facts.get("langfuse.observation.usage_details")) or recorded_usage(_counts(facts)),
        cost=number(first(facts, "llm.cost.total", "gen_ai.usage.cost")),
        error=error,
        metadata=metadata,
        scores=_scores(events),
    )


def _counts(facts: dict[str, Any]) -> dict[str, Any]:
    """Under both conventions the input includes what was cached, as `prompt_tokens` does."""
    counts = _under(facts, "gen_ai.usage.") | {
        f"{key}_tokens": n for key, n in _under(facts, "llm.token_count.").items()
    }
    asked = first(counts, "input_tokens", "prompt_tokens")
    read = first(counts, "cache_read.input_tokens", "cache_read_input_tokens", "prompt_details.cache_read_tokens")
    stored = first(counts, "cache_creation.input_tokens", "cache_write.input_tokens", "cache_creation_input_tokens")
    stored = stored or counts.get("prompt_details.cache_write_tokens")
    cached = (number(read) or 0) + (number(stored) or 0)
    if (fresh := number(asked)) is not None and fresh < cached:  # Some pass Anthropic's counts on as they are.
        asked = fresh + cached
    return counts | {"prompt_tokens": asked, "cached_tokens": read, "cache_write_tokens": stored}


def _id(written: Any) -> str | None:
    """In hex, as OTLP's JSON has it, though protobuf's own JSON has base64."""
    text = str(written or "")
    text = b64decode(text).hex() if text.endswith("=") else text.lower()
    return text if text.strip("0") else None


def attributes_of(holder: dict[str, Any]) -> dict[str, Any]:
    listed = holder.get("attributes") or ()
    return dict(listed) if isinstance(listed, dict) else {one["key"]: value_of(one.get("value")) for one in listed}


def value_of(typed: dict[str, Any] | None) -> Any:
    kind, value = next(iter((typed or {"": None}).items()))
    match kind.replace("_v", "V"):
        case "intValue":
            return int(value)
        case "arrayValue":
            return [value_of(one) for one in value.get("values") or ()]
        case "kvlistValue":
            return attributes_of({"attributes": value.get("values")})
    return value


def _under(facts: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in facts.items() if key.startswith(prefix)}


def _listed(facts: dict[str, Any], name: str) -> list[Any]:
    """A list that was flattened into keys such as `name.0.message.role`."""
    tree: dict[str, Any] = {}
    for key, value in _under(facts, f"{name}.").items():
        *steps, last = key.split(".")
        branch = tree
        for step in steps:
            branch = branch.setdefault(step, {})
        branch[last] = value
    return _in_order(tree)


def _in_order(numbered: Any) -> list[Any]:
    if not isinstance(numbered, dict):
        return parsed(numbered) or []
    return [numbered[key] for key in sorted(filter(str.isdecimal, numbered), key=int)]


def _chat(facts: dict[str, Any], events: list[tuple[Any, dict[str, Any]]]) -> tuple[Any, Any]:
    """The conventions have had the messages in one attribute, in many, and in events."""
    told = {key: value for _, more in events for key, value in more.items()} | facts
    flat = {
        role: [_flat_message(one, role) for name in names for one in _listed(facts, name)]
        for role, names in (
            ("user", ("llm.input_messages", "gen_ai.prompt")),
            ("assistant", ("llm.output_messages", "gen_ai.completion")),
        )
    }
    asked = [_event_message(more, _EVENT_ROLES[name]) for name, more in events if name in _EVENT_ROLES]
    choices = [_event_message(more, "assistant") for name, more in events if name == CHOICE]
    outputs = parsed(facts.get("gen_ai.output.messages"))
    is_choices = isinstance(outputs, list) and all(table(one).get("finish_reason") == "stop" for one in outputs)
    return (
        facts.get("gen_ai.input.messages") or flat["user"] or asked or told.get("gen_ai.prompt"),
        (outputs[:1] if is_choices else outputs) or flat["assistant"] or choices[:1] or told.get("gen_ai.completion"),
    )


def _flat_message(written: dict[str, Any], role: str) -> dict[str, Any]:
    message: dict[str, Any] = written.get("message", written)
    parts = [one["message_content"] for one in _in_order(message.get("contents"))]
    parts = [{"image_url": one["image"]["image"]["url"]} if "image" in one else one for one in parts]
    calls = [one.get("tool_call", one) for one in _in_order(message.get("tool_calls"))]
    if name := message.get("function_call_name"):
        calls.append({"name": name, "arguments": message.get("function_call_arguments_json")})
    return {"role": role} | message | {"content": message.get("content") or parts or None, "tool_calls": calls}


def _event_message(facts: dict[str, Any], role: str) -> dict[str, Any]:
    body = table(facts.get("gen_ai.event.content")) or facts
    message = table(body.get("message")) or body | {"content": first(body, "content", "message")}
    calls = parsed(message.get("tool_calls") or body.get("tool_calls"))
    said = {key: value for key, value in message.items() if not key.startswith("gen_ai.")}
    if role == "user" and message.get("role") in ("developer", "function"):
        role = message["role"]
    return said | {"role": role, "tool_call_id": first(message, "id", "tool_call_id"), "tool_calls": calls}


def _tool(facts: dict[str, Any], span_name: Any, error: str | None) -> dict[str, Any]:
    return tool_exchange(
        first(facts, "gen_ai.tool.name", "tool.name") or str(span_name).removeprefix("execute_tool "),
        first(facts, "gen_ai.tool.call.id", "tool_call.id", "tool.id"),
        first(facts, "gen_ai.tool.call.arguments", "input.value"),
        facts.get("gen_ai.tool.call.result", facts.get("output.value")),
        error,
    )


def _error(status: dict[str, Any], facts: dict[str, Any], events: list[tuple[Any, dict[str, Any]]]) -> str | None:
    if status.get("code") not in (2, "STATUS_CODE_ERROR") and "error.type" not in facts:
        return None
    raised = next((more.get("exception.message") for name, more in events if name == "exception"), None)
    return str(status.get("message") or raised or facts.get("error.type") or "an error")


def _metadata(facts: dict[str, Any], written: dict[str, Any], *, is_root: bool, kind: str) -> dict[str, Any]:
    """The attributes of a span that is neither the root nor a model's, such as a query's, are about that span alone."""
    own = {key: value for key, value in facts.items() if not key.startswith(_READ) and key != "metadata"}
    is_told = is_root or kind == "model" or any(key.startswith(_READ) for key in facts)
    named = {name: first(facts, *keys) for name, keys in _RENAMED.items()}
    about = written["resource"] | named | {"name": written.get("name") if is_root else None}
    return present(about | (own if is_told else {}) | table(facts.get("metadata")))


def _scores(events: list[tuple[Any, dict[str, Any]]]) -> dict[str, Any]:
    results = [_under(more, "gen_ai.evaluation.") for name, more in events if name == "gen_ai.evaluation.result"]
    return present({str(one.get("name")): first(one, "score.value", "score.label") for one in results})
