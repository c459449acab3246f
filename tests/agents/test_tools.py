import socket
import subprocess
import sys

import pytest

from tests.agents.conftest import asking, calling, trials_of
from tests.model_server import message
from tests.support import needs_sandbox, picked, wait_for

FIND, CANCEL = ("find_order", {"number": 7}), ("cancel", {"number": 7})


def test_the_loop_runs_until_the_model_answers(shop, server):
    shop.apply([{"id": "a", "input": asking(FIND), "checks": [{"type": "contains", "value": "open"}]}])
    [trial] = trials_of(shop)
    assert trial["messages"][1:] == [
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"id": "k0", "name": "find_order", "input": {"number": 7}}],
        },
        {"role": "tool", "tool_call_id": "k0", "content": '{"status": "open"}'},
        {"role": "assistant", "content": '{"status": "open"}'},
    ]
    assert picked(trial, "outcome", "cost", "usage") == ["passed", 0.04, {"input_tokens": 20, "output_tokens": 10}]
    offered = {one["function"]["name"]: one["function"] for one in server.calls[0].body["tools"]}
    assert list(offered) == ["cancel", "find_order"]
    assert offered["find_order"]["description"] == "The state of an order."
    assert offered["cancel"]["parameters"]["required"] == ["number"]
    assert not (shop.root / "runs/r/steps.jsonl").exists()


def test_each_trial_has_its_own_state(shop):
    shop.apply([{"id": "a", "input": asking(CANCEL, FIND)}, {"id": "b", "input": asking(FIND)}])
    trials = trials_of(shop, "--trials", 2)
    assert [one["output"] for one in trials] == ['was open | {"status": "cancelled"}'] * 2 + ['{"status": "open"}'] * 2
    assert [one["state"]["shop"]["orders"]["7"] for one in trials] == ["cancelled"] * 2 + ["open"] * 2


def test_a_failure_goes_back_to_the_model(shop):
    calls = [("find_order", {"number": 8}), ("find_order", {"number": "x"}), ("find_order", "{oops"), ("snapshot", {})]
    shop.apply([{"id": "a", "input": asking(*calls)}])
    [trial] = trials_of(shop)
    starts = ["KeyError: 8", "The arguments are not valid: number", "The arguments are not a JSON", "There is no tool"]
    assert [said[: len(start)] for said, start in zip(trial["output"].split(" | "), starts, strict=True)] == starts
    assert [call["failed"] for call in trial["tool_calls"]] == [True] * 4


def test_a_loop_that_reaches_its_limit_fails_and_says_so(shop, server):
    shop.apply([{"id": "a", "input": "q", "checks": [{"type": "process", "count": "find_order", "min": 1}]}])
    shop.edit("casewright.toml", "retries = 0", "max_steps = 3")
    server.answer = lambda call: calling(FIND)
    [trial] = trials_of(shop)
    assert picked(trial, "outcome", "faults") == ["failed", ["it reached its limit of 3 steps without an answer"]]
    assert "1 × it reached its limit of 3 steps" in shop.run("runs", "show", "r").out
    assert len(server.calls) == 3


def test_recorded_results_are_replayed_and_none_is_invented(here, server):
    results = [{"name": "find_order", "input": {"number": 7}, "result": text} for text in ("first", "second")]
    here.apply([{"id": "a", "input": "q", "tool_results": results}])
    here.model("agent", server)
    other = ("find_order", {"number": 8})
    server.answer = lambda call: calling(FIND, FIND, FIND, other) if call.text == "q" else "done"
    [trial] = trials_of(here)
    said = [one["content"] for one in trial["messages"] if one["role"] == "tool"]
    assert said == ["first", "second", "second", "No result was recorded for this call."]
    [tool] = server.calls[0].body["tools"]
    assert tool["function"]["parameters"] == {"type": "object", "properties": {"number": {"type": "integer"}}}


def test_tools_in_params_are_only_recorded(shop, server):
    shop.edit("casewright.toml", "retries = 0", 'params = { tools = [{ function = { name = "own" } }] }')
    shop.apply([{"id": "a", "input": asking(("own", {})), "turns": [{"user": "And?"}]}])
    [trial] = trials_of(shop)
    assert [one["role"] for one in trial["messages"]] == ["user", "assistant", "user", "assistant"]
    assert "tool_calls" not in server.calls[1].body["messages"][1]


def test_anthropic_gets_its_thoughts_back_and_all_results_in_one_message(shop, server):
    shop.edit("casewright.toml", 'kind = "openai"', 'kind = "anthropic"')
    shop.apply([{"id": "a", "input": "q"}])
    uses = [{"type": "tool_use", "id": f"t{n}", "name": "find_order", "input": {"number": n}} for n in (7, 8)]
    blocks = [{"type": "thinking", "thinking": "Hm.", "signature": "s1g"}, *uses]
    server.answer = lambda call: "done" if call.body["messages"][1:] else message(*blocks, stop_reason="tool_use")
    assert trials_of(shop)[0]["output"] == "done"
    _, own, results = server.calls[1].body["messages"]
    assert own["content"] == blocks
    assert [(one["tool_use_id"], "is_error" in one) for one in results["content"]] == [("t7", False), ("t8", True)]
    assert "s1g" not in shop.read("runs/r/trials.jsonl")


