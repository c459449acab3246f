"""A rate is the dataset's or says whose it is, an unsettled one is a range, and nothing is cut without a word."""

import json
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest

import casewright
from tests.support import picked

YES = {"expected": "yes", "checks": [{"type": "equals"}]}


def add_cases(here, count, **fields):
    here.apply([{"id": f"q{n}", "input": str(n), **YES, **fields} for n in range(count)])


def add_eval(here, text=""):
    here.write("casewright.toml", f"{here.read('casewright.toml')}\n[evals.all]\n{text}\n")


def ids_of(here, run):
    return [case["id"] for case in here.rows(f"runs/{run}/cases.jsonl")]


@pytest.fixture
def skewed(here):
    """One class has 180 of the 200 cases, and four have 5 each. `common` passes 90%, and `rare` 55%."""
    classes = ["common"] * 180 + [f"rare{n // 5}" for n in range(20)]
    here.apply([{"id": f"q{n}", "input": str(n), "class": name, **YES} for n, name in enumerate(classes)])
    here.function("common", "return 'yes' if int(input) < 180 else 'no'")
    here.function("rare", "return 'yes' if int(input) >= 180 or int(input) % 2 else 'no'")
    return here


def test_a_count_alone_draws_in_proportion(skewed):
    ran = skewed.json("run", "--target", "common", "-n", 50, "--name", "fifty")
    assert ran["pass_rate"] == pytest.approx(0.9, abs=0.06) and picked(ran, "balanced", "weighted") == [False, None]
    skewed.run("run", "--target", "common", "-n", 20, "--name", "twenty")
    skewed.run("run", "--target", "common", "-n", 20, "--seed", 2, "--name", "other")
    assert ids_of(skewed, "twenty") == ids_of(skewed, "fifty")[:20] != ids_of(skewed, "other")


def test_a_count_alone_does_not_favour_the_complex_cases(here):
    kinds = ["complex"] * 20 + ["simple"] * 80
    here.apply([{"id": f"q{n}", "input": str(n), "complexity": kind, **YES} for n, kind in enumerate(kinds)])
    here.function("app", "return 'yes' if int(input) >= 20 else 'no'")
    assert here.json("run", "-n", 20)["pass_rate"] >= 0.6
    ordered = here.json("run", "-n", 20, "--by", "class")
    assert (
        ordered["pass_rate"] == 0 and ordered["weighted"]["undrawn"] == 80 and ordered["weighted"]["interval"][1] > 0.8
    )


def test_a_balanced_run_says_so_and_gives_the_datasets_rate_in_every_face(skewed):
    ran = skewed.json("run", "--target", "common", "-n", 25, "--by", "class", "--name", "even")
    assert ids_of(skewed, "even") == skewed.run("dataset", "sample", "-n", 25).out.split()
    assert picked(ran, "pass_rate", "balanced") == [0.2, True] and ran["weighted"]["pass_rate"] == pytest.approx(0.9)
    assert ran["weighted"]["interval"][0] < 0.9 < ran["weighted"]["interval"][1]
    assert "balanced; weighted 90%" in skewed.run("runs", "ls").out
    for words in (["show"], *(["report", "--format", one] for one in ("markdown", "html", "junit"))):
        said = " ".join(skewed.run("runs", *words, "even").out.split())
        assert "balanced" in said and "200 cases it was drawn from: 90.0%" in said, words
    project = casewright.open_project(skewed.root)
    run = project.run("common", project.sample(25))
    assert (run.pass_rate, run.balanced, run.weighted_rate) == (0.2, True, pytest.approx(0.9))


def test_a_saved_sample_is_weighted_back_also_without_stored_weights_or_when_cut_again(skewed):
    def weighted(*words):
        return skewed.json("run", "--target", "common", "--sample", "even", *words)["weighted"]

    skewed.run("dataset", "sample", "-n", 25, "--save", "even")
    assert weighted()["pass_rate"] == weighted("-n", 10)["pass_rate"] == pytest.approx(0.9)
    saved = json.loads(skewed.read("samples/even.json"))
    del saved["balance"]
    skewed.write("samples/even.json", saved)
    assert picked(weighted(), "pass_rate", "cases") == [pytest.approx(0.9), 200]


