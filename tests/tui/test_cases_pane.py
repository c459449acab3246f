import sys

import pytest

from tests.tui.driving import imported, piloted, workbench

TABLE = """\
id,input,class,rubric
late,My parcel is late,shipping,apologises
lost,It is lost,shipping,
pay,Can I pay?,billing,
"""


@pytest.fixture
def shop(here):
    imported(here, "cases.csv", TABLE)
    return here


def statuses(here):
    return {entry.id: entry.status for entry in here.dataset.entries()}


@piloted
async def test_a_table_is_imported_through_a_preview_that_writes_nothing(here):
    here.write("questions.csv", "text,gold_label\nWhere is my card?,card\nTop up failed,top_up\n")
    before = here.files()
    async with workbench(here) as user:
        assert "There are no cases yet" in user.screen
        await user.press("i", "enter")
        await user.sees("Unused columns: gold_label")
        await user.press("down", "left")
        await user.sees("2 added")
        assert here.files() == before
        await user.press("enter")
        await user.sees("1 of 2")
    assert {one.input: one.expected for one in here.dataset.entries()} == {
        "Where is my card?": "card",
        "Top up failed": "top_up",
    }


@piloted
async def test_a_refused_case_keeps_what_was_typed(here):
    async with workbench(here) as user:
        await user.press("n")
        await user.type("Is it quick?")
        await user.press("tab")
        await user.type("says yes")
        await user.press("tab", "tab")
        await user.type("{type: max_words, value: 9")
        await user.press("ctrl+s")
        assert "not valid YAML" in user.screen
        assert not here.dataset.exists
        await user.press("}", "ctrl+s")
    [case] = map(here.dataset.case, here.dataset.ids())
    assert (case.input, case.lines) == ("Is it quick?", {"r1": "says yes", "c1": "max_words 9"})


@piloted
async def test_an_edit_keeps_rubric_ids_and_overrides_only_what_changed(shop):
    async with workbench(shop) as user:
        await user.press("e", "tab", "end")
        await user.type(" once")
        await user.press("enter")
        await user.type("offers a refund")
        await user.press("ctrl+s")
    case = shop.dataset.case("late")
    assert case.lines == {"r1": "apologises once", "r2": "offers a refund"}
    assert case.overrides == ("rubric",)


@piloted
async def test_an_edit_of_a_case_that_changed_meanwhile_is_refused(shop):
    async with workbench(shop) as user:
        await user.press("e", "!")
        shop.run("dataset", "update", "late", "--set", "input=Theirs", "--why", "elsewhere")
        await user.press("ctrl+s")
        assert "after you opened it" in user.screen
    assert shop.dataset.case("late").input == "Theirs"


@piloted
async def test_a_draft_that_the_dataset_refuses_opens_again_in_the_editor(shop, monkeypatch):
    editor = """
        import pathlib, sys
        path = pathlib.Path(sys.argv[1])
        text = path.read_text()
        slip = text.replace("is late", "is very late").replace("complexity:", "complexity: hard")
        path.write_text(text.replace("hard", "simple") if "hard" in text else slip)
    """
    monkeypatch.setenv("VISUAL", f"{sys.executable} {shop.write('editor.py', editor)}")
    async with workbench(shop) as user:
        await user.press("E")
        assert "complexity" in user.told
        await user.press("E")
    case = shop.dataset.case("late")
    assert (case.input, case.complexity, case.rev) == ("My parcel is very late", "simple", 2)


@piloted
async def test_marked_cases_are_tagged_overridden_and_noted_together(shop):
    async with workbench(shop) as user:
        await user.press(" ", " ")
        for key, text in (("#", "mail, slow"), ("o", "tags"), ("c", "Ask the depot")):
            await user.type(key + text)
            await user.press("enter")
    for case in map(shop.dataset.case, ["late", "lost"]):
        assert (case.tags, case.overrides) == (("mail", "slow"), ("tags",))
        assert shop.dataset.history(case.id).rows[-1].text == "Ask the depot"
    assert shop.dataset.case("pay").rev == 1


@piloted
async def test_retiring_restoring_and_undoing_are_revisions(shop):
    async with workbench(shop) as user:
        await user.type("/class:shipping")
        await user.press("enter", "*", "x")
        assert statuses(shop) == {"late": "retired", "lost": "retired", "pay": "active"}
        await user.press("escape")
        await user.type("/status:retired lost")
        await user.press("enter", "U")
        assert statuses(shop)["lost"] == "active"
        await user.press("u", "u")
    assert set(statuses(shop).values()) == {"active"}
    assert shop.dataset.manifest().revision == 5


@piloted
async def test_an_outside_change_appears_and_the_selection_stays(shop):
    async with workbench(shop) as user:
        await user.press("j")
        shop.apply([{"id": "aaa", "input": "First of all"}], partial=True)
        await user.sees("First of all")
        assert user.pane.list.current.id == "lost"


@piloted
async def test_a_damaged_case_is_named(shop):
    shop.write("dataset/cases/pay.json", "{")
    async with workbench(shop, size=(200, 24)) as user:
        assert "pay.json" in user.screen.replace("\n", "")


@piloted
async def test_the_cursor_skips_no_row_when_its_own_goes_with_one_above(here):
    here.apply([{"id": name, "input": name} for name in "abcde"])
    async with workbench(here) as user:
        await user.press("j", "j")
        here.run("dataset", "retire", "a", "c", "--why", "x")
        await user.sees("of 3")
        assert user.pane.list.current.id == "d"
