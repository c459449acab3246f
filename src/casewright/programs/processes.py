"""Running a program so that nothing it starts outlives it."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from casewright.base.errors import UsageError
from casewright.base.secrets import scrubbed
from casewright.base.text import one_line
from casewright.programs.machine_paths import portable

MAX_OUTPUT_BYTES = 32 * 2**20
KEPT_STDERR_BYTES = 64_000
"""Enough for a chain of tracebacks, whose first may show an outage."""
SECONDS_TO_DRAIN = 2
PYTHON = "{python}"
"""As a program: our own interpreter, whose path differs from machine to machine."""


@dataclass(frozen=True)
class ProcessResult:
    code: int | None
    """None when we had to end it."""
    stdout: str
    stderr: str
    """Only its end."""
    failure: str | None
    """Why it did not succeed, with the last of what it said."""


class _Collector(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.stdout = bytearray()
        self.stderr = b""
        self.over = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-KEPT_STDERR_BYTES:]
        elif len(self.stdout) <= MAX_OUTPUT_BYTES:
            self.stdout += data
        else:
            self.over.set()

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


def shell_command(line: str) -> tuple[str, ...]:
    """For the formats of other tools, whose commands are lines of shell."""
    return ("cmd", "/c", line) if sys.platform == "win32" else ("sh", "-c", line)


def find_program(name: str, folder: Path) -> str:
    if name == PYTHON:
        return sys.executable
    if found := shutil.which(folder / name if Path(name).name != name else name):
        return str(found)
    remedy = f"Install it, or give its path from {folder} and make it executable. No shell is used."
    raise UsageError(f"the program {name!r} was not found", remedy=remedy)


async def run_process(
    command: Sequence[str], *, folder: Path, stdin: bytes, timeout: float, env: Mapping[str, str] | None = None
) -> ProcessResult:
    transport, collector = await asyncio.get_running_loop().subprocess_exec(
        _Collector, *command, cwd=folder, env=env, start_new_session=True
    )
    stopped = None
    try:
        pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        pipe.write(stdin)
        pipe.close()
        await asyncio.wait_for(collector.over.wait(), timeout)
    except TimeoutError:
        stopped = f"timed out after {timeout:g} s"
    finally:
        end_group(transport.get_pid())
        with suppress(TimeoutError):
            await asyncio.wait_for(collector.drained.wait(), SECONDS_TO_DRAIN)
        transport.close()
    if len(collector.stdout) > MAX_OUTPUT_BYTES:
        return ProcessResult(None, "", "", f"printed more than the limit of {MAX_OUTPUT_BYTES // 2**20} MB")
    code = None if stopped else transport.get_returncode()
    failure = stopped or (f"exited with status {code}" if code else None)
    stderr = collector.stderr.decode(errors="replace")
    if failure and (said := one_line(portable(scrubbed(stderr), folder))[-400:]):
        failure += f": {said}"
    return ProcessResult(
        code, collector.stdout.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"), stderr, failure
    )


def kept(command: Sequence[str]) -> list[str]:
    """The command, made to take its children with it when it ends. On Windows the MCP SDK's job object does that."""
    supervisor = [sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py")), str(os.getpid())]
    return list(command) if sys.platform == "win32" else [*supervisor, *command]


def end_group(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
