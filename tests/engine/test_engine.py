"""Arms side by side, and what a run records of its origin, its conversations and its scores."""

import json
import threading
import time

from tests.model_server import Raw, completion
from tests.support import picked


def run_two_arms(here, concurrency):
    prompts = ",".join(str(here.write(f"{name}.md", name)) for name in ("old", "new"))
    here.run("run", "--prompts", prompts, "--concurrency", concurrency)


def arm_of(call):
    return call.body["messages"][0]["content"]


def test_arms_take_turns(ten, server):
    run_two_arms(ten, 1)
    assert list(map(arm_of, server.calls)) == ["old", "new"] * 10


def test_a_slow_arm_does_not_hold_up_the_other(ten, server):
    others_done, held = threading.Event(), []

    def answer(call):
        if list(map(arm_of, server.calls)).count("new") == 10:
            others_done.set()
        if arm_of(call) == "old":
            held.append(others_done.wait(10))
        return call.text

    server.answer = answer
    run_two_arms(ten, 2)
    assert held == [True] * 10


def test_a_rate_limit_that_one_caller_meets_pauses_the_others_of_its_endpoint(here, server):
    here.apply([{"id": f"c{n}", "input": f"q{n}", "rubric": ["is right"]} for n in range(2)])
    here.model("m", server)
    here.model("j", server)
    times, limited = {}, threading.Event()

    def answer(call):
        times.setdefault(call.body["model"], []).append(time.monotonic())
        if call.text == "q0" and not limited.is_set():
            times["limited"] = time.monotonic()
            limited.set()
            return Raw({}, 429, {"retry-after": "0.4"})
        if call.text == "q1":  # Its answer, and so its judging, comes during the pause.
            limited.wait(10)
            time.sleep(0.1)
        return '{"r1": "pass"}' if call.body["model"] == "j" else "a"

    server.answer = answer
    assert here.json("run", "--target", "m", "--judge", "j")["passed"] == 2
    assert min(times["j"]) >= times["limited"] + 0.4


def test_one_reply_is_a_conversation(ten, server):
    call = {"id": "k1", "function": {"name": "find", "arguments": '{"n": 7}'}}
    server.answer = lambda _: completion("Looking.", "tool_calls", tool_calls=[call])
    ten.run("run", "--name", "r", "--id", "c0", "--prompt", ten.write("p.md", "Be brief."))
    [trial] = ten.json("runs", "show", "r", "--trials")["results"]
    assert trial["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "q0"},
        {"role": "assistant", "content": "Looking.", "tool_calls": [{"id": "k1", "name": "find", "input": {"n": 7}}]},
    ]
    assert trial["tool_calls"] == [{"name": "find", "input": {"n": 7}}]
    assert picked(trial["steps"][0], "message", "usage", "latency") == [2, trial["usage"], trial["latency"]]


def test_a_run_says_where_it_came_from_once(ten):
    ten.run("run", "--name", "r", "--id", "c0")
    header = json.loads(ten.read("runs/r/run.json"))
    assert picked(header["origin"], "kind", "revision") == ["dataset", 1]
    assert header["version"] == 3 and not header.keys() & {"dataset_rev", "criteria", "suite", "split"}


def test_the_mean_score_stands_beside_the_pass_rate_only_where_they_differ(ten):
    assert "mean score" not in ten.run("run").out
    ten.run("dataset", "update", "c9", "--check-add", "contains=q9", "--why", "half right")
    assert "70.0% (40%–89%) · mean score 75.0%" in ten.run("run", "--name", "r").out
    assert picked(ten.json("runs", "show", "r"), "pass_rate", "mean_score") == [0.7, 0.75]


def test_the_mean_score_of_a_prompts_run_is_the_prompts_score(ten):
    ten.run("prompt", "init", "s", "--no-smoke")
    ten.edit("prompts/s/suite.yaml", "name: c9\n", "name: c9\n  weight: 4\n")
    ten.edit("prompts/s/suite.yaml", "name: c0\n", "name: c0\n  weight: 2\n")
    scores = picked(ten.json("prompt", "baseline", "s"), "test", "train")
    runs = sorted(ten.json("runs", "ls"), key=lambda run: run["run"])
    assert [run["mean_score"] for run in runs] == scores != [run["pass_rate"] for run in runs]