def test_a_balanced_grid_is_ranked_and_raced_by_the_datasets_rate(skewed):
    grid = skewed.json("run", "--targets", "common,rare", "-n", 25, "--by", "class", "--race", "--name", "g")
    assert grid["arms"][0]["pass_rate"] == 0.2 < grid["arms"][1]["pass_rate"]
    assert grid["best"] == "g-common" and picked(grid["arms"][0], "behind", "dropped") == [False, False]
    said = skewed.run("runs", "arms", "g").out
    assert "balanced" in said and "shown to be worse" not in said


def test_a_comparison_of_balanced_runs_does_not_call_the_better_arm_worse(skewed):
    for name in ("rare", "common"):
        skewed.run("run", "--target", name, "-n", 25, "--by", "class", "--name", name)
    skewed.run("runs", "compare", "rare", "common", "--no-worse", code=4)
    found = casewright.open_project(skewed.root).compare("rare", "common")
    assert found.difference < 0 < found.weighted_difference


def test_status_does_not_take_a_runs_first_cases_for_the_whole(here):
    classes = ["common"] * 600 + [f"rare{n // 20}" for n in range(400)]
    here.apply([{"id": f"q{n}", "input": str(n), "class": name, **YES} for n, name in enumerate(classes)])
    for name, right in (("old", "int(input) >= 600"), ("new", "int(input) < 600")):
        here.write("app.py", f"def answer(input):\n    return 'yes' if {right} else 'no'\n")
        here.write("casewright.toml", '[targets.app]\nkind = "python"\nfunction = "app:answer"\n')
        here.run("run", "--name", name)
    assert here.json("runs", "compare", "old", "new")["difference"] == pytest.approx(0.2)
    assert here.json("status")["attention"] == []


def test_a_baseline_of_a_balanced_draw_is_checked_on_that_draw_until_accepted_anew(skewed):
    add_eval(skewed, 'target = "common"\ncount = 25\nby = "class"')
    skewed.run("ci", "--accept")
    skewed.edit("casewright.toml", 'by = "class"', "")
    [checked] = skewed.json("ci")["evals"]
    assert checked["pass_rate"] == 0.2 and checked["weighted"]["candidate_rate"] == pytest.approx(0.9)
    skewed.run("ci", "--accept")
    [checked] = skewed.json("ci")["evals"]
    assert checked["pass_rate"] >= 0.8 and checked["weighted"] is None


def test_crashes_are_counted_and_shown(here):
    add_cases(here, 8)
    here.function("app", "return {0: 'yes', 1: 'yes', 2: 'no'}[int(input) % 4]")
    ran = here.json("run", "--name", "r")
    assert picked(ran, "pass_rate", "failed", "crashed", "void") == [0.5, 4, 2, 0]
    for words in (["ls"], ["show", "r"], ["report", "r"], ["report", "r", "--format", "html"]):
        assert "(2 crashed)" in here.run("runs", *words).out, words
    assert "failed (crashed)" in (said := here.run("runs", "show", "r", "q3").out) and "KeyError" in said
    junit = ElementTree.fromstring(here.run("runs", "report", "r", "--format", "junit").out)
    assert Counter(one.get("type") for one in junit.iter("failure")) == {None: 2, "crash": 2}
    run = casewright.open_project(here.root).load_run("r")
    assert run.crashed == 2 and {one.case.id for one in run.trials if one.crashed} == {"q3", "q7"}


def test_no_rerun_and_no_majority_makes_up_for_a_crash(here):
    add_cases(here, 4)
    here.function(
        "app", "return {}['key'] if (input, trial) == ('2', 1) and os.path.exists(__file__ + '.bug') else 'yes'"
    )
    add_eval(here, "trials = 3")
    here.run("ci", "--accept")
    here.write("app.py.bug", "")
    [checked] = here.json("ci", code=1)["evals"]
    assert picked(checked, "outcome", "crashed", "flaky") == ["regressed", ["q2"], []]
    assert "KeyError" in here.read("ci-report/report.md") and 'message="It crashed"' in here.read("ci-report/junit.xml")
    command = [sys.executable, "-m", "pytest", "casewright.toml", "-p", "no:cacheprovider"]
    assert "1 failed, 3 passed" in subprocess.run(command, cwd=here.root, capture_output=True, text=True).stdout
    assert "crashed on 1 case" in here.run("ci", "--accept").out
    assert here.json("ci")["evals"][0]["still_crashing"] == ["q2"]


