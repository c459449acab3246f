"""The spans of an agent that refunds an order, without any SDK. Commands are given this text too."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit


def typed(value):
    return {"intValue": value} if isinstance(value, int) else {"stringValue": value}


def spans_of(traceparent, order):
    """In the order in which they end. The order `none` is not refunded."""
    _, trace, parent, _ = traceparent.split("-")

    def span(number, operation, **facts):
        facts = {"gen_ai." + key.replace("__", "."): value for key, value in facts.items()}
        facts |= {"gen_ai.operation.name": operation}
        return {
            "traceId": trace,
            "spanId": f"{number:016x}",
            "parentSpanId": parent if number == 9 else f"{9:016x}",
            "name": operation,
            "startTimeUnixNano": number % 9 * 10**9 + 1,
            "endTimeUnixNano": number * 10**9 + 10**8,
            "attributes": [{"key": key, "value": typed(value)} for key, value in facts.items()],
        }

    def chat(number, part):
        said = json.dumps([{"role": "assistant", "parts": [part]}])
        counts = {"usage__input_tokens": 10, "usage__output_tokens": 5}
        return span(number, "chat", output__messages=said, request__model="gpt-4o", **counts)

    call = {"type": "tool_call", "id": "c1", "name": "issue_refund", "arguments": {"order": order}}
    tool = span(2, "execute_tool", tool__name="issue_refund", tool__call__id="c1", tool__call__result="ok")
    refund = [] if order == "none" else [chat(1, call), tool]
    return [*refund, chat(3, {"type": "text", "content": "Done."}), span(9, "serve")]


def export(spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def post(address, text):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request("POST", urlsplit(address).path, text, {"Content-Type": "application/json"})
    connection.getresponse().read()
    connection.close()
