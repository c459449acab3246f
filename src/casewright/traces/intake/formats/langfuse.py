"""Langfuse's traces, observations and scores: nested or apart, in the API's camel case or the exports' snake case."""

import re
from collections.abc import Iterator
from typing import Any

from casewright.conversations.passages import passages_in
from casewright.conversations.payloads import exchange, tool_exchange, tools_in
from casewright.conversations.spans import otlp
from casewright.conversations.spans.langfuse import arguments_in, cost_in, usage_in
from casewright.conversations.spans.span import Span, SpanKind
from casewright.conversations.values import first, label, number, parsed, present, seconds, table

_KINDS: dict[str, SpanKind] = {"GENERATION": "model", "TOOL": "tool"}
_SILENT = ("EVENT", "EMBEDDING", "RETRIEVER", "EVALUATOR", "GUARDRAIL")
_TYPES = (*_KINDS, *_SILENT, "SPAN", "AGENT", "CHAIN")
_OF_A_TRACE = {"observations", "htmlPath", "bookmarked", "public", "projectId", "project_id", "release"}
_OF_THE_SDK = ("scope", "resourceAttributes", "attributes")
_ABOUT = ("user_id", "tags", "release", "version", "environment", "prompt_name", "prompt_version")


def is_langfuse(record: dict[str, Any]) -> bool:
    is_timed = bool(record.keys() & {"startTime", "start_time"}) and "messages" not in record
    kind = _type_of(record) if is_timed else record.get("type")  # A log of one's own may have the type "tool" too.
    is_part = bool(record.keys() & {"traceId", "trace_id"}) and (kind in _TYPES or _is_score(record))
    is_part |= _is_score(record) and bool(record.keys() & {"dataType", "data_type"} or table(record.get("subject")))
    is_trace = {"id", "timestamp"} <= record.keys() and "messages" not in record
    has_marks = bool(record.keys() & _OF_A_TRACE) or {"input", "output", "name"} <= record.keys()
    return is_part or "observations" in record or "id" in table(record.get("trace")) or (is_trace and has_marks)


def _type_of(record: dict[str, Any]) -> Any:
    """The API writes it in capitals, and the SDKs in small letters."""
    return kind.strip().upper() if isinstance(kind := record.get("type"), str) else kind


def _is_score(record: dict[str, Any]) -> bool:
    return "name" in record and bool(record.keys() & {"value", "stringValue", "string_value"})


def written_rows(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    trace = table(record.get("trace")) or record
    if "id" in trace:
        yield trace
    for holder in [trace] if trace is record else [trace, record]:
        rows = (row for key in ("observations", "scores") if isinstance(holder.get(key), list) for row in holder[key])
        yield from ({"traceId": trace.get("id")} | row for row in rows if isinstance(row, dict))


def read_row(written: dict[str, Any]) -> Span:
    row = {re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower(): value for key, value in written.items()}
    key, kind = str(row.get("id") or ""), _type_of(row)
    trace = str(row.get("trace_id") or key)
    if _is_score(row) and not kind:
        return _read_score(row)
    error = str(row.get("status_message") or "an error") if row.get("level") == "ERROR" else None
    given, metadata = arguments_in(row.get("input")), table(row.get("metadata"))
    facts = _nested(metadata, "attributes")
    sent = otlp.read_span({"traceId": "none", "name": row.get("name"), "attributes": facts, "resource": {}})
    tool = first(facts, "gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    if kind == "TOOL" or (kind == "SPAN" and tool):
        call_id = first(facts | metadata, "tool_call_id", "gen_ai.tool.call.id", "tool_call.id", "ai.toolCall.id")
        given = first(facts, "gen_ai.tool.call.arguments") if given is None else given
        result = facts.get("gen_ai.tool.call.result") if row.get("output") is None else row["output"]
        kind, said = "TOOL", tool_exchange(tool or row.get("name"), call_id, given, result, error)
    elif kind in _SILENT:
        said = {}
    else:
        said = exchange(given, row.get("output"))
        said = {name: messages or getattr(sent, name) for name, messages in said.items()}
        if sent.asked and sent.asked[0].role == "system" and said["asked"][0].role != "system":
            said["asked"] = sent.asked[:1] + said["asked"]
    usage = usage_in(row.get("usage_details")) or usage_in(row.get("usage")) or sent.usage
    cost = cost_in(row.get("cost_details"))
    if cost is None:  # It writes 0 for a model whose price it does not know.
        cost = number(first(row, "total_cost", "calculated_total_cost")) or None
    about = {name: parsed(row.get(name)) for name in _ABOUT} | {"model": first(row, "model", "provided_model_name")}
    about["name"] = row.get("trace_name") if kind else row.get("name")
    return Span(
        kind=_KINDS.get(str(kind), "other"),
        format="langfuse",
        trace=trace,
        id=key if kind else f"trace-{key}",
        parent=label(row.get("parent_observation_id")),
        session=label(row.get("session_id")),
        agent=label(first(metadata, "lc_agent_name") or (row.get("name") if kind == "AGENT" else None)),
        start=seconds(first(row, "start_time", "timestamp")),
        end=seconds(row.get("end_time")),
        **said,
        passages=passages_in(row.get("output")) if kind == "RETRIEVER" else (),
        tools=tools_in(table(row.get("input")).get("tools")) or sent.tools,
        usage=usage,
        cost=cost,
        error=error,
        metadata=present(
            about | {name: one for name, one in metadata.items() if name.split(".")[0] not in _OF_THE_SDK}
        ),
    )


def _nested(metadata: dict[str, Any], name: str) -> dict[str, Any]:
    """Newer exports flatten the metadata."""
    flat = {key.removeprefix(f"{name}."): one for key, one in metadata.items() if key.startswith(f"{name}.")}
    return table(metadata.get(name)) | flat


def _read_score(row: dict[str, Any]) -> Span:
    subject, key = table(row.get("subject")), str(row.get("id") or "")
    named = {subject.get("kind"): subject.get("id")}
    trace = label(row.get("trace_id") or named.get("trace") or first(subject, "traceId", "trace_id"))
    session = None if trace else label(row.get("session_id") or named.get("session"))
    if not (trace or session):
        raise ValueError("it is a score that names neither a trace nor a session")
    value = row.get("value")
    if row.get("data_type") in ("CATEGORICAL", "TEXT", "CORRECTION"):
        value = first(row, "string_value", "long_string_value") or (value if isinstance(value, str) else None)
    elif isinstance(value, str) and number(value) is not None:
        value = number(value)
    scores = present({row["name"]: value})
    return Span(
        kind="other", format="langfuse", trace=trace or "", id=key, parent=trace or key, session=session, scores=scores
    )
