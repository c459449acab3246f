import gzip
import http.client
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.model_server import completion
from tests.traces.recordings import ANSWER, ASK, CALL, STORED, conversations, export, genai, session_spans, trials

OTEL_PYTHON = os.environ.get("CASEWRIGHT_TEST_OTEL_PYTHON")


class Listening:
    def __init__(self, here):
        self.process = here.spawn("traces", "listen", "--name", "batch", "--port", 0, "--json")
        self.address = next(line for line in self.process.stderr if "ENDPOINT=" in line).strip().partition("=")[2]
        self.port = int(self.address.rpartition(":")[2])

    def post(self, body, kind="application/json", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("POST", "/v1/traces", body, {"Content-Type": kind} | headers)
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
    assert status == 413 and b"16 MB" in said
    assert listening.post(gzip.compress(b" " * (17 * 2**20), 1), Content_Encoding="gzip")[0] == 413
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


@pytest.mark.skipif(not OTEL_PYTHON, reason="CASEWRIGHT_TEST_OTEL_PYTHON names no Python with the OpenTelemetry SDK")
@pytest.mark.parametrize("package", ["genai", "openinference"])
def test_the_real_sdk_and_instrumentation(here, listening, server, package):
    answers = [completion(None, "tool_calls", tool_calls=CALL["tool_calls"]), "It has shipped.", "Goodbye."]
    server.answer = lambda call: answers.pop(0)
    variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": listening.address}
    if package == "genai":  # It records no content unless asked.
        variables["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
        variables["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
    program = Path(__file__).parents[1] / "fixtures/instrumented.py"
    subprocess.run([OTEL_PYTHON, program, package, server.url], env=os.environ | variables, check=True)
    assert listening.end()["skipped"] == 0
    [messages] = conversations(here)
    assert messages.pop(1)["content"].startswith("Where is order 7? I am [email-")
    assert messages == [STORED[0], *STORED[2:]]
    assert here.json("runs", "show", "batch")["input_tokens"] == 30
