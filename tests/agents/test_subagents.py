"""A sub-agent's work is part of the conversation: for checks, for judges, and wherever people read it."""

import json

import pytest

from casewright.tui.views.conversation import ConversationView
from tests.traces.recordings import assistant, export, genai, imported, lines, span, trials, user
from tests.tui.driving import aside, piloted, workbench


def use(key, name, **given):
    return assistant([{"type": "tool_use", "id": key, "name": name, "input": given}])


def got(key, text, **more):
    return user([{"type": "tool_result", "tool_use_id": key, "content": text, **more}])


def lead(agent="billing"):
    asking = use("t", "Agent", subagent_type=agent, prompt="Refund 7.")
    return [user("Help with order 7."), asking, got("t", "Refunded."), assistant("All is settled.")]


WORK = [user("Refund 7."), use("r", "issue_refund", order=7), got("r", "sent"), assistant("Refunded.")]
SPOKEN = [
    (None, "user"),
    (None, "assistant"),
    *(("billing", role) for role in ("user", "assistant", "tool", "assistant")),
    (None, "tool"),
    (None, "assistant"),
]


def records(messages, key="m", **more):
    return [
        {"type": one["role"], "sessionId": "s", "uuid": f"{key}{n}", "parentUuid": f"{key}{n - 1}", "message": one}
        | more
        for n, one in enumerate(messages)
    ]


def session():
    written = records(lead())
    written[2]["toolUseResult"] = {"agentId": "a1"}
    return written


def speakers(trial):
    return [(one.get("agent"), one["role"]) for one in trial["messages"]]


def streaming(here, work=WORK, agent="billing", **case):
    def events(messages, asker):
        return [{"type": one["role"], "message": one, "parent_tool_use_id": asker} for one in messages]

    own = events(lead(agent)[1:], None)
    stream = [own[0], *events(work, "t"), *own[1:], {"type": "result", "result": "All is settled."}]
    here.program("p", f"print({lines(stream).decode()!r})", output="claude-stream")
    here.apply([{"id": "a", "input": "Help with order 7.", **case}])


def checked(here, check):
    here.run("traces", "check", "batch", check, code=None)
    return trials(here)[0]


@pytest.mark.parametrize("file", ["log/subagents/agent-a1.jsonl", "agent-a1.jsonl", None])
def test_a_transcript_holds_its_subagents_wherever_they_were_written(here, file):
    if file:
        here.write(file, lines(records(WORK, "w", isSidechain=True, agentId="a1")))
        imported(here, session())
    else:
        main = records(lead())
        imported(here, [*main[:2], *records(WORK, "w", isSidechain=True), *main[2:]])
    trial = checked(here, "not_called=issue_refund")
    assert (speakers(trial), trial["output"], trial["outcome"]) == (SPOKEN, "All is settled.", "failed")
    assert checked(here, "not_called=delete_order")["outcome"] == "passed"
    assert '4 billing: assistant\n→ issue_refund {"order": 7}' in here.run("traces", "show", "batch", "s").out


def test_a_subagent_whose_file_is_missing_is_unread_and_passes_no_check(here):
    imported(here, session(), code=5)
    trial = checked(here, "not_called=issue_refund")
    assert trial["outcome"] != "passed" and "could not be read (work of a sub-agent)" in json.dumps(trial)
    assert {"message": 1, "unread": [{"kind": "work of a sub-agent", "written": {"call": "t"}}]} in trial["steps"]
    for command in (["traces", "show", "batch", "s"], ["runs", "show", "batch", "s"]):
        assert "unread work of a sub-agent" in here.run(*command).out
    assert "unread work of a sub-agent" in here.run("runs", "report", "batch", "--format", "html").out


def test_a_case_from_a_trace_replays_the_subagents_answer_to_what_the_user_asked(here):
    here.write("agent-a1.jsonl", lines(records(WORK, "w", isSidechain=True, agentId="a1")))
    imported(here, session())
    here.run("traces", "promote", "batch", "s")
    case = here.dataset.case("batch-s")
    assert (case.input, [one.name for one in case.tool_results]) == ("Help with order 7.", ["Agent"])


def test_a_check_and_a_judge_see_who_called_in_claude_codes_stream(here, server):
    checks = [{"type": "not_called", "value": "issue_refund", "agent": "billing"}]
    streaming(here, checks=checks, rubric=["is careful"])
    here.model("judge", server)
    server.answer = lambda call: '{"r1": "pass"}'
    here.run("run", "--name", "r", "--target", "p", "--judge", "judge", code=None)
    [trial] = here.json("runs", "show", "r", "a")
    assert (speakers(trial), trial["output"], trial["outcome"]) == (SPOKEN, "All is settled.", "failed")
    assert '[4] assistant (agent billing): calls issue_refund {"order": 7}' in server.calls[0].text
    assert '4 │ ▸ billing: issue_refund {"order": 7}' in here.run("runs", "show", "r", "a").out


def test_an_agents_name_stays_text_in_the_report(here):
    streaming(here, agent="<i>x</i>")
    here.run("run", "--name", "r", code=None)
    page = here.run("runs", "report", "r", "--format", "html").out
    assert "&lt;i&gt;x&lt;/i&gt;: assistant" in page and "<i>x" not in page


def test_a_handoff_is_one_step_and_no_call(here):
    def system(text):
        return {"role": "system", "content": text}

    call = {"id": "h", "function": {"name": "transfer_to_billing", "arguments": "{}"}}
    handing = [user("Refund 7."), assistant(None) | {"tool_calls": [call]}]
    handed = {"role": "tool", "tool_call_id": "h", "content": '{"assistant": "billing"}'}
    spans = [
        span("t", "a", 0, genai([system("You route."), handing[0]], handing[1])),
        span("t", "b", 2, genai([system("You bill."), *handing, handed], assistant("Refunded."))),
    ]
    imported(here, [export(*spans)])
    trial = checked(here, "handed_off=billing")
    assert (trial["outcome"], trial["output"], trial.get("tool_calls", [])) == ("passed", "Refunded.", [])
    assert [one.split(None, 1)[1] for one in here.run("runs", "show", "batch", "t").out.splitlines()[3:6]] == [
        "handoff   to billing",
        "▸ billing: system You bill.",
        "billing: assistant Refunded.",
    ]


@piloted
async def test_the_workbench_folds_a_subagents_work(here):
    streaming(here)
    aside(lambda: here.run("run", "--name", "r", code=None))
    async with workbench(here, "grade", (110, 34)) as person:
        view = person.app.screen.query_one(ConversationView)
        view.focus()
        assert "▸ agent billing 3 items · issue_refund" in person.screen and "billing: user" not in person.screen
        await person.press("up")
        assert view.step.kind == "agent"
        await person.press("enter", "down", "down")
        assert view.step.title == "issue_refund" and "│ billing: user" in person.screen
        await person.press("z", "z")
        assert view.step.kind == "agent" and "billing: user" not in person.screen
        await person.press("ctrl+f")
        await person.type("sent")
        await person.press("enter")
        assert view.step.title == "issue_refund" and "▾ billing: issue_refund" in person.screen


@piloted
async def test_the_workbench_opens_at_a_failure_within_a_subagents_work(here):
    streaming(here, [*WORK[:2], got("r", "No such order.", is_error=True), WORK[3]])
    aside(lambda: here.run("run", "--name", "r", code=None))
    async with workbench(here, "grade", (110, 34)) as person:
        assert "▾ agent billing 3 items · 1 failed" in person.screen and "the call failed" in person.screen
