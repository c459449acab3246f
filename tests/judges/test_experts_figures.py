"""What experts' sheets do to a run's figures and records."""

from copy import deepcopy

import openpyxl
import pytest
from openpyxl.comments import Comment

from tests.benchmarks.expert_draws import coverage, estimates
from tests.judges import test_sheets as sheets
from tests.judges.test_sheets import COMMENT, PART, REFERENCE, TEXT, fill, in_order, lines, read, saved, written
from tests.support import picked
from tests.tui.driving import piloted, workbench

graded = sheets.graded


def told(here, rows, *flags, by="expert", run="r"):
    said = here.run("runs", "sheet", run, "--read", saved(here, rows), "--by", by, *flags)
    return " ".join((said.out + said.err).split())


def more_cases(here, count):
    here.apply([{"id": f"c{n}", "input": f"question {n}", "rubric": ["is kind", "is true"]} for n in range(count)])


def test_a_run_without_a_judge_has_no_corrected_rate(here):
    checks = [{"type": "contains", "value": "good"}]
    inputs = [f"{'bad' if n < 2 else 'good'} {n}" for n in range(8)]
    here.apply([{"id": f"c{n}", "input": one, "rubric": ["helps"], "checks": checks} for n, one in enumerate(inputs)])
    here.function("echo", "return input")
    here.run("run", "--target", "echo", "--judge", "none", "--name", "r", code=None)
    said = told(here, fill(written(here), *"p" * 8))
    said += "".join(here.run("runs", verb, "r").out for verb in ("show", "report"))
    assert ("75.0%" in said, "corrected" in said, "the judge alone" in said) == (True, False, False)
    assert [here.json("runs", verb, "r")["corrected"] for verb in ("show", "agreement")] == [None, None]
    assert "no judge has graded" in here.run("judge", "needs", "r", code=2).err


@pytest.mark.parametrize("setting", ["and leaves 15% of failing lines blank", "the judge errs on 30% of replies"])
def test_the_interval_covers_the_truth_despite_blanks_and_errors(setting):
    assert coverage(estimates(setting, 150)) >= 0.92


def test_identical_replies_that_the_judge_told_apart_are_one_grade_and_leave_no_gap():
    found = estimates("three trials of a case, with identical replies", 150)
    assert {(one.graded, one.stranded, one.waiting_for) for one in found} == {(20, 0, ())}
    assert coverage(found) >= 0.92


@pytest.mark.parametrize("queue", ["random", "narrowing"])
def test_a_failed_line_decides_its_trial_and_people_who_graded_all_have_their_rate(graded, queue):
    graded.start()
    said = told(graded, fill(written(graded, "--queue", queue), "f", "", *"pppppp"))
    shown = graded.json("runs", "show", "r")
    assert picked(shown["corrected"], "graded", "pass_rate", "interval") == [4, 0.75, shown["interval"]]
    assert "by people, who graded every trial" in said
    assert "no trial of r waits" in graded.run("runs", "sheet", "r", "--queue", queue, code=2).err


def test_a_gap_is_named_and_a_few_grades_give_only_an_interval(graded):
    more_cases(graded, 8)
    graded.start()
    rows = fill(written(graded), "", "", *"pp" * 5)
    said, first = told(graded, rows), f"c{in_order(rows)[0]} trial 1"
    assert "Left empty in the sheet: D5." in said
    assert "5 later grades cannot count" in said
    assert first in " ".join(graded.run("runs", "show", "r").out.split())
    read(graded, fill(rows, "f"))
    assert picked(graded.json("runs", "show", "r")["corrected"], "graded", "pass_rate") == [6, pytest.approx(5 / 6)]
    graded.start(name="few")
    assert "with only 1 random grade, it may be" in told(graded, fill(written(graded, run="few"), "f"), run="few")
    assert graded.json("runs", "show", "few")["corrected"]["pass_rate"] is None


