"""Taking back a grade leaves what other people have said."""

import pytest

from tests.tui.driving import piloted, workbench


@pytest.fixture
def grade(here):
    here.git("init", "-q")
    here.apply([{"id": "a", "input": "q", "rubric": ["one", "two"]}])
    here.function("app", "return input")
    here.run("run", "--name", "r", code=None)

    def by(person, *flags):
        here.git("config", "user.name", person)
        here.run("runs", "grade", "r", "a", *flags)
        return here.json("runs", "show", "r", "a")[0]["outcome"]

    return by


@pytest.mark.parametrize("first", [("--rubric", "r1=pass,r2=pass"), ("--verdict", "right")])
@pytest.mark.parametrize("second", [("--rubric", "r1=fail"), ("--verdict", "wrong")])
def test_each_person_clears_only_their_own(here, grade, first, second):
    assert grade("First", *first, "-m", "Sound.") == "passed"
    assert grade("Second", "--clear") == "passed"
    assert grade("Second", *second, "-m", "Rude.", "--mode", "tone") == "failed"
    assert grade("Second", "--clear") == "passed"
    shown = here.run("runs", "show", "r", "a", "--json").out
    assert "Sound." in shown and "Rude." not in shown and "tone" not in shown
    assert here.json("runs", "grade", "r", "--queue", "contested") is None
    assert grade("First", "--clear") == "ungraded"


@pytest.mark.parametrize("given", [("--rubric", "r1=fail"), ("--verdict", "wrong")])
def test_a_grade_that_was_only_carried_over_is_not_a_second_one(grade, given):
    grade("First", *given)
    grade("Second", "-m", "Seen.")
    assert grade("First", "--clear") == "ungraded"
    grade("First", *given)
    grade("Second", *given, "-m", "Agreed.")
    assert grade("First", "--clear") == "failed"


@piloted
async def test_the_pane_counts_a_colleagues_grade_apart_and_an_undo_gives_it_back(here, grade):
    grade("First", "--rubric", "r1=pass,r2=pass")
    here.git("config", "user.name", "Second")
    async with workbench(here, "grade", (140, 40)) as user:
        await user.sees("you graded 0 of 1 · others graded 1")
        await user.press("f")
        await user.sees("you graded 1 of 1")
        await user.press("u")
    assert grade("First", "--clear") == "ungraded"
