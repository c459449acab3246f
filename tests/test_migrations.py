"""Older runs and cases are brought up to today's model as they are read, and lose nothing on the way."""

import json
import re
import shutil
from pathlib import Path

import pytest

import casewright
from tests.support import Workspace, picked

ROOT = Path(__file__).parents[1]
RELEASES = ["release-1", "release-1-runs", "release-2"]
FLAT_ORIGIN = {"dataset_rev", "criteria", "suite", "split"}


def project_of(release, tmp_path):
    return Workspace(shutil.copytree(ROOT / "tests/fixtures" / release / "project", tmp_path.resolve() / "project"))


def test_the_version_is_the_changelogs_newest(here):
    newest = re.findall(r"^## (.+)$", (ROOT / "docs/changelog.md").read_text(encoding="utf-8"), re.MULTILINE)[0]
    assert casewright.__version__ == newest
    assert newest in here.run("--version").out.split()


@pytest.mark.parametrize("release", RELEASES)
def test_reading_rewrites_nothing(release, tmp_path):
    here = project_of(release, tmp_path)
    before = here.files()
    runs = here.json("runs", "ls")
    assert len(runs) > 4
    for run in runs:
        here.run("runs", "show", run["run"])
    for suite in (here.root / "prompts").iterdir():
        here.run("prompt", "log", suite.name)
        here.run("prompt", "diagnose", suite.name)
    here.run("dataset", "export")
    assert here.files() == before


@pytest.mark.parametrize(("release", "run"), [("release-1", "six"), ("release-2", "grid-prompt")])
def test_a_regraded_run_is_stored_in_todays_version_and_reads_as_before(release, run, tmp_path):
    here = project_of(release, tmp_path)
    here.run("runs", "regrade", run)
    upgraded, shown = json.loads(here.read(f"runs/{run}/run.json")), here.json("runs", "show", run)
    shutil.copy(ROOT / "tests/fixtures" / release / f"project/runs/{run}/run.json", here.root / "runs" / run)
    old = json.loads(here.read(f"runs/{run}/run.json"))
    assert (old["version"], upgraded["version"], upgraded.keys() & FLAT_ORIGIN) == (1, 3, set())
    assert picked(upgraded["origin"], "kind", "revision") == ["dataset", old["dataset_rev"]]
    assert upgraded["origin"]["draw"].items() <= old["criteria"].items() and upgraded["origin"]["draw"]
    assert all(upgraded[key] == old[key] for key in old.keys() - FLAT_ORIGIN - {"version", "origin"})
    assert here.json("runs", "show", run) == shown


def test_an_older_draw_of_some_cases_is_known_to_be_balanced_and_a_new_one_is_not(tmp_path):
    here = project_of("release-2", tmp_path)
    here.run("runs", "regrade", "grid-prompt")
    assert "It stored no weights" in here.run("runs", "show", "grid-prompt").out
    assert "It stored no weights" in here.run("runs", "show", "grid-shorter").out
    assert "balanced" not in here.run("runs", "show", "first").out


@pytest.mark.parametrize("damage", [{"criteria": 5}, {"suite": 5}, {"origin": []}])
def test_a_damaged_older_header_is_named(damage, tmp_path):
    here = project_of("release-1", tmp_path)
    here.write("runs/six/run.json", json.loads(here.read("runs/six/run.json")) | damage)
    assert "is damaged" in here.run("runs", "show", "six", code=2).err


def test_a_suite_gives_its_weights_to_a_run_that_did_not_record_them(here):
    here.function("f", "return 'no' if input in ('q0', 'q1') else 'yes'")
    checks = [{"type": "contains", "value": "yes"}]
    cases = [
        {"name": f"c{n}", "split": split, "vars": {"input": f"q{n}"}, "asserts": checks, "weight": 1 if n else 8}
        for n, split in enumerate(["train", "test", "train", "test", "train"])
    ]
    here.write("prompts/s/suite.yaml", {"target": "f", "prompt_file": "prompts/v0.md", "cases": cases})
    here.write("prompts/s/prompts/v0.md", "Answer.")
    assert here.json("prompt", "baseline", "s")["train"] == 0.2
    for path in here.root.glob("runs/*/run.json"):
        header = json.loads(path.read_bytes())
        origin = header.pop("origin")
        here.write(path, header | {"version": 1, "suite": origin["folder"], "split": origin["split"]})
    here.write("next.md", "Answer well.")
    tried = here.json("prompt", "try", "s", "next.md", "--hypothesis", "Nothing changes", code=None)
    assert tried["train"] == 0.2
    [run] = here.root.glob("runs/s-v0-train-*")
    assert here.json("runs", "show", run.name)["mean_score"] == pytest.approx(0.2)


OWN_KEYS = [
    {"turns": 2, "user": "customer-17", "tool_results": None, "suiteName": "Checkout flow", "verbatim": "ask Sam"},
    {"turns": [{"user": "more"}], "user": {"goal": "A refund"}, "tool_results": [], "suiteName": 7, "verbatim": False},
]


@pytest.mark.parametrize("own", OWN_KEYS)
def test_a_users_own_keys_survive_and_mean_nothing(here, own):
    here.function("f", "return case")
    here.apply([{"id": "a", "input": "q", "checks": [{"type": "equals", "value": "a"}]}])
    plain = casewright.open_project(here.root).case("a").fingerprint
    here.write("dataset/cases/a.json", json.loads(here.read("dataset/cases/a.json")) | own)
    here.run("dataset", "update", "a", "--tag-add", "t", "--why", "a tag")
    assert picked(here.json("run", "--name", "r"), "passed", "calls") == [1, 1]
    written = json.loads(here.read("dataset/cases/a.json"))
    for stored in (written, here.rows("dataset/log/a.jsonl")[-1]["case"], here.rows("runs/r/cases.jsonl")[0]):
        assert own.items() <= stored.items()
    case = casewright.open_project(here.root).case("a")
    assert (case.fingerprint, case.turns, case.user, case.tool_results) == (plain, (), None, ())
    assert json.loads(here.read("dataset/manifest.json"))["version"] == 1


def test_a_stored_dialogue_is_read_into_fields(tmp_path):
    here = project_of("release-2", tmp_path)
    case = casewright.open_project(here.root).case("two-turns")
    assert [turn.user for turn in case.turns] == ["Then renew loan 11."] and not case.model_extra
    assert case.fingerprint in {row["fingerprint"] for row in here.rows("runs/loans/grades.jsonl")}


@pytest.mark.parametrize("case_id", [".", "..", "", "a/b", "a\n", "é", "a" * 201])
def test_a_stored_case_with_an_impossible_id_is_damaged(here, case_id):
    here.apply([{"id": "a", "input": "q"}])
    here.edit("dataset/cases/a.json", '"id": "a"', f'"id": {json.dumps(case_id)}')
    assert "id: is not 1 to 200 ASCII letters" in here.run("dataset", "show", "a", code=3).err