def two_experts(here, *flags):
    here.start(*flags)
    rows = written(here)
    first, second = (fill(deepcopy(rows), "p", mark) for mark in "fp")
    lines(first)[1][COMMENT] = "too curt"
    read(here, first, by="first")
    return f"c{in_order(first)[0]}", first, second


def test_a_note_holds_only_its_writers_words(graded):
    case, _, second = two_experts(graded)
    read(graded, second, by="second")
    graded.run("runs", "grade", "r", case, "--rubric", "r1=pass")
    graded.run("dataset", "note", case, "--run", "r", "--verdict", "right")
    notes = [row for row in graded.rows(f"dataset/log/{case}.jsonl") if row["type"] == "note"]
    assert [note["text"] for note in notes] == ["r2: too curt", "", "", ""]
    [trial] = graded.json("runs", "show", "r", case)
    assert trial["comment"] == trial["people"]["first"]["comment"] == "r2: too curt"
    assert trial["people"]["second"] == {"lines": {"r1": "pass", "r2": "pass"}, "verdict": None, "comment": ""}


def test_a_second_expert_is_told_of_disagreements_which_count_once(graded):
    _, _, second = two_experts(graded, "--trials", "3")
    said = told(graded, second, by="second")
    assert ("second disagrees with first on 1 line" in said, "--queue contested" in said) == (True, True)
    assert "1 line to settle" in graded.run("judge", "people", "r").out
    assert len(graded.json("judge", "people", "r")["differences"]) == 1


def test_a_sheet_under_another_name_is_noticed_and_can_be_taken_back(graded):
    case, first, second = two_experts(graded)
    assert picked(read(graded, first, by="FIRST"), "by", "grades") == ["first", 0]
    assert "already read as first's" in told(graded, first, by="mistyped")
    assert "Took back what mistyped said of 1 trial" in told(graded, first, "--clear", by="mistyped")
    assert list(graded.json("runs", "show", "r", case)[0]["people"]) == ["first"]
    assert "changes 1 earlier grade by first" in told(graded, second, by="first")
    told(graded, first, "--clear", by="first")
    assert picked(read(graded, first, by="first"), "grades", "comments") == [2, 1]


def test_a_grids_arms_share_one_sheet_and_identical_replies_are_graded_once(graded, server):
    graded.model("hidden-other", server, retries=0)
    graded.reply = lambda call: "worse" if "other" in call.body["model"] and "question 0" in call.text else "same"
    graded.run("run", "--targets", "hidden-model,hidden-other", "--judge", "hidden-judge", "--name", "r")
    rows = written(graded)
    assert sorted(in_order(rows)) == [0, 0, 1, 2, 3]
    assert len({row[REFERENCE].split("-")[1] for row in rows[2:]}) == 1
    replies = [row[TEXT] for row in rows if row[PART] == "Assistant"]
    fill(rows, *(mark for reply in replies for mark in ("pf" if reply == "worse" else "pp")))
    assert [picked(read(graded, rows), "replies", "trials") for _ in range(2)] == [[5, 8], [0, 0]]
    arms = graded.json("runs", "arms", "r")["arms"]
    assert [picked(arm["corrected"], "graded", "pass_rate") for arm in arms] == [[4, 1], [4, 0.75]]
    assert "It is of the grid r," in sheets.refused(graded, rows, run=arms[0]["run"])
    assert "8 trials" in told(graded, rows, "--clear")


def test_a_csv_is_decoded_as_an_imported_one_is(graded):
    graded.start()
    rows = fill(written(graded), "p", "f")
    lines(rows)[1][COMMENT] = "sin razón"
    text = (graded.root / saved(graded, rows)).read_bytes().decode("utf-8-sig")
    command = ("runs", "sheet", "r", "--read", "back.csv", "--by", "expert")
    (graded.root / "back.csv").write_bytes(text.encode("utf-16"))
    assert graded.json(*command, "--dry-run")["grades"] == 2
    (graded.root / "back.csv").write_bytes(text.encode("cp1252"))
    assert "--encoding NAME" in graded.run(*command, code=2).err
    graded.run(*command, "--encoding", "cp1252")
    assert graded.json("runs", "show", "r", f"c{in_order(rows)[0]}")[0]["comment"] == "r2: sin razón"


