"""An eval's required cases are measured whatever its `count` draws, and bias no figure."""

import json

import pytest

from tests.support import picked

IDS = [f"c{n:02}" for n in range(40)]


@pytest.fixture
def build(here):
    """The first four cases fail."""
    checks = [{"type": "equals"}]
    here.apply([{"id": key, "input": key, "expected": key if key > "c03" else "no", "checks": checks} for key in IDS])
    here.function("app", "return input", deterministic=True)
    add(here, '[evals.some]\ntarget = "app"\ncount = 6')
    return here


def add(here, line):
    here.write("casewright.toml", f"{here.read('casewright.toml')}\n{line}\n")


def cases_of(here, run):
    return {one["case"] for one in here.trials(run)}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_they_are_added_to_the_draw_and_stand_only_for_themselves(build, seed):
    add(build, f"seed = {seed}")
    drawn = cases_of(build, build.json("run", "some")["run"])
    add(build, 'required = ["c0[0-2]"]')
    build.run("dataset", "update", "c03", "--tag-add", "required", "--why", "It matters")
    ran = build.json("run", "some")
    assert cases_of(build, ran["run"]) == drawn | set(IDS[:4])
    assert (ran["pass_rate"] < 0.7, ran["weighted"]["pass_rate"]) == (True, pytest.approx(0.9))
    build.run("ci", "--accept")
    assert json.loads(build.read("baselines/some.json"))["arms"][""]["cases"].keys() == drawn | set(IDS[:4])
    assert len(cases_of(build, build.json("run", "some", "-n", 2)["run"])) == 2


def test_one_beyond_the_draw_needs_no_new_baseline(build):
    drawn = cases_of(build, build.json("ci", "--accept")["evals"][0]["run"])
    passing, failing = max({*IDS} - drawn), min({*IDS} - drawn)
    add(build, f'required = ["{passing}"]')
    assert picked(build.json("ci"), "outcome", "calls") == ["passed", 7]
    build.edit("casewright.toml", passing, failing)
    assert build.json("ci", code=1)["evals"][0]["unmet"] == [failing]


@pytest.mark.parametrize("by", [None, "class"])
def test_a_saved_run_of_such_an_eval_keeps_its_draw(build, by):
    add(build, 'required = ["c00"]' + (f'\nby = "{by}"' if by else ""))
    build.run("run", "some", "--name", "first")
    saved = build.run("runs", "save", "first", "again", "--json")
    assert (saved.json["flags"].get("by"), saved.json["flags"]["required"], saved.err) == (by, ["c00"], "")
