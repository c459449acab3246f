import pytest

from tests.support import picked
from tests.tui.driving import aside, piloted, ran, workbench


@pytest.fixture
def run(here):
    rubric = ["is kind", "is brief", "is true"]
    here.apply([{"id": f"case{n}", "input": f"question {n}", "rubric": rubric} for n in range(4)])
    return ran(here)


@pytest.fixture
def labelled(here):
    """No rubric: `a` passes its check, `b` and `c` fail theirs, and `d` has none."""
    checked = [{"id": key, "input": key, "expected": "a", "checks": [{"type": "equals"}]} for key in "abc"]
    here.apply([*checked, {"id": "d", "input": "d"}])
    return ran(here)


def marks(here, run):
    return ["".join(line["person"][0] for line in one["lines"] if line["person"]) for one in here.trials(run)]


def outcomes(here, run):
    return [one["outcome"] for one in here.trials(run)]


@piloted
async def test_keys_pressed_faster_than_they_are_saved_all_land_in_order(here, run):
    async with workbench(here, "grade") as user:
        await user.type("a" + "pfp" + "Sa" + "x")
        assert "all graded" in user.screen
    assert marks(here, run) == ["ppp", "pfp", "ipp", ""]
    assert outcomes(here, run) == ["passed", "failed", "passed", "void"]


@piloted
async def test_reopening_continues_on_the_same_line(here, run):
    async with workbench(here, "grade") as user:
        await user.type("]ap")
    async with workbench(here, "grade") as user:
        assert "▶ · r2 is brief" in user.screen
        await user.type("faa")
        assert "question 0" in user.screen
    assert marks(here, run) == ["", "ppp", "pfp", "ppp"]


@piloted
async def test_undo_restores_the_earlier_grade_even_after_reopening(here, run):
    async with workbench(here, "grade") as user:
        await user.type("pfp[f")
        assert marks(here, run)[0] == "ffp"
        await user.press("u")
        assert marks(here, run)[0] == "pfp"
    async with workbench(here, "grade") as user:
        await user.press("u", "u")
    assert marks(here, run)[0] == "p"


@piloted
async def test_a_case_with_no_rubric_takes_one_verdict_and_its_check_can_be_overruled(here, labelled):
    async with workbench(here, "grade") as user:
        await user.type("a" + "a" + "jp" + "f")
        assert outcomes(here, labelled) == ["passed", "failed", "passed", "failed"]
        assert picked(here.json("runs", "show", labelled), "trials", "graded_by_person") == [4, 4]
        await user.type("uu")
    assert outcomes(here, labelled) == ["passed", "failed", "failed", "ungraded"]


@piloted
async def test_a_comment_is_stored_beside_the_marks_and_its_mode_can_be_filtered_for(here, run):
    async with workbench(here, "grade") as user:
        await user.type("]fcCurt")
        await user.press("tab")
        await user.type("tone")
        await user.press("enter", "g")
        await user.type("/mode:tone")
        assert "question 1" in user.screen
    trial = here.trials(run)[1]
    assert picked(trial, "comment", "modes") == ["Curt", ["tone"]]
    assert [line["person"] for line in trial["lines"]] == ["fail", None, None]


@piloted
async def test_another_run_can_be_chosen(here, run):
    newer = ran(here, "second")
    async with workbench(here, "grade") as user:
        await user.type("Ofir")
        await user.press("enter", "a")
    assert (marks(here, run)[0], marks(here, newer)[0]) == ("ppp", "")


@piloted
async def test_a_grade_given_elsewhere_appears_without_moving_the_cursor(here, run):
    async with workbench(here, "grade") as user:
        await user.press("p")
        here.run("runs", "grade", "first", "case3", "--verdict", "wrong")
        await user.sees("1 wrong")
        await user.press("f")
    assert marks(here, run)[0] == "pf"


@piloted
async def test_a_grade_that_cannot_be_saved_is_reported_and_taken_back(here, run):
    async with workbench(here, "grade") as user:
        here.write("dataset/.lock", {"pid": 1, "host": "another-machine"})
        await user.press("a")
        assert "was not saved" in user.told
        await user.sees("0 of 4")
    assert marks(here, run) == [""] * 4


@piloted
async def test_the_end_of_a_megabyte_of_output_can_be_reached(here):
    here.apply([{"id": "long", "input": "go"}])
    here.program("echo", "print(('word ' * 30 + '\\n') * 4000 + 'x' * 400_000 + '\\nthe end')")
    ran(here)
    async with workbench(here, "grade") as user:
        await user.press("shift+tab", "G")
        assert "the end" in user.screen


