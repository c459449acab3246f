"""A verdict agrees with its interval, and rests on nothing that is cached, void or ungraded."""

import json
import random
from collections import Counter

import pytest

from casewright.gate.comparison import gain_verdict, harm_verdict
from casewright.statistics.intervals import gain_interval
from tests.model_server import Raw
from tests.support import picked


def drawn(chance, trials):
    """A split of any size, whose cases are steady or noisy, and which an edit moves by any amount."""
    shape, move = chance.choice([(0.1, 0.05), (2, 1)]), chance.choice([0, 0, 0.2, 0.6, 1])
    goal, scores = chance.choice([0, 1]), {}
    for n in range(chance.choice([1, 2, 3, 4, 5, 8, 20, 60])):
        rate = chance.betavariate(*shape)
        rates = rate, goal if chance.random() < move else rate
        arms = zip(rates, trials, strict=True)
        scores[f"c{n}"] = tuple([float(chance.random() < one) for _ in range(count)] for one, count in arms)
    return scores


def test_no_verdict_contradicts_its_interval():
    chance, met = random.Random(2026), Counter()
    for _ in range(1500):
        trials = chance.choice([(1, 1), (1, 1), (2, 2), (3, 3), (8, 8), (1, 4), (5, 2)])
        scores = {split: drawn(chance, trials) for split in chance.choice([["train"], ["train", "test"]])}
        highs = [gain_interval(list(own.values()))[1] for own in scores.values()]
        found = gain_verdict(scores, deterministic=chance.random() < 0.3)
        low, high = found.interval
        assert low - 1e-9 <= found.train.gain <= high + 1e-9
        assert (found.decision == "KEEP") <= (low > 0 and min(highs) >= 0)
        assert (found.decision == "KEEP") == (low > 0) or "test" in scores
        assert (found.decision == "REVERT" and found.regressed) == (high < 0)
        assert (found.decision == "REVERT") <= (low <= 0 and (found.train.gain <= 0 or high < 0.05))
        assert (low > 0 and min(highs) < 0) <= (found.decision == "OVERFIT") <= (found.train.gain > 0 > highs[-1])
        assert ("No worthwhile gain" in found.reason) <= (high < 0.05)
        harm = harm_verdict(scores)
        assert (harm.decision == "REVERT") == (min(highs) < 0)
        assert (harm.decision == "KEEP") == all(look.gain >= 0 for look in (harm.train, harm.test) if look)
        met.update([found.decision, f"harm {harm.decision}"])
    assert len(met) == 7 and min(met.values()) >= 5


def imported(here, cases, trials=1, **right):
    """A run for each name, in which that many cases pass."""
    ids = [f"c{n}" for n in range(cases)]
    here.apply([{"id": key, "input": key, "expected": "yes", "checks": [{"type": "equals"}]} for key in ids])
    for name, count in right.items():
        rows = [{"id": key, "output": "yes" if n < count else "no"} for n, key in enumerate(ids)] * trials
        here.run("runs", "import", here.write(f"{name}.json", rows), "--name", name)


@pytest.mark.parametrize(("right", "code"), [(20, 0), (19, 4), (15, 4), (10, 1)])
def test_no_worse_passes_no_fall(here, right, code):
    imported(here, 20, a=20, b=right)
    found = here.json("runs", "compare", "a", "b", "--no-worse", code=code)
    assert (found["regressed"], found["interval"][1] < 0) == (code == 1, code == 1)
    assert (found["no_worse"], "not yet shown to be worse" in found["no_worse_reason"]) == (code == 0, code == 4)


@pytest.mark.parametrize(("right", "is_better"), [(5, False), (6, False), (20, True)])
def test_no_worse_says_keep_only_of_a_gain(here, right, is_better):
    imported(here, 20, a=5, b=right)
    found, keys = here.json("runs", "compare", "a", "b", "--no-worse"), ("decision", "reason", "more_cases")
    assert picked(found, *keys) == picked(here.json("runs", "compare", "a", "b", "--gate", code=None), *keys)
    assert (found["no_worse"], found["decision"] == "KEEP") == (True, is_better)


