"""Reading a document's changes, and writing cases beside it."""

import pytest

from tests.tui.driving import imported, piloted, workbench

SPEC = "# Shop\n## Refunds {#refunds}\nA refund takes five days.\n## Parcels\nA late parcel is sent again.\n"
FILLER = "".join(f"Rule {number} stays.\n\n" for number in range(80))


@piloted
async def test_the_guide_opens_a_specification_and_a_key_adds_a_case_to_a_section(here):
    here.write("spec.md", SPEC)
    here.write("README.md", "# About\nWords.\n")
    async with workbench(here, guided=True) as user:
        await user.sees("Open spec.md, and write cases beside it")
        assert ("README" in user.screen, "─ Step 1 of 5" in user.screen) == (False, True)
        await user.press("enter")
        await user.sees("2 sections without")
        await user.press("j", "n")
        assert "spec.md: Shop > Refunds" in user.screen
        await user.type("How long?")
        await user.press("ctrl+s")
        await user.sees("● How long?")
        assert any("## Refunds" in row and "How long?" in row for row in user.screen.split("\n"))
        [case] = map(here.dataset.case, here.dataset.ids())
        assert (case.source.file, case.source.anchor.heading[-1]) == ("spec.md", "Refunds {#refunds}")
        here.edit("spec.md", "five", "six")
        await user.sees("~ How long?")
        await user.press("I")
        assert "Draft cases" in user.screen


@piloted
async def test_the_form_gives_a_case_a_source_and_refuses_one_that_is_not_there(here):
    here.write("spec.md", SPEC)
    here.apply([{"id": "p", "input": "Late?"}])
    async with workbench(here, "cases") as user:
        await user.press("e", "shift+tab", "shift+tab")
        await user.type("spec.md: Parcel")
        await user.press("ctrl+s")
        await user.sees("Did you mean 'Parcels'")
        await user.press("s", "ctrl+s", "v")
        await user.sees("section 3 of 3")
    assert str(here.dataset.case("p").source.anchor) == "Parcels"


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
@piloted
async def test_drift_opens_at_the_first_change_and_steps_past_typography(here, size):
    text = f"## Rules\nDon't lie.\n\n{FILLER}Pay 5.\n\n{FILLER.replace('Rule', 'Law')}Wait 3 days.\n"
    imported(here, "spec.md", text, level=2)
    here.write("spec.md", text.replace("'", "’").replace("Pay 5", "Pay -5").replace("3 days", "4 days").encode())
    async with workbench(here, "drift", size) as user:
        await user.sees("+ Pay -5.")
        assert "typography folded in 1 paragraph · change 1 of 2" in user.screen
        await user.press("]")
        assert ("+ Wait 4 days." in user.screen, "Pay -5" in user.screen) == (True, False)
        await user.press("[")
        assert "+ Pay -5." in user.screen
        await user.press("z")
        await user.sees("change 1 of 3")


@piloted
async def test_cases_that_changed_only_in_typography_share_a_row_and_one_key(here):
    text = "## One\nDon't lie.\n## Two\nDon't steal.\n## Three\nPay 5.\n"
    imported(here, "spec.md", text, level=2)
    here.write("spec.md", text.replace("'", "’").replace("5", "6").encode())
    async with workbench(here, "drift") as user:
        await user.sees("≈ typography 2 cases")
        await user.press("j", "a")
    assert [one["anchor"]["heading"] for one in here.json("dataset", "drift")["cases"]] == [["Three"]]


@piloted
async def test_a_case_can_be_edited_as_soon_as_it_is_added(here):
    here.write("spec.md", SPEC)
    async with workbench(here, "cases") as user:
        user.hammer("v", "G", "n", *"Late?", "ctrl+s", "e")
        await user.sees("Edit late")
        assert "spec.md: Shop > Parcels" in user.screen
