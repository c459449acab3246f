"""What trials with tools, a simulated user and a judge are forecast to take, and what they are said to have taken."""

import json

import pytest

from tests.agents.conftest import asking, obedient
from tests.model_server import completion
from tests.support import picked

FIND = "find_order", {"number": 7}
PRICES = {"input": 1000, "output": 2000}
EACH = 0.02
RUN = "run", "--target", "agent", "--user", "person", "--judge", "grader", "--no-cache", "--trials", 2
NULL = completion(None)


def answer(call):
    if call.body["model"] == "grader":
        return json.dumps({"r1": {"reason": "It does.", "verdict": "pass"}})
    if call.body["model"] == "person":
        return "###STOP###" if len(call.body["messages"]) > 4 else asking(FIND)
    return obedient(call)


@pytest.fixture
def talks(shop, server):
    for name in ("person", "grader"):
        shop.model(name, server, retries=0, prices=PRICES)
    talk = {"id": "talk", "input": asking(FIND), "user": {"goal": "Learn more."}, "rubric": ["It helps."]}
    checks = [{"type": "contains", "value": "open"}]
    shop.apply([talk, {"id": "script", "input": "hi", "turns": [{"user": asking(FIND)}], "checks": checks}])
    server.answer = answer
    return shop


def test_a_first_forecast_prices_the_user_and_says_what_it_cannot_count(talks):
    assert talks.json(*RUN, "--dry-run")["unpriced"] == []
    said = " ".join(talks.run(*RUN, "--dry-run").out.split())
    assert "no earlier run shows how many" in said and "no price" not in said


def test_a_later_forecast_has_the_calls_and_the_cost_that_follow(talks, server):
    talks.run(*RUN, "--name", "first")
    forecast, said = talks.json(*RUN, "--dry-run"), " ".join(talks.run(*RUN, "--dry-run").out.split())
    server.calls.clear()
    talks.run(*RUN)
    assert (forecast["likely_calls"], len(server.calls)) == (20, 20)
    assert forecast["likely_cost"] == pytest.approx(20 * EACH)
    assert "about 20 calls in all" in said and "as in the run first" in said


def test_blame_counts_the_steps_of_each_trial(talks, server):
    def refusing(call):
        return "no" if "Refuse" in str(call.body) and call.body["messages"][-1]["role"] == "tool" else answer(call)

    server.answer = refusing
    for name, text in (("a", "Help."), ("b", "Help.\n\nRefuse.")):
        talks.run(*RUN, "--name", name, "--prompt", talks.write("p.md", text), "--id", "script", code=None)
    forecast = talks.json("runs", "blame", "a", "b", "--dry-run")
    assert picked(forecast, "calls", "unpriced") == [33, []]  # 11 trials of two turns and a tool.
    assert forecast["likely_cost"] == pytest.approx(33 * EACH)


@pytest.mark.parametrize(
    ("model", "fault"),
    [("person", completion("I", "length")), ("person", NULL), ("grader", NULL), ("agent", NULL)],
)
def test_a_paid_call_that_gave_no_answer_is_counted_before_and_after_a_resume(talks, server, model, fault):
    server.answer = lambda call: fault if call.body["model"] == model else answer(call)
    for words in ([*RUN, "--name", "r"], ["run", "--resume", "r"]):
        talks.run(*words, code=5)
        assert talks.json("runs", "show", "r")["cost"] == pytest.approx(len(server.calls) * EACH)
    server.answer = answer
    talks.run("run", "--resume", "r")
    summary = talks.json("runs", "show", "r")
    assert summary["cost"] == pytest.approx(len(server.calls) * EACH)
    made = [sum(call.body["model"] == name for call in server.calls) for name in ("agent", "person")]
    assert picked(summary, "input_tokens", "user_tokens") == [10 * made[0], 15 * made[1]]


@pytest.mark.parametrize("model", ["person", "grader"])
def test_such_a_call_counts_towards_the_limit(talks, server, model):
    server.answer = lambda call: NULL if call.body["model"] == model else answer(call)
    talks.run(*RUN, "--id", "talk", "--concurrency", 1, "--max-cost", 0.11 if model == "person" else 0.17, code=5)
    assert len(server.calls) == (5 if model == "person" else 8)
    assert model in [call.body["model"] for call in server.calls]


def test_the_cost_names_its_parts(talks):
    talks.run(*RUN, "--name", "r", code=None)
    assert "with 0.0400 for the judge and 0.0800 for the simulated user" in talks.run("runs", "show", "r").out


def test_the_pass_rate_has_one_interval(here, server):
    here.apply([{"id": f"c{n}", "input": f"q{n}", "checks": [{"type": "contains", "value": "yes"}]} for n in range(8)])
    here.model("m", server)
    server.answer = lambda call: "yes" if len(server.calls) % 3 else "no"
    said = " ".join(here.run("run", "--trials", 3, "--concurrency", 1, code=None).out.split())
    assert "66.7% (" in said and "1 8 66.7% as above 66.7% as above 2 8" in said
