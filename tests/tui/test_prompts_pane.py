import pytest

from tests.prompts.conftest import Loop
from tests.tui.driving import piloted, workbench


@pytest.fixture
def loop(here, server):
    made = Loop(here, server)
    here.run("prompt", "baseline", "s")
    return made


def decisions(here, name="s"):
    return [row.get("event") or row["decision"] for row in here.rows(f"prompts/{name}/registry.jsonl")]


@piloted
async def test_from_the_lowest_cases_to_a_hypothesis_an_edit_and_a_verdict(loop, here):
    async with workbench(here, "prompts", (140, 40)) as user:
        await user.sees("14 cases short of full marks")
        await user.sees("33% 17–55")
        await user.press("t", "ctrl+s")
        await user.sees("Write the hypothesis")
        await user.type("Green is missing")
        await user.press("tab")
        await user.type(loop.train[0])
        await user.sees("It leaks the train case")
        await user.press("ctrl+u")
        await user.type("You know green. ")
        await user.press("escape", "t", "ctrl+s")
        for text in ("train, 1 trial of each: 33.3% → 66.7%", "✓ KEEP", "+ You know green."):
            await user.sees(text)
        await user.press("D", "enter")
        await user.sees("3 cases short of full marks")
    assert decisions(here) == ["BASELINE", "KEPT", "deliver"]
    assert here.read("live.md") == "You know green. You know red.\n"


@piloted
async def test_a_suite_is_started_measured_and_improved(loop, here):
    here.model("writer", loop.server)
    edit = "<hypothesis>all</hypothesis><prompt>know red, know green, know blue</prompt>"
    loop.server.answer = lambda call: loop.answer(call) if call.body["model"] == "m" else edit
    async with workbench(here, "prompts") as user:
        await user.press("n", "tab", "tab", "tab")
        await user.type("live.md")
        await user.sees("21 train and 9 test cases")
        await user.press("enter", "b", "enter")
        await user.sees("BASELINE")
        await user.press("I", "enter")
        await user.sees("✓ KEEP")
    assert decisions(here, "main") == ["BASELINE", "KEPT"]


@piloted
async def test_no_pane_shows_the_holdouts_outputs(loop, here):
    async with workbench(here, "runs", (200, 60)) as user:
        await user.type("/test")
        await user.press("enter")
        await user.sees("only its totals")
        shown = [user.screen]
        for key in ("enter", "w", "R", "y"):
            await user.press(key)
            assert "is of test cases" in user.told
        await user.press("6")
        shown.append(user.pane.view.detail.text)
        user.app.clear_notifications()
        await user.press("5", "O")
        shown.append(user.screen)
    assert "-train-" in shown[-1] and "-test-" not in shown[-1]
    assert not any(text in one for text in loop.test for one in shown)
