"""The cache, the limits, and resuming: what is paid for once is never paid for again."""

import signal
import threading
import time

import pytest

from tests.model_server import Raw, completion
from tests.support import picked, wait_for


def test_tokens_and_cost_are_totalled(ten):
    summary = ten.json("run", "--trials", 2)
    assert picked(summary, "trials", "passed", "input_tokens", "output_tokens", "cost") == [20, 14, 200, 100, 0.4]


DETAILS = {"cached_tokens": 9000, "cache_write_tokens": 1000}
APART = {"cache_read_input_tokens": 9000, "cache_creation_input_tokens": 1000}
CACHE_PRICES = {"cached_input": 10, "cache_write": 125}


@pytest.mark.parametrize(
    ("usage", "prices", "cost"),
    [
        ({"prompt_tokens": 10_010, "prompt_tokens_details": DETAILS}, CACHE_PRICES, 0.216),
        ({"prompt_tokens": 10_010, "prompt_tokens_details": {"cached_tokens": 9000}, **APART}, CACHE_PRICES, 0.216),
        ({"input_tokens": 10, **APART}, CACHE_PRICES, 0.216),
        ({"input_tokens": 10, **APART}, {"cached_input": 0}, 0.101),
        ({"input_tokens": 10, **APART}, {}, 1.001),
    ],
)
def test_cached_input_is_counted_once_and_has_its_own_prices(here, server, usage, prices, cost):
    here.apply([{"id": "a", "input": "q"}])
    here.model("m", server, prices={"input": 100, "output": 1, **prices})
    output = {"completion_tokens" if "prompt_tokens" in usage else "output_tokens": 0}
    server.answer = lambda call: Raw(completion("yes").body | {"usage": usage | output})
    assert picked(here.json("run"), "input_tokens", "cost") == [10_010, pytest.approx(cost)]
    server.answer = lambda call: Raw(completion("yes").body | {"usage": usage})
    assert picked(here.json("run"), "input_tokens", "cost") == [10_010, None], "Half a usage has no price."


def test_new_prices_and_timeouts_leave_the_arm_and_its_cache_alone(ten, server):
    ten.run("run", "--name", "r", "--max-calls", 4, code=5)
    ten.edit("casewright.toml", "input = 1000", "cached_input = 1\ninput = 1000")
    ten.edit("casewright.toml", "retries = 0", "timeout = 120")
    assert [ten.json("run", "--resume", "r")["calls"], ten.json("run", "--cache")["calls"]] == [6, 0]


def test_a_void_answer_that_was_paid_for_counts_towards_the_limit(ten, server):
    server.answer = lambda call: completion("q", "abort")
    assert ten.json("run", "--max-cost", 0.05, code=5)["void"] == len(server.calls) == 2


SPENT = Raw({"error": {"message": "Budget has been exceeded!", "type": "budget_exceeded"}}, 422)


def test_a_run_whose_credit_was_spent_from_the_start_can_be_resumed(ten, server):
    server.answer = lambda call: SPENT
    assert "then resume the run" in ten.run("run", "--name", "r", code=5).err
    server.answer = lambda call: call.text
    assert picked(ten.json("run", "--resume", "r"), "passed", "void") == [7, 0]


def test_spent_credit_lets_the_calls_in_flight_finish(ten, server):
    together = threading.Barrier(2)
    server.answer = lambda call: SPENT if together.wait(30) == 0 else time.sleep(0.3) or call.text
    ten.run("run", "--name", "r", "--concurrency", 2, code=5)
    assert (len(server.calls), len(ten.rows("runs/r/trials.jsonl"))) == (2, 1)


def test_each_trial_number_has_its_own_cached_reply(ten, server):
    server.answer = lambda call: f"answer {len(server.calls)}"
    ten.run("run", "--id", "c0", "--trials", 2, "--concurrency", 1, "--name", "a")
    assert ten.json("run", "--id", "c0", "--trials", 3, "--cache", "--dry-run")["calls"] == 1
    summary = ten.json("run", "--id", "c0", "--trials", 3, "--cache", "--name", "b")
    first, second = (ten.json("runs", "show", name, "c0") for name in "ab")
    assert [one["output"] for one in second] == ["answer 1", "answer 2", "answer 3"]
    assert [(one["cached"], one["latency"]) for one in second[:2]] == [(True, one["latency"]) for one in first]
    assert (summary["cached"], summary["cost"]) == (2, 0.02)
    assert ten.json("run", "--id", "c0", "--no-cache")["calls"] == 1


def test_after_a_revision_only_changed_requests_are_paid_for(ten, server):
    ten.run("run")
    ten.run("dataset", "update", "c1", "--set", "input=new", "--why", "x")
    ten.run("dataset", "update", "c9", "--set", "expected=q9", "--why", "x")
    assert picked(ten.json("run", "--cache"), "passed", "cached") == [7, 9]
    assert [call.text for call in server.calls[10:]] == ["new"]
    ten.edit("casewright.toml", "retries = 0", "retries = 1")
    assert ten.json("run", "--cache")["calls"] == 0
    ten.edit("casewright.toml", "retries = 1", "params = { temperature = 1 }")
    assert ten.json("run", "--cache")["calls"] == 10


