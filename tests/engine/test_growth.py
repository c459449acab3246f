"""The one rule by which builds, races and suites get more trials."""

from collections import Counter

import pytest

from casewright.calls.budget import Budget, BudgetSpentError
from casewright.calls.options import CallOptions
from casewright.engine.growth import GrowingRuns, StoppedError, first_trials
from casewright.engine.worker import RunJob
from casewright.files.project import ProjectFolder
from casewright.runs.records import open_run
from tests.model_server import Raw
from tests.support import picked

REFUSED = Raw({"error": {"message": "no"}}, 400)


def add_cases(here, count):
    check = [{"type": "equals"}]
    here.apply([{"id": f"q{n}", "input": f"q{n}", "expected": "yes", "checks": check} for n in range(count)])


def asked(server, model):
    return Counter(call.text for call in server.calls if call.body["model"] == model)


def test_a_race_tries_a_void_trial_once_more_and_no_oftener(here, server):
    add_cases(here, 40)
    for name in "ab":
        here.model(name, server, model=name)

    def answer(call):
        model, number = call.body["model"], int(call.text[1:])
        is_void = number < 8 and (model == "b" or asked(server, "a")[call.text] == 1)
        return REFUSED if is_void else "yes"

    server.answer = answer
    a, b = here.json("run", "--targets", "a,b", "--race", code=5)["arms"]
    assert picked(a, "passed", "void") == [40, 0] and picked(b, "passed", "void") == [32, 8]
    assert asked(server, "a") == asked(server, "b") == {f"q{n}": 2 if n < 8 else 1 for n in range(40)}


def test_an_arm_that_is_down_is_not_tried_again(here, server):
    add_cases(here, 40)
    for name in "ab":
        here.model(name, server, model=name)
    server.answer = lambda call: REFUSED if call.body["model"] == "b" else "yes"
    here.run("run", "--targets", "a,b", "--race", code=5)
    assert (asked(server, "a").total(), asked(server, "b").total()) == (40, 20)


def test_a_race_that_its_budget_stopped_is_resumed(here, server):
    add_cases(here, 40)
    for name in "ab":
        here.model(name, server, model=name)
    server.answer = lambda call: "yes"
    stopped = here.run("run", "--targets", "a,b", "--race", "--name", "g", "--max-calls", 50, code=5)
    assert "limit of 50 calls" in stopped.out + stopped.err
    here.run("run", "--resume", "g", "--race")
    assert len(server.calls) == 80


@pytest.fixture
def runs(here, server):
    """Two arms with one trial of each of three cases."""
    add_cases(here, 3)
    server.answer = lambda call: "yes"
    for name in "ab":
        here.model(name, server, model=name)
        here.run("run", "--target", name, "--name", name)
    server.calls.clear()
    return [open_run(ProjectFolder(here.root), name) for name in "ab"]


def test_only_trials_asked_of_every_case_enter_the_totals(here, runs):
    growing, (a, b) = GrowingRuns(CallOptions()), runs
    grown = growing.grow([RunJob(a, only=first_trials({"q0": 3})), RunJob(b, only=first_trials({"q1": 2}))])
    assert [[len(arm.by_case()[f"q{n}"]) for n in range(3)] for arm in grown] == [[3, 1, 1], [1, 2, 1]]
    assert here.json("runs", "show", "a")["trials"] == 3
    growing.grow([RunJob(a, only=first_trials({"q1": 2, "q2": 2}))])
    assert picked(here.json("runs", "show", "a"), "trials", "complete") == [6, True]
    assert len(growing.grow([RunJob(a)])[0].trials) == 7


def test_chosen_trials_are_resumed_after_a_limit_or_a_stop(server, runs):
    jobs = [RunJob(run, only=first_trials({"q0": 4})) for run in runs]
    with pytest.raises(BudgetSpentError, match="limit of 2 calls"):
        GrowingRuns(CallOptions(Budget(max_calls=2))).grow(jobs)
    (stopping := CallOptions(Budget(max_calls=0))).stop.set()
    with pytest.raises(StoppedError):
        GrowingRuns(stopping).grow(jobs)
    assert [len(arm.by_case()["q0"]) for arm in GrowingRuns(CallOptions()).grow(jobs)] == [4, 4]
    assert len(server.calls) == 6
