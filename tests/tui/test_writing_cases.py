"""The steps of writing cases and following a document, each without a detour."""

import pytest

from casewright.tui.forms.target import ask_for_target
from tests.model_server import Raw
from tests.tui.driving import imported, piloted, workbench
from tests.tui.test_palette import choose

SPEC = "## Refunds {#refunds}\nFive days.\n## Parcels\nSent again.\n## Cards\nAccepted.\n"


@pytest.fixture
def spec(here):
    here.write("spec.md", SPEC)
    sources = {
        name.lower(): {"file": "spec.md", "anchor": {"heading": name}} for name in ("Refunds", "Parcels", "Cards")
    }
    here.apply([{"id": key, "input": f"About {key}?", "source": source} for key, source in sources.items()])
    return here


def footer(user):
    return user.screen.split("\n")[-1]


@pytest.mark.parametrize(
    ("name", "after", "title"),
    [
        ("Refunds", "## Money back {#refunds}\nSix days.\n## Cards\nAccepted.\n", "Money back"),
        ("Parcels", "## Refunds {#refunds}\nFive days.\n## Parcels\nNever.\n## Cards\nAccepted.\n", "Parcels"),
        ("Parcels", "## Refunds {#refunds}\nFive days.\n## Boxes\nSent again.\n## Cards\nAccepted.\n", "Boxes"),
        ("Parcels", "## Refunds {#refunds}\nFive days.\n## Cards\nAccepted.\n", "Refunds"),
    ],
)
@piloted
async def test_the_cursor_stays_on_its_section_when_the_document_changes(spec, name, after, title):
    async with workbench(spec, "cases") as user:
        await user.press("v", "/", *name, "enter")
        spec.write("spec.md", f"# Shop\n## Opening\nAt nine.\n## Closing\nAt five.\n{after}")
        await user.sees("sections without")
        assert f"▌## {title}" in user.screen


@piloted
async def test_the_drafting_model_is_asked_for_once(spec, server, monkeypatch):
    server.models = Raw({"data": [{"id": name} for name in ("drafter", "small-1", "small-2")]})
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    async with workbench(spec, "cases") as user:
        await user.press("v", "I")
        await user.sees("give “With”")
        assert "✗" not in user.screen
        await user.press("ctrl+s")
        assert user.screen.count("no target is set up") == 1
        await user.type("ollama/sm")
        await user.sees("2 on the server")
        await user.press("tab")
        assert user.app.screen.answers["with"] == "ollama/small-"
        await user.press(*["backspace"] * 6, *"af", "tab")
        assert user.app.screen.answers["with"] == "ollama/drafter"
        await user.sees("This would make")
        await user.press("ctrl+s")
        await user.sees("─ Drafting")
        await user.press("escape", "j", "I")
        assert user.app.screen.answers["with"] == "ollama/drafter"


@piloted
async def test_a_new_target_is_named_after_its_model(here):
    async with workbench(here) as user:
        ask_for_target(user.app.session, lambda: None)
        await user.settle()
        await user.press("down", "enter", *"http://127.0.0.1:9/v1", "tab", "tab")
        user.app.screen.query(".answer")[2].value = "maker/beta:70b"
        await user.press("ctrl+s")
    assert [one["name"] for one in here.json("targets", "ls")] == ["beta-70b"]


@piloted
async def test_accepting_several_cases_leaves_one_notice(spec):
    spec.write("spec.md", SPEC.replace(".\n", ", mostly.\n"))
    async with workbench(spec, "drift") as user:
        await user.sees("3 changes")
        await user.type("aaa")
        assert user.told == "Revision 4: accepted 1 case, unchanged. u undoes it."


@piloted
async def test_a_warning_replaces_those_of_earlier_keys(spec):
    async with workbench(spec, "cases") as user:
        for warnings in (["first"], ["second", "third"]):
            await user.press("j")
            for warning in warnings:
                user.app.warn(warning)
            await user.settle()
        assert user.told == "second\nthird"


@piloted
async def test_drifts_footer_offers_what_the_row_takes(spec):
    spec.write("spec.md", "## Refunds {#refunds}\nSix days.\n## Parcels\nSent again.\n## Wrapping\nFor a small fee.\n")
    async with workbench(spec, "drift") as user:
        await user.sees("3 changes")
        for offered, absent in (("a accept", "n new case"), ("x retire", "a accept"), ("n new case", "x retire")):
            assert (offered in footer(user), absent in footer(user)) == (True, False)
            await user.press("j")


@piloted
async def test_prose_in_a_file_of_queries_opens_the_form(here):
    imported(here, "spec.md", "## Query: hello\n")
    here.write("spec.md", "## Query: hello\n## Be warm\nThe assistant is warm.\n")
    async with workbench(here, "drift") as user:
        await user.sees("This section is new")
        await user.press("n")
        assert "spec.md: Be warm" in user.screen
    assert len(here.dataset.ids()) == 1


@piloted
async def test_a_palette_form_leads_with_its_subject_and_its_output(here):
    ids = [f"card-about-to-expire-{number}" for number in range(4)]
    here.apply([{"id": key, "input": key} for key in ids])
    async with workbench(here, "cases") as user:
        await user.type("    ")
        await choose(user, "dataset export")
        fields = list(user.app.screen.answers)
        assert (fields[:3], "quiet" in fields) == (["ids", "format", "output file"], False)
        assert any("Ids" in row and ids[0] in row for row in user.screen.split("\n"))
