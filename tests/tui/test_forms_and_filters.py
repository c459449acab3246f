"""Forms that start from what is known and can answer their own refusals, and filters that find nothing."""

from casewright.tui.dialogs.form import listed, unlisted
from tests.traces.recordings import lines
from tests.traces.test_copies import HELLO, add, chats, total
from tests.tui.driving import aside, piloted, ran, workbench

CASES = [{"id": "a", "input": "Where is my order?"}]


def test_coverage_of_no_traces_says_that_it_says_nothing(here):
    here.apply(CASES)
    add(here, "app", chats(1, 2))
    assert "No trace matches" in here.run("traces", "coverage", "--tool", "none").err


@piloted
async def test_gaps_under_a_filter_that_finds_nothing_do_not_claim_coverage(here):
    here.apply(CASES)
    add(here, "app", chats(1, 2))
    async with workbench(here, "traces") as user:
        await user.type("/zebra")
        await user.press("enter", "H")
        assert "gaps in the dataset" in user.screen and "No trace matches" in user.screen
        assert "covers this traffic" not in user.screen


@piloted
async def test_the_import_form_answers_a_refusal_of_copies(here):
    add(here, "monday", [HELLO, *chats(1, 2)])
    here.write("tuesday.jsonl", lines([HELLO]))
    async with workbench(here, "traces") as user:
        await user.press("i")
        await user.type("tuesday.jsonl")
        await user.press("enter")
        assert "copies”" in user.screen and "--keep-copies" not in user.screen
        await user.press("up", "right", "enter")
        await user.sees("Added 1 trace")
    assert total(here) == 4


@piloted
async def test_a_grid_starts_from_the_last_run(here):
    here.apply(CASES)
    here.function("first", "return input")
    here.function("second", "return input")
    aside(here.run, "run", "--target", "second", "--prompt", here.write("p.md", "Hi."))
    async with workbench(here, "runs") as user:
        await user.press("C")
        answers = user.app.screen.answers
        assert (answers["targets"], answers["prompts"]) == ("second", "p.md")
        await user.type("first, second")
        await user.sees("2 arms on 1 case")
        await user.press("ctrl+s")
        assert len(user.pane.list.current.inner) == 2


def test_a_list_of_several_rows_takes_a_line_break_between_items():
    assert listed('a, b\nc\n"d,e"\nf') == ["a", "b", "c", "d,e", "f"]
    assert listed(unlisted(["one\ntwo", "three"])) == ["one\ntwo", "three"]


@piloted
async def test_a_misspelt_type_of_check_is_answered_with_the_nearest_alone(here):
    here.apply(CASES)
    async with workbench(here, "cases") as user:
        await user.press("e", "tab", "tab", "tab")
        await user.type("{type: contians, value: x}")
        await user.press("ctrl+s")
        assert "Did you mean contains?" in user.screen and "Correct it." in user.screen
        assert "Choose from" not in user.screen


@piloted
async def test_the_next_open_trial_of_an_empty_queue_is_refused(here):
    here.apply(CASES)
    ran(here)
    async with workbench(here, "grade") as user:
        await user.type("/zebra")
        await user.press("enter", "}")
        assert user.told == "There is no trial to grade."


@piloted
async def test_a_comment_has_its_author_and_is_kept_from_a_second_opinion(here):
    here.apply([{"id": "a", "input": "hi", "rubric": ["is kind"]}])
    run = ran(here)
    here.git("init", "-q")
    here.git("config", "user.name", "first")
    here.run("runs", "grade", run, "a", "--rubric", "r1=fail", "-m", "too curt", "--mode", "rudeness")
    here.git("config", "user.name", "other")
    async with workbench(here, "grade") as user:
        assert "first: too curt · rudeness" in user.screen
        await user.press("Q", *"another person", "enter")
        assert "second · blind" in user.screen
        assert "curt" not in user.screen and "rudeness" not in user.screen
        await user.press("c")
        assert "Comment on a" in user.screen and "rudeness" not in user.screen
        await user.press("tab", *"vague", "enter")
    assert here.json("runs", "show", run)["modes"] == {"rudeness": 1, "vague": 1}
