import json
import textwrap

import pytest

from tests.support import needs_sandbox

PROMPT = 'from math import floor\n\n\ndef half(n):\n    """Half of n, rounded down."""\n'
TEST = "def check(candidate):\n    assert candidate(4) == 2\n    assert candidate(5) == 2\n"
RIGHT = "def half(n):\n    return floor(n / 2)\n"
EARLY = "exited before its tests had finished"
REPLIES = {
    "body": ("    m = n / 2\n    return floor(m)\n", ""),
    "stripped": ("m = n / 2\n    return floor(m)", ""),
    "unindented": ("m = n / 2\nreturn floor(m)", ""),
    "whole": (f"from __future__ import annotations\n{RIGHT}if __name__ == '__main__':\n    input()\n", ""),
    "chat": (f"Here:\r\n```Python\n{RIGHT}```\nUse it so:\n```python\n>>> half(2)\n```\n```text\n1\n```", ""),
    "listed": ("1. Write:\n" + textwrap.indent(f"```python\n{RIGHT}```", "    "), ""),
    "tested": (f"```py\n{RIGHT}```\n```py\nfrom mine import half\ndef test_half():\n    assert half(2)\n```", ""),
    "wrong": ("    return n / 2", "AssertionError, at assert candidate(5) == 2"),
    "prose": ("I cannot do that.", "SyntaxError"),
    "exit": (RIGHT + "exit(0)", EARLY),
    "hard-exit": ("    import os; os._exit(0)", EARLY),
    "flood": (RIGHT + "import sys\nwhile True: sys.stderr.write('x' * 2**20)", "printed more than the limit"),
    "greedy": ("    return len(bytearray(2**33))", "MemoryError"),
}


def lines_of(here):
    here.function("bot", "return json.load(open(os.path.join(os.path.dirname(__file__), 'replies.json')))[case]")
    found = here.json("run", "--name", "r")
    assert found["complete"] and not found["void"]
    return {one["case"]: one["lines"][0] for one in here.json("runs", "show", "r", "--trials")["results"]}


@needs_sandbox
def test_humaneval_imports_and_each_bad_reply_fails_only_its_own_trial(here):
    rows = [{"task_id": name, "prompt": f"# {name}\n{PROMPT}", "entry_point": "half", "test": TEST} for name in REPLIES]
    here.write("problems.jsonl", "\n".join(map(json.dumps, rows)))
    here.write("replies.json", {name: reply for name, (reply, _) in REPLIES.items()})
    here.run("dataset", "import", "problems.jsonl", "--why", "a test")
    lines = lines_of(here)
    for name, (_, fault) in REPLIES.items():
        assert lines[name]["grade"] == ("fail" if fault else "pass") and fault in lines[name]["automatic"].get(
            "reason", ""
        ), name


@needs_sandbox
def test_an_endless_loop_fails_and_the_project_is_out_of_reach(here):
    check = {"type": "code", "tests": "assert found"}
    looking = f"import os; found = os.listdir({str(here.root / 'dataset')!r})"
    checks = {"loop": check | {"timeout": 0.3}, "confined": check, "free": check | {"sandbox": False}}
    here.apply([{"id": name, "input": name, "checks": [one]} for name, one in checks.items()])
    here.write("replies.json", {"loop": "while True: pass", "confined": looking, "free": looking})
    here.write("casewright.toml", "[checks]\nsandbox = false\n")
    lines = lines_of(here)
    assert [lines[name]["grade"] for name in checks] == ["fail", "fail", "pass"]
    assert lines["loop"]["automatic"]["reason"] == "timed out after 0.3 s"


@pytest.mark.parametrize(("tests", "cause"), [("def test_it():\n    assert f()", "call nothing"), ("(", "not Python")])
def test_tests_that_could_not_fail_a_reply_are_refused(here, tests, cause):
    with pytest.raises(Exception, match=cause):
        here.apply([{"id": "a", "input": "x", "checks": [{"type": "code", "tests": tests}]}])
