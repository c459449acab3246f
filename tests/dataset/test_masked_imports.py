"""Chats are masked when they come in as cases or as outputs. Checks see the true output."""

import json

ASKED, SAID = "I am dan@example.com, card 4111 1111 1111 1111, ACC-123456", "ok gus@example.com"
CHAT = {"id": "z", "messages": [{"role": "user", "content": ASKED}, {"role": "assistant", "content": SAID}]}


def stored(here):
    return b"".join(data for path, data in here.files().items() if path.parent != here.root).decode(errors="replace")


def load(here, *flags):
    return here.json("dataset", "import", "chats.jsonl", "--why", "w", *flags)


def test_an_export_of_chats_is_masked_and_stays_the_same_cases(here):
    here.write("casewright.toml", "[traces.mask]\naccount = 'ACC-\\d{6}'\n")
    here.write("chats.jsonl", CHAT)
    load(here, "--check", "equals")
    assert here.dataset.case("z").expected == "ok [email]"
    assert load(here)["updated"] == []
    here.edit("chats.jsonl", "I am", "This is")
    here.run("dataset", "accept", "--all", "--why", "w")
    assert "This is [email], card [card], [account]" in json.dumps(here.dataset.case("z").input)
    here.run("runs", "import", "chats.jsonl", "--name", "r")
    assert here.json("runs", "show", "r")["passed"] == 1
    assert not any(detail in stored(here) for detail in ("@example.com", "4111 1111", "ACC-123456"))


def test_an_export_with_columns_of_its_own_is_masked(here):
    here.write("chats.jsonl", CHAT | {"id": "dan@example.com", "started": "noon"})
    load(here)
    assert not any(detail in stored(here) for detail in ("@example.com", "dan-example", "4111 1111"))


def test_cases_that_were_written_by_hand_stay_as_written(here):
    here.write("own.json", [{"id": "own", "messages": CHAT["messages"][:1], "expected": SAID}])
    here.run("dataset", "import", "own.json", "--why", "w")
    here.write("chats.jsonl", CHAT)
    load(here, "--no-mask")
    load(here)
    assert [here.dataset.case(one).expected for one in ("own", "z")] == [SAID, SAID]


def test_outputs_are_graded_whole_and_stored_masked(here):
    checks = [{"type": "contains", "value": "gus@"}, {"type": "not_contains", "value": "@", "extract": "re:.+"}]
    here.apply([{"id": "z", "input": "q", "checks": checks}])
    here.write("chats.jsonl", CHAT)
    here.run("runs", "import", "chats.jsonl", "--name", "r")
    here.run("runs", "regrade", "r")
    for grading in here.rows("runs/r/grades.jsonl"):
        assert [line["passed"] for line in grading["lines"].values()] == [True, False]
    assert "@example.com" not in stored(here)
    here.run("runs", "import", "chats.jsonl", "--name", "open", "--no-mask")
    assert SAID in here.read("runs/open/trials.jsonl")
