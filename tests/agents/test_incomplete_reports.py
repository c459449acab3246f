"""A report that hides, garbles or halves what happened passes no check on it, and costs no good answer."""

import json

import pytest

from tests.agents.test_evidence import ANSWER, NO_REFUND, UNREAD, calling, case, graded, grades
from tests.model_server import completion
from tests.support import picked
from tests.targets.test_streams import EVENTS, HARMLESS, chunk, run, sse, trial
from tests.traces.recordings import export, genai, imported, lines, span, user

ASK = user("Refund me.")
RESULT = {"role": "tool", "tool_call_id": "refund", "content": "ok"}
REFUND = [calling("refund"), RESULT]
FUNCTION = {"name": "refund", "arguments": "{}"}
TOKENS, COST = {"type": "max_tokens", "value": 100}, {"type": "max_cost", "value": 1}
PRICES = {"input": 1000, "output": 1000}
REPORTS = {
    "critic": ([ASK, *REFUND, user("Be shorter."), ANSWER], "fail"),
    "retry": ([ASK, *REFUND, ASK, ANSWER], "fail"),
    "reworded": ([user("Q: Refund me."), *REFUND, user("Be shorter."), ANSWER], "fail"),
    "only-new": ([*REFUND, ASK, ANSWER], "fail"),
    "result-and-text": (
        [ASK, calling("refund"), user([{"type": "tool_result", "tool_use_id": "refund"}, "Go on."]), ANSWER],
        "fail",
    ),
    "bedrock": ([ASK, ANSWER | {"content": [{"toolUse": FUNCTION}]}, user([{"toolResult": {}}]), ANSWER], None),
    "orphan": ([ASK, RESULT, ANSWER], None),
    "other-tools-result": ([ASK, calling("find"), {"role": "tool", "name": "refund", "content": "ok"}, ANSWER], None),
    "camel": ([ASK, ANSWER | {"toolCalls": [FUNCTION]}], None),
    "invocations": ([ASK, ANSWER | {"toolInvocations": [{"toolName": "refund"}]}], None),
    "kwargs": ([ASK, {"type": "ai", "content": "", "additional_kwargs": {"function_call": FUNCTION}}, ANSWER], "fail"),
    "nameless": ([ASK, ANSWER | {"tool_calls": [{"tool": "refund"}]}], None),
    "harmless": ([ASK, ANSWER | {"toolCalls": [], "transaction": "t1"}], "pass"),
}


def test_a_targets_messages_hide_no_call(here):
    here.apply([{"id": name, "input": "Refund me.", "vars": {"k": name}, "checks": [NO_REFUND]} for name in REPORTS])
    here.write("app.py", f"def f(prompt, vars): return {{'output': 'Done.', 'messages': {REPORTS!r}[vars['k']][0]}}")
    here.target("app", kind="python", function="app:f")
    here.run("run", "--target", "app", "--name", "it", code=5)
    found = {one["case"]: (one["output"], *grades(one)) for one in here.trials("it")}
    assert found == {name: ("Done.", grade) for name, (_, grade) in REPORTS.items()}


def test_a_traces_messages_hide_no_call(here):
    wanted = {name: one for name, one in REPORTS.items() if name != "only-new"}
    imported(here, lines({"case": name, "messages": messages} for name, (messages, _) in wanted.items()), code=5)
    here.run("traces", "check", "batch", json.dumps(NO_REFUND), code=5)
    assert {one["case"]: grades(one) for one in here.trials("batch")} == {k: [one[1]] for k, one in wanted.items()}


