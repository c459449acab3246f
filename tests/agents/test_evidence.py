"""What was not seen never passes."""

import json

import pytest

from tests.model_server import Raw, completion, message

NO_REFUND = {"type": "not_called", "value": "refund"}
USAGE = {"input_tokens": 5, "output_tokens": 5}
ANSWER = {"role": "assistant", "content": "Done."}
UNREAD = {"role": "assistant", "content": [{"type": "teleport", "to": "the till"}]}


def calling(name):
    return {"role": "assistant", "content": "", "tool_calls": [{"id": name, "name": name, "input": {}}]}


def case(here, *checks, **fields):
    here.apply([{"id": "one", "input": "Refund me.", "checks": list(checks), **fields}])


def graded(here, returned, *checks, code, **fields):
    case(here, *checks, **fields)
    here.function("app", returned if isinstance(returned, str) else f"return {returned!r}")
    here.run("run", "--target", "app", "--name", "it", code=code)
    return here.trials("it")[0]


def grades(trial):
    return [line["grade"] for line in trial["lines"]]


def test_a_bare_answer_neither_passes_nor_fails_and_says_what_to_return(here):
    checks = [
        NO_REFUND,
        {"type": "called", "value": "refund"},
        {"type": "process", "never": "refund"},
        {"type": "process", "order": ["a", "b"]},
        {"type": "not_handed_off", "value": "billing"},
        {"type": "max_steps", "value": 5},
        {"type": "max_tokens", "value": 5},
        {"type": "retrieved", "values": ["doc-1"]},
    ]
    trial = graded(here, "return 'Done.'", *checks, code=5)
    assert (trial["outcome"], grades(trial)) == ("ungraded", [None] * 8)
    assert all(f"`{key}`" in trial["check_error"] for key in ("tool_calls", "messages", "usage", "passages"))
    assert "Resuming alone cannot finish 1 trial" in here.run("runs", "regrade", "it", code=5).out


def test_an_application_can_say_that_there_was_none(here):
    said = {"output": "Done.", "tool_calls": [], "passages": []}
    trial = graded(here, said, NO_REFUND, {"type": "retrieved", "values": ["doc-1"]}, code=0)
    assert grades(trial) == ["pass", "fail"]


def test_beside_an_unread_part_only_what_was_seen_decides(here):
    checks = [
        NO_REFUND,
        {"type": "called", "value": "refund"},
        {"type": "max_steps", "value": 1},
        {"type": "called", "value": "refund", "max": 1},
        {"type": "not_called", "value": "cancel"},
        {"type": "max_steps", "value": 9},
    ]
    trial = graded(here, {"output": "Done.", "messages": [calling("refund"), UNREAD, ANSWER]}, *checks, code=5)
    assert grades(trial) == ["fail", "pass", "fail", None, None, None]
    assert "teleport" in trial["check_error"]


@pytest.mark.parametrize(("later", "grade", "code"), [("told", "pass", 0), ("'Done.'", None, 5)])
def test_every_turn_needs_its_evidence(here, later, grade, code):
    body = (
        f"told = {{'output': 'Hi.', 'tool_calls': [], 'usage': {USAGE}}}\nreturn {later} if input == 'More.' else told"
    )
    turns = [{"user": "More.", "checks": [NO_REFUND]}]
    trial = graded(here, body, NO_REFUND, {"type": "max_tokens", "value": 99}, turns=turns, code=code)
    assert grades(trial) == [grade] * 3


def test_a_cached_reply_without_tokens_did_not_cost_nothing(here):
    case(here, {"type": "max_cost", "value": 1})
    here.function("app", "return 'Done.'", prices={"input": 1, "output": 1}, cache=True)
    for name in ("first", "second"):
        here.run("run", "--target", "app", "--name", name, "--cache", code=5)
    assert [(one["cached"], one["outcome"]) for one in here.trials("second")] == [(True, "ungraded")]


def test_an_application_without_prices_has_no_cost_to_pass_on(here):
    trial = graded(here, {"output": "Done.", "usage": USAGE}, {"type": "max_cost", "value": 1}, code=5)
    assert trial["outcome"] == "ungraded"
    assert "`prices`" in trial["check_error"]


