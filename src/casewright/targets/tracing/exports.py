"""An export of spans over OTLP's HTTP, and the answer to it. For trials and for `traces listen` alike."""

import asyncio
import gzip
import io
import json
import zlib
from typing import Any

from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from google.protobuf.wrappers_pb2 import StringValue
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

MAX_REQUEST_BYTES = 128 * 2**20
"""An SDK sends 512 spans at once, and each may hold a whole conversation. What is refused is never sent again."""
MAX_REQUEST_SECONDS = 30
PROTOBUF, JSON = "application/x-protobuf", "application/json"
LOGS = "/v1/logs"
_TOO_LARGE = (
    f"The request is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MB. "
    "Send fewer spans at once, with OTEL_BSP_MAX_EXPORT_BATCH_SIZE."
)
_SIGNALS = {"resourceSpans", "resource_spans", "batches"}, {"resourceLogs", "resource_logs"}
_MESSAGE_FIELD = b"\x12"


def answer_to(request: web.Request, rejected: int = 0, why: str = "Some spans could not be read.") -> web.Response:
    answer: Any = logs.ExportLogsServiceResponse() if request.path == LOGS else service.ExportTraceServiceResponse()
    if rejected:
        setattr(answer.partial_success, "rejected_log_records" if request.path == LOGS else "rejected_spans", rejected)
        answer.partial_success.error_message = why
    if request.content_type == JSON:
        return web.json_response(MessageToDict(answer))
    return web.Response(body=answer.SerializeToString(), content_type=PROTOBUF)


def refusal_of(request: web.Request, refusal: web.HTTPException) -> web.Response:
    """A `google.rpc.Status`, in the request's own encoding."""
    headers = {name: refusal.headers[name] for name in ("Retry-After", "Allow") if name in refusal.headers}
    if request.content_type == JSON:
        return web.json_response({"message": refusal.text}, status=refusal.status, headers=headers)
    # Its message is a string in field 2, which saves a dependency: a StringValue is the same in field 1.
    body = _MESSAGE_FIELD + StringValue(value=refusal.text or refusal.reason).SerializeToString()[1:]
    return web.Response(body=body, status=refusal.status, headers=headers, content_type=PROTOBUF)


async def export_in(request: web.Request) -> Any:
    # Any page that is open in a browser can reach loopback, and a browser always names the page's origin.
    if "Origin" in request.headers:
        raise web.HTTPForbidden(text="Requests from web pages are not taken.")
    if request.method != "POST":
        raise web.HTTPMethodNotAllowed(request.method, ["POST"], text="Send exports with POST.")
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if request.content_type not in (PROTOBUF, JSON) or encoding not in ("identity", "gzip", "deflate"):
        raise web.HTTPUnsupportedMediaType(text=f"Send {PROTOBUF} or {JSON}, gzipped or not.")
    body, is_logs = await _body_of(request), request.path == LOGS
    empty: dict[str, Any] = {"resourceLogs" if is_logs else "resourceSpans": []}
    try:
        body = _within_limit(_unpacked(body, encoding))
        if request.content_type == PROTOBUF:
            kind = logs.ExportLogsServiceRequest if is_logs else service.ExportTraceServiceRequest
            return empty | MessageToDict(kind.FromString(body))
        if isinstance(export := json.loads(body), dict):
            if known := {key: export[key] for key in export.keys() & _SIGNALS[is_logs]}:
                return known
            if not export:  # Unknown fields alone, as of a bare span, would be lost with a 200.
                return empty
        why = f"its JSON is not an object with {next(iter(empty))}"
    except (zlib.error, EOFError, gzip.BadGzipFile):
        why = f"its {encoding} is damaged or cut short"
    except DecodeError:
        why = "its protobuf cannot be read; check its Content-Type and Content-Encoding"
    except (ValueError, RecursionError):
        why = "it is not one valid JSON document"
    raise web.HTTPBadRequest(text=f"The request is not an OTLP export of {'logs' if is_logs else 'traces'}: {why}.")


def _unpacked(body: bytes, encoding: str) -> bytes:
    """All of it, or an error: gzip may have several members, and either may be cut short."""
    if encoding == "gzip":
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_REQUEST_BYTES + 1)
    if encoding == "deflate":
        stream = zlib.decompressobj()
        body = _within_limit(stream.decompress(body, MAX_REQUEST_BYTES + 1))
        if stream.unused_data or not stream.eof:
            raise EOFError
    return body


async def _body_of(request: web.Request) -> bytes:
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        raise _too_large()
    body = bytearray()
    try:
        async with asyncio.timeout(MAX_REQUEST_SECONDS):
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    raise _too_large()
    except (TimeoutError, ConnectionError):
        # Not 408, after which a client must not try again.
        raise web.HTTPServiceUnavailable(text=f"The request did not end in {MAX_REQUEST_SECONDS} seconds.") from None
    return bytes(body)


def _within_limit(body: bytes) -> bytes:
    if len(body) > MAX_REQUEST_BYTES:
        raise _too_large()
    return body


def _too_large() -> web.HTTPException:
    return web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, 0, text=_TOO_LARGE)
