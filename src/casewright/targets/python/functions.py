"""A user's Python function, as a target."""

import re
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.conversations.conversation import Conversation
from casewright.conversations.metrics import as_number
from casewright.files.formats.storable import json_of
from casewright.programs.functions import (
    Function,
    FunctionError,
    FunctionName,
    call_function,
    is_in_users_code,
    load_function,
    module_files,
    run_function,
)
from casewright.programs.processes import find_program
from casewright.targets.frameworks.results import facts_for, read_returned, with_misfits
from casewright.targets.outages import failure_of_exception
from casewright.targets.protocol import CrashError, Request, Target, ToolUserSettings, VoidError
from casewright.targets.python.interpreter import Interpreter, SharedCrashError
from casewright.targets.python.worker_script import chain_of


class PythonSettings(ToolUserSettings):
    kind: Literal["python"]
    function: FunctionName
    python: str | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """The application's own interpreter, or a command that starts it."""

    def open(self, folder: Path) -> Target:
        return InterpreterTarget(self, folder) if self.python else FunctionTarget(self, folder)

    def named_files(self) -> list[str]:
        return module_files(self.function.partition(":")[0])

    def __str__(self) -> str:
        return self.function


class GivenFunction(PythonSettings):
    """A function that a program hands over as an object, so that nothing need be able to import it."""

    call: Function = Field(exclude=True)
    instance: str
    """Makes each run an arm of its own, since nothing shows whether what the function uses has changed."""
    code: str
    """The hash of its code, a dot, and the hash of that with the values that it reads."""

    @classmethod
    def of(cls, function: Function) -> Self:
        if not callable(function):
            raise UsageError(f"{one_line(repr(function), 60)} is not a target", remedy="Give a function, or a name.")
        from casewright.programs.identity import hash_of, name_of  # No command needs it.

        code = ".".join(hash_of(function, with_values=one) for one in (False, True))
        return cls(kind="python", function=name_of(function), call=function, instance=secrets.token_hex(6), code=code)

    def has_code_of(self, settings: Mapping[str, Any]) -> bool:
        """Values may differ, as when a key or an address was put right."""
        return str(settings.get("code", self.code)).partition(".")[0] == self.code.partition(".")[0]

    @staticmethod
    def named_in(settings: Mapping[str, Any]) -> str | None:
        """The given function that an arm's stored settings name, if they are of this kind."""
        return str(settings["function"]) if "instance" in settings else None

    @property
    def name(self) -> str:
        return re.split("[.:]", self.function)[-1]


class FunctionTarget(Target):
    def __init__(self, settings: PythonSettings, folder: Path) -> None:
        self._settings = settings
        self._folder = folder
        self._function = settings.call if isinstance(settings, GivenFunction) else None
        self._unfit: UsageError | None = None

    def load(self) -> None:
        """An import holds up every trial that is under way, so it is best done before any. A call tells its fault."""
        try:
            self._function = self._function or load_function(self._settings.function, self._folder)
        except UsageError as error:
            self._unfit = error

    async def call(self, request: Request) -> Conversation:
        from casewright.targets.recorder import calls, spans  # Only a run of a function pays for these.

        if self._unfit:
            raise self._unfit
        self._function = self._function or load_function(self._settings.function, self._folder)
        facts, timeout, started = facts_for(request), self._settings.timeout, time.perf_counter()
        try:
            with spans.recording(is_in_users_code) as recorded:
                returned = await call_function(
                    calls.recorded(self._function), facts, first="prompt", optional=_optional(request), timeout=timeout
                )
                if isinstance(returned, Iterator):  # A generator's code has yet to run.
                    returned = await run_function(partial(json_of, returned), timeout)
        except FunctionError as error:
            raise failure_of_exception(str(error), chain_of(error.raised)) from None
        seconds = time.perf_counter() - started
        return _traced(_reply_of(returned, request), seconds, recorded.to_json() if recorded else None, request)


class InterpreterTarget(Target):
    def __init__(self, settings: PythonSettings, folder: Path) -> None:
        program, *words = [settings.python] if isinstance(settings.python, str) else settings.python or ()
        self._start = partial(Interpreter, [find_program(program, folder), *words], settings.function, folder)
        self._timeout = settings.timeout
        self._interpreter: Interpreter | None = None
        self._lost: set[str] = set()

    async def call(self, request: Request) -> Conversation:
        if self._interpreter is None or self._interpreter.has_ended:
            self._lost |= self._interpreter.sessions if self._interpreter else set()
            self._interpreter = self._start()
        if request.session and request.session in self._lost:
            raise CrashError("its interpreter ended in the middle of this conversation")
        asked = facts_for(request), _optional(request), self._timeout
        try:
            answer = await self._interpreter.call(*asked)
        except SharedCrashError as error:
            if request.has_dialogue:
                raise
            # It may only have fallen with another. It may also have had its effect, so it is not made again unasked.
            remedy = "resume with `--concurrency 1` to see which one ends it"
            raise VoidError(f"{error} (several calls were under way; {remedy})") from None
        return _traced(_reply_of(answer["value"], request), answer["seconds"], answer["recording"], request)

    async def close(self) -> None:
        if self._interpreter:
            await self._interpreter.close()


def _optional(request: Request) -> tuple[str, ...]:
    """A function that knows nothing of conversations may well have a `session` of its own."""
    return () if request.has_dialogue else ("session",)


def _traced(reply: Conversation, seconds: float, recorded: Mapping[str, Any] | None, request: Request) -> Conversation:
    """Its time is that of the function alone, without the import before it."""
    if recorded and (recorded["spans"] or recorded["strays"]):
        from casewright.targets.tracing.joining import with_trace  # Only an application with spans pays for these.
        from casewright.targets.tracing.trace import CallTrace

        reply = with_trace(reply, CallTrace.recorded(recorded), request.messages)
    return with_misfits(reply, recorded["misfits"] if recorded else ()).replace(latency=seconds)


def _shown(returned: Any) -> str:
    return "None" if returned is None else f"an object of the type {type(returned).__name__}"


def _with_plain_metrics(returned: Any) -> Any:
    """No metric may crash its trial, whatever its type."""
    if not (isinstance(returned, dict) and "output" in returned and isinstance(returned.get("metrics"), Mapping)):
        return returned
    return returned | {"metrics": {name: as_number(value) for name, value in returned["metrics"].items()}}


def _reply_of(returned: Any, request: Request) -> Conversation:
    value = None
    with suppress(Exception):  # Turning an object into JSON may run its code.
        value = json_of(_with_plain_metrics(returned), fallback=lambda one: one.item())
    if value is None:
        raise CrashError(f"returned {_shown(returned)}, which is neither text nor JSON")
    return read_returned(value, request)
