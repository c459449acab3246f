"""Taking OTLP over HTTP on loopback. A request is answered once its spans are masked and on disk."""

import asyncio
import json
import os
import signal
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

from casewright.base.errors import CasewrightError, UnfinishedError, UsageError, explain
from casewright.conversations.spans.otlp import is_otlp
from casewright.traces.formats import TraceReader
from casewright.traces.importer import TraceImporter

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 16 * 2**20
MAX_REQUEST_SECONDS = 30
PROTOBUF, JSON = "application/x-protobuf", "application/json"
_TOO_LARGE = f"The request is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MB. Send fewer spans at once."
_TICK = 0.1


class Listener:
    def __init__(self, importer: TraceImporter, reader: TraceReader, tell: Callable[[str], None]) -> None:
        self._importer, self._reader, self._tell = importer, reader, tell
        self._requests = 0
        self._is_behind = True
        self._told: set[str] = set()

    async def serve(self, port: int, stop: threading.Event, ready: Callable[[str], None]) -> None:
        """Until `stop` is set, or the process is interrupted."""
        application = web.Application()
        application.router.add_post("/v1/traces", self._take)
        runner = web.AppRunner(application, access_log=None, auto_decompress=False, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, HOST, port).start()
            except OSError as error:
                cause = f"cannot listen on port {port} ({os.strerror(error.errno or 0)})"
                raise UsageError(cause, remedy="Choose another with --port.") from None
            self._importer.save(address := f"http://{HOST}:{runner.addresses[0][1]}")
            self._importer.recover()
            for number in (signal.SIGINT, signal.SIGTERM):
                with suppress(RuntimeError, ValueError):  # Only the main thread has signals.
                    asyncio.get_running_loop().add_signal_handler(number, stop.set)
            ready(address)
            while not stop.is_set():
                self._store()
                await asyncio.sleep(_TICK)
        finally:
            await runner.cleanup()
        self._importer.store(wait=MAX_REQUEST_SECONDS)

    def _store(self) -> None:
        with suppress(UnfinishedError):  # The run is being graded, so the spans wait.
            if self._is_behind:
                self._importer.store(unfinished=False, wait=0)
                self._is_behind = False
        for why in self._importer.skips.counts.keys() - self._told:
            self._tell(f"Skipping {self._importer.skips.places[why][0]}: {why}")
            self._told.add(why)

    async def _take(self, request: web.Request) -> web.Response:
        self._requests += 1
        place, skipped = f"request {self._requests}", self._importer.skips.counts.total()
        try:
            self._reader.read(place, await _export_in(request))
            self._importer.save("")
        except web.HTTPException as refusal:
            self._tell(f"Refused {place}: {refusal.text}")
            raise
        except (CasewrightError, OSError) as error:
            self._tell(explain(error))
            raise web.HTTPServiceUnavailable(text="The spans could not be saved.") from None
        answer = service.ExportTraceServiceResponse()
        if rejected := self._importer.skips.counts.total() - skipped:
            answer.partial_success.rejected_spans = rejected
            answer.partial_success.error_message = "Some spans could not be read."
        self._is_behind = True
        self._store()
        if request.content_type == JSON:
            return web.json_response(MessageToDict(answer))
        return web.Response(body=answer.SerializeToString(), content_type=PROTOBUF)


async def _export_in(request: web.Request) -> Any:
    # Any page that is open in a browser can reach loopback, and a browser always names the page's origin.
    if "Origin" in request.headers:
        raise web.HTTPForbidden(text="Requests from web pages are not taken.")
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if request.content_type not in (PROTOBUF, JSON) or encoding not in ("identity", "gzip", "deflate"):
        raise web.HTTPUnsupportedMediaType(text=f"Send {PROTOBUF} or {JSON}, gzipped or not.")
    body = await _body_of(request)
    try:
        if encoding != "identity":
            body = _within_limit(zlib.decompressobj(wbits=47).decompress(body, MAX_REQUEST_BYTES + 1))
        if request.content_type == PROTOBUF:
            return {"resourceSpans": []} | MessageToDict(service.ExportTraceServiceRequest.FromString(body))
        export = json.loads(body)
        if isinstance(export, dict) and (is_otlp(export) or not export):
            return export or {"resourceSpans": []}
    except (ValueError, RecursionError, DecodeError, zlib.error):
        pass
    raise web.HTTPBadRequest(text="The request is not an OTLP export of traces.")


async def _body_of(request: web.Request) -> bytes:
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        raise _too_large()
    body = bytearray()
    try:
        async with asyncio.timeout(MAX_REQUEST_SECONDS):
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    raise _too_large()
    except (TimeoutError, ConnectionError):
        raise web.HTTPRequestTimeout(text=f"The request did not end in {MAX_REQUEST_SECONDS} seconds.") from None
    return bytes(body)


def _within_limit(body: bytes) -> bytes:
    if len(body) > MAX_REQUEST_BYTES:
        raise _too_large()
    return body


def _too_large() -> web.HTTPException:
    return web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, 0, text=_TOO_LARGE)
