"""Named numbers from targets and checks."""

import json
import sys
from decimal import Decimal

import pytest

import casewright

CHECK = """
def close(output, input):
    metrics = {"f1": int(input[1:]) / 4, "bad": float("nan")}
    return {"pass": input != "q0", "reason": "no", "metrics": metrics, "extra": 1}
"""


@pytest.fixture
def project(tmp_path):
    project = casewright.open_project(tmp_path)
    apply(project, {"type": "equals"})
    return project


def apply(project, *checks, **more):
    cases = [{"id": f"q{n}", "input": f"q{n}", "expected": "yes", "checks": checks, **more} for n in range(4)]
    project.apply(cases, why="Start")


def giving(metrics, **more):
    return lambda input: {"output": "yes", "metrics": metrics(int(input[-1])), **more}


def shown(project, run):
    return project.commands.runs.show(run.name).data


def test_repeated_trials_do_not_narrow_the_interval(project):
    once, often = (shown(project, project.run(giving(lambda n: {"size": n}), trials=k))["metrics"] for k in (1, 5))
    assert once["size"]["mean"] == often["size"]["mean"] == 1.5
    assert once["size"]["interval"] == often["size"]["interval"] == pytest.approx([-0.5543, 3.5543], abs=1e-3)
    assert (often["size"]["cases"], often["size"]["trials"]) == (4, 20)


def test_marks_that_all_agree_still_have_a_wide_interval(project):
    mean = shown(project, project.run(giving(lambda n: {"cited": True})))["metrics"]["cited"]
    assert mean["interval"] == pytest.approx([0.5101, 1], abs=1e-3)


def test_a_comparison_is_paired(project):
    before = project.run(giving(lambda n: {"size": 100 * n}))
    after = project.run(giving(lambda n: {"size": 100 * n + 2 + n % 2}))
    change = project.commands.runs.compare(before.name, after.name).data["metrics"]["size"]
    assert change["difference"] == 2.5
    assert change["interval"] == pytest.approx([1.5813, 3.4187], abs=1e-3)


def test_what_is_not_kept_is_named_and_fails_nothing(project):
    given = {"nan": float("nan"), "inf": float("inf"), "word": "0.5", "thing": object(), "exact": Decimal("0.5")}
    summary = shown(project, project.run(giving(lambda n: given, confidence=0.9)))
    assert (summary["passed"], list(summary["metrics"])) == (4, ["exact"])
    assert summary["left_out"] == {
        '"confidence" is not a known key; numbers of your own go under `metrics`': 4,
        '"metrics.nan" is not a finite number': 4,
        '"metrics.inf" is not a finite number': 4,
        '"metrics.word" is text, not a number': 4,
        '"metrics.thing" is not a number': 4,
    }


def test_the_last_turn_of_a_conversation_gives_its_numbers(project):
    apply(project, {"type": "equals"}, turns=[{"user": "and 7"}])
    assert shown(project, project.run(giving(lambda n: {"size": n})))["metrics"]["size"]["mean"] == 7


def test_a_check_gives_numbers_and_keeps_a_name_that_the_target_uses(project):
    (project.root / "graders.py").write_text(CHECK)
    apply(project, {"type": "python", "function": "graders:close"})
    summary = shown(project, project.run(giving(lambda n: {"f1": 9})))
    assert (summary["passed"], summary["failed"]) == (3, 1)
    assert {name: one["mean"] for name, one in summary["metrics"].items()} == {"f1": 9, "c1.f1": 0.375}
    assert [what.split()[0] for what in summary["left_out"]] == ['"extra"', '"metrics.bad"']


@pytest.mark.parametrize(
    "check",
    [
        {"type": "command", "command": [sys.executable, "-c", f"print({json.dumps({'metrics': {'f1': 0.5}})!r})"]},
        {"type": "script", "language": "python", "code": "{'pass': True, 'metrics': {'f1': 0.5, 'x': math.nan}}"},
        {"type": "script", "language": "python", "code": "{'pass': True, 'namedScores': {'f1': 0.5}}"},
    ],
)
def test_other_programs_give_numbers_also_in_a_group(project, check):
    apply(project, {"type": "group", "checks": [check]})
    summary = shown(project, project.run(lambda input: "yes"))
    assert (summary["passed"], summary["metrics"]["f1"]["mean"]) == (4, 0.5)


def test_the_terminal_shows_means_changes_and_what_was_left_out(here):
    project = casewright.open_project(here.root)
    apply(project, {"type": "equals"})
    before, after = (project.run(giving(lambda n, k=k: {"size": n + k}, extra=1)).name for k in (0, 2))
    said = here.run("runs", "show", before).out
    assert "-0.5543 to 3.554" in said
    assert 'Left out of 4 trials: "extra"' in said
    assert "+2 to +2" in here.run("runs", "compare", before, after).out
    assert "Mean of size" in here.run("runs", "history").out
