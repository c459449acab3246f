"""A function in another Python. One process serves a whole run, so the application starts once and keeps its state."""

import asyncio
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.secrets import scrubbed
from casewright.base.text import one_line
from casewright.files.formats.documents import json_line
from casewright.programs.machine_paths import portable
from casewright.programs.processes import KEPT_STDERR_BYTES, MAX_OUTPUT_BYTES, end_group
from casewright.targets.outages import failure_of_exception
from casewright.targets.protocol import CrashError, VoidError

WORKER_SCRIPT = Path(__file__).with_name("worker_script.py")
RECORDER = Path(__file__).parents[1] / "recorder"


class SharedCrashError(CrashError):
    """The interpreter ended while it had several calls, and any of them may have been the cause."""


class Interpreter:
    def __init__(self, command: Sequence[str], function: str, folder: Path) -> None:
        self._command, self._function, self._folder = command, function, folder
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._calls: asyncio.Queue[bytes] = asyncio.Queue()
        # It goes before the calls, since Windows has no room for it on the command line.
        modules = {path.stem: path.read_text(encoding="utf-8") for path in RECORDER.glob("*.py")}
        self._calls.put_nowait(json_line(modules))
        self._life = asyncio.create_task(self._live())
        self.sessions: set[str] = set()
        """Those whose state it may hold."""
        self._unanswered: set[int] = set()

    @property
    def has_ended(self) -> bool:
        return self._life.done()

    async def call(self, facts: Mapping[str, Any], optional: Sequence[str], timeout: float) -> dict[str, Any]:
        """The `value` that it returned, the `seconds` that it took, and the `recording` of its spans."""
        self.sessions.add(facts["session"])
        self._waiting[number := next(self._numbers)] = answer = asyncio.get_running_loop().create_future()
        self._calls.put_nowait(json_line([number, facts, optional]))
        self._unanswered.add(number)
        try:
            await asyncio.wait([answer, self._life], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._waiting[number]
        if not (answer.done() or self.has_ended):
            raise CrashError(f"timed out after {timeout:g} s")
        if not answer.done():
            ending = self._life.result()
            raise (SharedCrashError if len(self._unanswered) > 1 else type(ending))(str(ending))
        result: dict[str, Any] = answer.result()
        match result:
            case {"unfit": cause}:
                remedy = (
                    f"It is imported from {self._folder} or its src folder, by {self._command[0]}, "
                    f"and is given only parameters named {', '.join(facts)}."
                )
                raise UsageError(one_line(cause, 400), place=self._function, remedy=remedy)
            case {"error": cause, "raised": raised}:
                raise failure_of_exception(one_line(cause, 400), raised)
        return result

    async def _live(self) -> VoidError:
        """Returns why it ended."""
        # As in an activated environment, the programs beside the interpreter come first.
        path = os.pathsep.join([str(Path(self._command[0]).parent), os.environ.get("PATH", os.defpath)])
        with tempfile.TemporaryFile() as log:
            try:
                process = await asyncio.create_subprocess_exec(
                    *(*self._command, "-B", "-c", WORKER_SCRIPT.read_text(encoding="utf-8"), self._function),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=log,
                    cwd=self._folder,
                    env=os.environ | {"PATH": path},
                    limit=MAX_OUTPUT_BYTES,
                    start_new_session=True,
                )
            except OSError as error:
                return VoidError(f"could not be started: {error.strerror}")
            assert process.stdin and process.stdout
            writing = asyncio.create_task(self._write(process.stdin))
            try:
                await self._read(process.stdout)
            except ValueError:
                return CrashError(f"returned more than the limit of {MAX_OUTPUT_BYTES // 2**20} MB")
            except RecursionError:
                return CrashError("returned something that is nested too deeply")
            finally:
                writing.cancel()
                end_group(process.pid)
                process.stdin.close()
                await process.wait()
            log.seek(max(log.seek(0, os.SEEK_END) - KEPT_STDERR_BYTES, 0))
            said = one_line(portable(scrubbed(log.read().decode(errors="replace")), self._folder))[-400:]
        return CrashError(f"its interpreter ended: {said}".removesuffix(": "))

    async def _write(self, pipe: asyncio.StreamWriter) -> None:
        while True:
            pipe.write(await self._calls.get())

    async def _read(self, pipe: asyncio.StreamReader) -> None:
        async for line in pipe:
            # A wrapper may print before the script starts, and an answer may come after its timeout.
            with suppress(ValueError, TypeError, KeyError):
                number, answer = json.loads(line)
                self._unanswered.discard(number)
                self._waiting[number].set_result(answer)

    async def close(self) -> None:
        self._life.cancel()
        await asyncio.wait([self._life])
