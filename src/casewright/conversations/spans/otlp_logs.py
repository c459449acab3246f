"""GenAI content that was sent as OpenTelemetry's logs, apart from the span that it is about."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from casewright.conversations.conversation import Message
from casewright.conversations.spans import otlp
from casewright.conversations.spans.span import Span
from casewright.conversations.values import first, present, table


def is_logs(record: dict[str, Any]) -> bool:
    return bool(record.keys() & {"resourceLogs", "resource_logs"})


def written_logs(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Those of one model call together, as the events of a span. The application's other logs are passed over."""
    for resource in first(record, "resourceLogs", "resource_logs") or ():
        calls: dict[object, dict[str, Any]] = {}
        for scope in first(resource, "scopeLogs", "scope_logs") or ():
            for log in first(scope, "logRecords", "log_records") or ():
                if not (event := _event(log)):
                    continue
                key = otlp.trace_of(log), first(log, "spanId", "span_id")
                times = ("timeUnixNano", "time_unix_nano", "observedTimeUnixNano", "observed_time_unix_nano")
                time = next(filter(None, (int(log.get(name) or 0) for name in times)), 0)
                about = {"traceId": key[0], "parentSpanId": key[1], "startTimeUnixNano": time}
                call = calls.setdefault(key, about | {"resource": otlp.resource_of(resource), "events": []})
                call["events"].append(event)
                if event["name"] in (otlp.CHOICE, otlp.DETAILS):
                    yield calls.pop(key)
        yield from calls.values()


def _event(log: dict[str, Any]) -> dict[str, Any] | None:
    facts = otlp.attributes_of(log)
    name = str(first(log, "eventName", "event_name") or facts.pop("event.name", ""))
    if not name.startswith("gen_ai."):
        return None
    body = otlp.value_of(log.get("body"))
    body = table(body) or present({"content": body})
    if name == otlp.CHOICE and body.get("index"):  # Only the first of several choices is the answer.
        return None
    return {"name": name, "attributes": facts | body}


def read_logs(written: dict[str, Any]) -> Span:
    if written["traceId"]:
        return otlp.read_span(written).replace(kind="log")
    span = otlp.read_span(written | {"traceId": "none"})
    if not (span.asked and span.answered):
        raise ValueError("the log has no traceId, and is not a whole call by itself")
    return span.replace(kind="model", trace="")


def with_logs(spans: Sequence[Span]) -> list[Span]:
    """Gives each model's span what its logs say. Logs under any other span, or one that never came, stand as calls."""
    calls: dict[tuple[str, str | None], list[Span]] = defaultdict(list)
    kept = []
    for span in spans:
        if span.kind != "log":
            kept.append(span)
        elif not span.messages:
            kept.append(span.replace(kind="other"))
        elif (found := calls[span.trace, span.parent]) and not found[-1].answered:
            found[-1] = _filled(found[-1], span).replace(asked=_tied(found[-1].asked + span.asked))
        else:
            found.append(span.replace(kind="model", id=span.hash))
    for position, span in enumerate(kept):
        if span.kind == "model":
            for call in calls.pop((span.trace, span.id), []):
                kept[position] = _filled(kept[position], call)
    for position, span in enumerate(kept):  # Some libraries log under the span around their own.
        if span.kind == "model" and not span.messages:
            beside = calls.get((span.trace, span.parent), [])
            if during := next((one for one in beside if span.start <= one.start <= span.end), None):
                beside.remove(during)
                kept[position] = _filled(span, during)
    return sorted([*kept, *(one for found in calls.values() for one in found)], key=lambda span: span.start)


def _tied(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """A result may name no call, and come in another export than its call did."""
    tied, waiting = [], list[str | None]()
    for one in messages:
        is_loose = one.role == "tool" and not one.tool_call_id and waiting
        tied.append(one.replace(tool_call_id=waiting[0]) if is_loose else one)
        waiting = [call.id for call in one.tool_calls] or [key for key in waiting if key != tied[-1].tool_call_id]
    return tuple(tied)


def _filled(span: Span, log: Span) -> Span:
    lacking = (name for name in ("answered", "tools", "usage", "session", "error") if not getattr(span, name))
    told = [one for one in span.asked if one.role != "system"]
    prompt = () if any(one.role == "system" for one in log.asked) else span.asked
    return span.replace(
        **{name: getattr(log, name) for name in lacking},
        asked=span.asked if told or not log.asked else prompt + log.asked,
        metadata=log.metadata | span.metadata,
        scores=log.scores | span.scores,
    )
