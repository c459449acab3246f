"""The program that runs a reply's code and then its tests. It is passed as text to any Python 3, in the sandbox.

It prints a token as it starts, and again with the fault, if any, as it ends. Code that exits early prevents the second.
"""

import contextlib
import json
import os
import sys
import textwrap
import traceback
from types import CodeType

REPLY, TESTS = "the reply", "the tests"


def _programs(prelude: str, code: str) -> "list[CodeType]":
    """The reply is a whole program, or the rest of the function that the prelude begins."""
    begun = prelude.rstrip("\n") + "\n"
    try:
        whole = [compile(code, REPLY, "exec")]
    except SyntaxError:
        # A body may have lost the indentation of its first line, or of all.
        for body in (code, "    " + code, textwrap.indent(code, "    ")) if prelude else ():
            with contextlib.suppress(SyntaxError):
                return [compile(begun + body, REPLY, "exec")]
        raise
    for ending in ("", "    pass"):
        with contextlib.suppress(SyntaxError):
            return [compile(begun + ending, "the prelude", "exec"), *whole]
    return whole


def _fault(error: BaseException, tests: str) -> str:
    said = "exited before its tests had finished" if isinstance(error, SystemExit) else type(error).__name__
    said += f": {error}" if str(error) and not isinstance(error, SystemExit) else ""
    lines = [frame.lineno or 1 for frame in traceback.extract_tb(error.__traceback__) if frame.filename == TESTS]
    return said + (", at " + tests.split("\n")[lines[-1] - 1].strip() if lines else "")


def main() -> None:
    given = json.loads(sys.stdin.buffer.read())
    os.dup2(1, 2)  # So that the limit on output holds for both.
    answer, leave, fault = os.fdopen(os.dup(1), "w"), os._exit, ""
    os.write(1, given["token"].encode())
    # Under another name than __main__, so that a demonstration at the end of the reply is not run.
    module = sys.modules["solution"] = type(sys)("solution")
    try:
        for program in _programs(given["prelude"], given["code"]):
            exec(program, vars(module))
        vars(module)["__name__"] = "__main__"
        exec(compile(given["tests"], TESTS, "exec"), vars(module))
    except BaseException as error:  # noqa: BLE001 (whatever the reply raises is its failure)
        fault = _fault(error, given["tests"])
    answer.write(f"\n{given['token']} {json.dumps(fault[:1000])}\n")
    answer.flush()
    leave(0)  # Without waiting for the reply's threads.


if __name__ == "__main__":
    main()
