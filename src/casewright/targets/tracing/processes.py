"""Tracing a command. Its environment tells it the trace context, and where to send its spans."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from casewright.conversations.conversation import Conversation, Message
from casewright.sandbox.settings import SandboxSettings
from casewright.targets.tracing.receiver import SpanReceiver
from casewright.targets.tracing.trace import CallTrace

_EXPORTERS = ("OTEL_EXPORTER_OTLP_", "OTEL_TRACES_EXPORTER")
_LIMITS = ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "OTEL_ATTRIBUTE_COUNT_LIMIT")


class ProcessTracing:
    def __init__(self, sandbox: SandboxSettings | None) -> None:
        # A wrapper's loopback may be another machine's.
        self._can_send = sandbox is None or (sandbox.network and not sandbox.wrapper)
        self._inherited = [name for name in os.environ if sandbox is None or name in sandbox.env]
        self._receiver: SpanReceiver | None = None

    @contextmanager
    def call(self) -> Iterator[tuple[CallTrace, dict[str, str]]]:
        """The trace that fills while the command runs, and the variables to give it."""
        trace = CallTrace()
        variables = {"TRACEPARENT": trace.traceparent}
        if not self._can_send:
            yield trace, variables
            return
        self._receiver = self._receiver or SpanReceiver.open()
        variables["CASEWRIGHT_OTLP_ENDPOINT"] = address = self._receiver.address_for(trace)
        if not any(name.startswith(_EXPORTERS) for name in self._inherited):  # Else it has a collector of its own.
            variables["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = address
            variables["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"] = "http/protobuf"
        if not any(name in _LIMITS for name in self._inherited):
            variables[_LIMITS[0]] = "10000"
        with self._receiver.expecting(trace):
            yield trace, variables

    @staticmethod
    def joined(reply: Conversation, trace: CallTrace, history: Sequence[Message]) -> Conversation:
        """The process has ended, so nothing more can come."""
        from casewright.targets.tracing.joining import with_trace  # Only an application with spans pays for it.

        if trace.shows_work and not (trace.has_orphans or trace.reaches(reply)):
            trace.gaps.append("its spans stop before its answer, so put one span around the work and flush at exit")
        return with_trace(reply, trace, history)

    async def close(self) -> None:
        if receiver := self._receiver:
            self._receiver = None
            await receiver.close()
