"""A conversation reads alike on the command line, in the report and in the workbench."""

from casewright.conversations.conversation import Conversation, Message, RetrievedPassage, ToolCall
from casewright.review.steps import aligned, describe_parting, steps_of
from casewright.tui.views.conversation import ConversationView
from tests.tui.driving import aside, piloted, ran, workbench

CASE = "helpdesk-cancel-too-late"
HOSTILE = "<script>alert(1)</script> [@click=app.quit]x[/] \x1b[2J"


def talk(*names, answer="done"):
    steps = [Message(role="user", content="q")]
    for name in names:
        steps.append(Message(role="assistant", content="", tool_calls=(ToolCall(id="c", name=name),)))
        steps.append(Message(role="tool", content=f"of {name}", tool_call_id="c"))
    return Conversation.of([*steps, Message(role="assistant", content=answer)])


def test_calls_hold_their_results_and_passages_and_state_follow():
    steps = steps_of(talk("a", "b").replace(passages=(RetrievedPassage(id="d", text="t"),), state={"shop": 1}))
    assert [(one.number, one.title, one.result, one.result_number) for one in steps] == [
        (1, "user", None, None),
        (2, "a", "of a", 3),
        (4, "b", "of b", 5),
        (6, "assistant", None, None),
        (None, "retrieved d", None, None),
        (None, "state of shop", None, None),
    ]


def test_two_trials_line_up_again_after_a_detour():
    pairs = aligned(steps_of(talk("a", "b")), steps_of(talk("a", "detour", "b")))
    assert [pair.differs for pair in pairs] == [False, False, True, False, False]
    assert describe_parting(pairs) == "They part at step 4."
    assert describe_parting(aligned(steps_of(talk("a")), steps_of(talk("a")))) == "They are the same throughout."


def test_the_demos_agent_runs_again_and_shows_where_it_fails(demo):
    summary = demo.json("run", "support-agent", "--name", "again")
    assert (summary["pass_hat_k"]["3"], summary["pass_at_k"]["3"]) == (0.75, 1)
    first, second, third = demo.run("runs", "show", "again", CASE).out.split("\n\n")
    assert "✗" not in first and third.strip().endswith("They are the same throughout.")
    assert '✗  4 ▸ cancel_order {"number": 8}' in second and "✗  6 assistant Order 8 is cancelled." in second
    assert second.endswith("Beside trial 1: They part at step 4.")
    page = demo.run("runs", "report", "again", "--format", "html").out
    assert page.count("Beside trial 1. They part at step 4.") == 1


def view_of(user):
    return user.app.screen.query_one(ConversationView)


@piloted
async def test_failures_search_and_two_trials_side_by_side(demo):
    async with workbench(demo, "grade") as user:
        await user.type("Ohelpdesk")
        await user.press("enter")
        await user.type("/too-late")
        await user.press("enter", "g", "]")
        assert (view_of(user).step.number, "the call failed" in user.screen) == (4, True)
        await user.press("!")
        assert view_of(user).step.number == 6
        await user.press("ctrl+f")
        await user.type("KETTLE")
        await user.press("enter")
        assert (view_of(user).step.title, '"item": "kettle"' in user.screen) == ("state of shop", True)
        await user.press("s")
        assert all(text in user.screen for text in ("They part at step 4.", "Trial 2, failed", "Trial 1, passed"))
        await user.press("s")
        assert "Trial 3, passed" in user.screen


@piloted
async def test_a_cited_step_far_down_is_in_view_unless_the_judge_is_hidden(here):
    turns = [{"user": f"turn {number}"} for number in range(60)]
    here.apply([{"id": "a", "input": "q", "turns": turns, "rubric": ["is kind"]}])
    here.function("echo", "return input")
    here.function("judge", """return '{"r1": {"verdict": "fail", "reason": "rude", "step": 100}}'""")
    aside(here.run, "run", "--target", "echo", "--judge", "judge")
    async with workbench(here, "grade") as user:
        assert (view_of(user).step.number, "r1 is kind: rude" in user.screen) == (100, True)
        await user.press("B")
        assert "rude" not in user.screen


@piloted
async def test_text_stays_text(here):
    here.apply([{"id": "a", "input": HOSTILE}])
    reply = {"output": HOSTILE, "tool_calls": [{"name": HOSTILE, "input": HOSTILE}]}
    here.function("echo", f"return {reply!r}")
    ran(here)
    page = aside(here.run, "runs", "report", "first", "--format", "html").out
    assert ("<script>alert" in page, "\x1b" in page, "&lt;script&gt;alert" in page) == (False, False, True)
    async with workbench(here, "grade", (240, 30)) as user:
        assert user.screen.count(HOSTILE.replace("\x1b", "␛")) == 5  # The input is in the queue too.
