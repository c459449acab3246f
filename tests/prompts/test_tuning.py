"""A whole tuning: its error budget, the gain that it delivers, and GEPA as its rewriter."""

import json
import sys

import pytest

from tests.model_server import Raw
from tests.prompts.conftest import LABELS, sentence
from tests.support import picked

BETTER = "You know red. You know green.\n"


def prompts_sent(loop, start=0):
    return [
        call.body["messages"][0]["content"].strip() for call in loop.server.calls[start:] if call.body["model"] == "m"
    ]


def test_rounds_spend_one_budget_and_the_best_is_measured_afresh(loop, here):
    loop.attempt(BETTER)
    calls = len(loop.server.calls)
    budget = loop.attempt(BETTER + "Be kind.", code=1).json["error_budget"]
    assert budget == {"whole": 0.05, "rounds": 2, "spent": pytest.approx(0.05 * 2 / 12)}
    assert prompts_sent(loop, calls).count(BETTER.strip()) == 2 * 21
    assert "spent 0.8% of its error budget of 5%" in here.run("prompt", "log", "s").out


def test_a_lucky_baseline_does_not_hide_a_gain(fresh, here):
    fresh.server.answer = lambda call: fresh.labels[call.text]
    here.run("prompt", "baseline", "s")
    fresh.server.answer = fresh.answer
    assert fresh.attempt(BETTER).json["evidence"]["train"]["base"] == pytest.approx(1 / 3)


def test_a_gain_on_train_alone_is_not_kept(loop):
    result = loop.attempt("You know red. You know green on train.", code=4).json
    assert (result["best"], "test does not confirm it" in result["reason"]) == ("v0", True)


def test_a_resemblance_is_remarked_on_and_measured(loop):
    near = min(loop.test).rsplit(" ", 1)[0] + " thing"
    said = loop.attempt(f'{BETTER}"{near}"', "--dry-run").err
    assert ("is close to test case" in said, near in said) == (True, False)


def add_cases(loop, seeds, **fields):
    new = {sentence(n): LABELS[n % 3] for n in seeds}
    loop.labels |= new
    rows = [{"id": text[:5], "input": text, "expected": label, **fields} for text, label in new.items()]
    loop.here.run("dataset", "import", loop.here.write(f"from-{seeds[0]}.json", rows), "--why", "more")
    return set(new)


def test_the_gain_is_measured_on_cases_that_never_steered(loop, here):
    new = add_cases(loop, range(30, 42))
    quoted = add_cases(loop, [50]).pop()
    add_cases(loop, [51], input=loop.train[0] + "s")
    loop.attempt(BETTER + quoted)
    calls = len(loop.server.calls)
    assert here.json("prompt", "deliver", "s", "--dry-run")["calls"] == 48
    assert not here.json("prompt", "log", "s")["revealed"]

    gain = here.json("prompt", "deliver", "s")["gain"]
    assert picked(gain, "first", "best", "cases", "trials", "gain") == ["v0", "v1", 12, 2, pytest.approx(1 / 3)]
    assert here.json("prompt", "deliver", "s", "--dry-run")["calls"] == 0
    assert gain["interval"] == pytest.approx([0.02, 0.55], abs=0.03)
    assert "v1 gains +33.3 points over v0 (95% interval" in here.run("prompt", "deliver", "s").out
    assert sorted(call.text for call in loop.server.calls[calls:]) == sorted([*new] * 4)
    assert here.read("prompts/s/LOG.md").count("never steered") == 1

    loop.attempt(f"{BETTER}{quoted} You know blue.")
    assert "No case is known that never steered" in here.run("prompt", "deliver", "s").out


def test_delivery_says_when_there_is_no_gain_to_state(loop, here):
    assert "No edit was kept" in here.json("prompt", "deliver", "s")["gain_note"]
    loop.attempt(BETTER)
    assert here.json("prompt", "deliver", "s")["gain"] is None


