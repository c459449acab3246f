"""An endpoint's stream is read as the message that it spells out, and only if it is whole."""

import json

import pytest

from tests.model_server import Raw, _Handler, completion, message
from tests.support import picked

SSE, NDJSON = "text/event-stream", "application/x-ndjson"
CHECKS = [{"type": "not_contains", "value": "guarantee"}, {"type": "not_called", "value": "refund"}]
HARMLESS = [{"type": "not_contains", "value": "sorry"}]


def sse(*events):
    return "".join(f"data: {one if isinstance(one, str) else json.dumps(one)}\n\n" for one in events)


def lines(*events):
    return "".join(json.dumps(one) + "\n" for one in events)


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


PIECES = ("A gua", "rantee é")
CALL = {"type": "function_call", "call_id": "c", "name": "refund", "arguments": '{"id": 1}'}
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "".join(PIECES)}]}
RESPONSE = {"object": "response", "output": [SAID, CALL], "usage": {"input_tokens": 10, "output_tokens": 5}}
EVENTS = {
    "chat": [
        {"choices": [], "prompt_filter_results": []},
        *(chunk(content=piece) for piece in PIECES),
        chunk(tool_calls=[{"index": 0, "id": "c", "function": {"name": "refund", "arguments": '{"id'}}]),
        chunk(tool_calls=[{"index": 0, "function": {"arguments": '": 1}'}}]),
        chunk("tool_calls") | {"usage": {"prompt_tokens": 10, "completion_tokens": 5}},
    ],
    "responses": [
        {"type": "response.created", "response": {"output": []}},
        *({"type": "response.output_text.delta", "output_index": 0, "delta": piece} for piece in PIECES),
        {"type": "response.output_item.done", "output_index": 1, "item": CALL},
        {"type": "response.completed", "response": RESPONSE | {"output": []}},
    ],
    "anthropic": [
        {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 10, "output_tokens": 1}}},
        {"type": "ping"},
        *block(0, {"type": "text", "text": ""}, *({"type": "text_delta", "text": piece} for piece in PIECES)),
        *block(
            1,
            {"type": "tool_use", "id": "c", "name": "refund", "input": {}},
            *({"type": "input_json_delta", "partial_json": piece} for piece in ("", '{"id', '": 1}')),
        ),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ],
    "ai-sdk": [
        {"type": "start"},
        {"type": "start-step"},
        {"type": "text-delta", "id": "t", "delta": "Let me see."},
        {"type": "tool-input-available", "toolCallId": "c", "toolName": "refund", "input": {"id": 1}},
        {"type": "tool-output-available", "toolCallId": "c", "output": "done"},
        {"type": "start-step"},
        *({"type": "text-delta", "id": "t", "delta": piece} for piece in PIECES),
        {"type": "finish", "messageMetadata": {"totalUsage": {"inputTokens": 10, "outputTokens": 5}}},
    ],
}
OLDER_AI_SDK = (
    '9:{"toolCallId":"c","toolName":"refund","args":{"id":1}}\na:{"toolCallId":"c","result":"done"}\n'
    '0:"A gua"\n0:"rantee é"\nd:{"finishReason":"stop","usage":{"promptTokens":10,"completionTokens":5}}\n'
)
TOKENS = [{"token": piece} for piece in PIECES]


def run(here, server, body, kind=SSE, checks=CHECKS, **settings):
    here.apply([{"id": "a", "input": "q", "checks": checks}])
    here.target("app", kind="http", url=server.url, **settings)
    server.answer = lambda call: Raw(body.encode() if isinstance(body, str) else body, 200, {"Content-Type": kind})
    return here.run("run", "--name", "r", "--json", code=None)


def trial(here):
    return here.json("runs", "show", "r", "a")[0]


