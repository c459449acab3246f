"""A user's Python function, as a target."""

import re
import secrets
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field
from pydantic_core import PydanticSerializationError, to_jsonable_python

from casewright.base.conversation import Conversation
from casewright.base.errors import UsageError
from casewright.base.formats.documents import as_text
from casewright.base.functions import Function, FunctionError, FunctionName, call_function, load_function, module_files
from casewright.base.processes import find_program
from casewright.base.text import one_line
from casewright.targets.interpreter import Interpreter
from casewright.targets.protocol import Request, Target, ToolUserSettings, VoidError
from casewright.targets.replies import reply_from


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

    @classmethod
    def of(cls, function: Function) -> Self:
        if not callable(function):
            raise UsageError(f"{one_line(repr(function), 60)} is not a target", remedy="Give a function, or a name.")
        names = (getattr(function, key, None) or getattr(type(function), key) for key in ("__module__", "__qualname__"))
        module, name = (re.sub(r"[^\w.]", "", one) for one in names)
        return cls(kind="python", function=f"{module}:{name}", call=function, instance=secrets.token_hex(6))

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

    async def call(self, request: Request) -> Conversation:
        self._function = self._function or load_function(self._settings.function, self._folder)
        # A function that knows nothing of conversations may well have a `session` of its own.
        facts, optional = request.for_program(), () if request.has_dialogue else ("session",)
        try:
            returned = await call_function(
                self._function, facts, first="prompt", optional=optional, timeout=self._settings.timeout
            )
        except FunctionError as error:
            raise VoidError(str(error)) from None
        return _reply_of(returned)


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
            raise VoidError("its interpreter ended in the middle of this conversation")
        return _reply_of(await self._interpreter.call(request.for_program(), self._timeout))

    async def close(self) -> None:
        if self._interpreter:
            await self._interpreter.close()


def _reply_of(returned: Any) -> Conversation:
    try:
        value = to_jsonable_python(returned)
    except (PydanticSerializationError, ValueError):
        value = None
    if value is None:
        raise VoidError(f"returned {one_line(repr(returned), 60)}, which is neither text nor JSON")
    return reply_from(value) if isinstance(value, dict) and "output" in value else Conversation(output=as_text(value))
