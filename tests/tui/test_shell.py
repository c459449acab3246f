import json
import re
import string
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from textual.keys import key_to_character
from textual.worker import WorkerFailed

from casewright.tui.display import safe, wrapped
from casewright.tui.keys import DECLARED, SHARED_SCOPES, keys_of, scope
from casewright.tui.panes import PANES
from casewright.tui.views.charts import whole_table
from tests.support import config_file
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


def test_an_action_of_one_name_has_one_key_in_every_pane():
    keys = {}
    for pane in PANES:
        pane.load()
        for name in filter(lambda name: scope(name) == pane.name, DECLARED):
            keys.setdefault(name.partition(".")[2], set()).add(keys_of(name, {})[0])
    # A person proposes a new task, and a model proposes failure modes: only the word is shared.
    assert [action for action, used in keys.items() if len(used) > 1] == ["propose"]


def test_a_key_that_panes_share_has_one_meaning_in_the_manual():
    for pane in PANES:
        pane.load()
    panes = {pane.name for pane in PANES}
    used = Counter(keys_of(name, {})[0] for name in DECLARED if scope(name) in panes)
    manual = (Path(__file__).parents[2] / "docs/workbench.md").read_text()
    table = manual.partition("| Key | Meaning |")[2].partition("\n\n")[0]
    explained = {one for row in table.splitlines() for one in re.findall("`([^`]+)`", row.partition(" | ")[0])}
    assert {key_to_character(one) or one for one, count in used.items() if count > 1 and one != "enter"} <= explained


@piloted
async def test_a_remapped_key_acts_and_shows_in_the_footer_and_the_help(here):
    here.apply([{"id": "one", "input": "hello"}])
    configure('[keys]\ncases.retire = "D"')
    async with workbench(here, size=(140, 24)) as user:
        assert "D retire" in user.screen
        await user.press("x", "?")
        assert "D         Retire" in user.screen
        assert here.dataset.case("one").status == "active"
        await user.press("escape", "D")
    assert here.dataset.case("one").status == "retired"


def test_every_released_binding_id_can_still_be_remapped():
    released = json.loads((Path(__file__).parents[1] / "fixtures/release-1-runs/keys.json").read_text())
    for pane in PANES:
        pane.load()
    assert released.keys() <= DECLARED.keys()


@piloted
async def test_a_remapping_that_cannot_be_followed_is_a_warning_and_the_rest_hold(here):
    here.apply([{"id": "one", "input": "hello"}])
    configure('[keys]\ngrade.pas = "P"\ngrade.fail = "pp"\ncases.retire = "D"\ncases.add = "D"')
    async with workbench(here) as user:
        for said in ("Did you mean grade.pass?", "'pp' is not a key", "cases.add keeps its usual key"):
            assert user.told.count(said) == 1
        await user.press("D")
    assert here.dataset.case("one").status == "retired"


@pytest.mark.parametrize(("taken", "loser"), [("n", "cases.add"), ("?", "app.help"), ("j", "move.down")])
@piloted
async def test_the_users_key_wins_over_a_usual_one(here, taken, loser):
    here.apply([{"id": "one", "input": "hello"}, {"id": "two", "input": "hello"}])
    configure(f'[keys]\ncases.retire = "{taken}"')
    async with workbench(here) as user:
        assert f"cases.retire has taken a key from {loser}" in user.told
        assert "no key" not in user.screen
        await user.press("down", taken)
        if taken != "j":  # The arrow still moves down. The others have lost their only key.
            await user.press("ctrl+p")
            await user.type(DECLARED[loser].tooltip)
            await user.sees("Key: (no key)")
    assert here.dataset.case("two").status == "retired"


@piloted
async def test_a_crash_at_the_start_is_raised(here, monkeypatch):
    monkeypatch.setattr("casewright.tui.snapshot.Watcher.look_at_cases", None)
    with pytest.raises(WorkerFailed, match="not callable"):
        async with workbench(here):
            pass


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


def test_the_cases_are_listed_without_the_runs_or_git():
    code = "import sys, casewright.tui.app as app; app.PANES[0].load(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "casewright.tui.panes.cases.pane" in loaded
    assert not {"pygit2", "casewright.runs.records"} & set(loaded)


def test_a_table_too_wide_for_a_notice_loses_nothing():
    (block,) = whole_table(["case", "why"], [["a-long-id", "one two three four"]])
    assert [row.plain for row in wrapped(block, 29)] == ["case       why", "a-long-id  one two three four"]
    narrow = [row.plain.rstrip() for row in wrapped(block, 20)]
    assert narrow == ["case  a-long-id", "why   one two three", "      four", ""]


@piloted
async def test_a_refusal_does_not_follow_to_another_pane(here):
    async with workbench(here, "runs") as user:
        await user.press("w")
        assert user.told
        await user.press("1")
        assert not user.told
