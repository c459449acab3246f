"""What fills the room that a pane has left, and what is left out because it says nothing."""

import re

from tests.tui.driving import aside, imported, piloted, ran, workbench
from tests.tui.test_room import LARGE, SMALL, has_row

WRAPPED = "# Rules\n\n## Refunds\n\nA refund takes\n5 days, and\n`more` by post.\n\n- One\n- Two\n\n```\na\nb\n```\n"


def queue_marks(user):
    return "".join(re.findall(r"^│[▌ ] *\d+ (\S) question", user.screen, re.MULTILINE))


@piloted
async def test_the_queue_shows_a_persons_marks_and_no_others(here):
    check = {"expected": "question 0", "checks": [{"type": "equals"}]}
    here.apply([{"id": f"c{n}", "input": f"question {n}"} | check for n in range(4)])
    ran(here)
    async with workbench(here, "grade") as user:
        assert queue_marks(user) == "····"
        await user.type("pfx")
        assert queue_marks(user) == "✓✗∅·"
        await user.pilot.click("QueueView", offset=(5, 2))
        await user.sees("2 of 4")
        await user.press("Q", *"random", "enter")
        assert set(queue_marks(user)) == {"·"}


@piloted
async def test_the_queue_keeps_the_trials_on_either_side_in_view(here):
    here.apply([{"id": f"c{n:02}", "input": f"question {n}"} for n in range(1, 21)])
    ran(here)
    async with workbench(here, "grade") as user:
        for place in range(2, 20):
            await user.press("]")
            assert has_row(user, rf"^│▌ ?{place} · question {place} ")
            assert all(has_row(user, rf"^│ +{other} · question") for other in (place - 1, place + 1))


@piloted
async def test_a_call_unfolds_where_it_fits_and_the_queue_gives_way(here):
    here.apply([{"id": "a", "input": "q"}])
    reply = {"output": "done", "tool_calls": [{"name": "find", "input": {f"key{n}": n for n in range(12)}}]}
    here.program("echo", f"print(json.dumps({reply}))", output="json")
    ran(here)
    async with workbench(here, "grade", LARGE) as user:
        assert "▾ find" in user.screen and "─ Queue" in user.screen
        await user.pilot.resize_terminal(*SMALL)
        await user.sees("▸ find")
        await user.sees("─ Queue")
        await user.press("z")
        assert '"key11": 11' in user.screen and "─ Queue" not in user.screen
        await user.press("z")
        assert "▸ find" in user.screen and "─ Queue" in user.screen


@piloted
async def test_a_run_that_is_mostly_ungraded_shows_counts_and_no_rate(demo):
    async with workbench(demo, "runs", LARGE) as user:
        assert has_row(user, r"first-look .* – +7 failed so far · 62 ungraded")
        assert has_row(user, r"Boundaries +2 failed +0 passed +6 ungraded")
        assert "0% to 100%" not in user.screen
        assert has_row(user, r"└ ✗ Refunds reach")


@piloted
async def test_a_run_with_few_trials_open_shows_the_least_that_its_rate_can_be(here):
    checked = [{"id": f"c{n}", "input": "a", "expected": "a", "checks": [{"type": "equals"}]} for n in range(6)]
    here.apply([*checked, {"id": "open", "input": "b"}])
    ran(here)
    async with workbench(here, "runs") as user:
        assert has_row(user, r"first +≥85% ")


@piloted
async def test_two_runs_keep_long_labels_whole(here):
    labels = [f"balance_not_updated_after_{end}" for end in ("a_cheque", "transfer", "deposits")]
    cases = [{"id": f"c{n}", "input": "Where is my money?", "expected": labels[0]} for n in range(2)]
    here.apply([case | {"checks": [{"type": "equals"}]} for case in cases])
    for name, label in zip(("old", "new"), labels[1:], strict=True):
        here.function(name, f"return {label!r}")
        aside(here.json, "run", "--name", name, "--target", name)
    async with workbench(here, "runs", LARGE) as user:
        await user.press("j", "b", "k")
        assert has_row(user, rf"Where is my money\? +expected {labels[0]}")
        assert has_row(user, rf"└ ✗ {labels[1]} +✗ {labels[2]}")


@piloted
async def test_drift_shows_the_text_around_a_section_only_in_spare_room(here):
    sections = [f"## Part {n}\nQuery: question {n}\n\nRubric:\n" + "- is kind\n" * 8 for n in range(3)]
    imported(here, "spec.md", "\n".join(sections))
    here.edit("spec.md", "question 1", "request 1")
    async with workbench(here, "drift", LARGE) as user:
        await user.sees("Query: question 0")
        assert "Query: question 2" in user.screen
        await user.pilot.resize_terminal(*SMALL)
        await user.settle()
        assert "request 1" in user.screen
        assert not re.search("question [02]", user.pane.detail.text)


@piloted
async def test_a_hard_wrapped_document_flows_but_its_lists_and_code_do_not(here):
    here.write("spec.md", WRAPPED)
    here.apply([{"id": "a", "input": "q"}])
    async with workbench(here, "cases", LARGE) as user:
        await user.press("v")
        await user.sees("A refund takes 5 days, and `more` by post.")
        assert all(has_row(user, rf"{text}  ") for text in ("- One", "- Two", "[▌ ]a", "[▌ ]b"))
