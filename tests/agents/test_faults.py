"""One fault costs one trial at most, and nothing that a run started outlives it."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.agents.conftest import asking, calling, obedient, trials_of
from tests.support import running, wait_for

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc, and needs any bytes as a file's name")
ODD = """
    def odd(self, code: str):
        import asyncio, itertools, sys
        cycle = []
        cycle.append(cycle)
        def throw(error):
            raise error
        return eval(code)
"""


def test_whatever_a_tool_returns_or_raises_the_model_gets_a_result(shop):
    shop.write("shop.py", shop.read("shop.py") + ODD)
    expected = {
        "b'plain'": "plain",
        "['caf' + chr(0xDCE9)]": '["caf\ufffd"]',
        "(n for n in (1, 2))": "[1, 2]",
        "bytes([255])": "neither text nor JSON",
        "cycle": "nested more than 64",
        "(1 / n for n in (1, 0))": "ZeroDivisionError",
        "itertools.count()": "more than 1,000,000 items",
        "throw(asyncio.CancelledError())": "CancelledError",
        "throw(ValueError(chr(0xDCE9)))": "ValueError: \ufffd",
        "sys.exit(0)": "SystemExit(0)",
    }
    shop.apply([{"id": f"c{n}", "input": asking(("odd", {"code": code}))} for n, code in enumerate(expected)])
    trials = trials_of(shop)
    for trial, result in zip(trials, expected.values(), strict=True):
        assert result in trial["output"]
    assert [bool(trial["tool_calls"][0].get("failed")) for trial in trials] == [False] * 3 + [True] * 7


@pytest.mark.parametrize(("depth", "outcome"), [(300, "failed"), (5000, "ungraded")])
def test_arguments_that_are_nested_too_deeply_cost_their_trial(shop, server, depth, outcome):
    deep = calling(("find_order", '{"number": ' + "[" * depth + "]" * depth + "}"))
    server.answer = lambda call: deep if call.text == "deep" else obedient(call)
    shop.apply([{"id": "a", "input": "deep"}, {"id": "b", "input": "flat"}])
    broken, whole = trials_of(shop, code=None)
    assert whole["output"] == "re: flat"
    assert broken["outcome"] == outcome


def test_half_a_surrogate_pair_is_stored_as_the_replacement_character(shop, server):
    server.answer = lambda call: "half \ud83d"
    shop.write("grade.py", "def check(output): return False, chr(0xDCE9)")
    shop.apply([{"id": "a", "input": "q", "checks": [{"type": "python", "function": "grade:check"}]}])
    [trial] = trials_of(shop)
    assert (trial["output"], trial["outcome"]) == ("half \ufffd", "failed")


@on_linux
def test_a_targets_file_whose_name_is_not_unicode_is_part_of_it(here):
    here.write("data/caf\udce9.txt", "one")
    here.function("agent", "return os.listdir(os.path.dirname(__file__) + '/data')[0]", files=["data"])
    here.apply([{"id": "a", "input": "q"}, {"id": "b", "input": "q"}])
    assert trials_of(here, "--max-calls", 1, code=5)[0]["output"] == "caf\ufffd.txt"
    here.write("data/caf\udce9.txt", "two")
    assert "the file data/caf" in here.run("run", "--resume", "r", code=2).err
    here.write("data/caf\udce9.txt", "one")
    assert here.json("run", "--resume", "r")["calls"] == 1


def test_an_exception_that_nobody_foresaw_costs_one_trial(here, monkeypatch):
    from casewright.targets.python import functions

    read = functions.read_returned
    monkeypatch.setattr(functions, "read_returned", lambda value, request: read({"b": "fine"}[value], request))
    here.function("agent", "return input")
    here.apply([{"id": "a", "input": "a"}, {"id": "b", "input": "b"}])
    broken, whole = trials_of(here, code=None)
    assert "a bug in Casewright" in broken["void"] and whole["output"] == "fine"


PARENT = """
import pathlib, subprocess, sys, time
from mcp.server.mcpserver import MCPServer

subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(90)", sys.argv[1]], stdout=subprocess.DEVNULL)
server = MCPServer("parent", log_level="ERROR")

@server.tool()
def wait(seconds: int) -> str:
    pathlib.Path("called").touch()
    time.sleep(seconds)
    return "done"

server.run()
"""


def with_a_server(shop, seconds):
    """Returns what the server and its child have among their arguments."""
    mark = str(shop.write("parent.py", PARENT)) + ".mark"
    command = json.dumps(["{python}", "parent.py", mark])
    shop.edit("casewright.toml", '"python"\nobject = "shop:Shop"\nstate = "snapshot"', f'"mcp"\ncommand = {command}')
    shop.apply([{"id": "a", "input": asking(("wait", {"seconds": seconds}))}])
    return mark


@on_linux
def test_a_servers_child_ends_with_it(shop):
    mark = with_a_server(shop, 0)
    assert trials_of(shop)[0]["output"] == "done"
    wait_for(lambda: not running(mark))


@on_linux
@pytest.mark.parametrize(("name", "code"), [("SIGHUP", 5), ("SIGTERM", 5), ("SIGKILL", -9)])
def test_no_server_outlives_a_run_that_is_ended(shop, name, code):
    mark = with_a_server(shop, 90)
    with shop.spawn("run") as process:
        wait_for((shop.root / "called").exists)
        assert running(mark)
        process.send_signal(getattr(signal, name))
        assert process.wait() == code
    wait_for(lambda: not running(mark))


KEYS = [(b"Runs", b"n"), (b"would make", b"\x13")]
"""What the workbench shows, and the keys that then lead to a run."""
IN_A_TERMINAL = """
import os, sys
os.login_tty(int(sys.argv[1]))
os.execv(sys.executable, [sys.executable, "-m", "casewright", *sys.argv[2:]])
"""


@on_linux
@pytest.mark.parametrize("face", ["run", "open runs"])
def test_closing_the_terminal_ends_the_run_and_its_programs(here, face):
    here.program(
        "agent", "os.execv(sys.executable, ['idle', '-S', '-c', 'import time; time.sleep(90)', os.getcwd() + '.mark'])"
    )
    here.apply([{"id": "a", "input": "q"}])
    mark, (ours, theirs), shown = f"{here.root}.mark", os.openpty(), bytearray()
    os.set_blocking(ours, False)

    def until(condition):
        def holds():
            with suppress(BlockingIOError):
                shown.extend(os.read(ours, 65536))
            return condition()

        wait_for(holds)

    command = [sys.executable, "-c", IN_A_TERMINAL, str(theirs), *face.split()]
    with subprocess.Popen(command, cwd=here.root, pass_fds=[theirs], env=os.environ | {"TERM": "xterm"}) as process:
        try:
            os.close(theirs)
            for awaited, keys in KEYS if face != "run" else ():
                until(lambda awaited=awaited: awaited in shown)
                shown.clear()
                os.write(ours, keys)
            until(lambda: running(mark))
            os.close(ours)
            assert process.wait(30) == (5 if face == "run" else 0)
        finally:
            process.kill()
    wait_for(lambda: not running(mark))
