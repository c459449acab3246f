import gzip
import json
import random

import pytest

from tests.traces.recordings import (
    ANSWER,
    ASK,
    BYE,
    CALL,
    CALLED,
    CALLS,
    CHAT,
    RESULT,
    STORED,
    SYSTEM,
    THANKS,
    assistant,
    conversations,
    export,
    flattened,
    genai,
    imported,
    lines,
    openinference,
    session_spans,
    span,
    trials,
    user,
)

USE = {"type": "tool_use", "id": "c1", "name": "find_order", "input": {"number": 7}}
GOT = user([{"type": "tool_result", "tool_use_id": "c1", "content": RESULT["content"]}])
ITEMS = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASK["content"]}]},
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Look it up."}]},
    {"type": "function_call", "call_id": "c1", "name": "find_order", "arguments": '{"number": 7}'},
    {"type": "function_call_output", "call_id": "c1", "output": RESULT["content"]},
    ANSWER,
    THANKS,
    BYE,
]


def numbered(asked, answer):
    return flattened({"prompt": asked, "completion": [answer]}, "gen_ai")


def langfuse_apart():
    calls = [
        {"id": f"m{n}", "trace_id": trace, "type": "GENERATION", "start_time": f"2025-01-01 10:00:0{n}.000000"}
        | {"input": json.dumps(CHAT[:n]), "output": json.dumps(CHAT[n]), "usage_details": {"input": 10, "output": 5}}
        for trace, n in CALLS
    ]
    roots = [
        {"id": key, "timestamp": "2025-01-01 10:00:00", "session_id": "s1", "project_id": "p"} for key in ("t1", "t2")
    ]
    return [*calls, *roots, {"id": "x", "trace_id": "t2", "name": "helpful", "value": 1, "data_type": "BOOLEAN"}]


def langfuse_nested():
    return [
        {
            "id": key,
            "sessionId": "s1",
            "timestamp": "2025-01-01T10:00:00Z",
            "input": "ignored",
            "observations": [
                {"id": f"m{n}", "type": "GENERATION", "startTime": f"2025-01-01T10:00:0{n}Z"}
                | {"input": {"messages": CHAT[:n]}, "output": CHAT[n]}
                for trace, n in CALLS
                if trace == key
            ],
        }
        for key in ("t2", "t1")
    ]


def serialised(message):
    name = {"system": "System", "user": "Human", "assistant": "AI", "tool": "Tool"}[message["role"]] + "Message"
    fields = {"content": message["content"] or "", "tool_call_id": message.get("tool_call_id")}
    calls = [{"id": "c1", "name": "find_order", "args": {"number": 7}, "type": "tool_call"}] * (message is CALL)
    return {"lc": 1, "type": "constructor", "id": ["langchain", name], "kwargs": fields | {"tool_calls": calls}}


def langsmith():
    return [
        {"id": f"m{n}", "trace_id": trace, "run_type": "llm", "start_time": f"2025-01-01T10:00:0{n}"}
        | {"session_id": "the project", "extra": {"metadata": {"thread_id": "s1"}}}
        | {"inputs": {"messages": [[*map(serialised, CHAT[:n])]]}}
        | {"outputs": {"generations": [[{"text": "", "message": serialised(CHAT[n])}]]}}
        for trace, n in CALLS
    ]


def claude_code():
    thought = assistant([{"type": "thinking", "thinking": "Look it up."}]) | {"id": "a"}
    said = [
        ASK,
        thought,
        assistant([USE]) | {"id": "a"},
        GOT,
        ANSWER,
        user("Never mind."),
        assistant("As you wish."),
        THANKS,
        BYE,
    ]
    records = [
        {
            "type": one["role"],
            "sessionId": "s1",
            "uuid": str(n),
            "parentUuid": str(4 if one is THANKS else n - 1),
            "message": one,
        }
        for n, one in enumerate(said)
    ]
    aside = records[0] | {"uuid": "side", "isSidechain": True}
    return [{"type": "summary", "leafUuid": "0"}, *records[:3], aside, *records[2:], {"type": "something new"}]


