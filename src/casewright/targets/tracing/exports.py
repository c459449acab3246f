"""An export of spans over OTLP's HTTP, and the answer to it. For trials and for `traces listen` alike."""

import asyncio
import json
import zlib
from typing import Any

from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

from casewright.conversations.spans.otlp import is_otlp

MAX_REQUEST_BYTES = 16 * 2**20
MAX_REQUEST_SECONDS = 30
PROTOBUF, JSON = "application/x-protobuf", "application/json"
_TOO_LARGE = f"The request is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MB. Send fewer spans at once."


def answer_to(request: web.Request, rejected: int = 0) -> web.Response:
    answer = service.ExportTraceServiceResponse()
    if rejected:
        answer.partial_success.rejected_spans = rejected
        answer.partial_success.error_message = "Some spans could not be read."
    if request.content_type == JSON:
        return web.json_response(MessageToDict(answer))
    return web.Response(body=answer.SerializeToString(), content_type=PROTOBUF)


async def export_in(request: web.Request) -> Any:
    # Any page that is open in a browser can reach loopback, and a browser always names the page's origin.
    if "Origin" in request.headers:
        raise web.HTTPForbidden(text="Requests from web pages are not taken.")
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if request.content_type not in (PROTOBUF, JSON) or encoding not in ("identity", "gzip", "deflate"):
        raise web.HTTPUnsupportedMediaType(text=f"Send {PROTOBUF} or {JSON}, gzipped or not.")
    body = await _body_of(request)
    try:
        if encoding != "identity":
            body = _within_limit(zlib.decompressobj(wbits=47).decompress(body, MAX_REQUEST_BYTES + 1))
        if request.content_type == PROTOBUF:
            return {"resourceSpans": []} | MessageToDict(service.ExportTraceServiceRequest.FromString(body))
        export = json.loads(body)
        if isinstance(export, dict) and (is_otlp(export) or not export):
            return export or {"resourceSpans": []}
    except (ValueError, RecursionError, DecodeError, zlib.error):
        pass
    raise web.HTTPBadRequest(text="The request is not an OTLP export of traces.")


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
        raise web.HTTPRequestTimeout(text=f"The request did not end in {MAX_REQUEST_SECONDS} seconds.") from None
    return bytes(body)


def _within_limit(body: bytes) -> bytes:
    if len(body) > MAX_REQUEST_BYTES:
        raise _too_large()
    return body


def _too_large() -> web.HTTPException:
    return web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, 0, text=_TOO_LARGE)