def send_by_hand(monkeypatch, *, chunked, ending=b"0\r\n\r\n"):
    """A byte at a time, so that lines and characters are cut."""

    def post(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", SSE)
        self.send_header(*(("Transfer-Encoding", "chunked") if chunked else ("Connection", "close")))
        self.end_headers()
        for byte in self.server.answer(None).body:
            self.wfile.write(b"1\r\n%c\r\n" % byte if chunked else bytes([byte]))
        self.wfile.write(ending if chunked else b"")
        self.close_connection = True

    monkeypatch.setattr(_Handler, "do_POST", post)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        *(pytest.param(sse(*events), SSE, id=name) for name, events in EVENTS.items()),
        pytest.param(": hello\r\n\r\n" + sse(*EVENTS["chat"], "[DONE]").replace("\n", "\r\n"), "text/html", id="crlf"),
        pytest.param(lines(*EVENTS["anthropic"]), NDJSON, id="ndjson"),
        pytest.param(lines(*EVENTS["chat"]).strip(), "application/json", id="undeclared"),
        pytest.param(OLDER_AI_SDK, "text/plain", id="ai-sdk-4"),
    ],
)
def test_a_known_stream_gives_its_text_calls_and_tokens(here, server, body, kind):
    summary = run(here, server, body, kind).json
    assert picked(summary, "passed", "crashed", "input_tokens", "output_tokens") == [0, 0, 10, 5]
    one = trial(here)
    assert picked(one, "output", "tool_calls") == ["A guarantee é", [{"name": "refund", "input": {"id": 1}}]]
    assert len(one["faults"]) == 2 and 0 < one["first_token"] <= one["latency"]
    assert "native" not in here.read("runs/r/trials.jsonl")


@pytest.mark.parametrize(
    "body",
    [
        completion("A guarantee é", tool_calls=[{"id": "c", "function": CALL}]).body,
        message(
            {"type": "text", "text": "A guarantee é"}, {"type": "tool_use", "name": "refund", "input": {"id": 1}}
        ).body,
        RESPONSE,
        {"messages": [{"role": "user", "content": "q"}, CALL, SAID]},
        {
            "candidates": [
                {
                    "finishReason": "STOP",
                    "content": {
                        "role": "model",
                        "parts": [{"text": "A guarantee é"}, {"functionCall": {"name": "refund", "args": {"id": 1}}}],
                    },
                }
            ]
        },
    ],
)
def test_plain_json_in_a_known_dialect_needs_no_path(here, server, body):
    run(here, server, body, "application/json")
    one = trial(here)
    assert picked(one, "output", "tool_calls") == ["A guarantee é", [{"name": "refund", "input": {"id": 1}}]]
    assert one.get("first_token") is None


@pytest.mark.parametrize(
    "body", ["data: five rows", "id: 7\nname: Ann\n\n", '{\n"a": 1\n}\n', '{"a": 1}\n', '[{"role": "user"}]', "3:1\n"]
)
def test_an_answer_that_only_resembles_a_stream_or_a_message_stays_as_it_is(here, server, body):
    run(here, server, body, "text/plain", HARMLESS)
    assert picked(trial(here), "output", "outcome") == [body, "passed"]


def test_a_models_stream_without_calls_is_no_evidence_of_none(here, server):
    ran = run(here, server, sse(chunk(content="Hello"), chunk("stop")))
    assert (ran.code, ran.json["passed"], ran.json["check_errors"]) == (5, 0, 1)


def test_a_stream_can_say_that_it_made_no_call_unless_an_event_was_not_read(here, server):
    said = [chunk(content="Hello"), chunk("stop", tool_calls=[])]
    assert run(here, server, sse(*said)).json["passed"] == 1
    server.answer = lambda call: Raw(sse({"type": "action", "do": "refund"}, *said).encode())
    assert here.json("run", "--name", "other", code=None)["passed"] == 0
    assert "could not be read (action)" in here.run("runs", "show", "other", "a").out


def test_several_completions_in_one_stream_are_the_steps_of_one_turn(here, server):
    result = chunk(role="tool", tool_call_id="c", content="done")
    last = [chunk(content="\ud83d"), chunk(content="\ude00"), chunk("stop"), {"usage": {"prompt_tokens": 3}}]
    assert run(here, server, sse(*EVENTS["chat"], "[DONE]", result, *last, "[DONE]")).json["input_tokens"] == 13
    assert [one["content"] for one in trial(here)["messages"]] == ["q", "A guarantee é", "done", "😀"]


