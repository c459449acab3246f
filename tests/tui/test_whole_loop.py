"""From reading a trace to a verdict, each step starts where the last one left off."""

import pytest

from tests.prompts.conftest import Loop
from tests.traces.test_copies import add, chats
from tests.tui.driving import piloted, ran, workbench
from tests.tui.test_forms import choose

CASES = [{"id": name, "input": name, "expected": "no", "class": name[0]} for name in ("a1", "a2", "b1", "b2")]


def footer(user):
    return user.screen.splitlines()[-1]


@pytest.fixture
def noted(here):
    here.apply(CASES)
    add(here, "app", chats(1, 2, 3, 4))
    first = here.json("traces", "ls", "app")[0]["trace"]
    here.run("traces", "note", "app", first, "--mode", "false cancellation", "--mode", "false date")


@piloted
async def test_tab_takes_a_suggestion_and_only_then_moves_on(here, noted):
    async with workbench(here, "traces") as user:
        await user.press("j", "c", "tab", "f", "tab", "tab")
        assert user.app.focused.value == "false " and "false cancellation · false date" in user.screen
        await user.press(*"canc", "tab", *", false d", "tab", "tab", "x")
        assert user.app.screen.answers == {"note": "x", "modes": "false cancellation, false date"}


@piloted
async def test_each_list_of_traces_is_returned_to_where_it_was_left(here, noted):
    async with workbench(here, "traces", (100, 30)) as user:
        rows = user.pane.list
        assert "n make case  M failure modes  r run cases" in footer(user)
        await user.press("j", "j")
        for keys in (["M", "escape"], ["M", "M"], ["H", "M", "escape"], ["Q", "Q"], ["~", "escape"]):
            await user.press(*keys)
            assert (rows.cursor, len(rows.rows)) == (2, 4), keys
        await user.press("M", "j", "enter", "escape")
        assert rows.current.name == "false date"
        assert "1 of 1" in user.screen and "21%" not in user.screen
        await user.press("escape")
        assert (rows.cursor, len(rows.rows)) == (2, 4)
        await user.type("/order 4")
        await user.press("enter")
        found = rows.current.name
        await user.press("escape")
        assert (rows.current.name, len(rows.rows)) == (found, 4) and rows.cursor
    assert "1 of 1" in here.run("traces", "modes").out


@piloted
async def test_cases_are_returned_to_from_a_finding(here):
    here.apply([*CASES, {"id": "a0", "input": "Ungraded"}])
    async with workbench(here, "cases") as user:
        await user.press("G", "h", "enter", "g")
        assert user.pane.list.current.id != "b2"
        await user.press("escape")
        assert user.pane.list.current.id == "b2"


@piloted
async def test_trials_are_returned_to_from_a_narrowing_and_a_group(here):
    here.apply(CASES)
    ran(here)
    async with workbench(here, "runs") as user:
        rows = user.pane.trials.list
        await user.press("enter", "G")
        left, whole = rows.current.row.key, len(rows.rows)
        await user.press("Q")
        while user.app.focused.current.name != "a":
            await user.press("j")
        await user.press("enter")
        assert len(rows.rows) < whole
        await user.press("escape")
        assert (rows.current.row.key, len(rows.rows)) == (left, whole)
        await user.press("g", "enter", "G", "escape")
        assert (rows.cursor, len(rows.rows)) == (0, whole)


@pytest.fixture
def two_runs(here):
    here.apply(CASES)
    for name in ("first", "second", "third"):
        here.function(name, "return input")
    here.run("run", "--target", "second", "--prompt", here.write("a.md", "A."), "--class", "a", "--name", "of-a")
    here.run("run", "--target", "third", "--prompt", here.write("b.md", "B."), "--class", "b", "--name", "of-b")


@pytest.mark.parametrize(("query", "start"), [("class:a", ("second", "a.md")), ("", ("third", "b.md"))])
@piloted
async def test_a_run_starts_from_the_latest_of_its_cases(here, two_runs, query, start):
    async with workbench(here, "sample") as user:
        await user.press("/", *query, "enter", "r")
        answers = user.app.screen.answers
        assert (answers["target"], answers["prompt"]) == start


@piloted
async def test_cases_of_traces_take_no_other_runs_prompt_and_their_result_waits(here, two_runs):
    add(here, "app", chats(1))
    async with workbench(here, "traces") as user:
        await user.press("n", "r")
        await user.sees("would make")
        answers = user.app.screen.answers
        assert (answers["target"], answers["prompt"], answers["trials"]) == ("first", "", "")
        assert ["Trials", "1"] in [row.replace("│", " ").split() for row in user.screen.splitlines()]
        await user.press("ctrl+s")
        await user.sees("f5 opens the result")
        await user.press("f5")
        assert user.pane.list.current.run.header.arm.target == "first"


def test_a_case_with_its_own_system_message_is_not_said_to_lack_a_prompt(here, two_runs):
    asked = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Late?"}]
    here.apply([*CASES, {"id": "c1", "input": asked, "class": "c"}])
    for kind, is_told in (("a", True), ("c", False)):
        assert ("has no prompt" in here.run("run", "--target", "third", "--class", kind, "--dry-run").err) == is_told


@piloted
async def test_escape_clears_the_filter_before_the_baseline(here, two_runs):
    async with workbench(here, "runs") as user:
        await user.press("/", *"of-a", "enter", "b", "escape")
        assert "against of-a" in user.screen and len(user.pane.list.rows) == 2
        await user.press("escape")
        assert "against of-a" not in user.screen


@pytest.fixture
def unproved(here, server):
    Loop(here, server)
    here.run("run", "--prompt", "live.md")


@piloted
async def test_a_verdict_in_view_is_not_repeated_and_only_a_gain_is_offered_for_delivery(here, unproved):
    async with workbench(here, "prompts", (140, 60)) as user:
        for edit, is_kept in (("Be well. ", False), ("You know green. ", True)):
            await user.press("p")
            await user.sees("pinned case")
            await user.type(edit)
            await user.press("ctrl+l")
            await user.sees("Hypothesis")
            await user.type("green")
            await user.sees(" call")
            await user.press("ctrl+s")
            await user.sees("The edit")
            verdict = user.pane.view.list.current.row.verdict
            assert (verdict == "KEEP") == is_kept and verdict not in user.told
            assert ("D deliver" in footer(user)) == is_kept


@piloted
async def test_an_empty_field_is_refused_only_on_going_ahead(here):
    here.apply(CASES)
    ran(here)
    async with workbench(here, "runs") as user:
        await user.press("ctrl+s")
        assert "required" in user.screen and "is missing" not in user.screen
        await user.press("enter")
        await user.sees("Eval is missing")
        await user.press("escape")
        await choose(user, "ci")
        assert "JUnit report" in user.screen and "Reuse grades" in user.screen and "afresh" not in user.screen