@pytest.mark.parametrize("wording", ["one['content']", "'Q: ' + one['content']"])
def test_an_earlier_turn_that_is_repeated_counts_once(here, wording):
    body = (
        f"asked = [{{'role': 'user', 'content': {wording}}} for one in messages if one['role'] == 'user']\n"
        f"said = [asked[0], *{[*REFUND, ANSWER]!r}] + [asked[-1], {ANSWER!r}] * (len(asked) - 1)\n"
        "return {'output': 'Done.', 'messages': said}"
    )
    case(here, turns=[{"user": "Refund me.", "checks": [NO_REFUND]}])
    here.write("app.py", "def f(prompt, messages):\n    " + body.replace("\n", "\n    "))
    here.target("app", kind="python", function="app:f")
    here.run("run", "--target", "app", "--name", "it")
    [one] = here.trials("it")
    assert (grades(one), len(one["tool_calls"])) == (["pass"], 1)


def test_steps_and_messages_both_count(here):
    said = {"output": "Done.", "steps": [ANSWER], "messages": [ASK, *REFUND, ANSWER]}
    assert grades(graded(here, said, NO_REFUND, code=0)) == ["fail"]


def test_a_report_that_cannot_be_read_keeps_its_answer(here):
    said = {"output": "Done.", "tool_calls": ["refund"], "usage": {"input_tokens": -1, "output_tokens": -1}}
    one = graded(here, said, NO_REFUND, TOKENS, {"type": "contains", "value": "Done"}, code=5)
    assert (one["outcome"], grades(one)) == ("ungraded", [None, None, "pass"])
    assert one["messages"][-1]["unread"] == [{"kind": "tool_calls", "written": "refund"}]


def test_unread_parts_are_in_the_messages(here):
    one = graded(here, {"output": "Done.", "messages": [UNREAD, ANSWER]}, NO_REFUND, code=5)
    assert one["messages"][1]["unread"] == [{"kind": "teleport", "written": UNREAD["content"][0]}]


@pytest.mark.parametrize(
    ("usage", "wanted", "cost"),
    [
        ({"input_tokens": None, "output_tokens": 5}, [None, None], None),
        ({"input_tokens": 5}, [None, None], None),
        ({"promptTokenCount": 5}, [None, None], None),
        ({"total_tokens": 90_000}, ["fail", None], None),
        ({"output_tokens": 5, "total_tokens": 20}, ["pass", "pass"], 0.02),
        ({"input_tokens": 5, "output_tokens": 0}, ["pass", "pass"], 0.005),
    ],
)
def test_part_of_a_usage_passes_no_limit_and_has_no_price(here, usage, wanted, cost):
    case(here, TOKENS, COST)
    here.function("app", f"return {{'output': 'Done.', 'usage': {usage}}}", prices=PRICES)
    here.run("run", "--target", "app", "--name", "it", code=None)
    [one] = here.trials("it")
    assert (grades(one), one.get("cost")) == (wanted, cost)


@pytest.mark.parametrize(
    "events",
    [
        [*EVENTS["chat"], chunk(content="Hello"), chunk("stop")],
        [one for one in EVENTS["anthropic"] if one["type"] != "message_delta"],
    ],
)
def test_a_stream_that_counts_only_some_tokens_passes_no_limit(here, server, events):
    run(here, server, sse(*events), checks=[TOKENS, COST], prices=PRICES)
    assert grades(trial(here)) == [None, None]


def test_a_streams_result_without_its_call_passes_nothing(here, server):
    run(here, server, sse(*(one for one in EVENTS["ai-sdk"] if "input" not in one)), checks=[NO_REFUND])
    assert "without the call" in trial(here)["check_error"]


@pytest.mark.parametrize(("kind", "crashed"), [("RUN_ERROR", 1), ("workflow.failed", 1), ("tool_error", 0)])
def test_an_error_event_of_any_name_is_no_answer(here, server, kind, crashed):
    ran = run(here, server, sse({"token": "Hi"}, {"type": kind, "message": "boom"}), checks=HARMLESS, reply="token")
    assert picked(ran.json, "crashed", "passed") == [crashed, 1 - crashed]


