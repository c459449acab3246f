"""Noting a failure without losing it, giving its mode a check, and making cases of its traces."""

import pytest

from tests.traces.test_trend import add, day
from tests.tui.driving import aside, piloted, ran, workbench


@pytest.fixture
def traffic(here):
    """Two batches of four traces. The first two of each give up."""
    here.run("init")
    add(here, "early", day(1, 2, size=4))
    add(here, "late", day(2, 2, size=4))
    here.run("traces", "define", "gives up", "--check", "not_contains Sorry")
    return here


def cases(here):
    return sorted(one.id for one in here.dataset.entries())


def test_a_modes_traces_are_promoted_once_and_graded_by_it(traffic):
    traffic.run("traces", "count", "gives up")
    traffic.run("traces", "note", "early", "t1-0", "--verdict", "pass")
    traffic.run("traces", "note", "early", "t1-1", "--verdict", "fail")
    promote = ["traces", "promote", "--mode", "gives up"]
    assert [one["run"] for one in traffic.json(*promote, "--limit", 1)["cases"]] == ["late"]
    assert "Leaving out 1 trace" in traffic.run(*promote, "--yes").err
    assert cases(traffic) == ["early-t1-1", "late-t2-0", "late-t2-1"]
    assert list(traffic.dataset.case("early-t1-1").lines.values()) == ["not_contains Sorry"]
    assert "is a case already" in traffic.run(*promote, code=2).err
    assert "no trace has the failure mode" in traffic.run("traces", "promote", "--mode", "other", code=2).err
    assert [one["trace"] for one in traffic.json("traces", "promote", "late", "t2-0", "t2-2")["cases"]] == ["t2-2"]
    assert "no trace is named" in traffic.run("traces", "promote", "late", code=2).err
    assert "its own traces" in traffic.run(*promote, "late", "t2-3", code=2).err


def test_a_printed_check_with_settings_is_not_taken_for_one_value(traffic):
    given = "not_contains Sorry ignore_case=true"
    assert "unclear where" in traffic.run("traces", "define", "gives up", "--check", given, code=2).err
    assert traffic.json("traces", "define", "sums", "--check", "contains=1 + 1=2")["check"]["value"] == "1 + 1=2"


def test_a_pass_says_what_it_takes_back(traffic):
    traffic.run("traces", "note", "late", "t2-0", "-m", "Too curt", "--mode", "rude")
    said = traffic.run("traces", "note", "late", "t2-0", "--verdict", "pass").err
    assert "the note “Too curt” and the mode “rude”" in said
    assert traffic.run("traces", "note", "late", "t2-1", "--verdict", "pass").err == ""


@piloted
async def test_a_pass_straight_after_a_note_asks_first(traffic):
    def noted():
        shown = traffic.json("traces", "show", "late", "t2-0")
        return shown["verdict"], shown["note"], shown["modes"]

    async with workbench(traffic, "traces") as user:
        user.hammer("c", *"Curt", "tab", *"rude", "enter", "p", "p")
        await user.sees("takes back the note “Curt” and the mode")
        await user.press("escape")
        assert noted() == ("fail", "Curt", ["rude"])
        await user.press("p", "enter")
        assert (noted(), user.pane.list.cursor) == (("pass", "", []), 1)
        await user.press("u")
        assert noted() == ("fail", "Curt", ["rude"])


@piloted
async def test_a_mode_is_counted_and_its_traces_promoted_from_the_pane(traffic):
    aside(traffic.run, "traces", "count", "early", "gives up")
    async with workbench(traffic, "traces") as user:
        await user.press("M", "=")
        assert user.app.focused.value == "gives up"
        await user.press("escape", "R")
        assert len(traffic.json("traces", "ls", "--mode", "gives up")) == 4
        await user.press("enter", "space", "down", "space", "n")
        await user.sees("Make cases of 2 traces")
        await user.press("enter")
        assert [name.partition("-")[0] for name in cases(traffic)] == ["early", "late"]
        assert not user.pane.list.marks
        await user.press("*", "n")
        await user.sees("Make cases of 4 traces")
        await user.press("escape", "M", "n")
        await user.sees("Make cases of the traces with gives up")
        await user.press("enter")
    assert len(cases(traffic)) == 4


@piloted
async def test_no_key_of_grade_drops_a_comment_or_a_mode(here):
    here.apply([{"id": "c", "input": "q", "rubric": ["Is kind."]}])
    here.run("runs", "grade", ran(here), "c", "--rubric", "r1=fail", "-m", "Curt\nand cold", "--mode", "rude, curt")
    async with workbench(here, "grade") as user:
        await user.press("c", "ctrl+s", "a", "f", "S", "x", "u", "p")
    found = here.json("runs", "grade", "first", "c")
    assert (found["outcome"], found["comment"], found["modes"]) == ("passed", "Curt\nand cold", ["rude, curt"])
