import json

import pytest

from casewright.conversations.masks import Mask
from tests.support import picked


def typed(text, **more):
    return {"type": "user", "cwd": "/shop", "message": {"role": "user", "content": text}, **more}


def called(tool, failed=False, **given):
    use = {"type": "tool_use", "id": "t", "name": tool, "input": given}
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": failed, "content": "done"}
    return [{"type": "assistant", "message": {"content": [use]}}, typed([result])]


def loads(prompt, skill="ledger", **options):
    return [typed(prompt) if isinstance(prompt, str) else prompt, *called("Skill", skill=skill, **options)]


@pytest.fixture
def session(here, add_skill):
    add_skill(description="Keeps the books. Use for supplier invoices and payments.")

    def write(name, *records):
        lines = (one if isinstance(one, str) else json.dumps(one) for one in records)
        here.write(f"history/shop/{name}.jsonl", "\n".join(lines).encode())

    return write


def test_history_keeps_what_people_typed(here, session):
    session(
        "one",
        *loads("book this bill, password=hunter2"),
        *loads("<ide_opened_file>a.py</ide_opened_file> what do we owe", "plugin:ledger"),
        '{"type": "user", "mess',
        {"type": "from-the-future"},
        *loads({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and pay the printer"}}),
        *loads("this load failed", failed=True),
        *loads("use the ledger skill"),
        *loads(typed("from a subagent", isSidechain=True)),
        *loads("<command-name>/model</command-name>"),
        *loads("chart the supplier payments by month", "plotter"),
        *loads("tell me a joke about cats", "jokes"),
    )
    read = {"name": "shell", "arguments": json.dumps({"command": ["cat", ".agents/skills/ledger/SKILL.md"]})}
    session(
        "rollout-two",
        {"type": "event_msg", "payload": {"type": "user_message", "message": "settle the rent"}},
        {"type": "response_item", "payload": {"type": "function_call", **read}},
    )
    before = here.files()
    found = here.json("skill", "history", "skills/ledger", "--history-dir", "history")
    assert {row["query"]: row["should_trigger"] for row in found["queries"]} == {
        "book this bill, password=[secret]": True,
        "what do we owe": True,
        "and pay the printer": True,
        "settle the rent": True,
        "chart the supplier payments by month": False,
    }
    assert picked(found, "sessions", "torn", "unknown") == [2, 1, 1]
    assert here.files() == before
    here.run("skill", "history", "skills/ledger", "--history-dir", "history", "--apply")
    assert json.loads(here.read("skills/ledger/evals/eval_queries.json")) == found["queries"]
    here.run("skill", "history", "skills/ledger", "--history-dir", "history", "--apply", code=2)


def test_discover_and_advise(here, session):
    for name in "ab":
        session(
            name,
            typed("<command-name>/model</command-name>"),
            typed(f"check the totals {name}"),
            *called("Bash", command="python .claude/skills/ledger/check.py"),
            *called("Edit", file_path="/shop/notes/plan.md"),
            *called("Edit", file_path="/shop/src/app.py"),
            *called("Bash", command="echo 'do not run tools/x.py now'"),
            *loads("book it"),
            *called("Bash", command="hledger --help"),
        )
    here.write("journal/2026-01-02-old.md", "MISTAKE: `ledger` doubled a row\nPATTERN: appended before checking\n")
    here.git("init", "-q"), here.git("add", "journal"), here.git("commit", "-qm", "one")
    here.git("rm", "-rq", "journal"), here.git("commit", "-qm", "reviewed")
    here.write("journal/2026-02-03-new.md", "MISTAKE: the ledger skill lost a cent\nPATTERN: floats\n")
    here.write("journal/2026-02-04-other.md", "MISTAKE: a ledger is just a word here\n")
    flags = "--history-dir", "history", "--mistakes-dir", "journal"
    found = here.json("skill", "discover", *flags)
    assert [picked(row, "skill", "sessions") for row in found["unloaded"]] == [["ledger", 2]]
    assert [picked(row, "name", "sessions", "projects") for row in found["recurring"]] == [
        ["notes/plan.md", 2, ["/shop"]]
    ]
    assert found["mistakes"] == [{"skill": "ledger", "entries": 2, "open": 1}]
    advice = here.json("skill", "advise", "skills/ledger", *flags)
    assert (advice["routed"], advice["work"]["lookups"]) == (["book it"], {"hledger --help": 2})
    assert [one["pattern"] for one in advice["patterns"]] == ["floats", "appended before checking"]
    assert "notes/plan.md" in here.run("skill", "discover", *flags).out
    assert "floats" in here.run("skill", "advise", "skills/ledger", *flags, "--transcripts", "out", "--apply").out
    assert len(here.rows("out/ledger-loads.jsonl")) == 2


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("use sk-" + "a1" * 12 + " now", "use [secret] now"),
        ("Authorization: Bearer abc.def", "Authorization: Bearer [secret]"),
        ("postgres://me:pw@db/x", "postgres://me:[secret]@db/x"),
        ("пароль: тайна", "пароль: [secret]"),
        ("count the tokens in this file", "count the tokens in this file"),
    ],
)
def test_secrets_are_masked(text, shown):
    assert Mask(None, {}).text(text) == shown


def test_bookkeeping_is_not_unknown_and_a_denied_load_was_still_chosen(here, session):
    kinds = "api-request", "api-request-blob", "atis-latch", "call-started", "cost-state", "tools-used"
    *asked, refusal = loads("book this bill", failed=True)
    session(
        "one",
        *({"type": kind, "sessionId": "s"} for kind in kinds),
        {"type": "a-new-link", "sessionId": "s", "parentUuid": None},
        *asked,
        refusal | {"toolDenialKind": "user-rejected"},
    )
    session("rollout-two", *({"type": kind, "payload": {}} for kind in ("world_state", "token_usage_record")))
    found = here.json("skill", "advise", "skills/ledger", "--history-dir", "history")
    assert (found["unknown"], found["routed"], found["work"]["loads"]) == (1, ["book this bill"], 0)
