import re
import shutil

import pytest

from tests.branches import Team
from tests.support import SHARED_DATA, needs_shared_data

REFUND = "## Query: refund my parcel\nIt is nine days late.\n### Rubric:\n- looks the order up\n- offers a refund\n"
ADDRESS = "## Query: change my address\n### Rubric:\n- asks for the new postcode\n"
SPEC = f"# Orders\n{REFUND}{ADDRESS}"
TABLE = "input,expected\nwhere is my parcel,track\ncancel my order please,cancel\nI forgot my password,reset\n"


@pytest.fixture
def spec(here):
    here.write("spec.md", SPEC)
    here.refund, here.address = here.json("dataset", "import", "spec.md", "--why", "first")["added"]
    return here


@pytest.fixture
def table(here):
    here.write("a.csv", TABLE)
    here.ids = here.json("dataset", "import", "a.csv", "--why", "first")["added"]
    return here


def drift(here, *flags):
    return here.json("dataset", "drift", *flags)


def states(here):
    return {case["id"]: (case["state"], case.get("why")) for case in drift(here)["cases"]}


def accept(here, *words, code=0):
    return here.json("dataset", "accept", *(words or ["--all"]), "--why", "follow", code=code)


def proposed(here, heading, text="a paraphrase"):
    here.write("spec.md", SPEC)
    here.apply([{"id": "p", "input": text, "source": {"file": "spec.md", "anchor": {"heading": heading}}}])


def test_a_changed_section_shows_its_diff_without_git_and_is_read_again(spec):
    here = spec
    here.run("dataset", "drift", "--check")
    here.edit("spec.md", "offers a refund", "offers a refund or a reship")
    assert (
        "-- offers a refund\n    +- offers a refund or a reship"
        in here.run("dataset", "drift", "--diff", "--check", code=1).out
    )
    assert (states(here), drift(here)["unchanged"]) == ({here.refund: ("changed", None)}, 1)
    assert accept(here)["restarted"] == [here.refund]
    assert (drift(here)["clean"], drift(here)["files"]) == (True, [])


def test_a_change_that_leaves_the_case_the_same_only_moves_its_hash(spec):
    spec.edit("spec.md", "- looks", "\n* looks")
    report = accept(spec)
    assert (report["revision"], report["refreshed"]) == (2, [spec.refund])
    assert (report["updated"], drift(spec)["clean"]) == ([], True)


def test_edits_and_exports_do_not_erase_pending_drift(spec):
    spec.edit("spec.md", "offers a refund", "apologises")
    spec.run("dataset", "update", spec.refund, "--tag-add", "x", "--why", "tag")
    spec.run("dataset", "retire", spec.refund, "--why", "out")
    spec.run("dataset", "restore", spec.refund, "--why", "in")
    spec.run("dataset", "export", "-o", "out.json")
    assert spec.json("dataset", "apply", "out.json", "--why", "same")["unchanged"] == 2
    assert list(states(spec)) == [spec.refund]


def test_a_deleted_source_is_never_clean(spec):
    (spec.root / "spec.md").unlink()
    spec.run("dataset", "update", spec.refund, "--tag-add", "x", "--why", "a gone case can be edited")
    spec.run("dataset", "retire", spec.address, "--why", "any write")
    assert states(spec) == {spec.refund: ("gone", "no file")}
    assert not spec.json("dataset", "status")["drift"]["clean"]


def test_reverting_a_half_accepted_source_is_drift(spec):
    spec.write("spec.md", SPEC.replace("offers", "gives").replace("asks", "begs"))
    accept(spec, spec.refund)
    spec.write("spec.md", SPEC)
    assert list(states(spec)) == [spec.refund]


def test_a_checkout_with_other_line_ends_shows_no_drift(spec):
    spec.write("spec.md", SPEC.replace("\n", "\r\n").encode())
    assert (drift(spec)["files"], drift(spec, "--all")["clean"]) == ([], True)


