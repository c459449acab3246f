"""The two HTTP kinds, against a mock that answers as their providers do."""

import base64
import os
import socket
import threading
import time
from email.utils import formatdate

import pytest

from casewright.targets.models.faults import retry_after
from tests.model_server import Raw, completion, message
from tests.support import picked

REAL_SERVER = os.environ.get("CASEWRIGHT_TEST_MODEL_URL")
KINDS = ["openai", "anthropic"]
KEY = "sk-test-0123456789"
BROKEN_OFF = Raw(
    {"choices": [{"message": {"content": "ha"}, "finish_reason": "error", "error": {"code": 502, "message": "gone"}}]}
)


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("casewright.targets.models.endpoint.FIRST_WAIT", 0.01)


def ask(here, server, *flags, input="q", code=0, **settings):
    """The one trial of a run of one case."""
    here.apply([{"id": "a", "input": input}])
    here.model("m", server, **settings)
    here.run("run", "--name", "r", *flags, code=code)
    return here.json("runs", "show", "r", "a")[0]


def many(here, count):
    here.apply([{"id": f"c{n}", "input": f"q{n}"} for n in range(count)])


def error(status, text="no", headers=None, **fields):
    return Raw({"error": {"message": text, **fields}}, status, headers or {})


def test_openai_gets_the_conversation_the_params_and_the_key(here, server, monkeypatch):
    monkeypatch.setenv("K", KEY + "\n")
    talk = [{"role": role, "content": text} for role, text in [("user", "a"), ("assistant", "b"), ("user", "c")]]
    settings = {"api_key_env": "K", "params": {"seed": 1}, "headers": {"X-Team": "t-$K"}}
    ask(here, server, "--prompt", here.write("p.md", "Be brief."), input=talk, **settings)
    [call] = server.calls
    assert call.body == {"model": "m", "seed": 1, "messages": [{"role": "system", "content": "Be brief."}, *talk]}
    assert [call.path, *picked(call.headers, "authorization", "x-team")] == [
        "/v1/chat/completions",
        f"Bearer {KEY}",
        f"t-{KEY}",
    ]
    assert not any(KEY.encode() in content for content in here.files().values())


@pytest.mark.parametrize("ending", ["", "/v1", "/v1/", "/v1/messages"])
def test_anthropic_gets_the_system_prompt_apart(here, server, monkeypatch, ending):
    monkeypatch.setenv("K", KEY)
    settings = {"kind": "anthropic", "api_key_env": "K", "base_url": server.url.removesuffix("/v1") + ending}
    assert ask(here, server, "--prompt", here.write("p.md", "Be brief."), **settings)["output"] == "q"
    [call] = server.calls
    turns = [{"role": "user", "content": "q"}]
    assert call.body == {"model": "m", "max_tokens": 4096, "system": "Be brief.", "messages": turns}
    assert [call.path, *picked(call.headers, "x-api-key", "anthropic-version")] == ["/v1/messages", KEY, "2023-06-01"]