def test_no_worse_counts_a_fall_on_the_holdout():
    same, fallen = {"a": ([1.0], [1.0])}, {str(n): ([1.0], [0.0]) for n in range(8)}
    assert harm_verdict({"train": same, "test": fallen}).regressed


def test_a_loss_that_is_not_proven_is_not_worded_as_harmless(here, server):
    here.apply([{"id": f"c{n}", "input": f"q{n}", "checks": [{"type": "contains", "value": "yes"}]} for n in range(8)])
    here.model("m", server)
    for name, fails in (("a", ""), ("same", ""), ("b", "q0")):
        server.answer = lambda call, fails=fails: "no" if call.text == fails else "yes"
        here.run("run", "--name", name, "--trials", 3, code=None)
    said = [here.json("runs", "compare", "a", name, "--gate", code=1)["reason"] for name in ("same", "b")]
    assert ["may do harm" in one for one in said] == [False, True]


def test_a_few_cases_rule_out_no_gain(here):
    imported(here, 4, trials=2, a=2, b=2)
    reason = here.json("runs", "compare", "a", "b", "--gate", code=1)["reason"]
    assert reason.startswith("No gain was seen") and "cases like them, the 95% interval is -32.7 to +32.7" in reason


def test_many_trials_of_two_cases_earn_no_keep(here):
    imported(here, 2, trials=3, a=0, b=2)
    found = here.json("runs", "compare", "a", "b", "--gate", code=4)
    assert found["evidence"]["train"]["p_better"] < 0.003 and found["interval"][0] < 0 < found["more_cases"]


def test_cached_replies_give_no_verdict_and_no_interval(ten, server):
    server.answer = lambda call: "wrong"
    ten.run("run", "--name", "old")
    rows = (json.dumps(row | {"cached": True}) + "\n" for row in ten.rows("runs/old/trials.jsonl"))
    ten.write("runs/old/trials.jsonl", "".join(rows))
    server.answer = lambda call: call.text
    ten.run("run", "--name", "new", "--no-cache")
    for flag in ("--gate", "--no-worse"):
        assert "old took 10 replies from the cache" in ten.run("runs", "compare", "old", "new", flag, code=2).err
    assert picked(ten.json("runs", "compare", "old", "new"), "cached", "interval") == [{"old": 10, "new": 0}, [-1, 1]]
    assert "+70.0 points, partly from cached replies" in ten.run("runs", "compare", "old", "new").out


def test_a_void_trial_past_the_other_runs_last_is_not_passed_over(ten, server):
    ten.run("run", "--name", "old")
    asked = Counter()
    server.answer = lambda call: (
        asked.update([call.text]) or (Raw({}, 500) if asked["q0"] > 1 and call.text == "q0" else call.text)
    )
    ten.run("run", "--name", "new", "--trials", 2, "--no-cache", "--concurrency", 1, code=5)
    assert "no verdict" in ten.run("runs", "compare", "old", "new", "--no-worse", code=5).err
    assert ten.json("runs", "compare", "old", "new")["bounds"] == pytest.approx([-0.05, 0])


def test_a_gain_in_a_rare_class_does_not_hide_a_fall_in_the_dataset(here):
    labels = ["common"] * 200 + [f"rare{n % 4}" for n in range(16)]
    rows = [{"id": f"c{n}", "input": f"{one} {n}", "class": one, "expected": "yes"} for n, one in enumerate(labels)]
    here.apply([row | {"checks": [{"type": "equals"}]} for row in rows])
    for name in ("common", "rare"):
        here.function(name, f"return 'yes' if input.startswith({name!r}) else 'no'")
        here.run("run", "--target", name, "--name", name, "-n", 20, "--by", "class")
    for flag in ("--gate", "--no-worse"):
        found = here.json("runs", "compare", "common", "rare", flag, code=4)
        assert found["weighted"]["difference"] < 0 < found["interval"][0]
