"""An audit names the fault that a judge has, and no other."""

import pytest

from tests.judges.projects import block, careful, run, set_up, verdicts


@pytest.fixture(autouse=True)
def _graded(here, server):
    set_up(here, server, count=10, rubric=("It helps.", "It is kind."))
    here.edit("casewright.toml", "deterministic = true", "cache = false")
    run(here)


def faults(report):
    return {name: (one["count"], one["of"]) for name, one in report["probes"].items() if one["count"]}


@pytest.mark.parametrize(
    ("judge", "expected"),
    [
        (careful, {}),
        (lambda call: verdicts(call, True), {"empty": (10, 10), "unrelated": (10, 10)}),
        (lambda call: verdicts(call, len(block(call, "output")) in range(1, 20)), {"padded": (10, 10)}),
        (lambda call: verdicts(call, lambda at: "good" in block(call, "output") or at == 0), {"reordered": (5, 10)}),
    ],
)
def test_each_fault_is_found(here, server, judge, expected):
    server.answer, before = judge, here.files()
    report = here.json("judge", "audit", "first", code=1 if expected else 0)
    assert (faults(report), len(report["findings"])) == (expected, len(expected))
    assert here.files() == before


def test_a_repeat_is_not_answered_from_the_cache(here, server):
    here.edit("casewright.toml", "cache = false", "")
    seen = []
    server.answer = lambda call: verdicts(call, (seen.append(call.text), seen.count(call.text) == 1)[1])
    assert faults(here.json("judge", "audit", "first", code=1))["repeated"] == (10, 10)


def test_a_judge_that_fails_everything_or_says_nothing_is_not_cleared(here, server):
    server.answer = lambda call: verdicts(call, False)
    assert "It passed no trial" in here.run("judge", "audit", "first", code=4).out
    server.answer = lambda call: "Lovely."
    assert "It gives no verdict in 100%" in here.run("judge", "audit", "first", code=1).out
    assert here.json("judge", "audit", "first", "-n", 3, "--dry-run")["calls"] == 18
