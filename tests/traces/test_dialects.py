"""A target, a trace and an imported file read each dialect alike."""

import pytest

from tests.support import picked
from tests.traces.dialect_samples import ANSWER, ASK, QUESTION, RESULT, SAMPLES, SAY, said, typed
from tests.traces.recordings import imported, lines, trials


def as_a_target(here, messages, tool):
    here.apply([{"id": "a", "input": QUESTION, "checks": [{"type": "not_called", "value": tool}]}])
    here.function("app", f"return {{'output': {ANSWER!r}, 'steps': {messages!r}}}")
    here.run("run", "--name", "batch", code=None)


def as_a_trace(here, messages, tool):
    imported(here, [{"id": "a", "messages": messages}], code=5 if tool == "teleport" else 0)


def as_outputs(here, messages, tool):
    here.apply([{"id": "a", "input": QUESTION, "checks": [{"type": "not_called", "value": tool}]}])
    here.write("outputs.jsonl", lines([{"id": "a", "messages": messages}]))
    here.run("runs", "import", "outputs.jsonl", "--name", "batch", code=None)


WAYS = [as_a_target, as_a_trace, as_outputs]


@pytest.mark.parametrize("read", WAYS)
@pytest.mark.parametrize("name", SAMPLES)
def test_the_call_its_result_and_the_answer_are_read(here, name, read):
    messages, call, has_result = SAMPLES[name]
    read(here, messages, call["name"])
    [trial] = trials(here)
    assert picked(trial, "output", "tool_calls") == [ANSWER, [call]]
    assert [one["role"] for one in trial["messages"]] == ["user", "assistant", "tool", "assistant"]
    _, made, result, _ = trial["messages"]
    assert result["tool_call_id"] == made["tool_calls"][0]["id"] and (RESULT in result["content"]) == has_result


@pytest.mark.parametrize("read", WAYS)
@pytest.mark.parametrize(
    "step",
    [
        said("assistant", typed("teleport", to="Mars")),
        typed("teleport", to="Mars"),
        said("model", {"teleport": {"to": "Mars"}}, key="parts"),
    ],
)
def test_an_unknown_part_is_kept_as_unread(here, step, read):
    read(here, [ASK, step, SAY], "teleport")
    [trial] = trials(here)
    assert trial["output"] == ANSWER
    shown = here.run("runs", "show", "batch", trial["case"]).out
    assert "unread teleport" in shown and "Mars" in shown
    if read is not as_a_trace:
        assert trial["outcome"] == "ungraded" and "could not be read (teleport)" in shown


def generation(number, asked, answered):
    times = {"startTime": f"2025-03-01T10:00:0{number}Z", "endTime": f"2025-03-01T10:00:0{number}.5Z"}
    return {"id": f"g{number}", "traceId": "t", "type": "GENERATION", "input": asked, "output": answered, **times}


def with_geminis_responses():
    ask, call, result, answer = SAMPLES["gemini/function_call"][0]
    return [
        generation(1, {"contents": [ask]}, {"candidates": [{"content": call}]}),
        generation(2, {"contents": [ask, call, result]}, {"candidates": [{"content": answer}]}),
    ]


def with_a_tools_name_as_the_role():
    call = SAMPLES["chat/function"][0][1]
    result = {"role": "refund", "content": RESULT, "additional_kwargs": {}}
    return [generation(1, [ASK], call), generation(2, [ASK, call, result], SAY)]


@pytest.mark.parametrize("records", [with_geminis_responses, with_a_tools_name_as_the_role])
def test_what_langfuse_recorded_is_read(here, records):
    imported(here, records())
    [trial] = trials(here)
    assert [one["role"] for one in trial["messages"]] == ["user", "assistant", "tool", "assistant"]
    assert trial["output"] == ANSWER and RESULT in trial["messages"][2]["content"]
    assert [call["name"] for call in trial["tool_calls"]] == ["refund"]


@pytest.mark.parametrize(
    ("name", "key"),
    [("sharegpt/turns", "conversations"), ("gemini/functionCall", "contents"), ("ai-sdk-ui/tool", "messages")],
)
def test_a_chat_becomes_a_case_that_expects_its_last_answer(here, name, key):
    messages = SAMPLES[name][0]
    here.write("chats.json", [{"id": "c1", key: [messages[0], messages[-1]]}])
    here.run("dataset", "import", "chats.json", "--why", "a test")
    case = here.dataset.find("c1")
    assert case.expected == ANSWER and case.input == [ASK]
