"""Takes spans on loopback, and gives each to the call that it belongs to.

Until something connects it is only a socket, so an application that sends no spans does not wait for aiohttp.
"""

import asyncio
import os
import socket
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, ClassVar

from casewright.base.errors import UsageError
from casewright.conversations.spans.otlp import trace_of, written_spans
from casewright.conversations.spans.span import Skips
from casewright.targets.tracing.trace import CallTrace, OtherTrace

if TYPE_CHECKING:
    from aiohttp import web

HOST = "127.0.0.1"
PATH = "/v1/traces"
_SECONDS_TO_ACCEPT_AGAIN = 0.05


class SpanReceiver:
    _shared: ClassVar[dict[tuple[asyncio.AbstractEventLoop, int], "SpanReceiver"]] = {}

    def __init__(self, port: int) -> None:
        self._socket = socket.create_server((HOST, port), backlog=socket.SOMAXCONN)
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self._key, self._users = (asyncio.get_running_loop(), port), 0
        self._server: web.Server | None = None
        self._accepting = asyncio.create_task(self._accept())
        self._expected: dict[str, tuple[CallTrace, asyncio.Event]] = {}
        self._finished: set[str] = set()
        self.has_had_late_spans = False

    @classmethod
    def open(cls, port: int = 0) -> "SpanReceiver":
        """The arms of a run may name the same port. Each must `close` it."""
        if (key := (asyncio.get_running_loop(), port)) not in cls._shared:
            try:
                cls._shared[key] = cls(port)
            except OSError as error:
                cause = f"cannot listen for spans on port {port} ({os.strerror(error.errno or 0)})"
                raise UsageError(cause, remedy="Stop what uses it, or give the target another otlp_port.") from None
        cls._shared[key]._users += 1
        return cls._shared[key]

    def address_for(self, trace: CallTrace) -> str:
        """Whatever is sent here is that call's, with or without its trace context."""
        return f"http://{HOST}:{self.port}/{trace.id}{PATH}"

    @contextmanager
    def expecting(self, trace: CallTrace) -> Iterator[asyncio.Event]:
        """The event is set whenever something arrives for it."""
        self._expected[trace.id] = trace, (arrived := asyncio.Event())
        try:
            yield arrived
        finally:
            del self._expected[trace.id]
            self._finished.add(trace.id)

    async def _accept(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                connection, _ = await loop.sock_accept(self._socket)
                from aiohttp import web

                self._server = self._server or web.Server(self._take, access_log=None, auto_decompress=False)
                await loop.connect_accepted_socket(self._server, connection)
            except OSError:  # The sender has gone, or there are too many open files for now.
                await asyncio.sleep(_SECONDS_TO_ACCEPT_AGAIN)

    async def _take(self, request: Any) -> "web.Response":
        from aiohttp import web

        from casewright.targets.tracing.exports import answer_to, export_in, refusal_of

        if request.method != "POST" or not request.path.endswith(PATH):
            return refusal_of(request, web.HTTPNotFound(text=f"Send spans to {PATH}."))
        named, skips = request.path.removesuffix(PATH).strip("/"), Skips()
        sorted_out: dict[str, list[dict[str, Any]]] = defaultdict(list)
        try:
            export = await export_in(request)
        except web.HTTPException as refusal:
            if "Origin" not in request.headers:
                self._lose(named, f"an export was refused with the status {refusal.status}")
            return refusal_of(request, refusal)
        with skips.if_unreadable("an export"):
            for span in written_spans(export):
                sorted_out[named or trace_of(span) or ""].append(span)
        for why in skips.counts:
            self._lose(named, f"an export cannot be read ({why})")
        for key, spans in sorted_out.items():
            self.has_had_late_spans |= key in self._finished
            if key in self._expected:
                trace, arrived = self._expected[key]
                trace.add(spans)
                arrived.set()
            elif not (named or key in self._finished):
                self._note_other(key, spans)
        return answer_to(request, skips.counts.total())

    def _note_other(self, key: str, spans: list[dict[str, Any]]) -> None:
        """A thread that lost its request's context starts a trace of its own."""
        known = (trace.others[key] for trace, _ in self._expected.values() if key in trace.others)
        (other := next(known, OtherTrace())).add(spans)
        for trace, arrived in self._expected.values():
            trace.others[key] = other
            arrived.set()

    def _lose(self, named: str, why: str) -> None:
        """What was lost may have been any call's, unless its address names one."""
        for trace, _ in self._expected.values():
            if named in ("", trace.id):
                trace.gaps.append(why)

    async def close(self) -> None:
        self._users -= 1
        if self._users:
            return
        del self._shared[self._key]
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        self._socket.close()
        if self._server:
            self._server.pre_shutdown()
            with suppress(OSError):
                await self._server.shutdown(1)
