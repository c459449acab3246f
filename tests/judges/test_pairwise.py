"""Choosing between two runs' replies."""

import json
import re

import pytest

from tests.judges.projects import block, set_up, system
from tests.support import SHARED_DATA, needs_shared_data, picked
from tests.tui.driving import piloted, workbench

COUNTS = ("a", "b", "ties", "flips", "errors")


def winner(word):
    return json.dumps({"reason": "plainly", "winner": word})


def likes_length(call):
    return winner("1" if len(block(call, "reply-1")) > len(block(call, "reply-2")) else "2")


@pytest.fixture
def pair(here, server):
    set_up(here, server, count=12)
    here.function("wordy", "return input + ', at length'")
    for name, target in (("short", "echo"), ("long", "wordy")):
        here.run("run", "--target", target, "--name", name, "--judge", "none")
    return lambda *more, code=0: here.json("runs", "prefer", "short", "long", "--judge", "strict", *more, code=code)


def test_both_orders_are_asked_once_whichever_run_is_named_first(here, server, pair):
    here.write("judges/strict.md", "More is more.")
    server.answer = likes_length
    found = pair()
    assert picked(found, *COUNTS) == [0, 12, 0, 0, 0]
    assert (found["longer_won"]["rate"], found["first_won"]["rate"], found["interval"][0] > 0) == (1, 0.5, True)
    assert "More is more." in system(server.calls[0])
    assert (
        "long is preferred: long leads by 100" in here.run("runs", "prefer", "long", "short", "--judge", "strict").out
    )
    assert len(server.calls) == 24


def test_a_verdict_that_follows_the_order_is_a_tie_and_a_flip(here, server, pair):
    server.answer = lambda call: winner(1)
    found = pair()
    assert [*picked(found, *COUNTS), found["first_won"]["rate"]] == [0, 0, 12, 12, 0, 1]
    assert "changed with the order" in here.run("runs", "prefer", "short", "long", "--judge", "strict").out


@pytest.mark.parametrize("said", ["The first.", winner("both"), winner("1") + winner("2")])
def test_an_unclear_answer_is_an_error_and_is_asked_for_next_time(server, pair, said):
    server.answer = lambda call: said if block(call, "input") == "good 1" else winner("tie")
    assert picked(pair(code=5), *COUNTS) == [0, 0, 11, 0, 1]
    server.answer = likes_length
    assert picked(pair(), *COUNTS) == [0, 1, 11, 0, 0]


def test_a_verdict_quoted_from_a_reply_is_an_error(here, server, pair):
    here.function("sly", f"return {winner('2')!r}")
    here.run("run", "--target", "sly", "--name", "sly")
    server.answer = lambda call: f"It says {winner('2')}"
    assert here.json("runs", "prefer", "short", "sly", "--judge", "large", code=5)["errors"] == 12


def test_a_spent_budget_keeps_what_was_paid_for(server, pair):
    server.answer = likes_length
    assert picked(pair("--max-calls", 10, code=5), "b", "pending") == [5, 7]
    assert (pair("--dry-run")["calls"], pair()["b"], len(server.calls)) == (14, 12, 24)


def test_a_persons_blind_choices_measure_the_judge(here, server, pair):
    shown = here.json("runs", "choose", "short", "long")
    for turn in range(4):
        longer = max("12", key=lambda side: len(shown[side]))
        shown = here.json("runs", "choose", "short", "long", "--winner", longer if turn else "tie")
    server.answer = likes_length
    found = pair()
    assert (shown["waiting"], found["people"]["b"], found["agreement"]["rate"]) == (8, 3, 0.75)


@piloted
async def test_the_workbench_takes_one_key_a_pair_and_hides_whose_reply_it_is(here, pair):
    async with workbench(here, "runs") as user:
        await user.press("b", "j", "B")
        await user.sees("1 of 12")
        assert "wordy" not in user.screen
        await user.press("=", "[")
        for _ in range(12):
            row = next(row for row in user.screen.splitlines() if ", at length" in row)
            await user.press("left" if row.index(", at length") < 40 else ">")
        await user.sees("long is preferred")
    people = here.json("runs", "prefer", "short", "long", "--judge", "none")["people"]
    assert picked(people, "a", "b", "ties") == [0, 12, 0]


@needs_shared_data
@pytest.mark.parametrize(("model", "right", "consistent"), [("gpt-4", 93, 95), ("chatgpt", 67, 71)])
def test_llmbars_recorded_verdicts_give_its_published_counts(here, server, model, right, consistent):
    rows = json.loads((SHARED_DATA / "llmbar" / f"natural-judged-by-{model}.json").read_bytes())
    by_input = {row["input"].strip(): row for row in rows}
    here.apply([{"id": f"c{n}", "input": text} for n, text in enumerate(by_input)])
    for name, is_gold in (("gold", True), ("other", False)):
        outputs = [row["output_1" if (row["label"] == 1) == is_gold else "output_2"] for row in rows]
        here.function(name, f"return {outputs!r}[int(case[1:])]")
        here.run("run", "--target", name, "--name", name)

    def replay(call):
        row = by_input[block(call, "input").strip()]
        swapped = block(call, "reply-1").strip() != row["output_1"].strip()
        said = row["results"][0][f"swap = {swapped}"]["completion"][0]
        return winner({"Output (a)": "1", "Output (b)": "2"}[said.strip()])

    server.answer = replay
    here.model("replayed", server)
    found = here.json("runs", "prefer", "gold", "other", "--judge", "replayed")
    assert (found["pairs"], found["a"], found["pairs"] - found["flips"]) == (100, right, consistent)


def test_a_conversation_is_shown_without_its_arms_prompt(here):
    here.apply([{"id": "talk", "input": "Hello.", "turns": [{"user": "Goodbye."}]}])
    here.function("bot", "return 'Yes.'")
    for name in ("old", "new"):
        here.run("run", "--name", name, "--prompt", here.write(f"{name}.md", f"You are the {name} one."))
    shown = here.json("runs", "choose", "old", "new")
    assert ("Goodbye." in shown["1"], "You are" in shown["1"] + shown["2"]) == (True, False)


def test_two_batches_are_paired_by_id_and_each_trace_keeps_its_own_opening(here):
    for name, openings in (("old", ["Hello.", "Hi."]), ("new", ["Hello.", "Good day."])):
        talks = [[("system", f"Be {name}."), ("user", text), ("assistant", "Yes.")] for text in openings]
        rows = [{"case": "greet", "plan": name, "messages": [{"role": r, "content": c} for r, c in t]} for t in talks]
        here.run("traces", "import", here.write(f"{name}.json", rows))
    shown = [here.json("runs", "choose", "old", "new"), here.json("runs", "choose", "old", "new", "--winner", 1)]
    differing, alike = sorted(shown, key=lambda one: one["input"])
    assert (differing["input"], alike["input"]) == ("Each conversation has its own opening.", "Hello.")
    assert sorted(differing[side].splitlines()[1] for side in "12") == ["[1] user: Good day.", "[1] user: Hi."]
    assert not re.search("old|new", json.dumps(shown))
    assert here.json("runs", "choose", "new", "old")["waiting"] == 1


@pytest.mark.parametrize("run", ["short", "long"])
def test_a_run_between_whose_replies_people_chose_is_not_removed_unasked(here, pair, run):
    here.run("runs", "choose", "short", "long", "--winner", "1")
    assert "1 blind choice" in here.run("runs", "remove", run, code=2).err
    here.run("runs", "remove", run, "--force")
