"""Tracing a command. Its environment tells it the trace context, and where to send its spans."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from casewright.conversations.conversation import Conversation, Message
from casewright.conversations.spans.otlp import is_otlp, written_spans
from casewright.conversations.spans.span import Skips
from casewright.programs.processes import MAX_OUTPUT_BYTES
from casewright.sandbox.launcher import Launcher
from casewright.sandbox.settings import SandboxSettings
from casewright.targets.tracing.receiver import SpanReceiver
from casewright.targets.tracing.trace import CallTrace

_EXPORTERS = ("OTEL_EXPORTER_OTLP_", "OTEL_TRACES_EXPORTER")
_LIMITS = ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "OTEL_ATTRIBUTE_COUNT_LIMIT")


class ProcessTracing:
    def __init__(self, sandbox: SandboxSettings | None) -> None:
        # A wrapper's loopback and files may be another machine's.
        self._is_confined = sandbox is not None and not sandbox.wrapper
        self._can_send = sandbox is None or sandbox.network
        self._inherited = [name for name in os.environ if sandbox is None or name in sandbox.env]
        self._receiver: SpanReceiver | None = None

    @contextmanager
    def call(self, launcher: Launcher) -> Iterator[tuple[CallTrace, Launcher]]:
        """The trace that is whole once the block ends, and the launcher that tells the command of it."""
        trace = CallTrace()
        variables, write = {"TRACEPARENT": trace.traceparent}, []
        if not any(name in _LIMITS for name in self._inherited):
            variables[_LIMITS[0]] = "10000"
        with ExitStack() as stack:
            if self._can_send:
                self._receiver = self._receiver or SpanReceiver.open()
                stack.enter_context(self._receiver.expecting(trace))
                variables |= self._exporting_to(self._receiver.address_for(trace))
            if self._is_confined:  # Without the network it cannot reach even loopback.
                file = stack.enter_context(NamedTemporaryFile(prefix="casewright-", suffix=".jsonl"))
                stack.callback(_read_exports, file, trace)
                variables["CASEWRIGHT_OTLP_FILE"] = file.name
                write.append(Path(file.name))
            yield trace, replace(launcher, variables=variables, write=write)

    def _exporting_to(self, address: str) -> dict[str, str]:
        variables = {"CASEWRIGHT_OTLP_ENDPOINT": address}
        if not any(name.startswith(_EXPORTERS) for name in self._inherited):  # Else it has a collector of its own.
            variables["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = address
            variables["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"] = "http/protobuf"
        return variables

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


def _read_exports(file: IO[bytes], trace: CallTrace) -> None:
    """Each line is an export in OTLP's JSON."""
    if len(written := file.read(MAX_OUTPUT_BYTES + 1)) > MAX_OUTPUT_BYTES:
        trace.gaps.append(f"the file of spans is larger than the limit of {MAX_OUTPUT_BYTES // 2**20} MB")
        return
    skips = Skips()
    for line in filter(bytes.strip, written.splitlines()):
        with skips.if_unreadable("a line"):
            if not is_otlp(export := json.loads(line)):
                raise ValueError("it is not OTLP")
            trace.add(written_spans(export))
    trace.gaps += [f"a line of the file of spans cannot be read ({why})" for why in skips.counts]