def test_unseen_cases_are_of_the_suites_kind_or_from_a_file(fresh, here):
    add_cases(fresh, range(30, 60), tags=["ours"])
    here.run("prompt", "init", "t", "--tag", "ours", "-n", 24, "--prompt", "live.md")
    here.run("prompt", "baseline", "t")
    here.run("prompt", "try", "t", "--text", BETTER + "You know blue.", "--hypothesis", "h")
    here.write("prompts/t/suite.yaml", here.read("prompts/t/suite.yaml").replace("t: train", "t: test", 1).encode())
    here.run("prompt", "baseline", "t")
    fresh.labels |= {sentence(n): LABELS[n % 3] for n in range(70, 73)}
    here.write("more.csv", "input,expected\n" + "".join(f"{sentence(n)},{LABELS[n % 3]}\n" for n in range(70, 73)))
    choices = [], ["-n", 4], ["--class", "red"], ["--from", "more.csv"]
    assert [here.json("prompt", "deliver", "t", *flags)["gain"]["cases"] for flags in choices] == [
        6,
        4,
        3,
        3,
    ]  # Seven red ones are train in `s`.
    seen = here.json("prompt", "deliver", "t", "--id", fresh.plan["train"][0])
    assert (seen["gain"], "1 other case has been seen" in seen["gain_note"]) == (None, True)
    assert "cases that no run has shown" in seen["gain_note"]
    here.write("prompts/t/prompts/v0.md", "Edited.")
    assert "has been edited since" in here.json("prompt", "deliver", "t")["gain_note"]


def test_an_outage_does_not_keep_a_prompt_from_being_delivered(loop, here):
    loop.attempt(BETTER)
    add_cases(loop, range(30, 33))
    loop.server.answer = lambda call: Raw({}, 500)
    assert "could not be measured" in here.run("prompt", "deliver", "s", "--yes").out
    loop.server.answer = loop.answer
    assert (here.read("live.md"), here.json("prompt", "deliver", "s")["gain"]["cases"]) == (BETTER, 3)


GEPA = "prompt", "improve", "s", "--with", "writer", "--rewriter", "gepa", "--rounds", 1, "--search-trials", 45


def reflecting(loop, *prompts):
    """The writer proposes these, and then the last again. Gives a function for what it has been asked."""
    loop.here.model("writer", loop.server, retries=0)
    left = list(prompts)

    def answer(call):
        if call.body["model"] == "m":
            return loop.answer(call)
        prompt = left.pop(0) if left[1:] else left[0]
        return prompt if isinstance(prompt, Raw) else f"Here:\n```\n{prompt}\n```"

    loop.server.answer = answer
    return lambda: [json.dumps(call.body) for call in loop.server.calls if call.body["model"] == "writer"]


def test_gepa_sees_train_alone_and_its_result_is_gated(loop, here):
    asked, calls = reflecting(loop, BETTER + loop.train[0], BETTER), len(loop.server.calls)
    most, result = here.json(*GEPA, "--dry-run")["calls"], here.json(*GEPA)
    [won] = result["rounds"]
    assert (won["decision"], won["test"], here.read("prompts/s/prompts/v1.md")) == ("KEEP", 0.6667, BETTER)
    assert won["calls"] == 2 * 2 * 30 < result["calls"] == len(loop.server.calls) - calls <= most
    assert all(any(text in one for text in loop.train) for one in asked())
    assert not any(text in json.dumps(call.body) for call in loop.server.calls[calls:-120] for text in loop.test)
    assert set(prompts_sent(loop)) == {"You know red.", BETTER.strip()}
    assert not (here.root / "prompts/s/.search").exists()


@pytest.mark.parametrize(
    ("prompt", "decision"),
    [("know green on train, know blue on train, know red on train", "OVERFIT"), ("no", "REFUSED")],
)
def test_what_gepa_finds_is_not_taken_on_trust(loop, here, prompt, decision):
    reflecting(loop, prompt)
    result = here.json(*GEPA)
    assert (result["rounds"][0]["decision"], result["best"]) == (decision, "v0")


@pytest.mark.parametrize("limit", [26, 40])
def test_an_interrupted_search_does_not_pay_twice(loop, here, limit):
    reflecting(loop, BETTER)
    assert here.json(*GEPA, "--max-calls", limit, code=5)["calls"] == limit
    assert here.json(*GEPA)["calls"] == 21 + 5 + 1 + 5 + 21 + 120 - limit


def test_gepa_is_refused_plainly(loop, here, monkeypatch):
    asked = reflecting(loop, Raw({}, 500))
    assert ("writer gave no answer" in here.run(*GEPA, code=5).err, len(asked())) == (True, 1)
    assert "several times the 21 train cases" in here.run(*GEPA[:-1], 5, code=2).err
    monkeypatch.setitem(sys.modules, "gepa", None)
    assert ".[gepa]" in here.run(*GEPA, code=2).err
