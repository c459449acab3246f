"""A check that is made from an expected answer."""

import csv
import io
import json

import pytest

REPLIES = [
    ("8", "It has 8 legs.", True),
    ("8", "Not 18 but **8**", True),
    ("8", "- 8", True),
    *(
        ("8", reply, False)
        for reply in ("18", "80", "8.5", "0.8", "-8", "\u22128", "8,000", "8 000", "5-8", "B8", ".8")
    ),
    ("-8", "It is -8.", True),
    ("£4", "It costs £4.", True),
    ("£4", "£4.00", True),
    *(("£4", reply, False) for reply in ("£45", "£4.50", "£4.005", "-£4")),
    ("no", "No, sorry", True),
    ("no", "I do not know", False),
    ("valid", "_Valid_", True),
    *(("valid", reply, False) for reply in ("invalid", "non-valid", "validity")),
    ("can", "You can't", False),
    ("Paris", "Paris's", True),
    ("30 days", "within 30\ndays", True),
    ("30 days", "130 days", False),
    ("card_not_working", "virtual_card_not_working", False),
    ("reverted_card_payment?", "It is reverted_card_payment?", True),
    ("C++", "Use C++.", True),
    ("да", "Да, конечно", True),
    ("да", "никогда", False),
    ("कम", "कमी", False),
    ("٨", "١٨", False),
    ("北京", "首都是北京市", True),
    ("8", "答案是8个", True),
    ("8", "8万", False),
    ("八", "十八", False),
    ("パン", "パンです", True),
    ("パン", "パンダ", False),
    ("8", "8개", True),
]


def passes(here, replies):
    """Each case's outcome, given its reply."""
    here.write("replies.json", [{"id": key, "output": reply} for key, reply in replies.items()])
    name = f"run-{len(list(here.root.glob('runs/*')))}"
    here.run("runs", "import", "replies.json", "--name", name)
    trials = csv.DictReader(io.StringIO(here.run("runs", "report", name, "--format", "csv").out.lstrip("\ufeff")))
    return {one["id"]: one["outcome"] == "passed" for one in trials}


def load(here, *flags, code=0):
    return here.json("dataset", "import", "faq.csv", *flags, "--why", "a test", code=code)


def as_a_release_stored_it(here):
    """With the answer copied into the check."""
    here.write("faq.csv", "id,input,expected\nreturns,How long?,30 days\n")
    load(here, "--check", "contains")
    check = [{"type": "contains", "value": "30 days"}]
    here.write("dataset/cases/returns.json", json.loads(here.read("dataset/cases/returns.json")) | {"checks": check})
    [row] = here.rows("dataset/log/returns.jsonl")
    here.write("dataset/log/returns.jsonl", json.dumps(row | {"case": row["case"] | {"checks": check}}) + "\n")


def as_stored_now(here):
    here.write("faq.csv", "id,input,expected\nreturns,How long?,30 days\n")
    load(here, "--check", "contains")


def test_only_whole_words_and_numbers_match(here):
    here.write("a.json", [{"id": f"c{n}", "input": f"q{n}", "expected": row[0]} for n, row in enumerate(REPLIES)])
    here.run("dataset", "import", "a.json", "--check", "contains", "--why", "a test")
    found = passes(here, {f"c{n}": row[1] for n, row in enumerate(REPLIES)})
    assert [row for n, row in enumerate(REPLIES) if found[f"c{n}"] != row[2]] == []


def test_a_value_of_its_own_is_a_substring_and_stays(here):
    here.apply([{"id": "a", "input": "q", "expected": "fund", "checks": [{"type": "contains", "value": "fund"}]}])
    here.run("dataset", "update", "a", "--set", "expected=other", "--why", "a test")
    assert passes(here, {"a": "Refunded"}) == {"a": True}


def by_update(here):
    here.run("dataset", "update", "returns", "--set", "expected=60 days", "--why", "a test")


def by_import(here):
    here.edit("faq.csv", "30", "60")
    load(here)


def by_accepting(here):
    here.edit("faq.csv", "30", "60")
    here.run("dataset", "accept", "--all", "--why", "a test")


def by_proposal(here):
    here.apply([case | {"expected": "60 days"} for case in here.json("dataset", "ls")])


def by_hand(here):
    here.write(
        "dataset/cases/returns.json", json.loads(here.read("dataset/cases/returns.json")) | {"expected": "60 days"}
    )
    here.run("doctor", "--repair", code=None)


@pytest.mark.parametrize("stored", [as_stored_now, as_a_release_stored_it])
@pytest.mark.parametrize("change", [by_update, by_import, by_accepting, by_proposal, by_hand])
def test_the_check_follows_the_answer(here, stored, change):
    stored(here)
    change(here)
    assert passes(here, {"returns": "Within 30 days"}) == {"returns": False}
    assert passes(here, {"returns": "Within 60 days"}) == {"returns": True}


def test_a_stored_case_keeps_its_fingerprint_until_its_check_is_made_again(here):
    as_a_release_stored_it(here)
    before = here.dataset.case("returns").fingerprint
    here.write("faq.csv", "id,input,expected\nnew,How much?,£4\nreturns,How long?,30 days\n")
    assert load(here, "--check", "contains")["restarted"] == []
    by_update(here)
    here.run("dataset", "undo", "3", "--why", "a test")
    assert here.dataset.case("returns").fingerprint == before
    load(here, "--check", "")
    assert "returns" in load(here, "--check", "contains")["restarted"]
    assert passes(here, {"returns": "130 days"}) == {"returns": False}


@pytest.mark.parametrize("flags", [[], ["--override"]])
def test_an_unchanged_file_leaves_a_stored_check_that_did_not_follow_its_answer(here, flags):
    as_a_release_stored_it(here)
    here.run("dataset", "update", "returns", "--set", "expected=60 days", *flags, "--why", "a test")
    left = {"checks": [{"type": "contains", "value": "30 days"}]}
    here.write("dataset/cases/returns.json", json.loads(here.read("dataset/cases/returns.json")) | left)
    rows = [json.dumps(row | {"case": row["case"] | left}) for row in here.rows("dataset/log/returns.jsonl")]
    here.write("dataset/log/returns.jsonl", "\n".join(rows) + "\n")
    before = here.read("dataset/cases/returns.json")
    assert load(here)["restarted"] == [] and here.read("dataset/cases/returns.json") == before
    here.run("dataset", "update", "returns", "--check-drop", "c1", "--check-add", "contains", "--why", "a test")
    assert passes(here, {"returns": "Within 60 days"}) == {"returns": True}


def test_a_pattern_and_a_list_of_targets_follow_too(here):
    here.write("faq.csv", "id,input,expected\na,How long?,3\\d\n")
    load(here, "--check", "regex")
    here.write("inspect.json", [{"id": "b", "input": "Which?", "target": ["30", "thirty"]}])
    here.run("dataset", "import", "inspect.json", "--why", "a test")
    here.run("dataset", "update", "a", "b", "--set", "expected=60", "--why", "a test")
    assert passes(here, {"a": "30", "b": "30"}) == {"a": False, "b": False}
    assert passes(here, {"a": "60", "b": "60"}) == {"a": True, "b": True}