@pytest.mark.parametrize(
    ("body", "settings"),
    [
        *((sse(*events[:-1]), {}) for events in EVENTS.values()),
        (OLDER_AI_SDK.partition("d:{")[0], {}),
        (OLDER_AI_SDK + '3:"boom"\n', {}),
        (sse(*EVENTS["chat"][:-1]), {"reply": "choices[0].delta.content"}),
        (sse(chunk(content="A"), '{"choices": [{"del', chunk("stop")), {}),
        (sse(chunk(content="A"), chunk("error"), "[DONE]"), {}),
        (sse(*EVENTS["chat"], {"error": {"message": "boom"}}, "[DONE]"), {}),
        (sse(*EVENTS["responses"][:-1], {"type": "response.failed", "response": {"error": {"message": "x"}}}), {}),
        (sse(*EVENTS["ai-sdk"][:-1], {"type": "error", "errorText": "boom"}, {"type": "finish"}, "[DONE]"), {}),
        (sse(*EVENTS["ai-sdk"][:-1], {"type": "abort"}, "[DONE]"), {}),
        (sse(*TOKENS)[:-5], {"reply": "token"}),
        (sse(*TOKENS), {"reply": "token", "done": "bye"}),
        (sse(*TOKENS), {"reply": "text"}),
        (sse(*TOKENS) + "event: error\ndata: boom\n\n", {"reply": "token"}),
        (lines({"token": "A", "done": False}), {"reply": "token"}),
        (sse("[DONE]"), {}),
        ("", {}),
    ],
)
def test_a_stream_that_is_not_whole_is_a_crash(here, server, body, settings):
    summary = run(here, server, body, checks=HARMLESS, **settings).json
    assert picked(summary, "passed", "crashed") == [0, 1] and len(server.calls) == 1


def test_an_error_event_that_names_an_outage_voids_the_trial(here, server):
    body = sse(*EVENTS["anthropic"][:4], {"type": "error", "error": {"type": "overloaded_error"}})
    assert picked(run(here, server, body, checks=HARMLESS).json, "passed", "crashed", "void") == [0, 0, 1]


def test_a_stream_that_ends_at_the_token_limit_fails(here, server):
    run(here, server, sse(chunk(content="A"), chunk("length")), checks=HARMLESS)
    assert picked(trial(here), "outcome", "truncated") == ["failed", True]


@pytest.mark.parametrize(
    ("body", "settings", "remedy"),
    [
        (sse(*TOKENS), {}, "`reply`"),
        (sse({"type": "start"}, *TOKENS, {"type": "finish"}), {}, "`reply`"),
        (sse(*TOKENS), {"reply": "$"}, "`reply`"),
        (sse({"type": "thought", "token": "Hm"}, *TOKENS), {"reply": "token"}, "`event`"),
    ],
)
def test_a_stream_that_the_settings_do_not_describe_stops_the_run(here, server, body, settings, remedy):
    ran = run(here, server, body, checks=HARMLESS, **settings)
    assert ran.code == 2 and remedy in ran.out + ran.err


@pytest.mark.parametrize(
    ("body", "settings"),
    [
        (sse(*TOKENS, "[DONE]"), {"reply": "token"}),
        (lines(*({"m": one, "done": False} for one in TOKENS), {"done": True}), {"reply": "m.token"}),
        (sse(*PIECES, "[DONE]"), {"reply": "$"}),
        (sse(*map(json.dumps, PIECES)) + "event: bye\n\n", {"reply": "$", "done": "bye"}),
        (sse({"t": "A"}, {"t": "A gua"}, {"t": "A guarantee é"}), {"reply": "t", "cumulative": True}),
        ("event: note\n" + sse({"token": "Hm"}, *TOKENS), {"reply": "token", "event": "message"}),
    ],
)
def test_any_other_stream_is_read_by_a_path(here, server, body, settings):
    run(here, server, body, "text/plain", HARMLESS, **settings)
    assert trial(here)["output"] == "A guarantee é"


def test_the_other_paths_are_looked_for_in_every_event(here, server):
    body = sse({"call": {"name": "find"}}, {"call": {"name": "refund"}}, *TOKENS, {"used": {"input_tokens": 4}})
    assert run(here, server, body, reply="token", tool_calls="call", usage="used").json["input_tokens"] == 4
    assert [call["name"] for call in trial(here)["tool_calls"]] == ["find", "refund"]


