import pytest

from tests.support import picked
from tests.traces.recordings import ASK, CHAT, imported, lines, user


def called_with(depth):
    call = {"id": "c1", "function": {"name": "find", "arguments": '{"a":' * depth + "1" + "}" * depth}}
    return {"messages": [ASK, {"role": "assistant", "content": None, "tool_calls": [call]}]}


@pytest.mark.parametrize("depth", [100, 300])
def test_deep_arguments_of_a_call_cost_only_their_own_trace(here, depth):
    found = imported(here, lines([called_with(depth), called_with(50), {"messages": CHAT}]), code=5)
    assert picked(found, "traces", "skipped") == [2, 1]
    assert found["skips"] == [{"why": "it is nested more than 64 levels deep", "count": 1, "places": ["log.jsonl:1"]}]


def test_masked_kinds_are_listed_by_count_and_then_by_name(here):
    said = "+44 20 7946 0958 or +44 20 7946 0959, ann@example.com, 4111 1111 1111 1111, from 203.0.113.7"
    found = imported(here, lines([{"messages": [user(said)]}]))
    assert list(found["masked"].items()) == [("phone", 2), ("card", 1), ("email", 1), ("ip", 1)]