def test_what_is_not_read_is_named(graded):
    graded.start()
    graded.run("runs", "sheet", "r")
    book = openpyxl.load_workbook(graded.root / "grading.xlsx")
    book.active["D5"], book.active["G2"], book.active["G5"] = "Pass", "Pass or fail (other)", "Fail"
    book.active["D5"].comment = Comment("unsure", "expert")
    book.save(graded.root / "grading.xlsx")
    said = graded.run("runs", "sheet", "r", "--read", "grading.xlsx", "--by", "expert").err
    assert ("Column G seems to hold grades" in said, "Notes attached to cells" in said) == (True, True)


def test_rows_that_were_sorted_without_their_references_are_explained(graded):
    graded.start()
    rows = fill(written(graded), "p")
    rows[2][:REFERENCE], rows[4][:REFERENCE] = rows[4][:REFERENCE], rows[2][:REFERENCE]
    said = sheets.refused(graded, rows)
    assert ("without their Reference column" in said, "A grade is pass or fail" in said) == (True, False)


def test_markdowns_bold_is_shown_as_bold_and_code_is_left_alone(graded):
    rest = "2**3**4, 2*3*4 and `a **b** c`\n```\n## x **y**\n```"
    graded.reply = lambda call: f"## Steps\n**Call** **us** on {rest}"
    graded.start()
    assert written(graded)[3][TEXT] == f"Steps\nCall us on {rest}"
    cell = openpyxl.load_workbook(graded.root / "s.xlsx", rich_text=True).active["C4"].value
    assert "".join(run.text for run in cell if run.font.b) == "Steps\nCall us"


def test_a_note_on_a_trace_is_not_joined_to_another_persons(here):
    here.git("init", "-q")
    here.write("t.jsonl", '{"messages": [{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]}\n')
    here.run("traces", "import", "t.jsonl", "--name", "r")
    [trace] = [one["trace"] for one in here.json("traces", "ls", "r")]

    def note(person, *flags):
        here.git("config", "user.name", person)
        return here.json("traces", "note", "r", trace, *flags)

    note("first", "-m", "Curt.", "--step", "2")
    assert note("second", "--mode", "tone")["note"] == "Curt."
    here.run("runs", "rename", "r", "other")
    here.run("runs", "rename", "other", "r")
    note("second", "-m", "Vague.", "--step", "2")
    assert "first: Curt.\nsecond: Vague." in here.run("traces", "show", "r", trace).out
    assert note("second", "--clear")["note"] == "Curt."
    [file] = here.root.glob("*/r/notes.jsonl")
    assert [row["text"] for row in here.rows(file)] == ["Curt.", "", "Vague.", ""]


def test_a_trial_and_a_run_show_who_said_what(graded):
    case, _, second = two_experts(graded)
    read(graded, second, by="second")
    shown = " ".join(graded.run("runs", "show", "r", case).out.split())
    assert "is true (by second) overruled first: r2=fail comment first: r2: too curt" in shown
    assert "People differ on 1 line" in graded.run("runs", "show", "r").out


@pytest.fixture
def commented(graded):
    graded.start("--id", "c0")
    rows = written(graded)
    lines(rows)[0][COMMENT] = "too curt"
    read(graded, rows)
    return graded


@piloted
async def test_the_grade_pane_does_not_offer_another_persons_comment_to_edit(commented):
    async with workbench(commented, "grade") as user:
        await user.press("c")
        await user.type("fine")
        await user.press("ctrl+s")
    assert [row["text"] for row in commented.rows("dataset/log/c0.jsonl")[-2:]] == ["r1: too curt", "fine"]
