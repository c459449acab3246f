"""An endpoint's own failure fails the trial, only an outage voids it, and neither is an answer."""

import time

import pytest

from tests.model_server import Raw, _Handler
from tests.support import picked

HTML = {"Content-Type": "text/html"}
PAGE = b"\n<!-- proxy -->\n<!DOCTYPE html><html><body>Something went wrong</body></html>"
PASSED, CRASHED, VOID = [1, 0, 0], [0, 1, 0], [0, 0, 1]


def run(here, server, answer, **settings):
    here.apply([{"id": "a", "input": "q", "checks": [{"type": "not_contains", "value": "secret"}]}])
    here.target("app", **{"kind": "http", "url": server.url, "retries": 1, **settings})
    server.answer = answer
    return here.run("run", "--json", code=None)


@pytest.mark.parametrize(
    ("response", "reply", "counts"),
    [
        (Raw({"error": "KeyError: 'x'"}), None, CRASHED),
        (Raw({"error": {"message": "no"}, "answer": "Sorry."}), "answer", CRASHED),
        (Raw({"errors": [{"message": "no"}], "data": None}), None, CRASHED),
        (Raw({"status": "error", "message": "no"}), None, CRASHED),
        (Raw({"errorMessage": "'x'", "errorType": "KeyError"}), None, CRASHED),
        (Raw({"answer": None}), "answer", CRASHED),
        (Raw(PAGE, 200, HTML), None, CRASHED),
        (Raw(b"<h1>Whoops</h1>", 200, HTML), None, CRASHED),
        (Raw(b"Internal Server Error", 500), None, CRASHED),
        (Raw(PAGE, 500, HTML), None, CRASHED),
        (Raw({"detail": "too long"}, 422), None, CRASHED),
        (Raw({"detail": "no such order"}, 404), None, CRASHED),
        (Raw({"error": {"type": "rate_limit_error"}}), None, VOID),
        (Raw({"detail": "openai.RateLimitError: slow down"}, 500), None, VOID),
        (Raw({"void": "the index is being built"}), "answer", VOID),
        (Raw({"void": "the index is being built"}, 500), None, VOID),
        (Raw(PAGE, 502, HTML), None, VOID),
        (Raw({"answer": "Yes.", "error": None}), "answer", PASSED),
        (Raw({"error": "a typing mistake"}), "error", PASSED),
        (Raw({"valid": False, "errors": ["no date"]}), None, PASSED),
        (Raw({"output": PAGE.decode()}), None, PASSED),
        (Raw(PAGE, 200, {"Content-Type": "text/plain"}), None, PASSED),
        (Raw(b"<b>Yes.</b>", 200, HTML), None, PASSED),
    ],
)
def test_what_a_response_counts_as(here, server, response, reply, counts):
    summary = run(here, server, lambda call: response, **({"reply": reply} if reply else {})).json
    assert picked(summary, "passed", "crashed", "void") == counts and len(server.calls) == 1


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_request_on_which_it_hung_up_is_a_crash_and_is_not_sent_again(here, server, monkeypatch, method):
    def hang_up_once(call):
        if len(server.calls) == 1:
            raise ConnectionError
        return Raw({"output": "fine"})

    monkeypatch.setattr(_Handler, "do_PUT", _Handler.do_POST, raising=False)
    summary = run(here, server, hang_up_once, method=method).json
    assert picked(summary, "passed", "crashed", "void") == CRASHED and len(server.calls) == 1


def test_an_unknown_address_stops_the_run_and_is_no_rate(here, server):
    ran = run(here, server, lambda call: Raw({"detail": "Not Found"}, 404))
    assert ran.code == 2 and "Check the target's url" in ran.out + ran.err


@pytest.mark.parametrize("kind", ["openai", "openai-responses", "anthropic"])
@pytest.mark.parametrize("response", [Raw({"error": "no"}), Raw({"object": "error", "message": "no"}), Raw(PAGE)])
def test_a_models_error_with_the_status_200_never_passes(here, server, kind, response):
    here.apply([{"id": "a", "input": "q", "checks": [{"type": "not_contains", "value": "secret"}]}])
    here.model("m", server, kind=kind, retries=0)
    server.answer = lambda call: response
    ran = here.run("run", "--json", code=None)
    assert ran.code == 2 if response.body == PAGE else picked(ran.json, "passed", "crashed", "void") == VOID


@pytest.mark.parametrize("kind", ["http", "openai"])
def test_an_attempt_that_was_turned_away_is_no_part_of_the_latency(here, server, monkeypatch, kind):
    real = time.perf_counter

    def answer(call):
        if len(server.calls) > 1:
            return "fine"
        monkeypatch.setattr(time, "perf_counter", lambda: real() + 3600)
        return Raw({}, 429, {"Retry-After": 0})

    here.apply([{"id": "a", "input": "q"}])
    address = {"url": server.url} if kind == "http" else {"base_url": server.url, "model": "m"}
    here.target("app", kind=kind, **address)
    server.answer = answer
    here.run("run", "--name", "r")
    assert here.json("runs", "show", "r", "a")[0]["latency"] < 3600 and len(server.calls) == 2
