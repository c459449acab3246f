"""From blame's result to the playground, and on to a verdict that is said plainly."""

import pytest

from tests.mutation.test_blame import NEW, OLD, project, run
from tests.prompts.conftest import Loop
from tests.tui.driving import piloted, workbench

REPAIRED = NEW.replace("to sales", "to billing")


@pytest.fixture
def edited(here):
    run(project(here, "refund"), "a", OLD)
    run(here, "b", NEW)


@pytest.fixture
def seen(here, server):
    Loop(here, server)
    here.run("run", "--prompt", "live.md")


async def blame(user):
    await user.press("Y")
    await user.sees("that moved")
    await user.press("ctrl+s")
    await user.sees("1 case broken")
    await user.press("p")
    await user.sees("1 pinned case")


@piloted
async def test_one_key_opens_the_repaired_prompt_and_loses_no_other_edit(here, edited):
    async with workbench(here, "runs") as user:
        await user.press("G", "b", "g")
        await blame(user)
        assert user.app.screen.text == REPAIRED
        await user.type("Mine. ")
        await user.press("escape", "4")
        here.write("prompt.md", f"{NEW}- Thank everyone.\n")
        await blame(user)
        await user.sees("Thank everyone")
        assert user.app.screen.text == f"{REPAIRED}- Thank everyone.\n"
    assert f"Mine. {REPAIRED}" in [one.read_text() for one in here.root.glob("runs/.playground/replaced-*.md")]


@piloted
async def test_the_verdict_leads_and_its_warning_comes_once(here, seen):
    async with workbench(here, "prompts", (140, 60)) as user:
        await user.press("p")
        await user.sees("pinned case")
        await user.type("You know green. ")
        await user.press("ctrl+l")
        await user.sees("That includes measuring the baseline")
        await user.type("green")
        await user.press("ctrl+s")
        await user.sees("✓ KEEP  It is better")
        shown = " ".join(user.pane.view.detail.text.split())
        assert shown.startswith("✓ KEEP") and shown.count("Add cases") == 1
        assert "D deliver this version" in shown
        assert "KEPT" not in user.screen and "holdout" not in user.screen