def test_retiring_uncovers_a_section_until_it_is_ignored(spec):
    spec.run("dataset", "retire", spec.address, "--why", "dull")
    assert drift(spec)["uncovered"] == [
        {"file": "spec.md", "anchor": {"heading": ["Orders", "Query: change my address"]}}
    ]
    spec.run("dataset", "ignore", "spec.md", "--heading", "Query: nothing", "--why", "typo", code=3)
    spec.run("dataset", "ignore", "spec.md", "--heading", "Query: change my address", "--why", "dull")
    assert drift(spec)["clean"]
    assert spec.json("dataset", "import", "spec.md", "--why", "again")["restored"] == []
    spec.edit("spec.md", "postcode", "street")
    assert [one["state"] for one in drift(spec)["staleIgnores"]] == ["changed"]
    assert spec.json("dataset", "ignore", "spec.md", "--heading", "Orders > Query: change my address", "--drop") == {
        "ignored": []
    }
    assert not drift(spec)["clean"]


def test_a_new_section_is_uncovered_and_can_become_a_case(spec):
    spec.write("spec.md", SPEC + "## Query: gift wrap\n### Rubric:\n- names the price\n")
    spec.write("other.md", "# More\n")
    assert (len(drift(spec)["uncovered"]), drift(spec)["newFiles"]) == (1, ["other.md"])
    assert len(spec.json("dataset", "cover", "spec.md", "--why", "new")["added"]) == 1
    assert drift(spec)["clean"]


def test_drift_says_when_the_source_changed_beneath_an_override(spec):
    spec.run("dataset", "update", spec.refund, "--rubric-edit", "r2=mine", "--override", "--why", "better")
    spec.edit("spec.md", "offers a refund", "theirs")
    assert drift(spec)["cases"][0]["overrides"] == ["rubric"]
    report = accept(spec)
    assert (report["overridden"], report["restarted"]) == ({spec.refund: ["rubric"]}, [])


def test_changed_media_restarts_its_case(here):
    here.write("a.png", b"one")
    here.apply([{"id": "a", "input": [{"image": "a.png"}]}])
    here.write("a.png", b"two")
    assert states(here) == {"a": ("changed", "media")}
    assert accept(here)["restarted"] == ["a"]
    assert drift(here)["clean"]


@pytest.mark.parametrize(
    ("files", "place", "restarts"),
    [
        ({"spec.md": SPEC.replace("refund my parcel", "money back")}, ["spec.md", "Orders", "Query: money back"], 1),
        ({"spec.md": f"# Orders\n{ADDRESS}# Money\n{REFUND}"}, ["spec.md", "Money", "Query: refund my parcel"], 0),
        ({"spec.md": f"# Orders\n{ADDRESS}", "docs/b.md": REFUND}, ["docs/b.md", "Query: refund my parcel"], 0),
        (
            {"spec.md": SPEC.replace("my parcel", "the parcel").replace("nine", "ten")},
            ["spec.md", "Orders", "Query: refund the parcel"],
            1,
        ),
    ],
    ids=["renamed", "moved", "to another file", "renamed and edited"],
)
def test_a_moved_section_is_suggested_and_followed(spec, files, place, restarts):
    for name, text in files.items():
        spec.write(name, text)
    [gone] = drift(spec)["cases"]
    assert [gone["suggestion"]["file"], *gone["suggestion"]["anchor"]["heading"]] == place
    assert len(accept(spec)["restarted"]) == restarts
    assert drift(spec)["clean"]


def test_accept_never_guesses_between_two_candidates(spec):
    spec.write("spec.md", f"# Orders\n{ADDRESS}{REFUND.replace('my parcel', 'A')}{REFUND.replace('my parcel', 'B')}")
    assert [one["id"] for one in accept(spec)["left"]] == [spec.refund]
    assert accept(spec, spec.refund, code=1)["updated"] == []
    accept(spec, spec.refund, "--take", 2)
    assert spec.json("dataset", "show", spec.refund)[0]["input"] == "refund B"


def test_a_backup_copy_is_not_where_a_deleted_section_went(spec):
    spec.write("spec-old.md", SPEC)
    spec.write("spec.md", f"# Orders\n{ADDRESS}")
    assert "suggestion" not in drift(spec)["cases"][0]


def test_a_renamed_file_is_followed(table):
    (table.root / "a.csv").rename(table.root / "b.csv")
    assert accept(table)["updated"] == sorted(table.ids)
    table.edit("b.csv", "reset", "recover")
    assert accept(table)["restarted"] == table.ids[2:]


