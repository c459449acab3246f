import gzip
import http.client
import json
import os
import signal
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from casewright.traces.intake.open_traces import OpenTraces
from tests.model_server import completion
from tests.traces.recordings import ANSWER, ASK, CALL, STORED, conversations, export, genai, session_spans, span, trials

OTEL_PYTHON = os.environ.get("CASEWRIGHT_TEST_FRAMEWORKS_PYTHON")


class Listening:
    def __init__(self, here):
        self.process = here.spawn("traces", "listen", "--name", "batch", "--port", 0, "--json")
        self.address = next(line for line in self.process.stderr if "ENDPOINT=" in line).strip().partition("=")[2]
        self.port = int(self.address.rpartition(":")[2])

    def post(self, body, kind="application/json", path="/v1/traces", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("POST", path, body, {"Content-Type": kind} | headers)
        with connection.getresponse() as response:
            return response.status, response.read()

    def end(self, how=signal.SIGINT):
        self.process.send_signal(how)
        out, _ = self.process.communicate()
        return out and json.loads(out)


@pytest.fixture
def listening(here):
    started = Listening(here)
    yield started
    if started.process.poll() is None:
        started.end(signal.SIGKILL)


def as_protobuf(attributes):
    request = ExportTraceServiceRequest()
    span = request.resource_spans.add().scope_spans.add().spans.add(trace_id=b"\xab" * 16, span_id=b"\1" * 8)
    for key, value in attributes.items():
        span.attributes.add(key=key).value.string_value = str(value)
    return request.SerializeToString()


def test_spans_are_stored_as_they_come_and_bad_requests_are_refused(here, listening):
    for one in session_spans():
        assert listening.post(export(one)) == (200, b"{}")
    assert conversations(here) == [STORED]

    packed = gzip.compress(as_protobuf(genai([ASK], ANSWER)))
    for _ in range(2):
        assert listening.post(packed, "application/x-protobuf", Content_Encoding="gzip") == (200, b"")
    assert listening.post(b"{")[0] == listening.post(b"\xff\xff", "application/x-protobuf")[0] == 400
    assert listening.post(b"{}", "text/plain")[0] == 415
    assert listening.post(export(), Origin="http://example.com")[0] == 403
    status, said = listening.post(b"", Content_Length=str(2**30))
    assert status == 413 and b"128 MB" in said
    assert listening.post(gzip.compress(b" " * 2**20, 1) * 129, Content_Encoding="gzip")[0] == 413
    assert json.loads(listening.post(export({"name": "no id"}))[1])["partialSuccess"]["rejectedSpans"] == "1"
    assert "--port" in here.run("traces", "listen", "--name", "other", "--port", listening.port, code=2).err
    assert not (here.root / "runs/other").exists()

    assert listening.end()["traces"] == 2
    assert listening.process.returncode == 0
    assert [trial["case"] for trial in trials(here)] == ["s1", "ab" * 16]


def test_what_a_killed_listener_acknowledged_is_stored_by_the_next(here, listening):
    assert listening.post(export(*session_spans()[:2]))[0] == 200
    listening.end(signal.SIGKILL)
    assert conversations(here) == []
    Listening(here).end(signal.SIGTERM)
    assert conversations(here) == [STORED[:5]]


def exchange(trace, text="Hi", parent="", **fields):
    return span(trace, "a1", 1, genai([{"role": "user", "content": text}], ANSWER), parent, **fields)


def test_an_sdks_whole_batch_of_long_spans_is_taken(listening):
    request = ExportTraceServiceRequest.FromString(as_protobuf(genai([ASK], ANSWER)))
    request.resource_spans[0].schema_url = "x" * 18 * 2**20
    assert listening.post(request.SerializeToString(), "application/x-protobuf") == (200, b"")
    assert listening.end()["traces"] == 1


def test_every_refusal_is_a_status_in_the_requests_encoding(listening):
    for path, expected in (("/v1/traces", 400), ("/v1/logs", 400), ("/v1/metrics", 404)):
        status, body = listening.post(b"\xff\xff", "application/x-protobuf", path)
        [field] = UnknownFieldSet(Empty.FromString(body))
        assert (status, field.field_number) == (expected, 2)
        refusal, _, why = field.data.decode().partition(": ")
        assert why.startswith("its protobuf cannot be read") == (expected == 400)
        message = f"{refusal}: it is not one valid JSON document." if why else refusal
        assert json.loads(listening.post(b"{", path=path)[1]) == {"message": message}
    assert listening.post(export() | {"aFieldOfTomorrow": 1}) == listening.post({}, path="/v1/logs") == (200, b"{}")
    assert listening.post({"resourceLogs": []})[0] == listening.post(exchange("t1"))[0] == 400


def test_a_packed_request_is_taken_whole_or_not_at_all(listening):
    first, second = (as_protobuf(genai([ASK], ANSWER)).replace(b"\xab" * 16, one * 16) for one in (b"a", b"b"))
    kind, members = "application/x-protobuf", gzip.compress(first) + gzip.compress(second)
    assert listening.post(members[:-4], kind, Content_Encoding="gzip")[0] == 400
    assert listening.post(zlib.compress(first) * 2, kind, Content_Encoding="deflate")[0] == 400
    assert listening.post(members, kind, Content_Encoding="gzip")[0] == 200
    assert listening.end()["traces"] == 2


def test_a_trace_under_a_remote_parent_shows_at_once(here, listening):
    assert listening.post(export(exchange("t1", parent="far", flags=0x301), exchange("t2", parent="near")))[0] == 200
    assert [trial["case"] for trial in trials(here)] == ["t1"]


def test_a_trace_without_a_root_ends_when_it_has_gone_quiet():
    traces = OpenTraces()
    traces.note(export(exchange("t1", parent="far"), exchange("t2", parent="far")), 0)
    traces.note(export(exchange("t1", parent="far")), 8)
    assert [traces.ended(now) for now in (9, 10, 17, 18, 99)] == [set(), {"t2"}, set(), {"t1"}, set()]


@pytest.mark.skipif(sys.platform != "linux", reason="It limits the files of another process.")
def test_a_full_disk_asks_for_a_retry_and_the_listener_goes_on(here, listening):
    import resource

    assert listening.post(export(exchange("t1")))[0] == 200
    usual = resource.prlimit(listening.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(listening.process.pid, resource.RLIMIT_FSIZE, (10, usual[1]))
    for _ in range(2):
        status, body = listening.post(export(exchange("t2", "Hello")))
        assert status == 503 and "Try again" in json.loads(body)["message"]
    resource.prlimit(listening.process.pid, resource.RLIMIT_FSIZE, usual)
    assert listening.post(export(exchange("t2", "Hello")))[0] == 200
    assert listening.end()["traces"] == 2
    assert [messages[0]["content"] for messages in conversations(here)] == ["Hi", "Hello"]


@pytest.mark.skipif(not OTEL_PYTHON, reason="CASEWRIGHT_TEST_FRAMEWORKS_PYTHON is not set")
@pytest.mark.parametrize("package", ["genai", "openinference"])
def test_the_real_sdk_and_instrumentation(here, listening, server, package):
    answers = [completion(None, "tool_calls", tool_calls=CALL["tool_calls"]), "It has shipped.", "Goodbye."]
    server.answer = lambda call: answers.pop(0)
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": listening.address}
    if package == "genai":  # It records no content unless asked.
        probe = [OTEL_PYTHON, "-c", "import opentelemetry.instrumentation.openai_v2"]
        if subprocess.run(probe, check=False).returncode:
            pytest.skip("That Python lacks opentelemetry-instrumentation-openai-v2.")
        variables["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
        variables["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
    program = Path(__file__).parents[1] / "fixtures/instrumented.py"
    subprocess.run([OTEL_PYTHON, program, package, server.url], env=os.environ | variables, check=True)
    assert listening.end()["skipped"] == 0
    [messages] = conversations(here)
    assert messages.pop(1)["content"].startswith("Where is order 7? I am [email-")
    assert messages == [STORED[0], *STORED[2:]]
    assert here.json("runs", "show", "batch")["input_tokens"] == 30
