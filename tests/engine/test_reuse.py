"""A run measures the target as it is now, and a damaged cache costs only time."""

import json
import shutil

import pytest

from tests.model_server import Raw
from tests.support import Workspace, cache_folder, picked

PASSES = json.dumps({"r1": {"reason": "it does", "verdict": "pass"}})


def test_a_server_that_has_broken_does_not_keep_its_score(ten, server):
    assert ten.json("run")["passed"] == 7
    server.answer = lambda call: Raw({"error": {"message": "down"}}, 500)
    assert picked(ten.json("run", "--cache"), "passed", "calls") == [7, 0]
    assert picked(ten.json("run", code=5), "passed", "void", "cached") == [0, 10, 0]


def test_another_project_has_its_own_replies(ten, tmp_path_factory):
    other = Workspace(shutil.copytree(ten.root, tmp_path_factory.mktemp("other") / "copy"))
    ten.run("run")
    assert [one.json("run", "--cache")["calls"] for one in (other, ten)] == [10, 0]


@pytest.mark.parametrize("race", [[], ["--race"]])
def test_no_arm_of_a_grid_is_taken_from_the_cache(ten, server, race):
    ten.write("a.md", "Repeat it.")
    ten.write("b.md", "Repeat it!")
    ten.run("run", "--prompt", "a.md")
    server.answer = lambda call: "worse"
    ran = ten.run("run", "--prompts", "a.md,b.md", "--cache", "--name", "g", "--max-calls", 4, *race, code=5)
    assert "--cache is not used" in ran.err
    grid = ten.json("run", "--resume", "g", "--cache", *race)
    assert ([arm["pass_rate"] for arm in grid["arms"]], len(server.calls)) == ([0, 0], 30)


def test_a_build_calls_the_target_whatever_it_is_told(ten, server):
    ten.write("casewright.toml", ten.read("casewright.toml") + "\n[evals.all]\ncache = true\n")
    ten.run("ci", "--accept", "--cache")
    assert [ten.json("run", "all", *flags)["calls"] for flags in ([], ["--no-cache"])] == [0, 10]
    server.answer = lambda call: "worse"
    assert ten.json("ci", "--cache", code=1)["outcome"] == "regressed"


def test_no_run_is_preferred_on_cached_replies(ten):
    for name in "ab":
        ten.run("run", "--name", name, "--cache")
    assert "b took 10 replies from the cache" in ten.run("runs", "prefer", "a", "b", "--judge", "m", code=2).err


def test_a_judge_is_paid_once_for_the_same_output(here, server):
    here.apply([{"id": "a", "input": "q", "rubric": ["It helps."]}])
    for name in ("bot", "judge"):
        here.model(name, server)
    server.answer = lambda call: PASSES if call.body["model"] == "judge" else "Hello."
    for name in "ab":
        assert here.json("run", "--target", "bot", "--judge", "judge", "--name", name)["passed"] == 1
    here.run("runs", "regrade", "a")
    assert [call.body["model"] for call in server.calls] == ["bot", "judge", "bot"]


def test_a_cached_program_is_called_again_when_its_helper_changes(here):
    here.apply([{"id": "a", "input": "q"}])
    here.write("helper.py", "WORD = 'one'")
    here.program("bot", "import helper\nprint(helper.WORD)", cache=True)
    made = [here.json("run", "--cache")["calls"] for _ in range(2)]
    here.edit("helper.py", "one", "three")
    assert [*made, here.json("run", "--cache")["calls"]] == [1, 0, 1]


@pytest.mark.parametrize("filler", [b"\0", b"\xff", b"damage"])
def test_caches_that_are_damaged_in_the_middle_heal(ten, filler):
    ten.run("run", "--name", "r")
    readings = [["dataset", "ls"], ["runs", "show", "r"], ["runs", "show", "r", "--trials", "--limit", 3], ["status"]]
    before = [ten.json(*words) for words in readings]
    files = list(cache_folder().rglob("*.sqlite"))
    assert {"replies", "offsets"} < {file.parent.name for file in files}
    for file in files:
        size = len(whole := file.read_bytes())
        file.write_bytes(whole[:4096] + (filler * size)[: size - 4096])
    damaged = {file: file.read_bytes() for file in files}
    assert [ten.json(*words) for words in readings] == before
    assert [ten.json("run", "--cache")["calls"] for _ in range(2)] == [10, 0]
    assert not [file for file in files if file.exists() and file.read_bytes() == damaged[file]]