def codex():
    context = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "<environment_context>"}]}
    events = [("session_meta", {"id": "s1"}), ("event_msg", {"type": "user_message", "message": ASK["content"]})]
    return [
        {"type": kind, "payload": one} for kind, one in events + [("response_item", one) for one in (context, *ITEMS)]
    ]


FORMATS = {
    "genai": [export(*session_spans())],
    "genai in numbered attributes": [export(*session_spans(numbered))],
    "openinference": [export(one) for one in session_spans(openinference)],
    "langfuse apart": langfuse_apart(),
    "langfuse nested": langfuse_nested(),
    "langsmith": langsmith(),
    "openai": [{"id": "s1", "messages": CHAT}],
    "anthropic": [
        {"id": "s1", "system": SYSTEM["content"], "messages": [ASK, assistant([USE]), GOT, ANSWER, THANKS, BYE]}
    ],
    "responses": [
        {"id": "s1", "request": {"instructions": SYSTEM["content"], "input": ITEMS[:-1]}, "response": {"output": [BYE]}}
    ],
    "requests": [
        {"session_id": "s1", "request": {"messages": CHAT[:n]}, "response": {"choices": [{"message": CHAT[n]}]}}
        for _, n in CALLS
    ],
    "a message a line": [one | {"session_id": "s1"} for one in CHAT],
    "claude code": claude_code(),
    "codex": codex(),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_conversation_once(here, name):
    first = imported(here, FORMATS[name])
    assert (first["run"], first["traces"], first["skipped"]) == ("batch", 1, 0)
    [trial] = trials(here)
    assert (trial["case"], trial["output"]) == ("s1", "Goodbye.")
    assert trial["messages"] == STORED[name in ("claude code", "codex") :]
    assert trial["outcome"] == ("passed" if name == "langfuse apart" else "ungraded")
    before = here.files()
    assert imported(here, FORMATS[name])["added"] == 0
    assert here.files() == before


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("a.json", json.dumps(CHAT, indent=2).encode()),
        (
            "a.json",
            b"\xef\xbb\xbf" + json.dumps({"data": [{"messages": CHAT}]}, indent=1).encode().replace(b"\n", b"\r\n"),
        ),
        ("a.log", lines(CHAT)),
        ("a.jsonl", lines([CHAT])),
        ("a.jsonl.gz", gzip.compress(lines(session := [export(one) for one in session_spans()]))),
        ("a.json", "".join(json.dumps(one, indent=2) for one in session).encode()),
    ],
    ids=range(6),
)
def test_however_a_file_is_laid_out(here, file, content):
    assert imported(here, content, file=file)["skipped"] == 0
    assert conversations(here) == [STORED]


def test_a_long_document_is_read_in_parts(here):
    spans = [span(f"t{n}", "m", n, genai([user(f"{n} " + "é " * 20_000)], ANSWER)) for n in range(12)]
    document = export(*spans)
    document["resourceSpans"][0] = {"resource": {"attributes": {"service.name": "shop"}}} | document["resourceSpans"][0]
    assert imported(here, document, file="a.json")["traces"] == 12
    assert {row["metadata"]["service.name"] for row in here.rows("traces/batch/traces.jsonl")} == {"shop"}


@pytest.mark.parametrize("seed", range(6))
def test_spans_in_any_order_and_over_several_imports(here, seed):
    spans = session_spans()
    random.Random(seed).shuffle(spans)
    imported(here, [{"id": "other", "messages": [ASK, ANSWER]}])
    for one in spans:
        ran = here.run("traces", "import", here.write("log.jsonl", lines([export(one)])), "--name", "batch", code=None)
        assert ran.code == (5 if "holds no messages" in ran.err else 0)
    assert conversations(here) == [[ASK, ANSWER], STORED]
    assert here.json("runs", "show", "batch")["input_tokens"] == 30
    assert here.json("runs", "show", "batch")["cases"] == 2


