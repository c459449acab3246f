"""Copies the spans that a function makes, in its own process, as OTLP's JSON has them.

It never imports OpenTelemetry: it works with what the application has imported.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from .hooks import Guard, function_of

_SDK = "opentelemetry.sdk"
_AI_KEYS = ("gen_ai.", "llm.", "openinference.")
_lock = threading.RLock()
_current: ContextVar[CallSpans | None] = ContextVar("recording", default=None)
_under_way: list[CallSpans] = []
_watched: set[type] = set()


class CallSpans:
    """The spans of one call."""

    def __init__(self) -> None:
        self.trace, self.parent = os.urandom(16).hex(), os.urandom(8).hex()
        self.traces = {int(self.trace, 16)}
        self.open: set[int] = set()
        self.ended: list[Any] = []
        self.strays: set[int] = set()
        """Spans that began meanwhile in no call's context, and so may be this call's."""
        self.has_stray_work = False
        self.misfits: set[str] = set()
        self.guard = Guard(_SDK, self.misfits.add)

    def to_json(self) -> dict[str, Any]:
        spans = []
        with self.guard():
            spans = [_written(span) for span in self.ended]
        return {
            "parent": self.parent,
            "spans": spans,
            "open": len(self.open),
            "strays": self.has_stray_work,
            "misfits": sorted(self.misfits),
        }


def _note_misfit(misfit: str) -> None:
    """Nothing tells whose span it was."""
    with _lock:
        for one in _under_way:
            one.misfits.add(misfit)


@contextlib.contextmanager
def recording(is_other_work: Callable[[], bool] = bool) -> Iterator[CallSpans | None]:
    """None where the application has not imported the SDK. Other work, such as a check, is known to be no call's."""
    sdk: Any = sys.modules.get("opentelemetry.sdk.trace")
    if not hasattr(sdk, "TracerProvider"):
        yield None
        return
    made = CallSpans()
    with contextlib.ExitStack() as stack:
        with _lock:
            _under_way.append(made)
        stack.callback(_forget, made)
        stack.callback(_current.reset, _current.set(made))
        with made.guard():
            _watch(sdk.Span, is_other_work)
            api, context = sys.modules["opentelemetry.trace"], sys.modules["opentelemetry.context"]
            parent = api.SpanContext(int(made.trace, 16), int(made.parent, 16), True, api.TraceFlags(1))
            stack.callback(context.detach, context.attach(api.set_span_in_context(api.NonRecordingSpan(parent))))
        yield made


def _forget(made: CallSpans) -> None:
    with _lock:
        _under_way.remove(made)


def _watch(kind: Any, is_other_work: Callable[[], bool]) -> None:
    """On the class, since a provider need not be the global one, and some drop their exporter for a new processor."""
    with _lock:
        if kind not in _watched:
            for name in ("start", "end"):  # Both or neither.
                function_of(kind, name)
            guard = Guard(_SDK, _note_misfit)
            guard.watch(kind, "start", lambda span, *_, **__: lambda _: _started(span, is_other_work()))
            guard.watch(kind, "end", lambda span, *_, **__: lambda _: _ended(span))
            _watched.add(kind)


def _started(span: Any, is_other_work: bool) -> None:
    with _lock:
        owner = next((one for one in _under_way if span.context.trace_id in one.traces), _current.get())
        if owner in _under_way and owner:
            if span.parent is None:
                owner.traces.add(span.context.trace_id)
            owner.open.add(span.context.span_id)
        elif not (owner or is_other_work):
            for one in _under_way:
                one.strays.add(span.context.span_id)


def _ended(span: Any) -> None:
    with _lock:
        for one in _under_way:
            if span.context.span_id in one.open:
                one.open.remove(span.context.span_id)
                one.ended.append(span)
            elif span.context.span_id in one.strays and any(key.startswith(_AI_KEYS) for key in span.attributes):
                one.has_stray_work = True


def _written(span: Any) -> dict[str, Any]:
    return {
        "traceId": f"{span.context.trace_id:032x}",
        "spanId": f"{span.context.span_id:016x}",
        "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else "",
        "name": span.name,
        "startTimeUnixNano": span.start_time,
        "endTimeUnixNano": span.end_time,
        "attributes": _plain(span.attributes),
        "droppedAttributesCount": span.dropped_attributes,
        "events": [{"name": event.name, "attributes": _plain(event.attributes)} for event in span.events],
        "status": {"code": span.status.status_code.value, "message": span.status.description},
        "resource": {},
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(one) for key, one in value.items()}
    if isinstance(value, (tuple, list)):
        return [_plain(one) for one in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value
