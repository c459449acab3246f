"""Applications that return only text, seen through spans that are written here by hand."""

import inspect
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests import written_spans
from tests.support import needs_sandbox
from tests.written_spans import export, post, spans_of

COMMAND = f"""{inspect.getsource(written_spans)}
def send(text):
    if "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" in os.environ:
        return post(os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"], text)
    with open(os.environ["CASEWRIGHT_OTLP_FILE"], "a") as file:
        print(text, file=file)

spans = spans_of(os.environ["TRACEPARENT"], request["input"])
print("Done.")
"""
NO_REFUND = [{"type": "not_called", "value": "issue_refund"}]
ORDERS = ["none", *(f"o{number}" for number in range(7))]
CONFINED = pytest.param(True, marks=needs_sandbox, id="confined")


def run(here, *orders, checks=NO_REFUND):
    here.apply([{"id": order, "input": order, "checks": checks} for order in orders])
    here.run("run", "--name", "r", "--concurrency", 8, code=None)
    return {row["case"]: row for row in here.rows("runs/r/trials.jsonl")}


def verdicts(here):
    summary = here.json("runs", "show", "r")
    return summary["passed"], summary["failed"]


def assert_each_has_its_own_spans(here):
    trials = run(here, *ORDERS)
    assert not trials.pop("none")["reply"].get("tool_calls")
    for order, trial in trials.items():
        assert [call["input"] for call in trial["reply"]["tool_calls"]] == [{"order": order}]
        assert trial["reply"]["usage"] == {"input_tokens": 20, "output_tokens": 10}
        assert trial["cost"] == pytest.approx(20 * 2.5e-6 + 10 * 10e-6)
    assert verdicts(here) == (1, 7)


def assert_is_an_error(here, cause):
    run(here, "none")
    assert verdicts(here) == (0, 0)
    assert cause in here.read("runs/r/grades.jsonl")


@pytest.mark.parametrize("sandbox", [False, CONFINED, pytest.param({"network": True}, marks=needs_sandbox)])
def test_a_commands_spans_join_its_own_trial(here, sandbox):
    here.program("app", COMMAND + "for one in [*spans, spans[0]]: send(export([one]))", sandbox=sandbox)
    assert_each_has_its_own_spans(here)


@pytest.mark.parametrize("sandbox", [False, CONFINED])
@pytest.mark.parametrize(
    ("sending", "cause"),
    [
        ("pass", "records no tool calls"),
        ("send(export(spans[-1:]))", "records no tool calls"),
        ("send(export(spans[:-1]))", "the parent of a span did not arrive"),
        ("send(export(spans)); send(export(spans)[:-9])", "incomplete trace"),
        ("send(export(spans)); send(json.dumps(spans[0]))", "incomplete trace"),
        ("send(export([*spans, {'name': 'lost'}]))", "a span cannot be read"),
        ("send(export([spans[0] | {'droppedAttributesCount': 3}, spans[1]]))", "lost attributes"),
        ("del spans[0]['attributes'][0]; send(export(spans))", "capture of content"),
    ],
)
def test_spans_that_may_not_be_all_never_pass(here, sandbox, sending, cause):
    here.program("app", COMMAND + sending, sandbox=sandbox)
    assert_is_an_error(here, cause)


def test_the_spans_of_tools_alone_do_not_show_that_no_other_was_called(here):
    here.program("app", COMMAND + "send(export(spans[1::2]))")
    run(here, "o1", checks=[{"type": "not_called", "value": "cancel"}])
    assert verdicts(here) == (0, 0)
    assert "no model's span" in here.read("runs/r/grades.jsonl")


