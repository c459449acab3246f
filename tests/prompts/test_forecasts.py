"""A dry run gives the likely calls, and their price where it is known."""

from statistics import fmean

import pytest

from casewright.gate.tuning import likely_trials
from tests.benchmarks.forecast import calls_taken


@pytest.mark.parametrize("train", [21, 100])
def test_the_likely_calls_are_near_the_mean_of_simulated_rounds(train):
    assert 2 * train * likely_trials(train) == pytest.approx(fmean(calls_taken(train, 10, seed=11)), rel=0.25)


def test_a_round_states_its_likely_calls_beside_the_most(loop, here):
    attempt = "prompt", "try", "s", "--hypothesis", "h", "--text", "You know red. You know green.", "--dry-run"
    found = here.json(*attempt)
    assert (found["likely_calls"], found["calls"], "likely_cost" in found) == (250, 960, False)
    assert "likely make about 250 calls, and at most 960 calls." in here.run(*attempt).out
    assert here.json(*attempt, "--rule", "classic")["calls"] == 60


def test_a_price_list_prices_a_run_and_a_round(ten):
    ten.run("run", "--name", "first")
    # One token of input at 1,000 a million, or none for so short a question, and five of output at 2,000.
    assert 0.10 <= ten.json("run", "--dry-run")["likely_cost"] <= 0.14
    ten.run("prompt", "init", "s", "--yes", "--prompt", ten.write("p.md", "Repeat."))
    ten.run("prompt", "baseline", "s")
    attempt = "prompt", "try", "s", "--hypothesis", "h", "--text", "Say it again.", "--dry-run"
    found = ten.json(*attempt)
    assert 0.010 <= found["likely_cost"] / found["likely_calls"] <= 0.02
    assert "The likely cost is" in ten.run(*attempt).out


def test_earlier_trials_price_those_with_tools(here, server):
    results = [{"name": "look", "result": "nothing"}]
    here.apply([{"id": f"c{n}", "input": "hello", "tool_results": results} for n in range(4)])
    here.model("m", server, prices={"input": 1000, "output": 2000})
    here.run("run", "-n", "2")
    assert here.json("run", "--dry-run", "--trials", "3")["likely_cost"] == pytest.approx(12 * 0.02)


def test_an_unknown_price_is_said_to_be_unknown(here):
    here.apply([{"id": "a", "input": "hello"}])
    here.function("app", "return input")
    here.run("run")
    assert "No price is known for app." in here.run("run", "--dry-run").out
    assert "likely_cost" not in here.json("run", "--dry-run")
