import pytest

from tests.tui.driving import imported, piloted, workbench

SPEC = """\
## Refunds
A refund takes five days.

## Parcels
A late parcel is sent again at no charge.

## Cards
Cards are accepted.
"""


@pytest.fixture
def spec(here):
    imported(here, "spec.md", SPEC, level=2)
    return here


def case_of(here, word):
    return next(here.dataset.case(key) for key in here.dataset.ids() if word in key)


@piloted
async def test_an_edit_in_another_window_appears_as_a_diff_and_is_accepted(spec):
    async with workbench(spec, "drift") as user:
        assert "No drift" in user.screen
        spec.edit("spec.md", "five", "seven")
        await user.sees("+ A refund takes seven days.")
        await user.sees("restarts the case")  # The case is read apart from the diff.
        assert "Drift ●1" in user.screen
        await user.press("s")
        assert any("five days" in row and "seven days" in row for row in user.screen.split("\n"))
        await user.press("a")
        await user.sees("No drift")
    assert "seven" in case_of(spec, "refunds").input


@piloted
async def test_gone_cases_are_reanchored_or_retired(spec):
    spec.edit("spec.md", "## Parcels", "## Late parcels")
    spec.edit("spec.md", "## Cards\nCards are accepted.\n", "")
    async with workbench(spec, "drift") as user:
        await user.press("a")
        assert "1 case left" in user.told
        await user.press("x", "l", "enter")
        await user.sees("+ ## Late parcels")
        await user.press("a")
    assert case_of(spec, "cards").status == "retired"
    assert case_of(spec, "parcels").source.anchor.heading == ("Late parcels",)
    assert spec.json("dataset", "drift")["clean"]


@piloted
async def test_uncovered_sections_become_cases_or_are_ignored(spec):
    spec.write("spec.md", SPEC + "\n## Gifts\nGifts are wrapped.\n\n## Contents\nA list.\n")
    async with workbench(spec, "drift") as user:
        await user.press("x")
        assert "not a case" in user.told
        await user.press("n")
        assert "spec.md: Gifts" in user.screen
        await user.type("Are gifts wrapped?")
        await user.press("ctrl+s", "-")
        assert [str(one.anchor) for one in spec.dataset.manifest().ignored] == ["Contents"]
        await user.press("u")
    gifts = case_of(spec, "gifts")
    assert (gifts.input, str(gifts.source.anchor)) == ("Are gifts wrapped?", "Gifts")
    assert spec.dataset.manifest().ignored == ()


@piloted
async def test_one_key_accepts_all_that_needs_no_judgement(spec):
    spec.edit("spec.md", "five", "seven")
    spec.edit("spec.md", "accepted", "refused")
    async with workbench(spec, "drift") as user:
        await user.press("A")
    assert len(spec.dataset.revisions()[-1].restarted) == 2


def proposed(here, text=SPEC):
    here.write("spec.md", text)
    source = {"file": "spec.md", "anchor": {"heading": "Refunds"}}
    here.apply([{"id": "p", "input": "How long?", "rubric": ["Says five"], "source": source}])


@piloted
async def test_the_case_is_beside_the_diff_and_its_acceptance_can_be_undone(here):
    proposed(here)
    here.edit("spec.md", "five", "seven")
    async with workbench(here, "drift") as user:
        await user.sees("+ A refund takes seven days.")
        await user.sees("r1 Says five")
        await user.press("a")
        assert here.json("dataset", "drift")["cases"] == []
        await user.press("u")
    assert [one["state"] for one in here.json("dataset", "drift")["cases"]] == ["changed"]
    assert len(here.dataset.history("p").changes) == 3


@piloted
async def test_reanchoring_asks_where_and_does_not_accept_the_text(here):
    proposed(here)
    here.edit("spec.md", "## Refunds\nA refund takes five", "## Money\nA refund takes seven")
    async with workbench(here, "drift") as user:
        await user.sees("not certain")
        await user.press("l", *"cards", "enter")
        await user.sees("+ Cards are accepted.")
    assert str(here.dataset.case("p").source.anchor) == "Cards"


@piloted
async def test_sections_that_are_not_new_share_a_row(here):
    proposed(here, SPEC + "## Tax\nIncluded.\n## Hours\nAll day.\n")
    here.edit("spec.md", "## Tax", "## Gifts\nWrapped.\n## Tax")
    async with workbench(here, "drift") as user:
        await user.sees("1 of 2")
        assert "Drift ●1 " in user.screen
        assert ("+ new" in user.screen, "4 sections" in user.screen) == (True, True)
        await user.press("z")
        await user.sees("1 of 5")
        await user.press("z", "j", "-")
    assert [one["anchor"] for one in here.json("dataset", "drift")["uncovered"]] == [{"heading": ["Gifts"]}]


@piloted
async def test_accepting_says_when_a_case_could_not_be_read_again(here):
    here.write("spec.md", SPEC)
    source = {"file": "spec.md", "anchor": {"heading": "Refunds"}}
    here.apply([{"id": "own", "input": "How long?", "source": source}])
    here.edit("spec.md", "five", "seven")
    async with workbench(here, "drift") as user:
        await user.sees("seven days")
        await user.press("a")
        await user.sees("accepted 1 case, unchanged")