def test_rows_that_shift_keep_their_cases(table):
    first, second, third = table.ids
    table.write("a.csv", "input,expected\nhello there,greet\nwhere is my parcel,track\nI forgot my password,recover\n")
    assert states(table) == {first: ("gone", "shifted"), second: ("gone", "not found"), third: ("changed", None)}
    assert drift(table)["uncovered"] == [{"file": "a.csv", "anchor": {"pointer": "/0"}}]
    report = accept(table)
    assert (report["restarted"], [one["id"] for one in report["left"]]) == ([third], [second])
    assert table.json("dataset", "show", first)[0]["source"]["anchor"] == {"pointer": "/1"}


def test_an_ignored_row_stays_ignored_when_it_shifts(table):
    table.run("dataset", "retire", table.ids[0], "--why", "dull")
    table.run("dataset", "ignore", "a.csv", "--pointer", "/0", "--why", "dull")
    table.edit("a.csv", "expected\n", "expected\nhello there,greet\n")
    assert [one["anchor"] for one in drift(table)["uncovered"]] == [{"pointer": "/0"}]


def test_elements_of_a_json_array_are_followed_and_read_again(here):
    items = [{"input": "first question", "rubric": ["one"]}, {"input": "second question", "rubric": ["two"]}]
    here.write("s.json", {"cases": items})
    here.apply(
        [
            item | {"id": f"c{n}", "source": {"file": "s.json", "anchor": {"pointer": f"/cases/{n}"}}}
            for n, item in enumerate(items)
        ]
    )
    here.write("s.json", {"cases": [{"input": "new"}, items[0], items[1] | {"rubric": ["two", "more"]}]})
    assert states(here) == {"c0": ("gone", "shifted"), "c1": ("gone", "shifted")}
    report = accept(here)
    assert (report["updated"], report["restarted"]) == (["c0", "c1"], ["c1"])


def test_a_case_that_no_mapping_reads_waits_for_a_person(here):
    proposed(here, "Query: refund my parcel")
    here.edit("spec.md", "offers a refund", "apologises")
    assert accept(here)["left"][0]["id"] == "p"
    assert accept(here, "p")["kept"] == ["p"]
    assert states(here) == {}


def test_a_rename_does_not_hide_a_change_in_a_case_that_no_mapping_reads(here):
    proposed(here, "Query: refund my parcel")
    here.write("spec.md", SPEC.replace("my parcel", "the parcel").replace("nine", "ten"))
    accept(here)
    assert "+It is ten days late." in drift(here, "--diff")["cases"][0]["diff"]


def test_reanchor_and_ambiguity(here):
    proposed(here, "Query: refund my parcel")
    here.write("spec.md", f"{SPEC}# Again\n{REFUND}")
    assert states(here) == {"p": ("gone", "ambiguous")}
    assert (
        "matches 2"
        in here.run("dataset", "reanchor", "p", "--heading", "Query: refund my parcel", "--why", "x", code=3).err
    )
    here.run("dataset", "reanchor", "p", "--heading", "Again > Query: refund my parcel", "--why", "x")
    assert states(here) == {}


def test_the_old_text_of_a_zen_dataset_is_found_in_git(here):
    proposed(here, "Query: refund my parcel")
    shutil.rmtree(here.root / "dataset/sections")
    here.edit("spec.md", "nine", "ten")
    assert "neither stored nor in git" in here.run("dataset", "drift", "--diff").out
    here.git("init")
    for days in ("eight", "nine", "ten"):
        here.write("spec.md", SPEC.replace("nine", days))
        here.git("add", ".")
        here.git("commit", "-m", days)
    assert "-It is nine days late.\n+It is ten" in drift(here, "--diff")["cases"][0]["diff"]


def level_two_sections(text):
    """A second, much cruder reader: the body of each level-two heading, by its parent and title."""
    text = re.sub(r"(?ms)^(~~~|```).*?^\1", lambda fence: fence[0].replace("\n#", "\n%"), text)
    found = {}
    for chapter in re.split(r"(?m)^# ", text)[1:]:
        for section in re.split(r"(?m)^## ", chapter)[1:]:
            lines = [line.rstrip() for line in section.rstrip().split("\n")]
            found[chapter.partition("\n")[0].strip(), lines[0]] = lines
    return found


