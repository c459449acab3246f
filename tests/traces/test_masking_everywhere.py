"""Every way in for people's conversations passes the one masker."""

import json

import pytest

PRIVATE = ["ann@example.com", "4111 1111 1111 1111", "ACC-123456", "c00kie41", "plum7grove9Kettle"]
SAID = "I am ann@example.com with card 4111 1111 1111 1111, ACC-123456, Cookie: sid=c00kie41 and plum7grove9Kettle"


@pytest.fixture(autouse=True)
def own_patterns(here, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "plum7grove9Kettle")
    here.write("casewright.toml", "[traces.mask]\naccount = 'ACC-\\d{6}'\n")


def stored(here, folder):
    return "".join(path.read_text() for path in (here.root / folder).rglob("*") if path.is_file())


def test_a_run_that_brings_its_own_cases(here):
    call = {"id": "c", "function": {"name": "find", "arguments": '{"phone": "4155550123"}'}}
    messages = [{"role": "user", "content": f"{SAID} 4155550123"}, {"role": "assistant", "tool_calls": [call]}]
    rows = [{"id": "ann@example.com", "messages": messages}, {"id": "b", "input": SAID, "output": SAID}]
    here.write("chats.json", [*rows, {"id": "c", "input": "q", "expected": SAID, "error": SAID}])
    before = here.files()
    here.run("runs", "import", "chats.json", "--own-cases", "--dry-run")
    assert here.files() == before
    for name in "rs":
        here.run("runs", "import", "chats.json", "--own-cases", "--name", name, code=None)
    assert [one for one in [*PRIVATE, "4155550123", "ann-example"] if one in stored(here, "runs")] == []
    assert "I am [email-" in here.read("runs/r/cases.jsonl") == here.read("runs/s/cases.jsonl")
    here.run("runs", "import", "chats.json", "--own-cases", "--no-mask", "--name", "open", code=None)
    assert [one for one in PRIVATE if one in stored(here, "runs/open")] == PRIVATE[:3]


def test_queries_from_an_agents_transcripts(here):
    here.write("skills/ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps the books.\n---\nBook it.\n")
    use = {"type": "tool_use", "id": "t", "name": "Skill", "input": {"skill": "ledger"}}
    records = [{"type": "user", "message": {"content": SAID}}, {"type": "assistant", "message": {"content": [use]}}]
    here.write("history/shop/one.jsonl", "\n".join(map(json.dumps, records)))
    flags = "skills/ledger", "--history-dir", "history", "--apply"
    here.run("skill", "history", *flags)
    here.run("skill", "advise", *flags, "--transcripts", "skills/out")
    wanted = "I am [email] with card [card], [account], Cookie: [secret] and [secret]"
    assert json.loads(here.read("skills/ledger/evals/eval_queries.json"))[0]["query"] == wanted
    assert here.rows("skills/out/ledger-loads.jsonl")[0]["prompt"] == wanted


def test_a_saved_span_loses_a_value_that_a_later_one_names(here):
    def log(number, attributes):
        pairs = {"session.id": "s", "gen_ai.operation.name": "chat"} | attributes
        span = {"traceId": f"{number:032x}", "spanId": f"{number:016x}", "name": "chat", "startTimeUnixNano": number}
        span["attributes"] = [{"key": key, "value": {"stringValue": value}} for key, value in pairs.items()]
        here.write("spans.json", {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
        here.run("traces", "import", "spans.json", "--name", "batch")

    def said(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    log(1, {"gen_ai.input.messages": said("user", "4155550123"), "gen_ai.output.messages": said("assistant", "Hm?")})
    assert "4155550123" in here.read("traces/batch/messages.jsonl")
    named = said("user", "My phone is 4155550123")
    log(2, {"gen_ai.input.messages": named, "gen_ai.output.messages": said("assistant", "Thanks.")})
    assert "4155550123" not in stored(here, "traces/batch") and len(here.rows("traces/batch/spans.jsonl")) == 2


def test_a_check_cannot_pass_on_a_masked_key(here):
    answer = {"role": "assistant", "content": "Use sk-" + "a1" * 12}
    here.write("log.jsonl", json.dumps({"messages": [{"role": "user", "content": "q"}, answer]}) + "\n")
    here.run("traces", "import", "log.jsonl", "--name", "batch")
    assert here.json("traces", "check", "batch", "not_contains=sk-", code=5)["passed"] == 0
