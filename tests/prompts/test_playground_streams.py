"""A model that has tools streams, and is sent back just what it would be after a whole answer."""

import pytest

from tests.held_stream import chunk
from tests.model_server import Raw, completion, message
from tests.prompts.test_playground_commands import ITEM, STREAMS, USAGE, streamed

CASE = {
    "id": "a",
    "input": "hi",
    "tool_results": [{"name": "orders.find", "result": "open"}],
    "checks": [{"type": "called", "value": "orders.find", "input": {"n": 7}}, {"type": "contains", "value": "Yes"}],
}
SIGNED = {"google": {"thought_signature": "sig"}}
CALLS = [
    {"id": f"c{n}", "type": "function", "function": {"name": "orders_find", "arguments": f'{{"n": {n}}}'}}
    for n in (7, 8)
]
ITEMS = [
    {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "sig"},
    {"type": "function_call", "call_id": "c7", "name": "orders_find", "arguments": '{"n": 7}'},
]
USE = {"type": "tool_use", "id": "c7", "name": "orders_find", "input": {"n": 7}}


def delta(finish_reason=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish_reason}]}


def blocks(*each, stop_reason="tool_use"):
    yield {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": USAGE}}
    for index, (block, *deltas) in enumerate(each):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": one} for one in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 2}}
    yield {"type": "message_stop"}


def detail(**fields):
    return {"type": "reasoning.text", "index": 0, **fields}


SECRET = {"type": "reasoning.encrypted", "index": 0, "data": "x"}
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "q"}}
FIRST_ANSWERS = {
    "thoughts in pieces": (
        "openai",
        completion("On it", tool_calls=CALLS[:1], reasoning_details=[detail(text="a b", signature="sig"), SECRET]),
        [
            delta(reasoning_details=[detail(text="a ")]),
            delta(reasoning_details=[detail(text="b")]),
            delta(reasoning_details=[detail(signature="sig"), SECRET]),
            chunk("On it"),
            delta(tool_calls=[{"index": 0, "id": "c7", "function": {"name": "orders_find", "arguments": '{"n"'}}]),
            delta("tool_calls", tool_calls=[{"index": 0, "function": {"arguments": ": 7}"}}]),
        ],
    ),
    "a signed call, and a finish after each": (
        "openai",
        completion(None, tool_calls=[CALLS[0] | {"extra_content": SIGNED}, CALLS[1]], reasoning_content=""),
        [
            delta("tool_calls", reasoning_content="", tool_calls=[CALLS[0] | {"extra_content": SIGNED}]),
            delta("tool_calls", tool_calls=CALLS[1:]),
        ],
    ),
    "signed thinking": (
        "anthropic",
        message({"type": "thinking", "thinking": "a", "signature": "sig"}, USE, stop_reason="tool_use"),
        list(
            blocks(
                [
                    {"type": "thinking", "thinking": "", "signature": ""},
                    {"type": "thinking_delta", "thinking": "a"},
                    {"type": "signature_delta", "signature": "sig"},
                ],
                [USE | {"input": {}}, *({"type": "input_json_delta", "partial_json": x} for x in ('{"n"', ": 7}"))],
            )
        ),
    ),
    "encrypted reasoning": (
        "openai-responses",
        Raw({"object": "response", "status": "completed", "output": ITEMS}),
        [
            {"type": "response.created", "response": {"object": "response"}},
            {"type": "response.completed", "response": {"output": ITEMS}},
        ],
    ),
}


def previewed(here):
    return here.json("prompt", "preview", "system.md")["cases"][0]["previous"]


@pytest.mark.parametrize("name", FIRST_ANSWERS)
def test_a_streamed_call_goes_back_as_a_whole_one_does(here, server, name):
    kind, whole, stream = FIRST_ANSWERS[name]
    last = Raw({"object": "response", "status": "completed", "output": [ITEM]}) if "responses" in kind else "Yes"
    answers = iter([whole, last, streamed(*stream), streamed(*STREAMS[kind])])
    server.answer = lambda call: next(answers)
    here.apply([CASE])
    here.write("system.md", "Be kind.")
    here.model("m", server, kind=kind)
    here.run("run", "--prompt", "system.md")
    assert previewed(here)["outcome"] == "passed"
    _, after_whole, first, after_stream = (call.body for call in server.calls)
    assert first["stream"]
    assert after_stream.pop("stream")
    after_stream.pop("stream_options", None)
    assert after_stream == after_whole
    assert "sig" in str(after_stream)


def test_a_paused_turn_goes_on_streaming(here, server):
    search = [SEARCH | {"input": {}}, {"type": "input_json_delta", "partial_json": '{"query": "q"}'}]
    answers = iter([streamed(*blocks(search, stop_reason="pause_turn")), streamed(*STREAMS["anthropic"])])
    server.answer = lambda call: next(answers)
    here.apply([{"id": "a", "input": "hi", "checks": [{"type": "contains", "value": "Yes"}]}])
    here.write("system.md", "Be kind.")
    here.model("m", server, kind="anthropic")
    assert previewed(here)["outcome"] == "passed"
    assert (server.calls[1].body["stream"], server.calls[1].body["messages"][-1]["content"]) == (True, [SEARCH])


def test_a_call_whose_stream_breaks_off_is_not_made(here, server):
    server.answer = lambda call: streamed(delta(tool_calls=CALLS[:1]))
    here.apply([CASE])
    here.write("system.md", "Be kind.")
    here.model("m", server, retries=0)
    reply = here.json("prompt", "preview", "system.md", code=5)["cases"][0]["previous"]
    assert (reply["outcome"], len(server.calls)) == ("void", 1)
