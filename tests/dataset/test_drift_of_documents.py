"""What a new release of a specification shows: renamed headings, new sections, and changes of typography."""

import re

import pytest

from tests.support import SHARED_DATA, needs_shared_data

SPEC = "# Shop\nWelcome.\n## Money\nIn euros.\n### Refunds {#refunds}\nFive days.\n## Hours\nAll day.\n"


def written(here, text=SPEC, heading="#refunds"):
    here.write("spec.md", text.encode())
    here.apply([{"id": "p", "input": "x", "source": {"file": "spec.md", "anchor": {"heading": heading}}}])


def drift(here):
    return here.json("dataset", "drift")


def new_titles(here):
    return [one["anchor"]["heading"][-1] for one in drift(here)["newSections"]]


def test_a_renamed_heading_that_kept_its_id_is_changed(here):
    written(here)
    here.edit("spec.md", "Refunds {#refunds}", "Money back {#refunds level=2}")
    found = drift(here)
    assert ([one["state"] for one in found["cases"]], found["uncovered"]) == (["changed"], [])
    here.run("dataset", "accept", "p", "--why", "x")
    assert here.dataset.case("p").source.anchor.heading == ("Money back {#refunds level=2}",)
    assert drift(here)["clean"]


def test_an_id_that_two_headings_have_follows_neither(here):
    written(here)
    here.edit("spec.md", "Refunds {#refunds}\nFive days.", "One {#refunds}\nA.\n### Two {#refunds}\nB.")
    assert [one["state"] for one in drift(here)["cases"]] == ["gone"]


def test_new_sections_show_at_any_level_until_each_is_settled(here):
    written(here)
    here.write("spec.md", SPEC.replace("Five", "Six") + "#### Sundays\nClosed.\n## Gifts\nWrapped.\n# Law\nOurs.\n")
    assert new_titles(here) == ["Sundays", "Gifts", "Law"]
    here.run("dataset", "accept", "p", "--why", "x")
    assert new_titles(here) == ["Sundays", "Gifts", "Law"]
    for title in ("Sundays", "Gifts", "Law"):
        here.run("dataset", "drift", "--check", code=1)
        here.run("dataset", "ignore", "spec.md", "--heading", title, "--why", "x")
    assert drift(here)["clean"]


TYPOGRAPHY = [
    ('Don\'t say "no"...', "Don’t say “no”…"),
    ("Wait --- then ask.", "Wait—then ask."),
    ("Ask first,\nand then act.", "Ask  first, and\nthen\xa0act."),
    ("~~~\nNot sure --- ask.\n~~~", "~~~\nNot sure — ask.\n~~~"),
    ("* Be _very_ kind", "- Be *very* kind"),
]
MEANING = [
    ("Keep it at -5.", "Keep it at 5."),
    ("Take 3-5 days.", "Take 3—5 days."),
    ("Pay 1.000 now.", "Pay 1,000 now."),
    ("Pay 1 5 times.", "Pay 15 times."),
    ("If x < 3.", "If x > 3."),
    ("Use 10² of them.", "Use 102 of them."),
    ("It is 5' long.", 'It is 5" long.'),
    ("- 5 points", "* 5 points"),
    ("+ cheap", "- cheap"),
    ("They re-sign.", "They resign."),
    ("It is now here.", "It is nowhere."),
    ("You must ask.", "You MUST ask."),
    ("Use --force here.", "Use —force here."),
    ('Run `say "a"`.', "Run `say “a”`."),
    ('```\nsay("a")\n```', "```\nsay(“a”)\n```"),
    ("```\ngit log -- main\n```", "```\ngit log — main\n```"),
    ("- one\n- two", "- one\n  - two"),
    ("Don't pay 5.", "Don’t pay 6."),
]


@pytest.mark.parametrize(("pairs", "folded"), [(TYPOGRAPHY, True), (MEANING, False)])
def test_only_typography_is_folded_and_needs_no_judgement(here, pairs, folded):
    def release(side):
        here.write("spec.md", "".join(f"## S{n}\n{pair[side]}\n" for n, pair in enumerate(pairs)).encode())

    release(0)
    sources = {f"c{n}": {"file": "spec.md", "anchor": {"heading": f"S{n}"}} for n in range(len(pairs))}
    here.apply([{"id": name, "input": name, "source": source} for name, source in sources.items()])
    release(1)
    assert {one["id"]: one.get("typography", False) for one in drift(here)["cases"]} == dict.fromkeys(sources, folded)
    assert ("only in typography" in here.run("dataset", "drift").out) == folded
    here.run("dataset", "accept", "--all", "--why", "x")
    assert len(drift(here)["cases"]) == (0 if folded else len(pairs))


@needs_shared_data
def test_a_real_release_shows_its_new_chapters_to_cases_one_level_down(here):
    old, new = ((SHARED_DATA / "model-spec" / name).read_text() for name in ("2025-04-11.md", "2025-09-12.md"))
    here.write("spec.md", old.encode())
    here.run("dataset", "import", "spec.md", "--level", 3, "--why", "first")
    here.write("spec.md", new.encode())
    added = {title for title, name in re.findall(r"(?m)^## (.*(\{#\w+[ }]).*)", new) if name not in old}
    assert len(added) == 11
    assert added <= set(new_titles(here))
    assert {one["state"] for one in drift(here)["cases"]} == {"changed"}


def test_a_file_that_serves_as_a_prompt_is_no_new_source(here):
    written(here)
    for name in ("ran", "evaluated", "compared", "judging", "other"):
        here.write(f"{name}.md", "# Rules\nBe kind.\n")
    assert len(drift(here)["newFiles"]) == 5
    here.function("echo", "return input")
    here.run("run", "--prompt", "ran.md")
    more = '[evals.a]\nprompt = "./evaluated.md"\n[evals.b]\nprompts = ["compared.md"]\n'
    more += '[judges.j]\ntarget = "echo"\ninstructions = "judging.md"\n'
    here.write("casewright.toml", here.read("casewright.toml") + more)
    assert drift(here)["newFiles"] == ["other.md"]
    here.run("dataset", "cover", "ran.md", "--heading", "Rules", "--whole", "--why", "a test")
    here.edit("ran.md", "kind", "brief")
    assert [one["file"] for one in drift(here)["cases"]] == ["ran.md"]