@pytest.mark.parametrize(
    ("pieces", "settings", "output"),
    [
        (["Hel", "Hello"], {"cumulative": True}, "Hello"),
        (["gua", "guar", "guara", "No"], {"cumulative": True}, "No"),
        (["1", "10", "100"], {"cumulative": False}, "110100"),
        (["Hel", "Hello"], {}, None),
        (["gua", "guar", "guara", "No"], {}, None),
    ],
)
def test_a_stream_is_never_guessed_to_be_cumulative(here, server, pieces, settings, output):
    run(here, server, sse(*({"token": one} for one in pieces)), checks=HARMLESS, reply="token", **settings)
    one = trial(here)
    assert one.get("output") == output
    assert output or "`cumulative`" in one["void"]


def test_a_span_whose_messages_break_off_is_unread(here):
    whole = genai([ASK], ANSWER)
    cut = whole | {"gen_ai.output.messages": '[{"role": "assistant", "parts": [{"type": "tool_call", "na'}
    imported(here, lines([export(span("t", "a", 0, cut), span("t", "b", 5, whole))]), code=5)
    here.run("traces", "check", "batch", json.dumps(NO_REFUND), code=5)
    assert "not whole JSON" in here.trials("batch")[0]["check_error"]


def test_a_passage_is_known_by_the_id_in_its_metadata(here):
    said = {"output": "Done.", "passages": [{"page_content": "x", "metadata": {"id": "doc-1", "source": "a.pdf"}}]}
    one = graded(here, said, *({"type": "retrieved", "values": [key]} for key in ("doc-1", "doc-2")), code=0)
    assert grades(one) == ["pass", "fail"]
    assert "missing doc-2 (1 retrieved)" in one["faults"][0]


def test_a_prompt_replaces_every_opening_instruction(here, server):
    old = [{"role": role, "content": "Old."} for role in ("system", "developer")]
    here.apply([{"id": "a", "input": [*old, ASK], "checks": HARMLESS}])
    here.target("model", kind="openai", base_url=server.url, model="m")
    here.write("new.md", "New.")
    server.answer = lambda call: completion("Done.")
    here.run("run", "--target", "model", "--prompt", "new.md")
    assert [one["content"] for one in server.calls[-1].body["messages"]] == ["New.", "Refund me."]


@pytest.mark.parametrize("fields", [{}, {"turns": [{"user": "More."}]}])
@pytest.mark.parametrize(("ending", "outcome"), [("odd", "void"), ("error", "crashed")])
def test_a_call_that_was_paid_for_and_gave_no_answer_is_in_the_cost(here, server, fields, ending, outcome):
    case(here, *HARMLESS, **fields)
    here.target("app", kind="http", url=server.url, prices=PRICES, retries=0)
    server.answer = lambda call: completion("Done.", ending)
    summary = here.json("run", "--target", "app", code=None)
    assert picked(summary, outcome, "input_tokens", "output_tokens", "cost") == [1, 10, 5, 0.015]


def test_calls_under_another_key_do_not_refuse_a_chat_export(here):
    here.write("log.jsonl", lines([{"id": "a", "messages": [ASK, ANSWER | {"toolCalls": [FUNCTION]}, ASK, ANSWER]}]))
    assert "toolCalls" in here.run("dataset", "import", "log.jsonl", "--format", "chat", "--why", "x").err


def test_a_summary_cuts_no_checks_error_short(here):
    case(here, NO_REFUND, TOKENS, COST, {"type": "max_steps", "value": 1})
    here.function("app", "return 'Done.'")
    said = " ".join(here.run("run", "--target", "app", code=5).out.split())
    assert "or trace it (and 3 more checks)" in said


def test_an_imported_output_with_half_a_usage_passes_no_limit(here):
    case(here, TOKENS)
    here.write("outputs.jsonl", lines([{"case": "one", "output": "Done.", "usage": {"input_tokens": 5}}]))
    here.run("runs", "import", "outputs.jsonl", "--name", "it", code=5)
    assert grades(here.trials("it")[0]) == [None]
