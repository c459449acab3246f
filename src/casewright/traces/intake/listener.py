"""Taking OTLP over HTTP on loopback. A request is answered once its spans are masked and on disk."""

import asyncio
import os
import signal
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiohttp import web

from casewright.base.errors import CasewrightError, UnfinishedError, UsageError, explain
from casewright.targets.tracing.exports import LOGS, MAX_REQUEST_SECONDS, answer_to, export_in, refusal_of
from casewright.targets.tracing.receiver import HOST, PATH
from casewright.traces.intake.formats import TraceReader
from casewright.traces.intake.importer import TraceImporter
from casewright.traces.intake.open_traces import OpenTraces

_TICK = 0.1
_LARGE = 4 * 2**20
_SECONDS_TO_RETRY = 1


class Listener:
    def __init__(self, importer: TraceImporter, reader: TraceReader, tell: Callable[[str], None]) -> None:
        self._importer, self._reader, self._tell = importer, reader, tell
        self._requests = 0
        self._open = OpenTraces()
        self._is_behind = True
        self._next_try = 0.0
        self._told: set[str] = set()
        self._trouble: str | None = None

    async def serve(self, port: int, stop: threading.Event, ready: Callable[[str], None]) -> None:
        """Until `stop` is set, or the process is interrupted."""
        server = web.Server(self._answer, access_log=None, auto_decompress=False)
        runner = web.ServerRunner(server, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, HOST, port).start()
            except OSError as error:
                cause = f"cannot listen on port {port} ({os.strerror(error.errno or 0)})"
                raise UsageError(cause, remedy="Choose another with --port.") from None
            self._importer.save(address := f"http://{HOST}:{runner.addresses[0][1]}")
            self._importer.recover()
            self._store(unfinished=True)
            for number in (signal.SIGINT, signal.SIGTERM):
                with suppress(RuntimeError, ValueError):  # Only the main thread has signals.
                    asyncio.get_running_loop().add_signal_handler(number, stop.set)
            ready(address)
            while not stop.is_set():
                self._store()
                await asyncio.sleep(_TICK)
        finally:
            await runner.cleanup()
        self._importer.save("")
        self._importer.store(wait=MAX_REQUEST_SECONDS)

    def _store(self, *, unfinished: bool = False) -> None:
        """What was acknowledged is already on disk, so a failure here only makes it wait."""
        now = time.monotonic()
        try:
            if ended := self._open.ended(now):
                self._is_behind = True
                self._importer.end(ended)
            if self._is_behind and now >= self._next_try:
                self._importer.save("")
                self._importer.store(unfinished=unfinished, wait=0)
                self._is_behind = False
                if self._trouble:
                    self._trouble = None
                    self._tell("Traces are being stored again.")
        except UnfinishedError:  # The batch is being graded.
            pass
        except (OSError, sqlite3.OperationalError) as error:
            self._next_try = now + _SECONDS_TO_RETRY
            self._complain(error)
        for why in self._importer.skips.counts.keys() - self._told:
            self._tell(f"Skipping {self._importer.skips.places[why][0]}: {why}")
            self._told.add(why)

    def _complain(self, error: CasewrightError | OSError | sqlite3.Error) -> None:
        trouble = f"Spans cannot be saved ({error})." if isinstance(error, sqlite3.Error) else explain(error)
        if self._trouble != trouble:
            self._trouble = trouble
            with suppress(OSError):  # Our own log may be on the disk that is full.
                self._tell(trouble)

    async def _answer(self, request: Any) -> web.Response:
        if request.path not in (PATH, LOGS):
            return refusal_of(request, web.HTTPNotFound(text=f"Send spans to {PATH}, and logs to {LOGS}."))
        self._requests += 1
        place = f"request {self._requests}"
        try:
            return self._take(request, place, await export_in(request))
        except web.HTTPException as refusal:
            self._tell(f"Refused {place}: {refusal.text}")
            return refusal_of(request, refusal)
        except (CasewrightError, OSError, sqlite3.OperationalError) as error:
            self._complain(error)
            # With no Retry-After a client backs off by itself, and so keeps its spans for longer.
            return refusal_of(request, web.HTTPServiceUnavailable(text="The spans could not be saved. Try again."))

    def _take(self, request: web.Request, place: str, export: Any) -> web.Response:
        """It never waits, so no other request's skips can be taken for this one's."""
        before = self._importer.skips.counts.copy()
        self._reader.read(place, export)
        rejected = self._importer.skips.counts - before
        self._open.note(export, time.monotonic())
        self._is_behind = True
        self._importer.save("")
        if request.content.total_bytes < _LARGE:  # The sender of a large one should not wait for this too.
            self._store()
        return answer_to(request, rejected.total(), f"Some could not be read: {'; '.join(rejected)}.")
