"""A model that sends half of its answer, and the rest when it is told to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def events(*values):
    return "".join(f"data: {json.dumps(value)}\n\n" for value in values).encode()


def chunk(text, finish_reason=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish_reason}]}


@contextmanager
def held_stream(release):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(events(chunk("The first half")))
            release.wait()
            with suppress(ConnectionError):
                self.wfile.write(events(chunk(", and the rest.", "stop")))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            release.set()
            server.shutdown()