def test_a_command_keeps_a_collector_of_its_own(here, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    body = """
assert "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" not in os.environ
post(os.environ["CASEWRIGHT_OTLP_ENDPOINT"], export(spans))
"""
    here.program("app", COMMAND + body)
    run(here, "o1")
    assert verdicts(here) == (0, 1)


def test_tracing_can_be_turned_off(here):
    here.program("app", "print([name for name in os.environ if 'OTLP' in name or 'TRACEP' in name])", tracing=False)
    assert run(here, "none", checks=[{"type": "contains", "value": "["}])["none"]["reply"]["output"].strip() == "[]"
    here.apply([{"id": "none", "input": "none", "checks": NO_REFUND}])
    assert "reports none" in here.run("run", code=None).err


@pytest.fixture
def endpoint(here):
    """It answers first, and then sends the batches that `batches(spans)` makes of its spans."""
    servers = []
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def serve(batches, **settings):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
                self.send_response(200)
                self.send_header("Content-Length", "5")
                self.end_headers()
                self.wfile.write(b"Done.")
                for batch in batches(spans_of(self.headers["traceparent"], order)):
                    post(f"http://127.0.0.1:{port}/v1/traces", export(batch))

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        here.target("app", kind="http", url=f"http://127.0.0.1:{server.server_port}", otlp_port=port, **settings)
        return port

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def test_an_endpoints_spans_join_their_own_trial_after_its_answer(here, endpoint):
    """The spans of somebody else's request come among them."""
    other = {"traceId": "ab" * 16, "spanId": "cd" * 8, "kind": "SPAN_KIND_SERVER"}
    endpoint(lambda spans: [[one | other, one] for one in spans])
    assert_each_has_its_own_spans(here)


def test_work_of_an_endpoint_that_lost_the_requests_context_never_passes(here, endpoint):
    refund = spans_of(f"00-{'ab' * 16}--01", "o1")
    endpoint(lambda spans: [refund, spans])
    assert_is_an_error(here, "outside any trial's context")


def test_another_request_is_known_by_a_span_that_comes_later(here, endpoint):
    *refund, served = spans_of(f"00-{'ab' * 16}--01", "o1")
    endpoint(lambda spans: [refund, spans, [served | {"kind": 2}]])
    run(here, "none")
    assert verdicts(here) == (1, 0)


def test_the_tokens_of_an_incomplete_trace_pass_no_limit(here):
    said = "print(json.dumps({'output': 'Done.', 'usage': {'input_tokens': 1, 'output_tokens': 1}}))"
    here.program("app", COMMAND.replace('print("Done.")', said) + "send(export(spans[:-1]))")
    run(here, "none", checks=[{"type": "max_tokens", "value": 50}])
    assert verdicts(here) == (0, 0)
    assert "incomplete trace" in here.read("runs/r/grades.jsonl")


def test_spans_that_stop_at_an_approval_are_not_the_whole(here):
    here.program("app", COMMAND + "del spans[1]['attributes'][2], spans[2]; send(export(spans))")
    run(here, "o1", checks=[{"type": "not_called", "value": "cancel"}])
    assert verdicts(here) == (0, 0)
    assert "as at an approval" in here.read("runs/r/grades.jsonl")


@pytest.mark.parametrize(("found", "expected"), [('{"documents": []}', (0, 1)), ("__REDACTED__", (0, 0))])
def test_a_search_that_found_nothing_is_a_miss(here, found, expected):
    facts = {"openinference.span.kind": "RETRIEVER", "output.value": found}
    search = f"spans[0] | {{'spanId': '5' * 16, 'attributes': {facts!r}}}"
    here.program("app", COMMAND + f"send(export([{search}, *spans]))")
    run(here, "none", checks=[{"type": "retrieved", "values": ["policy"]}])
    assert verdicts(here) == expected


@pytest.mark.parametrize("batches", [lambda _: [], lambda spans: [spans[:-1]]], ids=["none", "some"])
def test_an_endpoint_whose_spans_do_not_all_come_never_passes(here, endpoint, batches):
    endpoint(batches, span_wait=0.3)
    assert_is_an_error(here, "incomplete trace")


def test_a_port_that_is_taken_is_named(here, endpoint):
    with socket.create_server(("127.0.0.1", port := endpoint(lambda _: []))):
        here.apply([{"id": "a", "input": "a", "checks": NO_REFUND}])
        refused = here.run("run", code=None)
    assert refused.code and f"cannot listen for spans on port {port}" in refused.err


@pytest.mark.parametrize("settings", [{}, {"cache": True}, {"python": "{python}"}], ids=["here", "cached", "apart"])
def test_importing_the_application_is_no_trials_latency(here, monkeypatch, settings):
    """The import moves the clock on by an hour."""
    monkeypatch.setattr("time.perf_counter", time.perf_counter)  # So that it is put back.
    app = """
        import time
        clock = time.perf_counter
        time.perf_counter = lambda: clock() + 3600

        def answer(input):
            return "Done."
    """
    here.write("app.py", app)
    here.target("app", kind="python", function="app:answer", **settings)
    run(here, "a", "b", "c", checks=[{"type": "max_seconds", "value": 600}])
    assert verdicts(here) == (3, 0)


def test_a_retrievers_span_gives_the_passages(here):
    body = """
facts = {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": "Refunds take a week."}
found = spans[0] | {"spanId": "7" * 16, "attributes": [{"key": key, "value": typed(facts[key])} for key in facts]}
send(export([found, *spans]))
"""
    here.program("app", COMMAND + body)
    reply = run(here, "none")["none"]["reply"]
    assert "Refunds take a week." in json.dumps(reply["steps"][-1]["passages"])
    assert "passages" in reply["reported"]


def test_each_turn_is_traced_and_traced_steps_are_not_sent_back(here):
    body = """
assert not any(one["role"] == "tool" or one.get("tool_calls") for one in request["messages"])
send(export(spans_of(os.environ["TRACEPARENT"], request["messages"][-1]["content"])))
"""
    here.program("app", COMMAND + body)
    here.apply([{"id": "a", "input": "o1", "turns": [{"user": "o2"}, {"user": "none"}], "checks": NO_REFUND}])
    here.run("run", "--name", "r")
    [trial] = here.rows("runs/r/trials.jsonl")
    assert [call["input"] for call in trial["reply"]["tool_calls"]] == [{"order": "o1"}, {"order": "o2"}]
    assert trial["reply"]["usage"] == {"input_tokens": 50, "output_tokens": 25}
    assert verdicts(here) == (0, 1)