def test_errors_are_not_scores_and_are_not_cached(ten, server):
    faults = {"q0": Raw({"error": {"message": "busy"}}, 503), "q1": completion("q1", "length"), "q2": completion(None)}
    server.answer = lambda call: faults.get(call.text, call.text)
    summary = ten.json("run", code=5)
    assert picked(summary, "passed", "failed", "void", "pass_rate", "complete") == [4, 4, 2, 0.5, False]
    faults.clear()
    assert ten.json("run", "--cache")["passed"] == 7
    assert sorted(call.text for call in server.calls[10:]) == ["q0", "q1", "q2"]


@pytest.mark.parametrize(
    ("settings", "calls"), [({}, [1, 1, 1, 1]), ({"cache": True, "files": ["data/*"]}, [1, 0, 1, 1])]
)
def test_a_program_is_cached_only_on_request_and_until_its_files_change(here, settings, calls):
    here.apply([{"id": "a", "input": "q"}])
    here.write("data/facts", "one")
    here.program("bot", "print('hello')", **settings)
    made = [here.json("run")["calls"], here.json("run", "--cache")["calls"]]
    for name, old in (("bot.py", "hello"), ("data/facts", "one")):
        here.edit(name, old, "changed")
        made.append(here.json("run", "--cache")["calls"])
    assert made == calls


@pytest.mark.parametrize("limit", [["--max-calls", 4], ["--max-cost", 0.09]])
def test_a_limit_stops_cleanly(ten, server, limit):
    summary = ten.json("run", "--name", "r", *limit, code=5)
    assert (summary["trials"], summary["void"], len(server.calls)) == (4, 0, 4)
    assert ten.json("run", "--resume", "r", "--dry-run")["calls"] == 6
    assert ten.json("run", "--resume", "r", "--max-calls", 6)["trials"] == len(server.calls) == 10


def test_a_cost_limit_needs_prices(ten, server):
    ten.model("free", server)
    assert "has no prices" in ten.run("run", "--target", "free", "--max-cost", 1, "--name", "r", code=2).err
    assert not (ten.root / "runs/r").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_keeps_every_finished_trial(ten, server, how):
    released = threading.Event()
    server.answer = lambda call: call.text if len(server.calls) <= 4 or released.wait(60) else ""
    process = ten.spawn("run", "--name", "r", "--concurrency", 1, "--no-cache", "--order", "id")
    wait_for(lambda: len(server.calls) == 5)
    assert "locked" in ten.run("run", "--resume", "r", code=5).err
    process.send_signal(how)
    process.communicate()
    released.set()
    assert process.returncode == (-how if how == signal.SIGKILL else 5)
    with (ten.root / "runs/r/trials.jsonl").open("a") as trials:
        trials.write('{"case": "c4", "torn')
    assert ten.json("runs", "show", "r")["trials"] == 4
    ten.run("dataset", "update", "c5", "--set", "input=edited", "--why", "must not be mixed in")
    summary = ten.json("run", "--resume", "r", "--concurrency", 3)
    assert (summary["calls"], summary["passed"], len(ten.rows("runs/r/trials.jsonl"))) == (6, 7, 10)


def test_a_trial_stored_before_its_grade_is_graded_on_resume(ten):
    ten.run("run", "--name", "r")
    ten.write("runs/r/grades.jsonl", "")
    assert not ten.json("runs", "show", "r")["complete"]
    assert picked(ten.json("run", "--resume", "r"), "calls", "passed") == [0, 7]


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("casewright.toml", 'model = "m"', 'model = "n"', "its setting model"),
        ("p.md", "brief", "long", "the prompt p.md"),
    ],
)
def test_resume_refuses_a_changed_arm(ten, name, old, new, cause):
    ten.run("run", "--name", "r", "--prompt", ten.write("p.md", "Be brief."), "--max-calls", 1, code=5)
    assert "--seed cannot change" in ten.run("run", "--resume", "r", "--seed", 2, code=2).err
    ten.edit(name, old, new)
    assert cause in ten.run("run", "--resume", "r", code=2).err


def test_what_a_person_called_void_is_asked_afresh(ten, server):
    ten.run("run", "--name", "r")
    ten.run("runs", "grade", "r", "c0", "--verdict", "void")
    assert [ten.json("run", "--resume", "r")["void"], len(server.calls)] == [0, 11]


def test_a_wrong_key_stops_the_run_at_once_and_frees_its_name(ten, server):
    server.answer = lambda call: Raw({"error": {"message": "bad key"}}, 401)
    ten.run("run", "--name", "r", "--concurrency", 2, code=2)
    assert len(server.calls) <= 2
    assert ten.json("runs", "ls") == []


def test_a_target_that_only_ever_breaks_is_not_tried_on_every_case(here):
    here.apply([{"id": f"c{n}", "input": "q"} for n in range(60)])
    here.run("targets", "add", "broken", "--", "false")
    summary = here.json("run", "--concurrency", 1, code=5)
    assert picked(summary, "crashed", "void", "pending") == [25, 0, 35]
    here.program("down", "sys.exit(75)")
    summary = here.json("run", "--target", "down", "--concurrency", 1, code=5)
    assert picked(summary, "crashed", "void", "pending") == [0, 25, 35]


def test_media_from_outside_the_project_is_sent_only_when_told(here, server, own_home):
    (own_home / "private.png").write_bytes(b"png")
    here.apply([{"id": "a", "input": ["see", {"image": str(own_home / "private.png")}]}])
    here.model("m", server)
    assert "--outside-media" in here.run("run", code=2).err
    assert here.json("run", "--outside-media")["calls"] == len(server.calls) == 1