RULES = {"type": "text", "text": "Rules.", "cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize(("own", "first"), [([RULES], RULES), ("Rules.", {"type": "text", "text": "Rules."})])
def test_anthropics_own_system_goes_before_the_prompt(here, server, own, first):
    ask(here, server, "--prompt", here.write("p.md", "Be brief."), kind="anthropic", params={"system": own})
    assert server.calls[0].body["system"] == [first, {"type": "text", "text": "Be brief."}]


def test_a_query_in_the_address_stays_at_its_end(here, server):
    ask(here, server, base_url=f"{server.url}/deployments/d?api-version=2024-10-21")
    assert server.calls[0].path == "/v1/deployments/d/chat/completions?api-version=2024-10-21"


def test_the_providers_usual_key_goes_to_no_other_server(here, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask(here, server)
    assert "authorization" not in server.calls[0].headers


DATA = base64.b64encode(b"bytes").decode()


@pytest.mark.parametrize(
    ("kind", "part", "block"),
    [
        ("openai", {"image": "a.png"}, {"image_url": {"url": f"data:image/png;base64,{DATA}"}}),
        ("openai", {"image": "https://example.org/a"}, {"image_url": {"url": "https://example.org/a"}}),
        ("openai", {"audio": "a.mp3"}, {"input_audio": {"data": DATA, "format": "mp3"}}),
        (
            "openai",
            {"file": "a.pdf"},
            {"file": {"filename": "a.pdf", "file_data": f"data:application/pdf;base64,{DATA}"}},
        ),
        ("anthropic", {"image": "a.webp"}, {"source": {"type": "base64", "media_type": "image/webp", "data": DATA}}),
        ("anthropic", {"file": "a.md"}, {"source": {"type": "text", "media_type": "text/plain", "data": "bytes"}}),
    ],
)
def test_media_parts(here, server, kind, part, block):
    for name in ("a.png", "a.mp3", "a.pdf", "a.webp", "a.md"):
        here.write(name, b"bytes")
    ask(here, server, input=["see", part], kind=kind)
    text, sent = server.calls[0].body["messages"][0]["content"]
    assert (text["text"], sent) == ("see", {"type": sent["type"], **block})


@pytest.mark.parametrize(("kind", "part"), [("openai", {"video": "a.mp4"}), ("anthropic", {"audio": "a.mp3"})])
def test_a_part_that_the_api_cannot_take_is_refused_before_any_call(here, server, kind, part):
    here.write(*part.values(), b"bytes")
    here.apply([{"id": "fine", "input": "q"}, {"id": "odd", "input": ["see", part]}])
    here.model("m", server, kind=kind)
    assert "odd: has the" in here.run("run", code=2).err
    assert not server.calls


CALLS = [{"function": {"name": "f", "arguments": '{"a": 1}'}}, {"function": {"name": "g", "arguments": "{oops"}}]


@pytest.mark.parametrize(
    ("kind", "answer", "stored"),
    [
        ("openai", completion(""), {"output": "", "void": None}),
        ("openai", completion(None, refusal="I can't."), {"output": "I can't.", "refused": True}),
        ("openai", completion(None, "length"), {"truncated": True, "outcome": "failed"}),
        ("openai", completion("<think>hm</think>\nyes"), {"output": "yes", "reasoning": "hm"}),
        ("openai", completion("Maybe Lyon. No.</think>Paris"), {"output": "Paris", "reasoning": "Maybe Lyon. No."}),
        ("anthropic", message({"type": "text", "text": "hm</think>\n\nyes"}), {"output": "yes", "reasoning": "hm"}),
        ("openai", completion("Write <think>a</think>."), {"output": "Write <think>a</think>."}),
        ("openai", completion("End with `</think>`."), {"output": "End with `</think>`."}),
        ("openai", completion("a</think>b", reasoning="hm"), {"output": "a</think>b", "reasoning": "hm"}),
        ("openai", completion("yes", "eos"), {"output": "yes", "void": None}),
        ("openai", completion("la la la", "repetition"), {"truncated": True, "outcome": "failed"}),
        ("openai", completion(None, "function_call", function_call={"name": "f"}), {"tool_calls": [{"name": "f"}]}),
        ("openai", Raw({"error": {"code": "invalid_prompt"}}, 400), {"refused": True}),
        ("openai", error(400, "litellm.ContentPolicyViolationError: no"), {"refused": True}),
        ("openai", error(403, metadata={"reasons": ["violence"], "flagged_input": "spend limit"}), {"refused": True}),
        ("openai", Raw({"choices": [{"error": {"code": 403, "metadata": {"reasons": ["x"]}}}]}), {"refused": True}),
        ("openai", completion("yes", reasoning_content="hm"), {"output": "yes", "reasoning": "hm"}),
        ("openai", completion([{"type": "text", "text": "yes"}]), {"output": "yes"}),
        ("openai", completion("cut \ud83d"), {"output": "cut \ufffd"}),
        ("openai", error(400, code="content_filter"), {"refused": True, "void": None}),
        (
            "openai",
            completion(None, tool_calls=CALLS),
            {"tool_calls": [{"name": "f", "input": {"a": 1}}, {"name": "g", "input": "{oops"}]},
        ),
        (
            "anthropic",
            message(
                {"type": "thinking", "thinking": "hm"},
                {"type": "redacted_thinking", "data": "x"},
                {"type": "text", "text": "yes"},
                {"type": "tool_use", "id": "1", "name": "f", "input": {"a": 1}},
            ),
            {"output": "yes", "reasoning": "hm", "tool_calls": [{"name": "f", "input": {"a": 1}}]},
        ),
        ("anthropic", message(stop_reason="refusal"), {"refused": True}),
        ("anthropic", message({"type": "text", "text": "ye"}, stop_reason="max_tokens"), {"outcome": "failed"}),
        (
            "anthropic",
            Raw({"content": [], "usage": {"input_tokens": 1, "cache_read_input_tokens": 90, "output_tokens": 2}}),
            {"usage": {"input_tokens": 91, "output_tokens": 2, "cached_input_tokens": 90}},
        ),
    ],
)
def test_what_is_kept_of_an_answer(here, server, kind, answer, stored):
    server.answer = lambda call: answer
    trial = ask(here, server, kind=kind)
    assert {key: trial[key] for key in stored} == stored


@pytest.mark.parametrize(
    "answer",
    [
        completion(None),
        completion("half", "error"),
        Raw({"choices": []}),
        error(400, "The context is too long for this max_tokens"),
        error(413),
        error(400, "Invalid arguments for the function billing_address, at credit_balance"),
        error(429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 61337."),
        error(403, "Input and max_tokens must be less than the context length"),
        error(400, "Unsupported role", metadata={"error_type": "invalid_prompt"}),
        error(500, headers={"x-should-retry": "false"}),
    ],
)
def test_a_call_that_cannot_succeed_is_void_and_not_repeated(here, server, answer):
    server.answer = lambda call: answer
    assert ask(here, server, code=5, params={"max_tokens": 9})["outcome"] == "void"
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    "fault",
    [
        *(error(status, headers={"Retry-After": 0}) for status in (408, 429, 500, 503, 529)),
        Raw(b"<html>Bad gateway</html>", 502),
        Raw({"error": {"code": 502, "message": "upstream"}}),
        BROKEN_OFF,
        error(429, "Quota exceeded for metric: requests per minute", {"Retry-After": 0}),
        Raw(b"{", headers={"Content-Length": 99, "Connection": "close"}),
    ],
)
def test_a_passing_fault_is_tried_again(here, server, fault):
    server.answer = lambda call: fault if len(server.calls) == 1 else "fine"
    assert ask(here, server)["output"] == "fine"


def test_an_error_beside_the_answer_keeps_its_message(here, server):
    server.answer = lambda call: BROKEN_OFF
    assert ask(here, server, code=5, retries=0)["void"] == "HTTP 502: gone"


@pytest.mark.parametrize(
    ("kind", "answer", "ending"),
    [
        ("openai", completion("Par", "abort"), "abort"),
        ("anthropic", message({"type": "text", "text": "Par"}, stop_reason="new_failure"), "new_failure"),
    ],
)
def test_an_unknown_ending_is_never_a_clean_stop(here, server, kind, answer, ending):
    server.answer = lambda call: answer
    said = ask(here, server, code=5, kind=kind)["void"]
    assert said == f"the answer ended with '{ending}', so it may not be whole: 'Par'"


def test_a_models_calls_keep_their_ids(here, server):
    server.answer = lambda call: completion(None, tool_calls=[{"id": "call_x", **CALLS[0]}])
    trial = ask(here, server)
    assert trial["messages"][-1]["tool_calls"] == [{"id": "call_x", **trial["tool_calls"][0]}]


def test_retries_end(here, server):
    server.answer = lambda call: error(429, "slow down", {"retry-after-ms": 1})
    assert ask(here, server, code=5, retries=2)["void"] == "HTTP 429: slow down"
    assert len(server.calls) == 3


def test_retry_after_in_each_spelling():
    assert retry_after({"retry-after": "3"}) == retry_after({"retry-after-ms": "3000", "retry-after": "9"}) == 3
    assert 3000 < retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
    assert [retry_after({"retry-after": text}) for text in ("soon", "nan", "-1")] == [None, None, 0]


def test_a_rate_limit_holds_back_every_worker(here, server):
    many(here, 12)
    here.model("m", server)
    together, arrivals = threading.Barrier(4), []

    def answer(call):
        arrivals.append(time.monotonic())
        if len(arrivals) > 4:
            return "fine"
        if together.wait(30) == 0:
            return error(429, headers={"Retry-After": 0.5})
        time.sleep(0.25)
        return "fine"

    server.answer = answer
    assert here.json("run", "--concurrency", 4)["complete"]
    assert arrivals[4] - arrivals[3] >= 0.5


def test_a_server_with_room_for_two_voids_nothing(here, server):
    many(here, 40)
    here.model("m", server)
    room = threading.Semaphore(2)

    def answer(call):
        if not room.acquire(blocking=False):
            return error(429, headers={"retry-after-ms": 30})
        time.sleep(0.01)
        room.release()
        return "fine"

    server.answer = answer
    assert here.json("run", "--concurrency", 32)["complete"]


@pytest.mark.parametrize(
    ("answer", "code", "remedy"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), 2, "Check the key in K"),
        (error(404, "The model `m` does not exist"), 2, "Check the model's name"),
        (error(400, "m is not a valid model ID"), 2, "Check the model's name"),
        (error(400, "Unsupported parameter: 'top_k'"), 2, "Correct top_k"),
        (Raw(b"Not Found", 404), 2, "Check base_url"),
        (Raw(b"<html>Welcome</html>"), 2, "Check base_url"),
        (Raw(b"", 307, {"Location": "/elsewhere"}), 2, "Check base_url"),
        (error(429, code="insufficient_quota"), 5, "Add credit"),
        (error(429, details={"error_code": "enforced_spend_limit_reached"}), 5, "Add credit"),
        (error(422, "Over.", type="budget_exceeded"), 5, "Add credit"),
        (error(401, "ExceededBudget: End User=a over budget."), 5, "Add credit"),
        (error(403, "Key limit exceeded"), 5, "Add credit"),
        (error(429, headers={"Retry-After": 3600}), 5, "in 60 minutes"),
    ],
)
def test_what_no_call_can_get_past_stops_the_run_at_once(here, server, monkeypatch, answer, code, remedy):
    monkeypatch.setenv("K", KEY)
    many(here, 3)
    here.model("m", server, api_key_env="K", params={"top_k": 1})
    server.answer = lambda call: answer
    said = here.run("run", "--concurrency", 1, code=code).err
    assert (remedy in said, KEY in said, len(server.calls)) == (True, False, 1)


