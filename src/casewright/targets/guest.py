"""Serves a function from inside the application's own interpreter, with a line of JSON for each call and answer.

Its text is handed to that interpreter, so it uses only the standard library of Python 3.8.
"""

from __future__ import annotations

import asyncio
import dataclasses
import functools
import importlib
import inspect
import json
import os
import sys
import threading
import traceback
from pathlib import Path
from typing import Any


def described(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = "" if frame.filename.startswith("<") else f" ({Path(frame.filename).name}:{frame.lineno})"
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{where}"


def bound(function: Any, facts: dict[str, Any]) -> inspect.BoundArguments:
    """By the rule of `base.functions`, which cannot be imported here."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters)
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
    raise TypeError(f"it returned a {type(value).__name__}, which is neither text nor JSON")


async def awaited(value: Any) -> dict[str, Any]:
    try:
        return {"value": await value}
    except SystemExit as error:  # It would end the loop that every call shares.
        return {"error": described(error)}


def outcome(function: Any, facts: dict[str, Any], loop: asyncio.AbstractEventLoop) -> str:
    try:
        arguments = bound(function, facts)
    except (TypeError, ValueError) as error:
        return json.dumps({"unfit": f"cannot be called: {error}"})
    try:
        value = function(*arguments.args, **arguments.kwargs)
        if inspect.isawaitable(value):
            return json.dumps(asyncio.run_coroutine_threadsafe(awaited(value), loop).result(), default=plain)
        return json.dumps({"value": value}, default=plain)
    except BaseException as error:  # noqa: BLE001 (it is the user's code)
        return json.dumps({"error": described(error)})


def serve(name: str) -> None:
    # The application may print and read as it likes, so the two pipes are taken out of its reach.
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[:0] = [str(Path.cwd()), str(Path.cwd() / "src")]
    del sys.argv[1:]
    module, _, path = name.partition(":")
    function, unfit = None, None
    try:
        function = functools.reduce(getattr, path.split("."), importlib.import_module(module))
    except BaseException as error:  # noqa: BLE001 (it is the user's code)
        unfit = json.dumps({"unfit": f"cannot be imported: {described(error)}"})
    loop, lock = asyncio.new_event_loop(), threading.Lock()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def answer(number: int, facts: dict[str, Any]) -> None:
        line = f"\n[{number}, {unfit or outcome(function, facts, loop)}]\n"
        with lock:
            answers.write(line.encode())
            answers.flush()

    for line in calls:
        threading.Thread(target=answer, args=json.loads(line), daemon=True).start()
    os._exit(0)  # Casewright has gone, and no thread of the application may keep this process alive.


if __name__ == "__main__":
    serve(sys.argv[1])