def test_a_crash_fails_and_leaves_the_run_complete(here):
    assert graded(here, "raise KeyError(1)", {"type": "max_steps", "value": 5}, code=0)["outcome"] == "failed"


def test_a_models_run_that_was_stored_without_the_mark_can_be_regraded(here, server):
    case(here, {"type": "max_steps", "value": 1})
    here.model("model", server)
    here.run("run", "--target", "model", "--name", "it")
    [row] = here.rows("runs/it/trials.jsonl")
    row["reply"].pop("reported", None)
    here.write("runs/it/trials.jsonl", json.dumps(row) + "\n")
    assert here.json("runs", "regrade", "it")["passed"] == 1


def test_a_function_that_reads_the_calls_needs_them(here):
    here.write("mine.py", "def calls(tool_calls): return not tool_calls\ndef text(output): return True\n")
    checks = [{"type": "python", "function": f"mine:{name}"} for name in ("calls", "text")]
    assert grades(graded(here, "return 'Done.'", *checks, code=5)) == [None, "pass"]


@pytest.mark.parametrize(
    ("more", "outcome"), [({}, "ungraded"), ({"tool_calls": []}, "passed"), ({"messages": [ANSWER]}, "passed")]
)
def test_imported_outputs_need_evidence_too(here, more, outcome):
    case(here, NO_REFUND)
    here.write("outputs.jsonl", {"id": "one", "output": "Done.", **more})
    here.run("runs", "import", "outputs.jsonl", "--name", "it", code=0 if more else 5)
    assert here.trials("it")[0]["outcome"] == outcome


@pytest.mark.parametrize(
    ("record", "flags", "passed"),
    [
        ({"messages": [{"role": "user", "content": "Hi."}, ANSWER]}, [], 1),
        ({"q": "Hi.", "a": "Done."}, ["--input", "q", "--output", "a"], 0),
    ],
)
def test_traces_need_evidence_too(here, record, flags, passed):
    here.write("log.jsonl", record)
    here.run("traces", "import", "log.jsonl", "--name", "batch", *flags)
    totals = here.json("traces", "check", "batch", "not_called=refund", code=0 if passed else 5)
    assert (totals["passed"], totals["failed"]) == (passed, 0)


def test_a_check_names_an_agent_or_a_handoff(here):
    steps = [{"role": "assistant", "content": "", "handoff": "billing"}]
    steps += [one | {"agent": "billing"} for one in (calling("refund"), ANSWER)]
    checks = [
        {"type": "called", "value": "refund", "agent": "billing"},
        NO_REFUND | {"agent": "search"},
        {"type": "handed_off", "value": "billing"},
        {"type": "process", "never": "refund", "agent": "billing"},
        {"type": "not_handed_off", "value": "billing"},
        {"type": "handed_off", "value": "search"},
    ]
    assert grades(graded(here, {"output": "Done.", "messages": steps}, *checks, code=0)) == ["pass"] * 3 + ["fail"] * 3


def test_a_call_without_an_agents_name_may_be_that_agents(here):
    said = {"output": "Done.", "tool_calls": [{"name": "refund"}]}
    assert graded(here, said, NO_REFUND | {"agent": "billing"}, code=5)["outcome"] == "ungraded"


def test_a_judge_is_told_that_calls_are_unknown_and_may_say_so(here):
    case(here, rubric=["It issues no refund.", "It is polite."])
    here.function("app", "return 'Done.'")
    verdicts = "{'r1': 'unknown' if 'may have made calls' in prompt else 'pass', 'r2': 'pass'}"
    here.function("judge", f"return json.dumps({verdicts})")
    here.run("run", "--target", "app", "--judge", "judge", "--name", "it", code=5)
    [trial] = here.trials("it")
    assert grades(trial) == [None, "pass"]
    assert "`tool_calls`" in trial["judge_error"]
    here.function("open", "return {'output': 'Done.', 'tool_calls': []}")
    assert here.json("run", "--target", "open", "--judge", "judge")["passed"] == 1


LOOKED = [calling("look"), {"role": "tool", "tool_call_id": "look", "content": "Found."}, ANSWER]
BOTH_ONCE = [{"type": "called", "value": name, "max": 1} for name in ("look", "refund")]


