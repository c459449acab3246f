"""Importing and calling a user's Python function, for a target or a check."""

import asyncio
import importlib
import inspect
import re
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Collection, Mapping
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from copy import deepcopy
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import AfterValidator

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.files.formats.storable import valid_text
from casewright.files.storage.files import stamp

Function = Callable[..., Any]
CallResult = tuple[Any, BaseException | None]
"""What a function returned, or what it raised."""
SECONDS_TO_TIDY = 2

_imported: dict[str, tuple[Path, str]] = {}
"""The user's own modules that we imported, each with its file and that file's stamp."""
_searched: set[str] = set()
"""What we added to `sys.path`. It is taken off again, or one project's module could hide another's."""
_loaded: list[tuple[set[str], Path]] = []
"""The modules that there were before the last load, and its folder. A function may import more while it runs."""
_in_users_code = ContextVar("in_users_code", default=False)


class FunctionError(Exception):
    """It raised an exception, or took too long."""

    def __init__(self, cause: str, raised: BaseException | None = None) -> None:
        super().__init__(cause)
        self.raised = raised


def is_in_users_code() -> bool:
    return _in_users_code.get()


def _function_name(text: str) -> str:
    if not re.fullmatch(r"[\w.]+:[\w.]+", text):
        raise ValueError("should be written module:function, as in myapp.agent:answer")
    return text


FunctionName = Annotated[str, AfterValidator(_function_name)]


def module_files(module: str) -> list[str]:
    """Where in a project a module's source may be."""
    stem = module.replace(".", "/")
    return [f"{folder}{stem}{end}" for folder in ("", "src/") for end in (".py", "/__init__.py", "/__main__.py")]


def load_function(name: str, folder: Path) -> Function:
    if not callable(function := load_object(name, folder)):
        raise UsageError("is not a function", place=name, remedy="Name one as module:function.")
    return function  # type: ignore[no-any-return]


def load_object(name: str, folder: Path) -> Any:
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
    _loaded[:] = [(before, folder)]
    try:
        return resolve_name(name)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # noqa: BLE001 (importing runs the user's code)
        remedy = f"It is imported from {folder} or its src folder, by the Python that runs Casewright."
        raise UsageError(f"cannot be imported: {_described(error)}", place=name, remedy=remedy) from None
    finally:
        sys.dont_write_bytecode = writes_no_bytecode
        _note_imports(before, folder)


def _note_imports(before: Collection[str], folder: Path) -> None:
    for module in set(sys.modules).difference(before):
        file = _source_of(sys.modules.get(module))
        if file.is_relative_to(folder) and "site-packages" not in file.parts and not module.startswith("casewright."):
            _imported.setdefault(module, (file, stamp(file)))


def _source_of(module: object) -> Path:
    """A package with no `__init__.py` has only a folder."""
    folders = getattr(getattr(module, "__spec__", None), "submodule_search_locations", None) or ()
    return Path(getattr(module, "__file__", None) or next(iter(folders), ""))


async def call_function(
    function: Function, facts: Mapping[str, Any], *, first: str, timeout: float, optional: Collection[str] = ()
) -> Any:
    """Each parameter gets the fact of its name. A first parameter of any other name gets the fact `first`.

    A fact that is `optional` goes only to a later parameter of its name, and only if that has no default.
    """
    arguments = _arguments(
        function, deepcopy(facts), first, optional
    )  # It may change what it is given, but not the case.
    return await run_function(partial(function, *arguments.args, **arguments.kwargs), timeout)


async def run_function(function: Callable[[], Any], timeout: float) -> Any:
    """In a task of its own, so that whatever it raises or cancels, it ends nothing but itself."""
    loop = asyncio.get_running_loop()
    loop.set_task_factory(loop.get_task_factory() or _task_that_cannot_exit)
    known, task = len(sys.modules), asyncio.create_task(_outcome(function))
    try:
        await asyncio.wait([task], timeout=timeout)
    finally:
        if len(sys.modules) != known and _loaded:
            _note_imports(*_loaded[0])
        if is_late := task.cancel():
            await asyncio.wait([task], timeout=SECONDS_TO_TIDY)
    if is_late:
        raise FunctionError(f"timed out after {timeout:g} s")
    value, error = (None, asyncio.CancelledError()) if task.cancelled() else task.result()
    if error is not None:
        raise FunctionError(_described(error), error)
    return value


async def _outcome(function: Callable[[], Any]) -> CallResult:
    _in_users_code.set(True)
    try:
        value, error = (function(), None) if inspect.iscoroutinefunction(function) else await _in_thread(function)
        return await value if inspect.isawaitable(value) else value, error
    except BaseException as raised:
        if isinstance(raised, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
            raise  # It may be the user's Ctrl-C.
        return None, raised


def _task_that_cannot_exit(loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
    """A `SystemExit` in any task ends the whole loop, also in one that the user's code has started."""

    async def without_exit(awaited: Awaitable[Any]) -> Any:
        try:
            return await awaited
        except SystemExit as error:
            raise RuntimeError(repr(error)) from error

    if not _in_users_code.get():
        return asyncio.Task(work, loop=loop, **options)
    task = asyncio.Task(without_exit(work), loop=loop, **options)
    task.add_done_callback(lambda _: work.close())  # It may be cancelled before it has begun.
    return task


def _arguments(
    function: Function, facts: Mapping[str, Any], first: str, optional: Collection[str]
) -> inspect.BoundArguments:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-ins, such as `str`, do not tell their parameters.
        signature = inspect.signature(lambda value: None)
    parameters = list(signature.parameters.values())
    takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters)
    required = [one.name for one in parameters[1:] if one.default is one.empty]
    facts = {name: value for name, value in facts.items() if name not in optional or name in required}
    named = {name: value for name, value in facts.items() if takes_all or name in signature.parameters}
    leading = [facts[first] for one in parameters[:1] if one.name not in facts and one.kind <= one.VAR_POSITIONAL]
    try:
        return signature.bind(*leading, **named)
    except TypeError as error:
        remedy = f"Give it only parameters named {', '.join(facts)}, or give the others defaults."
        place = getattr(function, "__name__", "the function")
        raise UsageError(f"cannot be called: {error}", place=place, remedy=remedy) from None


async def _in_thread(work: Callable[[], Any]) -> CallResult:
    """A daemon thread, because a pool's thread that hangs would keep the process from ending."""
    outcome: Future[CallResult] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result((work(), None))
        except BaseException as error:  # noqa: BLE001 (it is the user's code)
            outcome.set_result((None, error))

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _described(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    theirs = (one for one in frames if not one.filename.startswith(("<", str(Path(__file__).parent))))
    where = "".join(f" ({Path(one.filename).name}:{one.lineno})" for one in theirs)
    try:
        said = repr(error) if isinstance(error, SystemExit) else f"{type(error).__name__}: {one_line(str(error), 300)}"
    except Exception:  # noqa: BLE001 (its `__str__` is the user's code too)
        said = type(error).__name__
    return valid_text(said.removesuffix(": ") + where)
