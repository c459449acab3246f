"""Calls a provider or a transform that was written for promptfoo, as a command of Casewright's.

Its argument is a JSON file that says what to call. It needs only Python's standard library.
"""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import json
import os
import subprocess
import sys
import traceback
from pathlib import Path
from typing import Any


def call(script: Path, name: str, *arguments: Any) -> Any:
    sys.path.insert(0, str(script.parent))
    spec = importlib.util.spec_from_file_location(script.stem, script)
    if spec is None or spec.loader is None:
        sys.exit(f"{script.name} is not a Python module")
    module = sys.modules[script.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function: Any = module
    for part in name.split("."):
        function = getattr(function, part)
    result = function(*arguments)
    if not inspect.iscoroutine(result):
        return result
    import asyncio

    return asyncio.run(result)


def answer(plan: dict[str, Any], request: dict[str, Any]) -> dict[str, Any]:
    script, prompt = Path(plan.get("script", "")).absolute(), request["input"]
    context = {"vars": request["vars"], "prompt": {"raw": prompt}, "test": {"vars": request["vars"]}}
    if Path(plan["folder"]).is_dir():
        os.chdir(plan["folder"])
    if "takes" in plan:
        with contextlib.suppress(ValueError):
            request["output"] = json.loads(request["output"]) if plan.get("parsed") else request["output"]
        return {"output": call(script, plan["function"], request["output"], context)}
    if "command" in plan:
        words = [*plan["command"], prompt, json.dumps(plan["options"]), json.dumps(context)]
        done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace", check=False)
        if done.returncode or (done.stderr.strip() and not done.stdout.strip()):
            sys.stderr.write(done.stderr)
            sys.exit(done.returncode or 1)
        return {"output": done.stdout.strip()}
    if "script" not in plan:
        return {"output": prompt}
    result = call(script, plan["function"], prompt, plan["options"], context)
    if not isinstance(result, dict) or result.get("error") or result.get("output") is None:
        sys.exit(f"{script.name} gave no output: {result.get('error', result) if isinstance(result, dict) else result}")
    tokens = result.get("tokenUsage") or {}
    usage = {"input_tokens": tokens.get("prompt"), "output_tokens": tokens.get("completion")}
    return {"output": result["output"], "usage": None if None in usage.values() else usage}


def in_short(error: Exception) -> str:
    """A run shows one line of what a program said, and a traceback would crowd out the cause."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    said = traceback.format_exception_only(type(error), error)[-1].strip()
    remedy = " The target's `sandbox` in casewright.toml says what it may use." * isinstance(error, OSError)
    return f"{said} ({Path(frame.filename).name}, line {frame.lineno}).{remedy}"


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        try:
            reply = answer(json.loads(Path(sys.argv[1]).read_bytes()), json.load(sys.stdin.buffer))
        except Exception as error:  # noqa: BLE001 (the user's code can raise anything)
            sys.exit(in_short(error))
    if not isinstance(reply["output"], (str, type(None))):  # As JavaScript writes it, which the checks expect.
        reply["output"] = json.dumps(reply["output"], separators=(",", ":"), ensure_ascii=False)
    sys.stdout.write("\n" + json.dumps(reply))