@piloted
async def test_outputs_cost_one_key_each_or_one_for_each_line(here):
    here.apply([{"id": f"c{n:03}", "input": "q", "rubric": ["a", "b", "c"]} for n in range(20)])
    outputs = here.write("outputs.json", {f"c{n:03}": "an answer" for n in range(20)})
    aside(here.run, "runs", "import", outputs, "--name", "r")
    async with workbench(here, "grade") as user:
        await user.type("aaaapfp" * 2 + "p")
    async with workbench(here, "grade") as user:
        await user.type("pf" + "a" * 9)
        assert "20 of 20 · 17 right, 3 wrong" in user.screen
    assert picked(here.json("runs", "show", "r"), "passed", "failed", "graded_by_person") == [17, 3, 20]


@piloted
async def test_a_wrong_expected_answer_is_fixed_while_grading(here, labelled):
    async with workbench(here, "grade") as user:
        await user.press("]", "e", "tab", "tab", "delete", "b", *["tab"] * 7)
        await user.type("The label was wrong")
        await user.press("enter")
        await user.sees("check\xa0✓")
    assert (here.dataset.case("b").expected, here.dataset.revisions()[-1].why) == ("b", "The label was wrong")
    assert outcomes(here, labelled) == ["passed", "passed", "failed", "ungraded"]


@piloted
async def test_a_suspect_line_is_listed_until_it_is_settled(here, run):
    def suspects():
        return [one["details"] for one in here.json("dataset", "health") if one["finding"] == "suspect"]

    async with workbench(here, "grade") as user:
        await user.type("]pSpSa")
        assert suspects() == [{"case1": "r2 is brief", "case2": "r1 is kind"}]
        await user.type("Qsuspect")
        await user.press("enter")
        assert "▶ ? r2 is brief" in user.screen
        await user.press("p", "e", "tab", "end", "!", "ctrl+s")
        await user.sees("is kind!")
    assert suspects() == []
    assert marks(here, run)[1:3] == ["ppp", "pp"]


@piloted
async def test_failure_modes_are_offered_counted_and_sampled(here, run):
    async with workbench(here, "grade") as user:
        for typed in (["too curt"], ["made up, t", "right"], ["to", "right"]):
            await user.press("f", "c", "tab")
            await user.type(typed[0])
            await user.press(*typed[1:], "enter", "]")
        await user.press("M")
        assert "3  too curt" in user.screen and "1  made up" in user.screen, user.screen
        await user.press("enter")
        await user.sees("3 of 3")
    assert here.json("dataset", "status")["modes"] == {"too curt": 3, "made up": 1}
    assert here.run("dataset", "sample", "--mode", "made up", "--format", "ids").out == "case1\n"


@piloted
async def test_undo_after_a_fix_takes_back_the_fix_and_no_grade(here, run):
    async with workbench(here, "grade") as user:
        await user.press("a", "e", "tab", "end", "!", "escape")
        await user.sees("again discards what you typed")
        await user.press("ctrl+s")
        await user.sees("is kind!")
        await user.press("u")
        assert "is kind!" not in user.screen
    assert (here.dataset.case("case1").rubric[0].text, marks(here, run)[0]) == ("is kind", "ppp")


def test_a_regrade_says_how_many_grades_will_lapse(here, run):
    here.run("runs", "grade", "first", "case0", "--rubric", "r1=pass,r2=fail")
    here.run("dataset", "update", "case0", "--rubric-edit", "r2=is short", "--why", "clearer")
    assert "1 grade by people will lapse" in here.run("runs", "regrade", "first", "--dry-run").err


@piloted
async def test_progress_counts_identical_replies_to_a_case_once(here):
    here.apply([{"id": name, "input": "Hello"} for name in "ab"])
    here.function("echo", "return input")
    aside(here.run, "run", "--trials", 3)
    async with workbench(here, "grade", (120, 30)) as user:
        assert "you graded 0 of 2 distinct" in user.screen
        await user.press("f")
        assert "you graded 1 of 2 distinct · 1 wrong" in user.screen
        await user.press("u")
        assert "you graded 0 of 2 distinct" in user.screen
        await user.press("p", "p")
        assert "you graded 2 of 2 distinct · 2 right  ✓ all graded" in user.screen