YES, OK = user("Yes."), assistant("Done.")
SHOTS = [SYSTEM, user("2+2"), assistant("4")]
HISTORIES = {
    "a window": (
        [([SYSTEM, ASK], ANSWER), ([SYSTEM, ASK, ANSWER, YES], OK), ([SYSTEM, YES, OK, THANKS], BYE)],
        [SYSTEM, ASK, ANSWER, YES, OK, THANKS, BYE],
    ),
    "without tool calls": ([(CHAT[:2], CALL), (CHAT[:4], ANSWER), ([SYSTEM, ASK, ANSWER, THANKS], BYE)], STORED),
    "none": ([([SYSTEM, YES], OK), ([SYSTEM, YES], OK)], [SYSTEM, YES, OK, YES, OK]),
    "the same words twice": ([([YES], OK), ([YES, OK, YES], OK), ([YES, OK, YES, OK, YES], OK)], [YES, OK] * 3),
    "examples and no history": ([([*SHOTS, ASK], ANSWER), ([*SHOTS, THANKS], BYE)], [*SHOTS, ASK, ANSWER, THANKS, BYE]),
    "a failed call and its retry": ([([ASK], None), ([ASK], ANSWER)], [ASK, ANSWER]),
    "an answer made again": (
        [([ASK], ANSWER), ([ASK, ANSWER, THANKS], OK), ([ASK, ANSWER, THANKS], BYE)],
        [ASK, ANSWER, THANKS, BYE],
    ),
    "a lost span": ([(CHAT[:2], CALL), (CHAT[:6], BYE)], STORED),
    "a prompt that changes": (
        [([SYSTEM, ASK], ANSWER), ([SYSTEM | {"content": "Later."}, ASK, ANSWER, THANKS], BYE)],
        [SYSTEM, ASK, ANSWER, THANKS, BYE],
    ),
}


@pytest.mark.parametrize("name", HISTORIES)
def test_history_is_never_told_twice(here, name):
    calls, wanted = HISTORIES[name]
    imported(here, [export(*(span(f"t{n}", "m", n, genai(*one) | {"session.id": "s"}) for n, one in enumerate(calls)))])
    assert conversations(here) == [wanted]


def test_tool_spans_give_results_and_failures_even_to_an_id_used_twice(here):
    again = CALL | {"tool_calls": [{"id": "c1", "function": {"name": "find_order", "arguments": "{number: 8"}}]}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find_order", "gen_ai.tool.call.id": "c1"}
    spans = [
        span("t", "a", 0, genai([SYSTEM | {"content": "Is it safe?"}, ASK], assistant("Safe."))),
        span("t", "b", 1, genai(CHAT[:2], CALL)),
        span("t", "c", 2, tool | {"gen_ai.tool.call.result": RESULT["content"]}),
        span("t", "d", 3, genai(CHAT[:4], again)),
        span("t", "e", 4, tool, status={"code": 2, "message": "No such order."}),
        span("t", "f", 4, genai([user("A sub-agent's task")], OK), parent="e"),
    ]
    assert imported(here, [export(*spans[::-1])])["omissions"][0]["places"] == ["trace t"]
    [trial] = trials(here)
    second = CALLED | {"tool_calls": [{"id": "c1", "name": "find_order", "input": "{number: 8"}]}
    inner = [one | {"agent": "find_order"} for one in (user("A sub-agent's task"), OK)]
    assert trial["messages"] == [*STORED[:4], second, *inner, RESULT | {"content": "No such order."}]
    assert [call.get("failed", False) for call in trial["tool_calls"]] == [False, True]