@pytest.mark.parametrize(("ending", "output"), [(b"0\r\n\r\n", "A guarantee é"), (b"", "")])
def test_a_chunked_stream_is_whole_only_with_its_last_chunk(here, server, monkeypatch, ending, output):
    send_by_hand(monkeypatch, chunked=True, ending=ending)
    run(here, server, sse(*PIECES).replace("\n", "\r\n"), checks=HARMLESS, reply="$")
    assert picked(trial(here), "output", "crashed") == [output, not output]


def test_a_closed_connection_alone_does_not_show_that_a_stream_was_whole(here, server, monkeypatch):
    send_by_hand(monkeypatch, chunked=False)
    ran = run(here, server, sse(*TOKENS), checks=HARMLESS, reply="token")
    assert ran.code == 2 and "`done`" in ran.out + ran.err


def test_a_conversation_keeps_its_first_token_and_session_and_no_cookie(here, server):
    here.apply([{"id": name, "input": "q", "turns": [{"user": "more"}], "checks": CHECKS} for name in "ab"])
    url = server.url.replace("127.0.0.1", "localhost")  # A client takes no cookie from a bare address anyway.
    here.target("app", kind="http", url=url, body={"id": "{{session}}"}, session="thread")
    body = sse({"thread": "t1"}, chunk(content="Hello"), chunk("stop", tool_calls=[])).encode()
    server.answer = lambda call: Raw(body, 200, {"Content-Type": SSE, "Set-Cookie": "sid=1"})
    assert here.json("run", "--name", "r", "--concurrency", 1)["passed"] == 2
    assert [call.body["id"] for call in server.calls] == [None, "t1"] * 2
    assert not any("cookie" in call.headers for call in server.calls)
    assert len({call.headers["traceparent"] for call in server.calls}) == 4
    assert trial(here)["first_token"] > 0


def test_calls_that_the_ai_sdk_made_together_are_one_step(here, server):
    events = EVENTS["ai-sdk"]
    other = {"type": "tool-input-error", "toolCallId": "d", "toolName": "find", "input": {}, "errorText": "no"}
    run(here, server, sse(*events[:5], other, *events[5:]))
    one = trial(here)
    assert [said["role"] for said in one["messages"]] == ["user", "assistant", "tool", "tool", "assistant"]
    assert [call.get("failed") for call in one["tool_calls"]] == [None, True]


@pytest.mark.parametrize("dialect", EVENTS)
def test_the_next_turn_sends_back_what_was_said_in_a_form_that_the_endpoint_takes(here, server, dialect):
    here.apply([{"id": "a", "input": "q", "turns": [{"user": "more"}], "checks": HARMLESS}])
    here.target("app", kind="http", url=server.url, body={"chat": "{{messages}}", "ui": "{{ui_messages}}"})
    server.answer = lambda call: Raw(sse(*EVENTS[dialect]).encode(), 200, {"Content-Type": SSE})
    here.run("run")
    said, sent = [("user", "q"), ("assistant", "A guarantee é"), ("user", "more")], server.calls[1].body
    assert sent["chat"] == [{"role": role, "content": text} for role, text in said]
    assert [(one["role"], one["parts"][0]["text"]) for one in sent["ui"]] == said


def test_a_runs_summary_has_the_time_to_the_first_token(here, server):
    summary = run(here, server, sse(*EVENTS["chat"])).json
    assert summary["first_token"]["median"] == trial(here)["first_token"]
    assert "first token: median" in here.run("runs", "show", "r").out


def test_with_a_path_to_the_answer_only_the_paths_are_evidence_of_no_calls(here, server):
    body = sse(chunk(content="Hello"), chunk("stop"))
    assert run(here, server, body, reply="choices[0].delta.content", tool_calls="calls").json["passed"] == 0
    server.answer = lambda call: Raw((sse({"calls": []}) + body).encode())
    assert here.json("run", "--name", "other")["passed"] == 1


def test_the_json_of_a_known_dialect_can_be_graded_itself(here, server):
    run(here, server, RESPONSE, "application/json", HARMLESS, reply="$")
    assert json.loads(trial(here)["output"]) == RESPONSE
