"""A user's Python function, as a target or a check."""

import asyncio
import importlib
import inspect
import re
import secrets
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from copy import deepcopy
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from pydantic import Field
from pydantic_core import PydanticSerializationError, to_jsonable_python

from casewright.base.conversation import Conversation
from casewright.base.errors import UsageError
from casewright.base.formats.documents import as_text
from casewright.base.settings import PythonSettings
from casewright.base.storage.files import stamp
from casewright.base.text import one_line
from casewright.targets.outputs import reply_from
from casewright.targets.protocol import Request, Target, VoidError

Function = Callable[..., Any]

_imported: dict[str, tuple[Path, str]] = {}
"""The user's own modules that we imported, each with its file and that file's stamp."""
_searched: set[str] = set()
"""What we added to `sys.path`. It is taken off again, or one project's module could hide another's."""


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
        messages = [{"role": message.role, "content": message.text} for message in request.messages]
        facts = request.to_json() | {"messages": messages}
        returned = await call_function(self._function, facts, first="prompt", timeout=self._settings.timeout)
        try:
            value = to_jsonable_python(returned)
        except (PydanticSerializationError, ValueError):
            value = None
        if value is None:
            raise VoidError(f"returned {one_line(repr(returned), 60)}, which is neither text nor JSON")
        return (
            reply_from(value) if isinstance(value, dict) and "output" in value else Conversation(output=as_text(value))
        )


def load_function(name: str, folder: Path) -> Function:
    """Imported from the folder or its `src`, and afresh if the user has edited their code since."""
    if any(stamp(file) != was or not file.is_relative_to(folder) for file, was in _imported.values()):
        while _imported:
            sys.modules.pop(_imported.popitem()[0], None)
    roots = [str(folder), str(folder / "src")]
    others = [entry for entry in sys.path if entry not in _searched]
    _searched.clear()
    _searched.update(root for root in roots if root not in others)
    sys.path[:] = [*roots, *(entry for entry in others if entry not in roots)]
    importlib.invalidate_caches()
    # Bytecode is dated to the second, so it can hide a quick edit.
    before, writes_no_bytecode, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
    try:
        function = resolve_name(name)
    except (Exception, SystemExit) as error:  # noqa: BLE001 (importing runs the user's code)
        remedy = f"It is imported from {folder} or its src folder, by the Python that runs Casewright."
        raise UsageError(f"cannot be imported: {_described(error)}", place=name, remedy=remedy) from None
    finally:
        sys.dont_write_bytecode = writes_no_bytecode
        for module in sys.modules.keys() - before:
            file = _source_of(sys.modules[module])
            if file.is_relative_to(folder) and "site-packages" not in file.parts:
                _imported[module] = file, stamp(file)
    if not callable(function):
        raise UsageError("is not a function", place=name, remedy="Name one as module:function.")
    return function  # type: ignore[no-any-return]


def _source_of(module: object) -> Path:
    """A package with no `__init__.py` has only a folder."""
    folders = getattr(getattr(module, "__spec__", None), "submodule_search_locations", None) or ()
    return Path(getattr(module, "__file__", None) or next(iter(folders), ""))


async def call_function(function: Function, facts: Mapping[str, Any], *, first: str, timeout: float) -> Any:
    """Each parameter gets the fact of its name. A first parameter of any other name gets the fact `first`."""
    arguments = _arguments(function, deepcopy(facts), first)  # It may change what it is given, but not the case.
    try:
        async with asyncio.timeout(timeout) as deadline:
            if inspect.iscoroutinefunction(function):
                return await function(*arguments.args, **arguments.kwargs)
            value = await _in_thread(lambda: function(*arguments.args, **arguments.kwargs))
            return await value if inspect.isawaitable(value) else value
    except (Exception, SystemExit) as error:  # noqa: BLE001 (importing runs the user's code)
        raise VoidError(f"timed out after {timeout:g} s" if deadline.expired() else _described(error)) from None


def _arguments(function: Function, facts: Mapping[str, Any], first: str) -> inspect.BoundArguments:
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters)
    named = {name: value for name, value in facts.items() if takes_all or name in signature.parameters}
    leading = [facts[first] for one in parameters[:1] if one.name not in facts and one.kind <= one.VAR_POSITIONAL]
    try:
        return signature.bind(*leading, **named)
    except TypeError as error:
        remedy = f"Give it only parameters named {', '.join(facts)}, or give the others defaults."
        place = getattr(function, "__name__", "the function")
        raise UsageError(f"cannot be called: {error}", place=place, remedy=remedy) from None


async def _in_thread(work: Callable[[], Any]) -> Any:
    """A daemon thread, because a pool's thread that hangs would keep the process from ending."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except (SystemExit, StopIteration) as error:  # A future can carry neither.
            outcome.set_exception(RuntimeError(repr(error)))
        except Exception as error:  # noqa: BLE001 (raised again where it is awaited)
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _described(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = frame.filename.startswith("<") or frame.filename == __file__
    where = "" if is_ours else f" ({Path(frame.filename).name}:{frame.lineno})"
    return f"{type(error).__name__}: {one_line(str(error), 300)}{where}"
