"""`casewright ci`, and the named evals as pytest's tests."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.benchmarks import _models, ci
from tests.model_server import Raw
from tests.support import picked


@pytest.fixture
def build(here, server):
    """Twelve cases from a table, which all pass but the last."""
    server.answer = answering(lambda number: number < 11)
    here.model("local", server, retries=0)
    here.write("cases.csv", "id,input,expected\n" + "".join(f"q{n},{n},yes\n" for n in range(12)))
    here.run("dataset", "import", "cases.csv", "--check", "equals", "--why", "start")
    here.write("casewright.toml", here.read("casewright.toml") + "\n[evals.routing]\n")
    return here


@pytest.fixture
def accepted(build, server):
    build.run("ci", "--accept")
    server.calls.clear()
    return build


def answering(is_right):
    return lambda call: "yes" if is_right(int(call.text)) else "no | <b>"


def add(here, line):
    here.write("casewright.toml", f"{here.read('casewright.toml')}{line}\n")


def junit(here):
    root = ElementTree.fromstring(here.read("ci-report/junit.xml"))
    return {test.get("name"): test[0].tag for test in root.iter("testcase") if len(test)}


def test_without_a_baseline_nothing_is_spent_and_nothing_passes(build, server):
    assert build.json("ci", code=4)["outcome"] == "no-baseline" and not server.calls
    assert junit(build) == {"against the baseline": "error"}
    assert build.read("ci-report/report.md").startswith("# No baseline")
    before = build.files()
    assert build.json("ci", "--accept", "--dry-run")["evals"][0]["calls"] == 12 and build.files() == before


def test_an_unchanged_build_passes_on_one_trial_of_each_case(accepted):
    baseline = accepted.read("baselines/routing.json")
    assert json.loads(baseline)["arms"][""]["cases"]["q11"].startswith("0/4 ")
    assert picked(accepted.json("ci"), "outcome", "calls") == ["passed", 12]
    assert junit(accepted) == {"q11": "skipped"}
    accepted.run("ci", "--accept")
    assert accepted.read("baselines/routing.json") == baseline


def test_a_case_that_stays_broken_fails_the_build_even_if_another_is_fixed(accepted, server):
    server.answer = answering(lambda number: number != 3)
    found = accepted.json("ci", "--markdown", "out.md", code=1)
    assert picked(found["evals"][0], "broken", "fixed", "flaky") == [["q3"], ["q11"], []] and found["calls"] == 21
    assert junit(accepted) == {"against the baseline": "failure", "q3": "failure"}
    assert r"| q3 | 4/4 | 0/10 | 3 | no \| \<b\> |" in accepted.read("out.md")
    assert picked(accepted.json("runs", "show", found["evals"][0]["run"]), "trials", "complete") == [12, True]
    accepted.run("ci", "--accept")
    accepted.run("ci")


def flipping(server, case, failures):
    left = [False] * failures
    server.answer = answering(lambda number: left.pop() if number == case and left else number < 11)


def test_a_case_that_passes_on_a_rerun_is_listed_as_flaky(accepted, server):
    flipping(server, 3, failures=2)
    assert picked(accepted.json("ci")["evals"][0], "outcome", "broken", "flaky") == ["passed", [], ["q3"]]
    assert "### Flaky" in accepted.read("ci-report/report.md")


def test_a_fall_that_breaks_no_case_for_good_is_a_regression_too(accepted, server):
    server.answer = lambda call: "yes" if sum(one.text == call.text for one in server.calls) % 2 == 0 else "no"
    assert "more than noise" in accepted.run("ci", code=1).out


def test_a_required_case_must_pass_whatever_the_baseline_says(accepted, server):
    add(accepted, 'required = ["q3"]')
    flipping(server, 3, failures=1)
    accepted.run("ci")
    flipping(server, 3, failures=2)
    assert accepted.json("ci", code=1)["evals"][0]["unmet"] == ["q3"]
    accepted.run("dataset", "update", "q11", "--tag-add", "required", "--why", "It matters")
    assert accepted.json("ci", code=1)["evals"][0]["unmet"] == ["q11"]
    accepted.edit("casewright.toml", '"q3"', '"q33"')
    assert "none of its cases" in accepted.run("ci", code=2).err


def test_a_threshold_holds_too(accepted):
    add(accepted, "min_pass = 0.95")
    assert "below min_pass" in accepted.run("ci", code=1).out


def test_changed_cases_never_pass_and_hide_no_regression(accepted, server):
    accepted.run("dataset", "update", "q11", "--set", "expected=no", "--why", "Easier")
    accepted.run("dataset", "retire", "q1", "--why", "Gone")
    [found] = accepted.json("ci", code=4)["evals"]
    assert picked(found, "outcome", "changed", "removed") == ["cases-changed", ["q11"], ["q1"]]
    server.answer = answering(lambda number: number != 3)
    accepted.run("ci", code=1)


def test_an_outage_is_no_score_and_moves_no_baseline(accepted, server):
    baseline = accepted.read("baselines/routing.json")
    assert "limit of 5 calls" in accepted.run("ci", "--max-calls", 5, code=5).out
    server.answer = lambda call: Raw({"error": "overloaded"}, 500) if call.text == "3" else "yes"
    assert accepted.json("ci", code=5)["outcome"] == "unfinished"
    assert junit(accepted) == {"against the baseline": "error"}
    accepted.run("ci", "--accept", code=5)
    assert accepted.read("baselines/routing.json") == baseline


def test_drift_and_damage_fail_the_build(accepted):
    accepted.edit("cases.csv", "q11,11,yes\n", "q11,11,yes\nq12,12,yes\n")
    assert accepted.json("ci", code=1)["drift"][0].startswith("new, and without a case")
    accepted.edit("cases.csv", "q11,11,yes\nq12,12,", "q11,111,")
    assert accepted.json("ci", code=1)["outcome"] == "drifted"
    accepted.write("dataset/cases/q1.json", "{")
    assert picked(accepted.json("ci", code=1), "outcome", "calls") == ["damaged", 0]


def test_a_damaged_baseline_is_named(accepted):
    accepted.edit("baselines/routing.json", "0/4", "5/4")
    assert "routing.json: is damaged" in accepted.run("ci", code=2).err
    assert not (accepted.root / "ci-report/report.md").exists()


def test_each_arm_has_its_own_baseline(build):
    add(build, "vary = { seed = [1, 2] }\ncount = 2")
    build.run("ci", "--accept")
    build.edit("casewright.toml", "[1, 2]", "[1, 3]")
    assert [one["outcome"] for one in build.json("ci", code=4)["evals"]] == ["passed", "no-baseline"]


def test_noise_seldom_fails_a_build_and_a_drop_mostly_does():
    assert ci.simulate(_models.noisy, 0, repeats=60)[0] <= 0.05
    assert ci.simulate(_models.noisy, -1, repeats=60)[0] >= 0.9


def run_pytest(here, *words):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "casewright.pytest_plugin", *words]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=here.root, env=environment, capture_output=True, text=True, check=False).stdout


def test_pytest_runs_only_the_chosen_cases_and_once_among_its_workers(build, server):
    printed = run_pytest(build, "-p", "xdist.plugin", "-n", "2", "casewright.toml::routing", "-k", "q1")
    assert "1 failed, 2 passed" in printed and "FAILED casewright.toml::routing::q11" in printed
    assert sorted(call.text for call in server.calls) == ["1", "10", "11"]


def test_a_pytest_run_that_names_no_eval_loads_nothing_and_calls_nothing(build, server):
    build.write("test_own.py", "import sys\ndef test_own():\n    assert 'pydantic' not in sys.modules\n")
    assert "1 passed" in run_pytest(build) and not server.calls


def test_settings_that_cannot_be_read_leave_no_earlier_verdict(accepted):
    accepted.run("ci", "--junit", "own.xml")
    add(accepted, "bad = [")
    accepted.run("ci", "--junit", "own.xml", code=2)
    assert (accepted.read("own.xml"), (accepted.root / "ci-report/report.md").exists()) == ("", False)


def test_doctor_reads_the_baselines(accepted):
    accepted.write("baselines/routing.json", "<<<<<<< HEAD\n" + accepted.read("baselines/routing.json"))
    assert "conflict markers" in accepted.run("doctor", code=1).out