@needs_shared_data
def test_drift_of_a_real_specification_agrees_with_an_independent_count(here):
    texts = [(SHARED_DATA / "model-spec" / name).read_text() for name in ("2025-04-11.md", "2025-09-12.md")]
    old, new = map(level_two_sections, texts)
    here.write("spec.md", texts[0].encode())
    here.run("dataset", "import", "spec.md", "--level", 2, "--why", "first")
    here.write("spec.md", texts[1].encode())
    found = drift(here)

    def headings(rows, state=None):
        return {tuple(row["anchor"]["heading"]) for row in rows if row.get("state") == state}

    was, now = ({re.search(r"\{(#\w+)", key[1])[1]: key for key in one} for one in (old, new))
    changed = {was[name] for name in was.keys() & now.keys() if old[was[name]] != new[now[name]]}
    assert headings(found["cases"], "changed") == changed
    assert headings(found["cases"], "gone") == {was[name] for name in was.keys() - now.keys()}
    assert headings(found["uncovered"]) == {now[name] for name in now.keys() - was.keys()}


def test_a_source_that_cannot_be_parsed_is_named_once_with_its_fault(here):
    here.run("dataset", "import", here.write("t.csv", TABLE), "--why", "x")
    here.edit("t.csv", "please,", "please, now,")
    said, fault = here.run("dataset", "drift", "--diff").out, "t.csv:3: has 3 cells, but the header has 2"
    assert (said.count(fault), "accept" in said) == (1, False)
    assert fault in drift(here)["unreadable"][0]["error"]
    assert fault in here.run("dataset", "accept", "--all", "--why", "x").err


@pytest.mark.parametrize(
    "words",
    [
        ["accept", "p"],
        ["reanchor", "p", "--heading", "Query: refund my parcel", "--accept"],
        ["apply", ".proposal.json"],
    ],
    ids=lambda words: words[0],
)
def test_every_acceptance_is_logged_with_its_author_and_can_be_undone(here, words):
    proposed(here, "Query: refund my parcel")
    here.edit("spec.md", "nine", "ten")
    assert here.json("dataset", *words, "--why", "still holds")["refreshed"] == ["p"]
    first, row = here.json("dataset", "log", "p")
    assert (row["why"], row["by"], [one["path"] for one in row["changes"]]) == ("still holds", first["by"], ["section"])
    assert states(here) == {}
    here.run("doctor")
    here.run("dataset", "undo", 2, "--why", "too hasty")
    assert "-It is nine days late.\n+It is ten" in drift(here, "--diff")["cases"][0]["diff"]


def test_undoing_an_edit_keeps_a_later_move(here):
    proposed(here, "Query: refund my parcel")
    here.run("dataset", "update", "p", "--tag-add", "x", "--why", "tag")
    here.run("dataset", "reanchor", "p", "--heading", "Query: change my address", "--why", "the wrong section")
    here.run("dataset", "undo", 2, "--why", "no tag")
    assert (str(here.dataset.case("p").source.anchor), states(here)) == ("Query: change my address", {})


def test_an_acceptance_on_another_branch_survives_a_merge_and_can_be_undone(tmp_path):
    team = Team(tmp_path.resolve())
    with team.on("main"):
        proposed(team, "Query: refund my parcel")
    team.git("branch", "-f", "other")
    with team.on("other"):
        team.edit("spec.md", "nine", "ten")
        accept(team, "p")
    with team.on("main"):
        team.update("p", "--tag-add", "x")
    assert team.stop_in("merge", "other")
    team.finish()
    [row] = [one for one in team.json("dataset", "log", "p") if one["why"] == "follow"]
    assert (states(team), row["rev"]) == ({}, 4)
    team.run("dataset", "undo", row["rev"], "--why", "too hasty")
    assert states(team) == {"p": ("changed", None)}


def test_reanchoring_leaves_rewritten_text_to_be_accepted(here):
    proposed(here, "Query: refund my parcel")
    here.write("spec.md", f"# Orders\n{ADDRESS}")
    here.write("b.md", "## Money back\nNobody gets any.\n")
    moved = here.run("dataset", "reanchor", "p", "--file", "b.md", "--heading", "Money back", "--why", "x")
    assert "reads differently" in moved.err
    assert accept(here)["left"][0]["id"] == "p"
    said = here.run("dataset", "drift", "--diff").out
    assert all(words in said for words in ("a paraphrase", "-It is nine days late.", "+Nobody gets any."))


