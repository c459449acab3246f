import string

import pytest

from casewright.base.errors import UsageError
from casewright.base.project import config_file
from casewright.tui.app import Workbench
from casewright.tui.display import safe, wrapped
from casewright.tui.keys import DECLARED, SHARED_SCOPES, keys_of, scope
from casewright.tui.panes import PANES
from tests.tui.driving import piloted, ran, workbench

AWKWARD = "[/bold][TODO]\x1b]0;t\x07"
SHOWN = "[/bold][TODO]␛]0;t␇"


def configure(text):
    config_file().parent.mkdir(parents=True)
    config_file().write_text(text)


@piloted
async def test_markup_and_escapes_stay_text_everywhere(here):
    here.apply([{"id": "odd", "class": AWKWARD, "input": AWKWARD, "rubric": [AWKWARD], "tags": [AWKWARD]}])
    ran(here)
    async with workbench(here, size=(140, 40)) as user:
        for key in ("1", "3", "5", "e"):
            await user.press(key)
            assert user.screen.count(SHOWN) >= 2
            assert "\x1b" not in user.screen
        await user.press("end", "!", "ctrl+s")
        user.app.notify(f"said {AWKWARD}")
        await user.sees(f"said {SHOWN}")
    assert here.dataset.case("odd").input == AWKWARD + "!"


@pytest.mark.parametrize("pane", PANES, ids=lambda pane: pane.name)
@piloted
async def test_no_key_breaks_or_writes_to_an_empty_project(here, pane):
    async with workbench(here, pane.name) as user:
        for name in [name for name in DECLARED if scope(name) in (pane.name, "pane", "move")]:
            user.hammer(keys_of(name, {})[0])
            await user.press("escape")
        assert "? help" in user.screen
    assert not here.files()


def test_no_pane_takes_a_key_twice_or_one_that_works_everywhere():
    for pane in PANES:
        pane.load()
        keys = [one for name in DECLARED if scope(name) in (pane.name, *SHARED_SCOPES) for one in keys_of(name, {})]
        assert len(keys) == len(set(keys))


@piloted
async def test_a_remapped_key_acts_and_shows_in_the_footer_and_the_help(here):
    here.apply([{"id": "one", "input": "hello"}])
    configure('[keys]\ncases.retire = "D"')
    async with workbench(here) as user:
        assert "D retire" in user.screen
        await user.press("x", "?")
        assert "D         Retire" in user.screen
        assert here.dataset.case("one").status == "active"
        await user.press("escape", "D")
    assert here.dataset.case("one").status == "retired"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('grade.pas = "P"', "Did you mean grade.pass"),
        ('grade.pass = "q"', "share a key"),
        ('grade.pass = "pp"', "not a key"),
    ],
)
def test_a_bad_remapping_is_an_error(here, line, said):
    configure(f"[keys]\n{line}")
    with pytest.raises(UsageError, match=said):
        Workbench(here.project)


@piloted
async def test_the_palette_runs_the_actions_of_the_pane(here):
    here.apply([{"id": "one", "input": "hello"}])
    async with workbench(here) as user:
        await user.press("ctrl+p")
        await user.type("retire")
        await user.sees("Key: x")
        await user.press("enter")
        await user.sees("1 retired")
    assert here.dataset.case("one").status == "retired"


@piloted
async def test_keys_still_act_in_a_zoomed_region(here):
    here.apply([{"id": "one", "input": "hello"}])
    async with workbench(here) as user:
        await user.press("+")
        assert "History" not in user.screen
        await user.press("x", "+")
    assert here.dataset.case("one").status == "retired"


@pytest.mark.parametrize("text", ["a\n\nb\n", "語" * 9000, "word " * 4000, "x" * 8000 + "\ny"], ids=len)
def test_wrapping_loses_nothing_and_fits(text):
    rows = list(wrapped(safe(text), 31))
    assert "".join("".join(row.plain for row in rows).split()) == "".join(text.split())
    assert max(row.rstrip().cell_length for row in rows) <= 31


@piloted
async def test_every_symbol_can_be_typed_into_a_filter(here):
    async with workbench(here) as user:
        await user.type("/" + string.punctuation)
        assert user.pane.filter_box.value == string.punctuation
