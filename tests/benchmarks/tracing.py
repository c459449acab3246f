"""What tracing adds to a trial: the same application through the same code, in turn with and without it.

Without it the application still makes and sends its spans, to something that drops them.
"""

import asyncio
import inspect
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import nullcontext
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from operator import sub
from pathlib import Path
from unittest.mock import patch

from casewright.conversations.conversation import Message
from casewright.sandbox.launcher import can_confine
from casewright.targets.command import CommandSettings
from casewright.targets.protocol import Request
from casewright.targets.python import functions
from casewright.targets.web.application import HttpSettings
from tests import written_spans
from tests.benchmarks._measuring import verdict
from tests.written_spans import export, post, spans_of

TRIALS = 100
REQUEST = Request([Message(role="user", content="o1")], "o1", "case")
ANY_CONTEXT = f"00-{'1' * 32}-{'2' * 16}-01"
COMMAND = f"""{inspect.getsource(written_spans)}
import os, sys
text = export(spans_of(os.environ.get("TRACEPARENT", "{ANY_CONTEXT}"), "o1"))
if sys.argv[1:]:
    post(os.environ.get("CASEWRIGHT_OTLP_ENDPOINT", sys.argv[1]), text)
else:
    with open(os.environ.get("CASEWRIGHT_OTLP_FILE", "spans.jsonl"), "a") as file:
        print(text, file=file)
print("Done.")
"""


class Application(BaseHTTPRequestHandler):
    """At /PORT it sends its spans to that port, and answers. At /v1/traces it drops spans."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if (port := self.path[1:]).isdigit():
            post(f"http://127.0.0.1:{port}/v1/traces", export(spans_of(self.headers["traceparent"], "o1")))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"Done.")

    def log_message(self, *_):
        pass


def instrumented():
    """A function that makes the same spans with the real SDK, which is no dependency of ours."""
    if not (python := os.environ.get("CASEWRIGHT_TEST_FRAMEWORKS_PYTHON")):
        return None
    where = "import sysconfig; print(sysconfig.get_path('purelib'))"
    sys.path.append(subprocess.check_output([python, "-c", where], text=True).strip())
    from opentelemetry.sdk.trace import TracerProvider

    tracer = TracerProvider().get_tracer("app")
    *inner, _ = (
        {one["key"]: next(iter(one["value"].values())) for one in span["attributes"]}
        for span in spans_of(ANY_CONTEXT, "o1")
    )

    def answer(input):
        with tracer.start_as_current_span("serve"):
            for facts in inner:
                tracer.start_span("work", attributes=facts).end()
        return "Done."

    return answer


async def compare(label, root, plain, traced, untraced=nullcontext, calls=1):
    targets, times, work = (plain.open(root), traced.open(root)), ([], []), ([], [])
    for _ in range(TRIALS):
        for is_traced, target in enumerate(targets):
            with nullcontext() if is_traced else untraced():
                started, worked = time.perf_counter(), time.thread_time()
                reply = await target.call(REQUEST)
                times[is_traced].append((time.perf_counter() - started) * 1000)
                work[is_traced].append((time.thread_time() - worked) * 1000)
            assert (reply.output.strip(), len(reply.tool_calls)) == ("Done.", calls * is_traced)
    for target in targets:
        await target.close()
    # On a busy machine a process's time is mostly waiting, and the CPU time is nearer to the cost.
    added, cpu = (statistics.median(map(sub, after, before)) for before, after in (times, work))
    print(f"{label}: {added:.1f} ms more than {statistics.median(times[0]):.1f} ms, {verdict(added < 10)}")
    print(f"  Casewright's CPU: {cpu:.1f} ms more, and {work[1][0] - work[0][0]:.0f} ms more in the first trial")


async def timed(root, own_port):
    def commands(*words, **settings):
        words = ("{python}", "-S", *words)
        return (CommandSettings(kind="command", command=words, tracing=is_on, **settings) for is_on in (False, True))

    (root / "app.py").write_text(COMMAND)
    address = f"http://127.0.0.1:{own_port}"
    await compare("a command without spans", root, *commands("-c", "print('Done.')"), calls=0)
    await compare("a command", root, *commands("app.py", f"{address}/v1/traces"))
    if can_confine():
        await compare("a confined command", root, *commands("app.py", sandbox=True))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    plain = HttpSettings(kind="http", url=f"{address}/{own_port}")
    await compare("an endpoint", root, plain, HttpSettings(kind="http", url=f"{address}/{port}", otlp_port=port))
    if not (answer := instrumented()):
        print("a function: not measured, since CASEWRIGHT_TEST_FRAMEWORKS_PYTHON names no Python with the SDK")
        return
    given = functions.GivenFunction.of(answer)
    untraced = partial(patch.object, functions, "recording", lambda _: nullcontext())
    await compare("a function", root, given, given, untraced)


def main():
    with tempfile.TemporaryDirectory() as scratch, ThreadingHTTPServer(("127.0.0.1", 0), Application) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        asyncio.run(timed(Path(scratch).resolve(), server.server_port))
        server.shutdown()
