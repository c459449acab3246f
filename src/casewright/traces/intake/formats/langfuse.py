"""Langfuse's traces, observations and scores: nested or apart, in the API's camel case or the exports' snake case."""

import re
from collections.abc import Iterator
from typing import Any

from casewright.conversations.passages import passages_in
from casewright.conversations.payloads import exchange, tool_exchange, tools_in
from casewright.conversations.spans.span import Span, SpanKind
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import first, label, number, parsed, present, seconds, table

_KINDS: dict[str, SpanKind] = {"GENERATION": "model", "TOOL": "tool"}
_SILENT = ("EVENT", "EMBEDDING", "RETRIEVER", "EVALUATOR", "GUARDRAIL")
_TYPES = (*_KINDS, *_SILENT, "SPAN", "AGENT", "CHAIN")
_OF_A_TRACE = {"observations", "htmlPath", "bookmarked", "public", "projectId", "project_id", "release"}
_ABOUT = ("user_id", "tags", "release", "version", "environment", "prompt_name", "prompt_version")


def is_langfuse(record: dict[str, Any]) -> bool:
    is_part = bool(record.keys() & {"traceId", "trace_id"}) and (record.get("type") in _TYPES or _is_score(record))
    is_trace = {"id", "timestamp"} <= record.keys() and "messages" not in record
    has_marks = bool(record.keys() & _OF_A_TRACE) or {"input", "output", "name"} <= record.keys()
    return is_part or "observations" in record or "id" in table(record.get("trace")) or (is_trace and has_marks)


def _is_score(record: dict[str, Any]) -> bool:
    return {"name", "value"} <= record.keys()


def written_rows(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    trace = table(record.get("trace")) or record
    if "id" in trace:
        yield trace
    for holder in [trace] if trace is record else [trace, record]:
        rows = (row for key in ("observations", "scores") if isinstance(holder.get(key), list) for row in holder[key])
        yield from ({"traceId": trace.get("id")} | row for row in rows if isinstance(row, dict))


def read_row(written: dict[str, Any]) -> Span:
    row = {re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower(): value for key, value in written.items()}
    key, kind = str(row.get("id") or ""), row.get("type")
    trace = str(row.get("trace_id") or key)
    if _is_score(row) and not kind:
        is_category = row.get("data_type") in ("CATEGORICAL", "TEXT")
        value = row.get("string_value") if is_category else row["value"]
        return Span(kind="other", format="langfuse", trace=trace, id=key, parent=trace, scores={row["name"]: value})
    error = str(row.get("status_message") or "an error") if row.get("level") == "ERROR" else None
    given, metadata = row.get("input"), table(row.get("metadata"))
    if kind == "TOOL":
        said = tool_exchange(
            row.get("name"), first(metadata, "tool_call_id"), _arguments(given), row.get("output"), error
        )
    else:
        said = {} if kind in _SILENT else exchange(_arguments(given), row.get("output"))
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
        tools=tools_in(table(given).get("tools")),
        usage=recorded_usage(row.get("usage_details") or row.get("usage")),
        cost=number(table(row.get("cost_details")).get("total") or first(row, "total_cost", "calculated_total_cost")),
        error=error,
        metadata=present(about | {name: one for name, one in metadata.items() if name not in _OF_THE_SDK}),
    )


_OF_THE_SDK = ("scope", "resourceAttributes", "attributes")


def _arguments(given: Any) -> Any:
    """`@observe` records a function's arguments as `args` and `kwargs`."""
    match parsed(given):
        case {"args": [], "kwargs": named}:
            return named
        case {"args": [only], "kwargs": named} if not named:
            return only
    return given
