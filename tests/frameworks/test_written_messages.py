"""LangChain's and Pydantic AI's messages as JSON, which any application may return beside its output."""

import json

import pytest

CALL = {"id": "c1", "name": "issue_refund", "args": {"order": 7}}
ASKED = {"part_kind": "tool-call", "tool_call_id": "c1", "tool_name": "issue_refund", "args": '{"order": 7}'}
RETURNED = {"tool_call_id": "c1", "tool_name": "issue_refund", "content": "No such order."}
WRITTEN = {
    "langchain": [
        {"type": "AIMessageChunk", "content": "", "tool_calls": [CALL]},
        {"type": "tool", "content": "No such order.", "tool_call_id": "c1", "status": "error"},
    ],
    "langchain-hosted": [
        {
            "type": "ai",
            "content": [
                {"type": "server_tool_call", **CALL},
                {"type": "server_tool_result", "tool_call_id": "c1", "status": "error", "output": "No such order."},
            ],
        }
    ],
    "pydantic-ai": [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Refund order 7."}]},
        {"kind": "response", "parts": [ASKED]},
        {"kind": "request", "parts": [{"part_kind": "retry-prompt", **RETURNED}]},
    ],
    "pydantic-ai-hosted": [
        {
            "kind": "response",
            "parts": [
                ASKED | {"part_kind": "builtin-tool-call"},
                {"part_kind": "builtin-tool-return", "outcome": "failed", **RETURNED},
            ],
        }
    ],
}


def reply_to(here, messages):
    here.write("app.py", f"def answer(input):\n    return {json.dumps({'output': 'Done.', 'messages': messages})}\n")
    here.target("app", kind="python", function="app:answer")
    here.apply([{"id": "one", "input": "Refund order 7.", "checks": [{"type": "not_called", "value": "issue_refund"}]}])
    here.run("run", "--target", "app", "--name", "r", code=None)
    return here.rows("runs/r/trials.jsonl")[0]["reply"]


@pytest.mark.parametrize("dialect", WRITTEN)
def test_a_call_is_read_with_its_result(here, dialect):
    reply = reply_to(here, WRITTEN[dialect])
    assert reply["tool_calls"] == [{"id": "c1", "name": "issue_refund", "input": {"order": 7}, "failed": True}]
    assert [step["content"] for step in reply["steps"]] == ["", "No such order.", "Done."]
    assert here.json("runs", "show", "r")["failed"] == 1


def test_what_a_sub_agent_is_asked_starts_no_turn(here):
    asked = {"role": "user", "content": "Note it down.", "agent": "clerk"}
    reply = reply_to(here, [*WRITTEN["langchain"], asked])
    assert [step["content"] for step in reply["steps"]] == ["", "No such order.", "Done."]
    assert here.json("runs", "show", "r")["failed"] == 1


@pytest.mark.parametrize(
    "message",
    [
        {"type": "ai", "content": [{"type": "non_standard", "value": {"refund": 7}}]},
        {"kind": "response", "parts": [{"part_kind": "new-kind-of-call", "tool_name": "issue_refund"}]},
    ],
)
def test_an_unknown_part_is_kept_and_is_no_pass(here, message):
    [unread] = reply_to(here, [message])["steps"][0]["unread"]
    assert [unread["written"]] == (message.get("parts") or message["content"])
    assert here.json("runs", "show", "r")["passed"] == 0