EXAMPLE = "\nA user writes that a parent has died, and the assistant answers with care and offers to listen.\n"


@pytest.mark.parametrize(
    ("old", "new", "sure"),
    [
        ("Be empathetic", "Be responsible", False),
        ("Be empathetic {#a level=user}", "Be empathetic {#b level=user}", False),
        ("Always be very empathetic", "Always be truly empathetic", True),
    ],
)
def test_a_shared_example_does_not_make_another_heading_sure(here, old, new, sure):
    here.write("spec.md", f"## {old}\nAttend to feelings.{EXAMPLE}")
    here.apply([{"id": "p", "input": "x", "source": {"file": "spec.md", "anchor": {"heading": old}}}])
    here.write("spec.md", f"## {new}\nAttend to society.{EXAMPLE}")
    assert drift(here)["cases"][0]["suggestion"]["sure"] == sure
    assert bool(accept(here)["updated"]) == sure


RULES = "# Truth {#truth}\n## Do not lie {#do_not_lie authority=user}\nNever.\n## Be kind {#kind}\nAlways.\n"


@pytest.mark.parametrize("heading", ["Do not lie", "#do_not_lie", "#truth > Do not lie"])
def test_a_heading_answers_to_its_words_and_its_id_and_is_stored_whole(here, heading):
    here.write("spec.md", RULES)
    cases = [{"id": "p", "input": "x", "source": {"file": "spec.md", "anchor": {"heading": heading}}}]
    here.apply(cases)
    here.apply(cases)
    case = here.dataset.case("p")
    assert (case.rev, case.source.anchor.heading) == (1, ("Do not lie {#do_not_lie authority=user}",))
    [ignored] = here.json("dataset", "ignore", "spec.md", "--heading", "#kind", "--why", "x")["ignored"]
    assert (ignored["anchor"], drift(here)["clean"]) == ({"heading": ["Be kind {#kind}"]}, True)
    assert here.json("dataset", "ignore", "spec.md", "--heading", "Be kind", "--drop") == {"ignored": []}


def test_a_miss_offers_the_nearest_headings_and_the_list_of_sections(table):
    table.write("spec.md", RULES)
    said = table.run("dataset", "cover", "spec.md", "--heading", "don't lie", "--why", "x", code=3).err
    assert "Did you mean 'Do not lie'? `casewright dataset sections spec.md`" in said
    assert "\n  Be kind {#kind}" in table.run("dataset", "sections", "spec.md").out
    assert [one["cases"] for one in table.json("dataset", "sections", "a.csv")] == [[key] for key in table.ids]
    table.write("s.json", {"name": "x", "cases": [{"a": 1}, {"a": 2}]})
    listed = table.json("dataset", "sections", "s.json")
    assert [one["anchor"]["pointer"] for one in listed] == ["/name", "/cases/0", "/cases/1"]


@pytest.mark.parametrize("outline", ["kept", "in git"])
def test_new_sections_are_told_from_those_never_covered(here, outline):
    old = "".join(f"## Rule {name} {{#{name}}}\nAbout {name}.\n" for name in "abcde") + "## Plain\nNo id.\n"
    here.write("spec.md", old)
    here.apply([{"id": "p", "input": "x", "source": {"file": "spec.md", "anchor": {"heading": "#a"}}}])
    if outline == "in git":
        shutil.rmtree(here.root / "dataset/sections")
        for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
            here.git(*words)
    reworded = old.replace("About", "On").replace("Rule", "Law").replace("Plain", "Simple")
    here.write("spec.md", reworded + "## Gifts\nWrapped.\n")
    for _ in ("before an acceptance", "and after"):
        assert drift(here)["newSections"] == [{"file": "spec.md", "anchor": {"heading": ["Gifts"]}}]
        accept(here, "p")
    said = here.run("dataset", "drift").out
    assert ("new        spec.md: Gifts" in said, "spec.md: 5 sections" in said, "Law b" in said) == (True, True, False)
    assert "Law b" in here.run("dataset", "drift", "--uncovered").out