def test_a_missing_key_is_named_before_any_call(here, server):
    many(here, 1)
    here.model("m", server, api_key_env="UNSET_KEY")
    assert "UNSET_KEY is not set" in here.run("run", code=2).err
    assert not server.calls


def test_an_address_where_nothing_listens(here, server):
    many(here, 30)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        here.model("m", server, base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        assert "that the server is running" in here.run("run", code=2).err


def test_a_slow_answer_is_void(here, server):
    server.answer = lambda call: time.sleep(2) or "late"
    assert ask(here, server, code=5, timeout=0.2)["void"] == "timed out after 0.2 s"


@pytest.mark.parametrize("bypassed", [False, True])
def test_proxy_variables(here, server, monkeypatch, bypassed):
    monkeypatch.setenv("HTTP_PROXY", server.url.removesuffix("/v1"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1" if bypassed else "")
    ask(here, server)
    assert server.calls[0].path == ("/v1" if bypassed else server.url) + "/chat/completions"


@pytest.mark.skipif(not REAL_SERVER, reason="set CASEWRIGHT_TEST_MODEL_URL to a real server that speaks both APIs")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("max_tokens", "truncated"), [(200, False), (2, True)])
def test_a_real_server(here, server, kind, max_tokens, truncated):
    talk = [("user", "Hello."), ("assistant", "Hello!"), ("user", "What is the capital of France?")]
    trial = ask(
        here,
        server,
        *("--prompt", here.write("p.md", "Answer in one short sentence.")),
        input=[{"role": role, "content": text} for role, text in talk],
        kind=kind,
        base_url=REAL_SERVER,
        model=os.environ.get("CASEWRIGHT_TEST_MODEL", "smollm2"),
        params={"max_tokens": max_tokens, "temperature": 0},
    )
    assert (trial.get("truncated", False), "Paris" in trial["output"]) == (truncated, not truncated)
    assert trial["usage"]["input_tokens"] > 20
