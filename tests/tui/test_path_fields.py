"""Tab completes a path wherever one is typed."""

import pytest

from tests.cli.test_init import CAPITALS, init
from tests.tui.driving import piloted, workbench
from tests.tui.test_forms import choose


@pytest.fixture(autouse=True)
def _files(here):
    for name in ("data/cases-old.csv", "data/cases-new.csv"):
        here.write(name, CAPITALS)


@piloted
async def test_in_the_guide_and_only_where_it_asks_for_a_file(here):
    async with workbench(here, guided=True) as user:
        await user.sees("Step 1 of 5")
        await user.press("d", "tab", "tab", "tab")
        await user.sees("cases-new.csv · cases-old.csv")
        await user.press("n", "tab", "enter")
        await user.sees("Step 2 of 5")
        await user.press("d", "tab")
        assert user.app.focused.value == "d"


def test_in_the_guide_of_the_command_line(here):
    pytest.importorskip("readline")
    with init(here) as terminal:
        terminal.until("a file's path: ")
        terminal.type("da\t\tn\t\n")
        terminal.until("Type a number: ")
        terminal.type("\x04")
        assert terminal.exit_code() == 0


@pytest.mark.parametrize("command", ["prompt baseline", "prompt preview", "task touched"])
@piloted
async def test_in_a_form_whose_path_is_taken_as_text(here, command):
    async with workbench(here) as user:
        await choose(user, command)
        await user.press("ctrl+u", "d", "tab")
        assert user.app.focused.value == "data/"


@piloted
async def test_in_the_source_of_a_case(here):
    here.apply([{"id": "p", "input": "Late?"}])
    async with workbench(here, "cases") as user:
        await user.press("e", "shift+tab", "shift+tab", *"data/", "tab")
        assert user.app.screen.answers["source"] == "data/cases-"
