"""`prompt preview`, `prompt talk` and `prompt submit`."""

import shutil

import pytest

from tests.held_stream import chunk, events
from tests.model_server import Raw, completion

USAGE = {"input_tokens": 1_000_000, "output_tokens": 0}
ITEM = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Yes indeed"}]}
STREAMS = {
    "openai": [
        chunk("Yes "),
        chunk("indeed", "stop"),
        {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1}},
    ],
    "anthropic": [
        {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Yes indeed"}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ],
    "openai-responses": [
        {"type": "response.created", "response": {"object": "response"}},
        {"type": "response.output_text.delta", "output_index": 0, "delta": "Yes indeed"},
        {"type": "response.completed", "response": {"output": [ITEM], "usage": USAGE}},
    ],
}


def streamed(*values):
    return Raw(events(*values), headers={"Content-Type": "text/event-stream"})


@pytest.fixture
def one(here):
    here.apply([{"id": "a", "input": "hi", "checks": [{"type": "contains", "value": "Yes"}]}])
    here.write("system.md", "Be kind.")
    return here


def previous(here, *flags, code=0):
    return here.json("prompt", "preview", "system.md", *flags, code=code)["cases"][0]["previous"]


@pytest.mark.parametrize("kind", STREAMS)
def test_each_makers_stream_is_graded_and_priced_as_a_whole_answer(one, server, kind):
    one.model("m", server, kind=kind, prices={"input": 1, "output": 1})
    server.answer = lambda call: streamed(*STREAMS[kind])
    reply = previous(one, "--max-cost", 5)
    assert (reply["output"], reply["outcome"], server.calls[0].body["stream"]) == ("Yes indeed", "passed", True)


@pytest.mark.parametrize("last", [[], [{"error": {"message": "overloaded"}}]])
def test_a_stream_that_breaks_off_is_never_a_pass(one, server, last):
    one.model("m", server, retries=0)
    server.answer = lambda call: streamed(chunk("Yes"), *last)
    assert previous(one, code=5)["outcome"] == "void"


@pytest.mark.parametrize("refuses", [True, False])
def test_a_server_that_cannot_stream_answers_whole(one, server, refuses):
    one.model("m", server)
    refusal = Raw({"error": {"message": "no streams"}}, 400)
    server.answer = lambda call: refusal if refuses and call.body.get("stream") else completion("Yes")
    assert previous(one)["outcome"] == "passed"


def test_a_run_asks_for_no_stream(one, server):
    one.model("m", server)
    one.run("run")
    assert "stream" not in server.calls[0].body


def test_the_budget_holds_for_a_preview_and_a_conversation(one, server):
    one.model("m", server)
    one.run("prompt", "preview", "system.md", "--text", "Be brief.", "--max-calls", 1, code=5)
    one.run("prompt", "talk", "system.md", "--say", "a", "--say", "b", "--max-calls", 1, code=5)
    assert len(server.calls) == 2


def test_a_conversation_is_sent_the_edit_and_makes_no_call_twice(one, server):
    one.model("m", server)
    keep = ("--keep", "--rubric", "Is brief")
    told = one.json("prompt", "talk", "system.md", "--text", "Be brief.", "--say", "a", "--say", "b", *keep)
    sent = [[message["content"] for message in call.body["messages"]] for call in server.calls]
    assert sent == [["Be brief.", "a"], ["Be brief.", "a", "a", "b"]]
    case = one.dataset.case(told["case"])
    assert (case.input, case.turns[0].user, case.expected) == ("a", "b", None)
    assert [line.text for line in case.rubric] == ["Is brief"]


@pytest.fixture
def twenty(here):
    words = [
        "ant",
        "bee",
        "cat",
        "dog",
        "eel",
        "fox",
        "gnu",
        "hen",
        "ibis",
        "jay",
        "kiwi",
        "lynx",
        "mole",
        "newt",
        "owl",
        "pig",
        "quail",
        "rat",
        "seal",
        "toad",
    ]
    here.apply([{"id": word, "input": word, "checks": [{"type": "contains", "value": "Yes"}]} for word in words])
    here.function("f", "return 'Yes' if 'Agree' in prompt else 'No'", deterministic=True)
    here.write("system.md", "Be kind.")
    return here


def test_a_submitted_edit_gets_a_suite_whose_test_holds_no_previewed_case(twenty):
    shown = {one["case"] for one in twenty.json("prompt", "preview", "system.md")["cases"]}
    submit = ("prompt", "submit", "system.md", "--text", "Be kind. Agree.", "--hypothesis", "It disagrees")
    forecast = twenty.json(*submit, "--dry-run")
    assert not (twenty.root / "prompts").exists()
    done = twenty.json(*submit)
    assert (done["decision"], done["suite"], twenty.read("system.md")) == ("KEEP", "prompts/system", "Be kind.")
    assert 0 < done["calls"] <= forecast["calls"]
    hidden = {one["name"] for one in twenty.yaml("prompts/system/suite.yaml")["cases"] if one["split"] == "test"}
    assert hidden
    assert not hidden & shown
    twenty.write("other.md", "Be curt.")
    for prompt in ("system.md", "other.md"):
        assert "keeps it hidden" in twenty.run("prompt", "preview", prompt, "--pin", min(hidden), code=2).err


def test_one_budget_covers_the_baseline_and_the_gate_and_the_work_goes_on(twenty, server):
    twenty.model("m", server, deterministic=True)
    submit = ("prompt", "submit", "system.md", "--text", "Be brief.", "--hypothesis", "It rambles")
    twenty.run(*submit, "--target", "m", "--max-calls", 25, code=5)
    assert len(server.calls) == 25
    assert twenty.json(*submit, "--target", "m", code=None)["version"] == "v1"


def test_a_case_is_kept_only_with_something_that_can_fail_it(here, server):
    here.model("m", server)
    here.write("system.md", "Be kind.")
    talk = ("prompt", "talk", "system.md", "--say", "Paris", "--keep")
    assert "nothing to grade it by" in here.run(*talk, code=2).err
    assert not server.calls
    here.run(*talk, "--equals", "Paris")
    assert "kept already" in here.run(*talk, "--equals", "Paris", code=2).err
    assert previous(here)["outcome"] == "passed"
    server.answer = lambda call: "Rome"
    assert previous(here)["outcome"] == "failed"


def test_a_reply_is_graded_as_the_gate_would_or_says_what_it_lacks(here):
    here.apply(
        [
            {"id": "a", "input": "one", "expected": "No"},
            {"id": "b", "input": "two", "rubric": ["Is kind"]},
            {"id": "c", "input": "three"},
        ]
    )
    here.function("f", "return 'Yes'")
    here.write("system.md", "Be kind.")
    told = here.run("prompt", "preview", "system.md").out
    assert [state in told for state in ("failed", "no judge", "no check", "passed")] == [True, True, True, False]


SUBMIT = ("prompt", "submit", "system.md", "--text", "Be kind. Agree.", "--hypothesis", "It disagrees")


def hidden_in(here):
    return sorted(one["name"] for one in here.yaml("prompts/system/suite.yaml")["cases"] if one["split"] == "test")


def test_a_test_case_that_is_typed_counts_as_seen_in_the_verdict(twenty):
    twenty.run("prompt", "init", "system", "--prompt", "system.md")
    hidden = hidden_in(twenty)
    assert "seen" not in twenty.run("prompt", "talk", "system.md", "--say", "something new").err
    assert "1 hidden test case" in twenty.run("prompt", "talk", "system.md", "--say", f"{hidden[0].title()}?").err
    assert f"1 of the {len(hidden)} test cases" in twenty.json(*SUBMIT)["reason"]


def test_a_case_that_was_typed_stays_out_of_a_later_suites_test(twenty):
    twenty.run("prompt", "init", "system", "--prompt", "system.md")
    typed = hidden_in(twenty)[0]
    shutil.rmtree(twenty.root / "prompts")
    twenty.run("prompt", "talk", "system.md", "--say", typed)
    twenty.run("prompt", "init", "system", "--prompt", "system.md")
    assert typed not in hidden_in(twenty)


SKILL = "skills/refund-letter/SKILL.md"


def test_a_skills_edit_is_installed_for_its_agent_and_tried_on_its_own_cases(demo):
    before = demo.read(SKILL)
    rows = demo.json("prompt", "preview", SKILL, "--text", before.replace("five working", "ninety"))["cases"]
    assert [one["previous"]["outcome"] for one in rows] == ["passed"] * 3
    assert all("ninety days" in one["edit"]["output"] for one in rows)
    assert demo.read(SKILL) == before
    assert "skill runtime" in demo.run("prompt", "submit", SKILL, "--text", "x", "--hypothesis", "y", code=2).err


def test_an_edit_that_runs_a_command_as_the_skill_loads_needs_trust(demo):
    preview = ("prompt", "preview", SKILL, "--text", demo.read(SKILL) + "\n!`date`\n", "--dry-run")
    assert "--trust" in demo.run(*preview, code=2).err
    assert demo.json(*preview, "--trust")["calls"] == 6
