"""The program that runs a script's Python in the sandbox. It is passed as text, so it imports nothing of ours."""

import ast
import dataclasses
import importlib.util
import inspect
import json
import math
import os
import sys
import textwrap
from functools import reduce
from pathlib import Path
from typing import Any


def _function(given: "dict[str, Any]") -> Any:
    if "file" in given:
        path = Path(given["file"]).absolute()
        sys.path.insert(0, str(path.parent))
        spec: Any = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(path.stem, module)
        spec.loader.exec_module(module)
        return reduce(getattr, given["function"].split("."), module)
    body = ast.parse(textwrap.dedent(given["code"]).strip()).body
    if len(body) == 1 and isinstance(body[0], ast.Expr):
        body = [ast.Return(body[0].value)]
    tree: Any = ast.parse("def script(output, context): pass")
    tree.body[0].body = body
    names: dict[str, Any] = {"json": json, "math": math}
    exec(compile(ast.fix_missing_locations(tree), "<script>", "exec"), names)
    return names["script"]


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _none(constant: str) -> None:
    return None


def _outcome(given: "dict[str, Any]") -> str:
    fault = "broken"
    try:
        function = _function(given)
        inspect.signature(function).bind(given["output"], given["context"])
        fault = "raised"
        if inspect.iscoroutine(value := function(given["output"], given["context"])):
            value = importlib.import_module("asyncio").run(value)
        if isinstance(value, dict) and isinstance(value.get("metrics"), dict):  # One that is NaN fails no trial.
            value = {**value, "metrics": json.loads(json.dumps(value["metrics"], default=_plain), parse_constant=_none)}
        return json.dumps({"value": value}, default=_plain, allow_nan=False)
    except Exception as error:  # noqa: BLE001 (it is the user's code)
        # What it lacks on this machine says nothing of the output.
        fault = "broken" if isinstance(error, (ImportError, OSError, MemoryError)) else fault
        return json.dumps({fault: f"{type(error).__name__}: {error}"})


if __name__ == "__main__":
    sys.stdout.write("\n" + _outcome(json.loads(sys.stdin.buffer.read())))
    sys.stdout.flush()
    os._exit(0)
