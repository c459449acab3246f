"""The program that calls a check's function in the sandbox. It is passed as text, so it imports nothing of ours."""

import importlib
import inspect
import json
import os
import sys
import traceback
from functools import reduce
from pathlib import Path
from typing import Any


def _described(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = "" if frame.filename.startswith("<") else f" ({Path(frame.filename).name}:{frame.lineno})"
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{where}"


def _outcome(name: str, facts: "dict[str, Any]") -> "dict[str, Any]":
    module, _, path = name.partition(":")
    try:
        function: Any = reduce(getattr, path.split("."), importlib.import_module(module))
    except BaseException as error:  # noqa: BLE001 (it is the user's code)
        return {"unfit": f"cannot be imported: {_described(error)}"}
    try:
        parameters = (signature := inspect.signature(function)).parameters
        kinds = [one.kind for key, one in list(parameters.items())[:1] if key not in facts]
        takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
        named = {key: one for key, one in facts.items() if takes_all or key in parameters}
        given = signature.bind(*(facts["output"] for one in kinds if one <= inspect.Parameter.VAR_POSITIONAL), **named)
    except (TypeError, ValueError) as error:
        return {"unfit": f"cannot be called: {error}"}
    return {"reads_calls": "tool_calls" in parameters, **_called(function, given)}


def plain_verdict(value: Any) -> Any:
    """With Python's own booleans and numbers in place of NumPy's."""
    if isinstance(value, dict):
        return {key: _scalar(one) for key, one in value.items()}
    return tuple(map(_scalar, value)) if isinstance(value, tuple) else _scalar(value)


def _scalar(value: Any) -> Any:
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _number(value: Any) -> "float | None":
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _called(function: Any, given: inspect.BoundArguments) -> "dict[str, Any]":
    try:
        if inspect.iscoroutine(value := function(*given.args, **given.kwargs)):
            value = importlib.import_module("asyncio").run(value)
        if isinstance(value := plain_verdict(value), dict):
            return {"value": json.loads(json.dumps(value, default=_number))}
        if isinstance(value, (tuple, list)) and len(value) == 2 and isinstance(value[0], bool):
            return {"value": [value[0], str(value[1])]}
        return {"value": value} if isinstance(value, bool) else {"other": repr(value)}
    except BaseException as error:  # noqa: BLE001 (it is the user's code)
        return {"error": _described(error)}


def main() -> None:
    facts, answer = json.loads(sys.stdin.buffer.read()), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # The function may print.
    sys.path[:0] = [str(Path.cwd()), str(Path.cwd() / "src")]
    answer.write(f"\n{json.dumps(_outcome(sys.argv[1], facts))}")
    answer.flush()
    os._exit(0)  # Without waiting for the function's threads.


if __name__ == "__main__":
    main()