def test_the_cache_works_step_by_step(shop, server):
    shop.apply([{"id": "a", "input": asking(FIND)}])
    assert [shop.json("run", "--cache")["calls"] for _ in range(2)] == [2, 0]
    shop.edit("shop.py", '"open"', '"shipped"')
    assert shop.json("run", "--cache")["calls"] == 1
    shop.edit("shop.py", "The state of an order.", "Look an order up.")
    assert shop.json("run", "--cache")["calls"] == 2


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('tools = ["shop"]', 'tools = ["shpo"]', "Did you mean shop?"),
        ("shop:Shop", "shop:Nothing", "cannot be imported"),
        ('"snapshot"', '"snapshto"', "Did you mean snapshot?"),
    ],
)
def test_tools_that_cannot_work_are_refused_before_any_call(shop, server, old, new, said):
    shop.apply([{"id": "a", "input": "q"}])
    shop.edit("casewright.toml", old, new)
    assert said in shop.run("run", code=2).err
    assert (server.calls, shop.json("runs", "ls")) == ([], [])


@pytest.mark.parametrize("named", ["plain", "plain:double"])
def test_functions_are_tools_too(shop, named):
    shop.write("plain.py", "from os.path import join\ndef double(n: int):\n    return 2 * n\n")
    shop.edit("casewright.toml", '"shop:Shop"\nstate = "snapshot"', f'"{named}"')
    shop.apply([{"id": "a", "input": asking(("double", {"n": "4"}), ("join", {}))}])
    assert trials_of(shop)[0]["output"] == "8 | There is no tool 'join'. Choose from: double."


SERVER = """
import os, sys
from mcp.server.mcpserver import MCPServer

server, notes = MCPServer("notes", log_level="ERROR"), []

@server.tool()
def add(text: str) -> int:
    notes.append(text)
    return len(notes)

@server.tool()
def fail() -> str:
    raise ValueError("no")

@server.tool()
def crash() -> str:
    print("out of luck", file=sys.stderr, flush=True)
    os._exit(3)

@server.tool()
def dump() -> dict:
    return {"notes": notes}

server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
"""


def served(shop, address):
    shop.write("notes.py", SERVER)
    shop.edit(
        "casewright.toml", '"python"\nobject = "shop:Shop"\nstate = "snapshot"', f'"mcp"\n{address}\nstate = "dump"'
    )


def test_an_mcp_server_is_started_for_each_trial_and_voids_the_one_that_it_breaks_in(shop, server):
    served(shop, 'command = ["{python}", "notes.py"]')
    add = ("add", {"text": "x"})
    shop.apply([{"id": "a", "input": asking(add, add, ("fail", {}))}, {"id": "b", "input": asking(add, ("crash", {}))}])
    whole, broken = trials_of(shop, code=5)
    assert whole["output"].startswith("1 | 2 | ")
    assert (whole["tool_calls"][2]["failed"], whole["state"]) == (True, {"shop": {"notes": ["x", "x"]}})
    assert broken["outcome"] == "void" and "out of luck" in broken["void"]
    assert [one["function"]["name"] for one in server.calls[0].body["tools"]] == ["add", "fail", "crash"]


@needs_sandbox
def test_a_confined_mcp_server_has_neither_the_project_nor_our_variables(shop, monkeypatch):
    monkeypatch.setenv("USER", "someone")
    served(shop, 'command = ["{python}", "notes.py"]\nsandbox = true')
    shop.edit("notes.py", '{"notes": notes}', '{"files": os.listdir(), "user": os.environ.get("USER") or None}')
    shop.apply([{"id": "a", "input": asking(("add", {"text": "x"}))}])
    assert picked(trials_of(shop)[0], "output", "state") == ["1", {"shop": {"files": ["notes.py"], "user": None}}]
    assert "Confined by a sandbox" in shop.run("runs", "show", "r").out


def test_a_tool_server_whose_sandbox_cannot_start_stops_the_run_before_any_call(shop, server, monkeypatch):
    served(shop, 'command = ["{python}", "notes.py"]\nsandbox = true')
    shop.apply([{"id": "a", "input": "Hello"}])
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert "there is none for Windows" in shop.run("run", code=2).err and not server.calls
    assert "there is none for Windows" in shop.run("doctor", code=1).out


def test_an_mcp_server_over_http(shop):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = free.getsockname()
    served(shop, f'url = "http://127.0.0.1:{address[1]}/mcp"')
    shop.apply([{"id": "a", "input": asking(("add", {"text": "x"}))}])

    def is_up():
        with socket.socket() as client:
            return client.connect_ex(address) == 0

    with subprocess.Popen([sys.executable, "notes.py", str(address[1])], cwd=shop.root) as process:
        try:
            wait_for(is_up)
            assert trials_of(shop)[0]["output"] == "1"
        finally:
            process.kill()
    assert "the tool server" in trials_of(shop, name="down", code=5)[0]["void"]


def test_a_state_check_that_could_never_be_graded_is_refused_before_any_call(shop, server):
    shop.apply([{"id": "a", "input": "q", "checks": [{"type": "state", "path": "orders.7", "equals": "open"}]}])
    shop.edit("casewright.toml", 'state = "snapshot"', "")
    assert "a: checks the tools' state" in shop.run("run", code=2).err
    assert not server.calls
