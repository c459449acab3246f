import json

import pytest

from tests.support import picked

TABLE = "id,input,expected,tags\na,How long?,30 days,policy\nb,How much?,£4,price\nc,Wrapped?,yes,gift\n"
LIMIT = {"type": "max_words", "value": 50}


def load(here, *flags, file="faq.csv", code=0):
    return here.json("dataset", "import", file, *flags, "--why", "a test", code=code)


def edit(here, *words):
    here.run("dataset", *words, "--why", "a test")


def case(here, case_id):
    return here.dataset.case(case_id).to_json()


def forget_readings(here):
    """Releases kept none in the log."""
    for log in here.root.glob("dataset/log/*"):
        rows = [{key: one for key, one in row.items() if key != "read"} for row in here.rows(log)]
        log.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def faq(here):
    here.write("faq.csv", TABLE)
    load(here, "--check", "equals")
    return here


@pytest.mark.parametrize("by_a_release", [False, True])
def test_a_new_row_undoes_no_edit(faq, by_a_release):
    faq.edit("faq.csv", "How long?", "How long is it?")
    load(faq, "--check", "contains")
    edit(faq, "update", "a", "--set", "expected=60 days")
    edit(faq, "update", "b", "--check-add", "max_words=50")
    edit(faq, "retire", "c")
    if by_a_release:
        forget_readings(faq)
    faq.edit("faq.csv", "tags\n", "tags\nd,Open?,no,\n")
    for added in (["d"], []):
        report = load(faq)
        assert picked(report, "added", "restarted", "restored") == [added, [], []]
        assert report["editsKept"] == {"a": ["expected"], "b": ["checks"], "c": ["status"]}
    assert case(faq, "a")["expected"] == "60 days"
    assert case(faq, "b")["checks"] == [{"type": "contains"}, LIMIT]


@pytest.mark.parametrize("by_a_release", [False, True])
def test_both_sides_changes_are_kept_import_after_import(faq, by_a_release):
    edit(faq, "update", "a", "--check-add", "max_words=50", "--tag-add", "mine")
    if by_a_release:
        forget_readings(faq)
    for days, tag in (("45", "rules"), ("90", "terms")):
        faq.write("faq.csv", TABLE.replace("30", days).replace("policy", tag))
        load(faq, "--check", "contains")
        assert picked(case(faq, "a"), "expected", "tags", "checks") == [
            f"{days} days",
            [tag, "mine"],
            [{"type": "contains"}, LIMIT],
        ]


@pytest.mark.parametrize("settle", [("--override-add", "expected"), ("--set", "expected=45 days")])
def test_a_conflict_is_named_until_it_is_settled(faq, settle):
    edit(faq, "update", "a", "--set", "expected=60 days")
    faq.write("faq.csv", TABLE.replace("30", "45").replace("£4", "£5"))
    assert [one["id"] for one in faq.json("dataset", "accept", "--all", "--why", "a test")["left"]] == ["a"]
    conflict = {"id": "a", "field": "expected", "imported": "30 days", "dataset": "60 days", "file": "45 days"}
    assert load(faq, code=1)["editConflicts"] == [conflict]
    assert (
        "“60 days” here and “45 days” in the file" in faq.run("dataset", "import", "faq.csv", "--why", "x", code=1).out
    )
    assert [case(faq, one)["expected"] for one in "ab"] == ["60 days", "£5"]
    edit(faq, "update", "a", *settle)
    assert "editConflicts" not in load(faq)


def test_a_dropped_override_hands_the_field_back(faq):
    edit(faq, "update", "a", "--set", "expected=60 days", "--override")
    edit(faq, "update", "a", "--override-drop", "expected")
    load(faq)
    assert case(faq, "a")["expected"] == "30 days"


def test_a_row_that_returns_restores_its_case_and_a_restored_case_stays(faq):
    short = TABLE.partition("c,Wr")[0]
    faq.write("faq.csv", short)
    assert load(faq)["retired"] == ["c"]
    faq.write("faq.csv", TABLE)
    assert load(faq)["restored"] == ["c"]
    edit(faq, "update", "c", "--set", "expected=no")
    faq.write("faq.csv", short)
    assert [one["id"] for one in load(faq)["editConflicts"]] == ["c"]
    edit(faq, "restore", "c")
    assert load(faq)["retired"] == []


def test_an_import_that_was_undone_can_be_made_again(faq):
    faq.write("faq.csv", TABLE.replace("30", "45").replace("c,Wrapped", "d,Open"))
    load(faq)
    edit(faq, "undo", "2")
    assert picked(load(faq), "updated", "retired", "restored") == [["a"], ["c"], ["d"]]


def test_markdown_merges_line_by_line(here):
    here.write("a.md", "# Refunds\n\n## Query: Late?\n\nRubric:\n- apologises\n- offers a refund\n")
    [name] = load(here, file="a.md")["added"]
    edit(here, "update", name, "--rubric-add", "is brief", "--set", "class=late")
    here.edit("a.md", "a refund", "a reship")
    load(here, file="a.md")
    assert [line["text"] for line in case(here, name)["rubric"]] == ["apologises", "offers a reship", "is brief"]
    assert case(here, name)["class"] == "late"
    edit(here, "update", name, "--rubric-edit", "r1=says sorry")
    here.edit("a.md", "apologises", "regrets it")
    assert [one["field"] for one in load(here, file="a.md", code=1)["editConflicts"]] == ["rubric"]


@pytest.mark.parametrize(("verb", "file"), [("import", "faq.csv"), ("apply", "one.json")])
def test_retiring_most_cases_needs_whole(faq, verb, file):
    faq.write("faq.csv", "id,input,expected,tags\nx,Open?,no,\ny,Closed?,yes,\nz,Sunday?,no,\n")
    faq.write("one.json", [{"id": "x", "input": "Open?"}])
    refusal = faq.run("dataset", verb, file, "--why", "a test", code=2).err
    assert "would retire 3 cases" in refusal
    assert "--whole" in refusal
    assert picked(faq.json("dataset", verb, file, "--dry-run"), "retired", "needsWhole") == [["a", "b", "c"], True]
    assert faq.dataset.manifest().revision == 1
    assert faq.json("dataset", verb, file, "--whole", "--why", "a test")["retired"] == ["a", "b", "c"]
