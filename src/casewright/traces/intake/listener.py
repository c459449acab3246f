"""Taking OTLP over HTTP on loopback. A request is answered once its spans are masked and on disk."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from casewright.base.errors import CasewrightError, UnfinishedError, UsageError, explain
from casewright.targets.tracing.exports import MAX_REQUEST_SECONDS, answer_to, export_in
from casewright.targets.tracing.receiver import HOST
from casewright.traces.intake.formats import TraceReader
from casewright.traces.intake.importer import TraceImporter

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
            self._reader.read(place, await export_in(request))
            self._importer.save("")
        except web.HTTPException as refusal:
            self._tell(f"Refused {place}: {refusal.text}")
            raise
        except (CasewrightError, OSError) as error:
            self._tell(explain(error))
            raise web.HTTPServiceUnavailable(text="The spans could not be saved.") from None
        rejected = self._importer.skips.counts.total() - skipped
        self._is_behind = True
        self._store()
        return answer_to(request, rejected)
