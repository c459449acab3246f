"""Serves a function from inside the application's own interpreter, with a line of JSON for each call and answer.

Its text is handed to that interpreter, so it uses only the standard library of Python 3.8.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import enum
import functools
import importlib
import inspect
import json
import os
import signal
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Iterator
from decimal import Decimal
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

RECORDER = "_casewright_recorder"
"""What `targets.recorder` is called in that interpreter. Its modules are the first line that is sent."""


def message_of(error: BaseException) -> str:
    try:
        return " ".join(str(error).split())[:5000]
    except Exception:  # noqa: BLE001 (it is the user's code)
        return ""


def described(error: BaseException) -> str:
    """Casewright shortens it, since it could not recognise what a cut had left of a key."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = "" if frame.filename.startswith("<") else f" ({Path(frame.filename).name}:{frame.lineno})"
    return f"{type(error).__name__}: {message_of(error)}{where}"


def status_of(error: BaseException) -> int | None:
    """The HTTP status, wherever an SDK keeps it."""
    with contextlib.suppress(Exception):
        response = getattr(error, "response", None)
        found = [getattr(one, name, None) for one in (error, response) for name in ("status_code", "status")]
        if isinstance(response, dict):
            found.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
        if hasattr(error, "response") or hasattr(error, "headers"):
            found.append(getattr(error, "code", None))
        return next((int(one) for one in found if isinstance(one, int) and 400 <= one < 600), None)
    return None


def chain_of(error: BaseException | None, room: int = 8) -> list[dict[str, Any]]:
    """An exception and those that it wraps, as `targets.outages` reads them. One that was being handled is not."""
    chain: list[dict[str, Any]] = []
    while error is not None and len(chain) < 50:
        classes = [f"{one.__module__}.{one.__name__}" for one in type(error).__mro__]
        is_group = room and any(one.endswith(".BaseExceptionGroup") for one in classes)
        members = [chain_of(one, room - 1) for one in getattr(error, "exceptions", ())] if is_group else []
        chain.append({"classes": classes, "message": message_of(error), "status": status_of(error), "members": members})
        wrapped = next((one for one in error.args if isinstance(one, BaseException)), None)
        error = wrapped if error.__cause__ is None else error.__cause__
    return chain


def failure(error: BaseException) -> dict[str, Any]:
    return {"error": described(error), "raised": chain_of(error)}


def bound(function: Any, facts: dict[str, Any], optional: list[str]) -> inspect.BoundArguments:
    """By the rule of `base.functions`, which cannot be imported here."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters)
    required = [one.name for one in parameters[1:] if one.default is one.empty]
    facts = {name: value for name, value in facts.items() if name not in optional or name in required}
    leading = [facts["prompt"] for one in parameters[:1] if one.name not in facts and one.kind <= one.VAR_POSITIONAL]
    return signature.bind(
        *leading, **{key: one for key, one in facts.items() if takes_all or key in signature.parameters}
    )


def plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, (set, frozenset, Iterator)):
        return list(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (Decimal, PurePath, uuid.UUID)):
        return str(value)
    if getattr(value, "ndim", None) == 0:  # One of NumPy's numbers.
        return value.item()
    raise TypeError(f"it returned a {type(value).__name__}, which is neither text nor JSON")


async def awaited(value: Any) -> dict[str, Any]:
    try:
        return {"value": await value}
    except BaseException as error:  # noqa: BLE001 (it is the user's code)
        return failure(error)


def turn(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with contextlib.suppress(SystemExit, KeyboardInterrupt):  # One task's would end the loop that all calls share.
            loop.run_forever()


def outcome(
    function: Any, facts: dict[str, Any], optional: list[str], loop: asyncio.AbstractEventLoop, recording: Any
) -> str:
    try:
        arguments = bound(function, facts, optional)
    except (TypeError, ValueError) as error:
        return json.dumps({"unfit": f"cannot be called: {error}"})
    try:
        started = time.perf_counter()
        with recording() as recorded:
            value = function(*arguments.args, **arguments.kwargs)
            if inspect.isawaitable(value):
                answer = asyncio.run_coroutine_threadsafe(awaited(value), loop).result()
            else:  # A generator's code has yet to run.
                answer = {"value": list(value) if isinstance(value, Iterator) else value}
        answer.update(seconds=time.perf_counter() - started, recording=recorded and recorded.to_json())
        return json.dumps(answer, default=plain)
    except BaseException as error:  # noqa: BLE001 (it is the user's code)
        return json.dumps(failure(error))


class SentPackage:
    """Imports a package from the texts of its modules, since this interpreter may not see Casewright's files."""

    def __init__(self, name: str, texts: dict[str, str]) -> None:
        self._name = name
        self._texts = {name if stem == "__init__" else f"{name}.{stem}": text for stem, text in texts.items()}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name == self._name) if name in self._texts else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = f"<{self._name}>/{module.__name__.rpartition('.')[2]}.py"
        exec(compile(self._texts[module.__name__], module.__file__, "exec"), vars(module))


def serve(name: str) -> None:
    # The application may print and read as it likes, so the two pipes are taken out of its reach.
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.meta_path.insert(0, SentPackage(RECORDER, json.loads(calls.readline())))
    recorded = importlib.import_module(f"{RECORDER}.calls").recorded
    recording = importlib.import_module(f"{RECORDER}.spans").recording
    sys.path[:0] = [str(Path.cwd()), str(Path.cwd() / "src")]
    del sys.argv[1:]
    module, _, path = name.partition(":")
    function, unfit = None, None
    try:
        function = functools.reduce(getattr, path.split("."), importlib.import_module(module))
        function = recorded(function) if callable(function) else function
    except BaseException as error:  # noqa: BLE001 (it is the user's code)
        unfit = json.dumps({"unfit": f"cannot be imported: {described(error)}"})
    loop, lock = asyncio.new_event_loop(), threading.Lock()
    threading.Thread(target=turn, args=[loop], daemon=True).start()

    def answer(number: int, facts: dict[str, Any], optional: list[str]) -> None:
        line = f"\n[{number}, {unfit or outcome(function, facts, optional, loop, recording)}]\n"
        with lock:
            answers.write(line.encode())
            answers.flush()

    for line in calls:
        threading.Thread(target=answer, args=json.loads(line), daemon=True).start()
    # Casewright has gone, and no thread or child of the application may stay.
    if sys.platform != "win32":  # Its group is its own.
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    serve(*sys.argv[1:])