def test_without_model_spans_a_trace_is_its_input_tools_and_output(here):
    agent = {"openinference.span.kind": "AGENT", "input.value": ASK["content"], "output.value": ANSWER["content"]}
    tool = {"openinference.span.kind": "TOOL", "tool.name": "find_order", "tool.id": "c1"}
    tool |= {"input.value": '{"number": 7}', "output.value": RESULT["content"]}
    found = imported(
        here, [export(span("t", "root", 0, agent, ""), span("t", "a", 0.5, tool), span("web", "a", 0, {}))], code=5
    )
    assert conversations(here) == [STORED[1:5]]
    assert found["skips"][0]["places"] == ["trace web"]


def test_a_transcript_that_grew_is_extended(here):
    imported(here, codex()[:-2])
    assert imported(here, codex())["updated"] == 1
    assert imported(here, codex()[:-2])["updated"] == 0
    assert conversations(here) == [STORED[1:]]


@pytest.mark.parametrize("edited", [CALL, ANSWER])
def test_history_that_the_application_edited_appears_once(here, edited):
    raw = assistant("<think>Easy.</think>It has shipped.")
    if edited is CALL:
        raw = CALL | {"tool_calls": [{"id": "c1", "function": {"name": "find_order", "arguments": "{number: 7"}}]}
    answers = [(trace, n, raw if CHAT[n] is edited else CHAT[n]) for trace, n in CALLS]
    spans = [span(trace, f"m{n}", n, genai(CHAT[:n], answer) | {"session.id": "s1"}) for trace, n, answer in answers]
    imported(here, [export(*spans)])
    assert conversations(here) == [STORED]


def test_a_transcript_has_only_what_the_user_put_to_the_model(here):
    said = [
        user("<command-name>/clear</command-name><command-args></command-args>"),
        user("<local-command-stdout></local-command-stdout>"),
        user("<command-message>find</command-message><command-name>/find</command-name><command-args>7</command-args>"),
        ANSWER,
        user(
            [{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"type": "text", "text": "Thanks."}]
        ),
    ]
    imported(here, [{"type": one["role"], "sessionId": "claude", "message": one} for one in said])
    rules = {"type": "message", "role": "developer", "content": "<permissions instructions>"}
    imported(here, [{"type": "response_item", "payload": rules}, *codex()])
    assert conversations(here) == [[user("/find 7"), ANSWER, THANKS], STORED[1:]]


@pytest.mark.parametrize(
    "record",
    [
        {"conversations": [{"from": "human", "value": ASK["content"]}, {"from": "gpt", "value": ANSWER["content"]}]},
        {"turns": [{"speaker": "Customer", "text": ASK["content"]}, {"speaker": "Bot", "text": ANSWER["content"]}]},
        {"messages": [{"role": "user", "text": ASK["content"]}, {"role": "agent", "message": ANSWER["content"]}]},
    ],
)
def test_a_log_with_its_own_words_for_speaker_and_text(here, record):
    imported(here, [record])
    assert conversations(here) == [[ASK, ANSWER]]


def test_a_log_of_one_exchange_a_record(here):
    said = [(ASK, ANSWER), (THANKS, BYE), (THANKS, BYE)]
    records = [{"ticket": 3, "q": asked["content"], "a": {"text": answer["content"]}} for asked, answer in said]
    assert "a.txt" in imported(here, records, "--input", "q", "--output", "a.txt", code=2)["error"]["message"]
    imported(here, records, "--input", "q", "--output", "a.text", "--session", "ticket")
    assert conversations(here) == [[ASK, ANSWER, THANKS, BYE, THANKS, BYE]]


@pytest.mark.parametrize(("value", "outcome"), [("1", "passed"), ("fail", "failed"), ("polite", "ungraded")])
def test_a_platforms_score_that_is_written_as_text(here, value, outcome):
    score = {"id": "x", "traceId": "t", "name": "ok", "value": value}
    imported(here, [{"id": "t", "input": "Hi.", "output": "Hello.", "observations": [], "scores": [score]}])
    assert trials(here)[0]["outcome"] == outcome
