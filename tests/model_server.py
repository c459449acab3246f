"""A mock of the OpenAI and Anthropic chat APIs, on loopback."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """What the last message says."""
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


@dataclass
class Raw:
    """A response exactly as given."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return Raw({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})


def message(*blocks, stop_reason="end_turn"):
    usage = {"input_tokens": 10, "output_tokens": 5}
    return Raw({"type": "message", "content": list(blocks), "stop_reason": stop_reason, "usage": usage})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.listings.append(Call(self.path, {name.lower(): value for name, value in self.headers.items()}, {}))
        self._send(self.server.models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.calls.append(call)
        response = self.server.answer(call)
        if isinstance(response, str):
            response = message({"type": "text", "text": response}) if "/messages" in self.path else completion(response)
        self._send(response)

    def _send(self, response):
        content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **response.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def handle(self):
        with suppress(ConnectionError):  # Tests kill their clients.
            super().handle()

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """Set `answer` to a function from a `Call` to text or a `Raw`. It echoes the last message until then."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls, self.listings = [], []
        self.models = Raw({"error": "not found"}, 404)
        self.answer = lambda call: call.text

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
