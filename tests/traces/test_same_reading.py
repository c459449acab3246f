"""A run and a trace read one response alike."""

import json

import pytest

from tests.model_server import Raw
from tests.support import picked
from tests.traces.recordings import export

ASK = {"role": "user", "content": "q"}
TOKENS = ("input_tokens", "output_tokens")


def traced(here, record):
    here.write("log.jsonl", json.dumps(record))
    here.run("traces", "import", "log.jsonl", "--name", "batch")
    return picked(here.json("runs", "show", "batch"), *TOKENS)


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 1000, "completion_tokens": 5, "cache_read_input_tokens": 900}, [1000, 5]),
        ({"input_tokens": 100, "output_tokens": 5, "cache_read_input_tokens": 900}, [1000, 5]),
        ({"input_tokens": 1000, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 900}}, [1000, 5]),
        ({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 515}, [10, 505]),
        ({"input": 100, "input_cached_tokens": 900, "output": 5, "output_reasoning_tokens": 20}, [1000, 25]),
    ],
)
def test_one_response_counts_the_same_tokens(here, server, usage, counts):
    response = {"choices": [{"message": {"role": "assistant", "content": "a"}}], "usage": usage}
    server.answer = lambda call: Raw(response)
    here.apply([{"id": "a", "input": "q", "checks": [{"type": "contains", "value": "a"}]}])
    here.model("model", server)
    here.function("app", f"return {{'output': 'a', 'usage': {usage!r}}}")
    for target in ("model", "app"):
        assert picked(here.json("run", "--target", target), *TOKENS) == counts
    assert traced(here, {"request": {"messages": [ASK]}, "response": response}) == counts


def test_a_spans_input_includes_what_was_cached(here):
    facts = {"gen_ai.input.messages": json.dumps([ASK]), "gen_ai.completion": "a"}
    facts |= {"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.cache_read_input_tokens": 900}
    span = {"traceId": "a1", "spanId": "b1", "attributes": facts | {"gen_ai.usage.output_tokens": 5}}
    assert traced(here, export(span)) == [1000, 5]


@pytest.mark.parametrize(
    "call",
    [
        {"type": "function_call", "call_id": "c", "name": "refund", "arguments": "{}"},
        {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "refund", "args": {}}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "refund", "arguments": {}}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "refund", "input": {}}]},
    ],
)
def test_an_applications_steps_may_be_in_any_dialect_of_traces(here, call):
    here.apply([{"id": "a", "input": "q", "checks": [{"type": "not_called", "value": "refund"}]}])
    here.function("app", f"return {{'output': 'Done.', 'steps': {[ASK, call]!r}}}")
    assert picked(here.json("run", code=None), "failed", "crashed") == [1, 0]


def test_skills_and_traces_read_one_transcript_alike(here):
    here.write("skills/ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps the books.\n---\n")
    load = {"type": "tool_use", "id": "t", "name": "Skill", "input": {"skill": "ledger"}}
    said = [{"role": "user", "content": "<ide_opened_file>a.py</ide_opened_file> what do we owe"}]
    for block, written in (({"type": "text", "text": "Looking."}, 1), (load, 30)):
        usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": written}
        said.append({"role": "assistant", "id": "m", "content": [block], "usage": usage})
    records = [{"type": one["role"], "sessionId": "s", "message": one} for one in said]
    here.write("history/shop/s.jsonl", "\n".join(map(json.dumps, records)))
    advice = here.json("skill", "advise", "skills/ledger", "--history-dir", "history")
    assert (advice["routed"], advice["work"]["median_tokens"]) == (["what do we owe"], 130)
    here.run("traces", "import", "history/shop/s.jsonl", "--name", "batch")
    assert picked(here.json("runs", "show", "batch"), *TOKENS) == [1000, 30]
    assert "what do we owe" in here.run("traces", "show", "batch", "s").out