def test_trials_that_wait_for_a_rubric_give_a_range_and_no_single_rate(here):
    add_cases(here, 40, rubric=["Is polite"])
    here.function("app", "return 'yes' if int(input) < 36 else 'no'")
    here.function("peer", "return 'yes' if int(input) > 0 else 'no'")
    ran = here.json("run", "--target", "app", "--name", "r")
    assert picked(ran, "pass_rate", "interval", "least", "most") == [None, None, 0, 0.9]
    assert "0% to 90%" in here.run("runs", "ls").out
    for words in (["show"], ["report"], ["report", "--format", "html"], ["report", "--format", "junit"]):
        assert "at least 0.0% and at most 90.0%" in here.run("runs", *words, "r").out, words
    run = casewright.open_project(here.root).load_run("r")
    assert (run.pass_rate, run.least, run.most) == (None, 0, 0.9)
    grid = here.json("run", "--targets", "app,peer")
    assert grid["best"] is None and not any(arm["behind"] for arm in grid["arms"])


def test_missing_and_void_trials_widen_the_range(here):
    add_cases(here, 10)
    here.function("app", "return 'yes'")
    here.function("down", "if int(input) < 2:\n    raise ConnectionError('refused')\nreturn 'yes'")
    ran = here.json("run", "--target", "app", "--max-calls", 4, code=5)
    assert picked(ran, "missing", "least", "most") == [6, 0.4, 1]
    assert "at least 80.0% and at most 100.0%" in here.run("run", "--target", "down", code=5).out
    assert "40% to 100%" in here.run("runs", "ls").out


def test_one_failure_in_a_thousand_is_not_rounded_away(here):
    add_cases(here, 1000)
    here.write("outputs.csv", "id,output\n" + "".join(f"q{n},{'yes' if n else 'no'}\n" for n in range(1000)))
    here.run("runs", "import", here.root / "outputs.csv", "--name", "r")
    assert "99.9%" in (said := here.run("runs", "ls").out) and "100%" not in said


def test_a_report_keeps_the_largest_moves_both_ways_and_fits_a_comment(here):
    long = "<&>" * 100
    cases = [{"id": f"q{n}", "input": f"{n} {long}", "class": f"{n:03}-{'k_' * 25}", **YES} for n in range(700)]
    here.apply(cases)
    for name, first in (("old", True), ("new", False)):
        rows = "".join(f"q{n},{'yes' if (n < 690) == first else long}\n" for n in range(700))
        here.run("runs", "import", here.write(f"{name}.csv", "id,output\n" + rows), "--name", name)
    report = here.run("runs", "report", "new", "--against", "old").out
    assert len(report) <= 65_536 and "Left out here" in report and "## Failed and void trials" in report
    assert "the largest 30 of 690 falls, and 10 of 10 gains" in report and report.count("| +100.0 |") == 10


def test_a_builds_comment_fits_with_the_datasets_changes_after_it(here):
    here.git("init", "-q")
    here.function("app", "return '<&>' * 100 if os.path.exists(__file__ + '.bug') else 'yes'", deterministic=True)
    here.git("add", "-A")
    here.git("commit", "-qm", "Start")
    here.apply([{"id": f"q{n}", "input": f"{n} {'<&>' * 100}", **YES} for n in range(60)])
    here.write(
        "casewright.toml", here.read("casewright.toml") + "".join(f"[evals.e{n}]\ncount = 15\n" for n in range(6))
    )
    here.run("ci", "--accept")
    here.write("app.py.bug", "")
    here.run("ci", code=1)
    comment = here.read("ci-report/report.md") + here.run("dataset", "diff", "HEAD").out
    assert len(comment) <= 65_536 and comment.count(": regression") == 6 and "Left out here" in comment


def test_a_checks_error_is_not_the_judges(here):
    here.write("mine.py", "def grade(output):\n    raise RuntimeError('broken check')\n")
    here.apply([{"id": "q", "input": "0", "checks": [{"type": "python", "function": "mine:grade"}]}])
    here.function("app", "return 'yes'")
    assert picked(here.json("run", "--name", "r", code=5), "judge_errors", "check_errors") == [0, 1]
    assert "judge error" not in here.run("runs", "show", "r").out
    assert "<dt>Check error" in here.run("runs", "report", "r", "--format", "html").out
    [trial] = here.json("runs", "show", "r", "q")
    assert trial["judge_error"] is None and "broken check" in trial["check_error"]