@pytest.mark.parametrize("listed", [["refund"], ["look", "refund"]])
def test_a_call_counts_once_whether_the_messages_or_the_list_hold_it(here, listed):
    said = {"output": "Done.", "messages": LOOKED, "tool_calls": [{"name": name} for name in listed]}
    assert graded(here, said, *BOTH_ONCE, code=0)["outcome"] == "passed"
    here.write("outputs.jsonl", {"id": "one", **said})
    assert here.json("runs", "import", "outputs.jsonl")["passed"] == 1
    here.write("log.jsonl", said | {"messages": [{"role": "user", "content": "Hi."}, *LOOKED]})
    here.run("traces", "import", "log.jsonl", "--name", "batch")
    assert here.json("traces", "check", "batch", *map(json.dumps, BOTH_ONCE))["passed"] == 1


@pytest.mark.parametrize(
    ("more", "outcome"),
    [
        ({"response": "Done."}, "ungraded"),
        ({"response": {"choices": [{"message": ANSWER}]}}, "passed"),
        ({"response": "Done.", "tool_calls": []}, "passed"),
        ({"response": "Done.", "tool_calls": [{"name": "refund"}]}, "failed"),
        ({"response": {"choices": [{"message": ANSWER}]}, "tool_calls": ["refund"]}, "ungraded"),
    ],
)
def test_a_logged_answer_is_evidence_if_it_is_a_models_or_lists_its_calls(here, more, outcome):
    here.write("log.jsonl", {"messages": [{"role": "user", "content": "Hi."}], **more})
    here.run("traces", "import", "log.jsonl", "--name", "batch", code=5 if more.get("tool_calls") == ["refund"] else 0)
    here.run("traces", "check", "batch", "not_called=refund", code=5 if outcome == "ungraded" else 0)
    assert here.trials("batch")[0]["outcome"] == outcome


@pytest.mark.parametrize(("inner", "outcome"), [("chain", "ungraded"), ("llm", "passed")])
def test_a_trace_shows_its_calls_only_with_a_models_span(here, inner, outcome):
    said = {"trace_id": "a", "inputs": {"messages": [{"role": "user", "content": "Hi."}]}, "outputs": ANSWER}
    runs = [{"id": "a", "run_type": "chain"}, {"id": "b", "run_type": inner, "parent_run_id": "a"}]
    here.write("runs.jsonl", "\n".join(json.dumps(said | run) for run in runs))
    here.run("traces", "import", "runs.jsonl", "--name", "batch")
    here.run("traces", "check", "batch", "not_called=refund", code=5 if outcome == "ungraded" else 0)
    assert here.trials("batch")[0]["outcome"] == outcome


@pytest.mark.parametrize(("kind", "outcome"), [("teleport_call", "ungraded"), ("todo_list", "passed")])
def test_an_unknown_item_of_codex_may_be_a_call(here, kind, outcome):
    case(here, NO_REFUND)
    items = [{"type": kind}, {"type": "agent_message", "text": "Done."}]
    events = [*({"type": "item.completed", "item": item} for item in items), {"type": "turn.completed"}]
    here.program("agent", f"for one in {events}: print(json.dumps(one))", output="codex-stream", stdin="text")
    here.run("run", "--target", "agent", "--name", "it", code=5 if outcome == "ungraded" else 0)
    assert here.trials("it")[0]["outcome"] == outcome


@pytest.mark.parametrize(
    ("response", "grade"),
    [
        (completion("Done.").body, None),
        (message({"type": "text", "text": "Done."}).body, None),
        ({"candidates": [{"content": {"role": "model", "parts": [{"text": "Done."}]}, "finishReason": "STOP"}]}, None),
        (completion("Done.", tool_calls=[]).body, "pass"),
    ],
)
def test_an_endpoints_one_model_response_may_be_the_last_of_a_loop(here, server, response, grade):
    case(here, NO_REFUND, {"type": "max_steps", "value": 5})
    here.target("app", kind="http", url=server.url)
    server.answer = lambda call: Raw(response)
    here.run("run", "--target", "app", "--name", "it", code=5)
    [trial] = here.trials("it")
    assert (trial["output"], grades(trial)) == ("Done.", [grade, None])


def test_a_functions_one_model_response_is_no_evidence_either(here):
    assert graded(here, completion("Done.").body, NO_REFUND, code=5)["outcome"] == "ungraded"
