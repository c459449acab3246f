"""Tracing an endpoint. A header tells it the trace context, and it sends its spans to a port that both agree on."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from casewright.conversations.conversation import Conversation, Message
from casewright.targets.tracing.receiver import SpanReceiver
from casewright.targets.tracing.trace import STRAY_SPAN, CallTrace

Send = Callable[[dict[str, str]], Awaitable[Conversation]]
"""Makes the request, with these headers besides its own."""
_SECONDS_THAT_MEAN_A_RETRY = 0.1


class EndpointTracing:
    def __init__(self, port: int | None, wait: float) -> None:
        self._port, self._wait = port, wait
        self._receiver: SpanReceiver | None = None

    async def call(self, send: Send, history: Sequence[Message]) -> Conversation:
        trace = CallTrace()
        headers = {"traceparent": trace.traceparent}
        if self._port is None:
            return await send(headers)
        from casewright.targets.tracing.joining import with_trace  # Only an application with spans pays for it.

        self._receiver = receiver = self._receiver or SpanReceiver.open(self._port)
        with receiver.expecting(trace) as arrived:
            started = time.perf_counter()
            reply = await send(headers)
            # The spans of an earlier try look whole by themselves.
            was_retried = time.perf_counter() - started - (reply.latency or 0) > _SECONDS_THAT_MEAN_A_RETRY
            with suppress(TimeoutError):
                async with asyncio.timeout(self._wait):
                    while was_retried or receiver.has_had_late_spans or trace.may_grow or not trace.reaches(reply):
                        await arrived.wait()
                        arrived.clear()
        if not trace.reaches(reply):
            what = "not all of its spans" if trace.spans else "no span"
            trace.gaps.append(f"{what} reached port {self._port} within the span_wait of {self._wait:g} s")
        if trace.strays:
            trace.gaps.append(STRAY_SPAN)
        return with_trace(reply, trace, history)

    async def close(self) -> None:
        if receiver := self._receiver:
            self._receiver = None
            await receiver.close()
