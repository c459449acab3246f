import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.tui.driving import piloted, workbench


@pytest.fixture
def dozen(here):
    here.apply([{"id": f"{name}{n}", "class": name, "input": f"{name} {n}"} for name in "abc" for n in range(4)])
    return here


def targets(here):
    return {one["name"]: one for one in here.json("targets", "ls")}


@piloted
async def test_the_saved_the_exported_and_the_copied_sample_are_the_same(dozen):
    async with workbench(dozen, "sample") as user:
        for typed in ("N4", "%a=3, c=0"):
            await user.type(typed)
            await user.press("enter")
        await user.press("d", "y")
        await user.press("ctrl+s", *"four")
        await user.press("enter", "w", "enter")
        command = shlex.split(user.app.clipboard)
    ids = json.loads(dozen.read("samples/four.json"))["ids"]
    assert sorted(key[0] for key in ids) == list("aaab")
    assert [one["id"] for one in json.loads(dozen.read("sample.json"))["batch"]] == ids
    assert dozen.json(*command[1:], "--format", "json")["ids"] == ids


@piloted
async def test_a_filter_is_carried_over_from_cases_and_a_bad_size_is_explained(dozen):
    async with workbench(dozen) as user:
        await user.type("/class:b")
        await user.press("enter", "d")
        assert sorted(user.pane.sample.ids) == ["b0", "b1", "b2", "b3"]
        await user.type("Nmany")
        assert "cannot be the size" in user.screen


@piloted
async def test_a_first_run_adds_a_target_states_its_calls_and_opens_for_grading(dozen):
    dozen.write("bot.py", "print('an answer')")
    async with workbench(dozen, "sample") as user:
        await user.type("N3")
        await user.press("enter", "r", "enter")
        await user.type(f"{sys.executable} bot.py")
        await user.press("enter")
        await user.sees("would make 3 calls")
        assert not dozen.json("runs", "ls")
        await user.press("enter")
        await user.sees("an answer")
        await user.press("p", "f")
    assert targets(dozen)["bot"]["command"] == [sys.executable, "bot.py"]
    [run] = dozen.json("runs", "ls")
    assert [one["outcome"] for one in dozen.trials(run["run"])] == ["passed", "failed", "ungraded"]


@piloted
async def test_a_cancelled_run_keeps_its_finished_trials(dozen):
    dozen.program("slow", "time.sleep(0 if request['input'][0] == 'a' else 600)\nprint('done')")
    async with workbench(dozen, "sample") as user:
        await user.type("N3")
        await user.press("enter", "r")
        user.hammer("enter")
        await user.sees("1/3")
        await user.press("ctrl+x")
        assert "1 trial kept" in user.told
    assert len(dozen.trials(dozen.json("runs", "ls")[0]["run"])) == 1


@piloted
async def test_a_model_can_be_the_first_target_and_nothing_runs_unconfirmed(dozen):
    async with workbench(dozen, "sample") as user:
        await user.type("ropenai")
        await user.press("enter", "tab", "tab")
        await user.type("small")
        await user.press("enter")
        await user.sees("Run 12 cases")
        await user.press("escape")
    assert targets(dozen)["small"]["model"] == "small"
    assert not dozen.json("runs", "ls")


@piloted
async def test_an_export_follows_the_files_ending_and_says_what_another_tool_will_not_use(here):
    here.apply([{"id": "a", "input": "Hello", "checks": [{"type": "max_words", "value": 3}]}])
    async with workbench(here, "sample") as user:
        await user.press("w", "ctrl+u", *"~/out.csv", "enter")
        assert (Path.home() / "out.csv").read_text("utf-8-sig").startswith('"id","input"')
        formats = re.search(r"--format \[(.*?)\]", here.run("dataset", "sample", "--help").out)[1].split("|")
        await user.press("w", "tab", *["right"] * (formats.index("inspect") + 1), "enter")
        await user.sees("Kept only as metadata in 1 case")
        await user.press("w", "enter")
        await user.sees("✗ sample.json: already exists")
