"""Aligning a judge with people's grades, and people with each other."""

import re

import pytest

from casewright.judges.splits import part_of
from tests.judges.projects import block, careful, run, set_up, system, verdicts
from tests.model_server import Raw
from tests.support import picked
from tests.tui.driving import aside, piloted, workbench

BETTER, LAX = "Fail whatever is unhelpful.", "Let everything through."


def lenient(call):
    return verdicts(call, True)


def grade_truly(here, queue, count):
    """Returns the cases in the order that the queue gave them."""
    grade, cases = ("runs", "grade", "first", "--queue", queue), []
    while len(cases) < count and (waiting := here.json(*grade)):
        here.run(*grade, "--rubric", "r1=pass" if "good" in waiting["output"] else "r1=fail")
        cases.append(waiting["case"])
    return cases


def teach(here, server, proposal, judge):
    """The judge is careful only under the better instructions."""
    here.model("writer", server)
    edit = f"<hypothesis>a guess</hypothesis><prompt>{proposal}</prompt>"
    server.answer = lambda call: (
        edit if call.body["model"] == "writer" else careful(call) if BETTER in system(call) else judge(call)
    )
    run(here)
    grade_truly(here, "random", 100)
    server.calls.clear()


def tune(here, *more, code=0):
    return here.json("judge", "tune", "strict", "first", "--rewriter", "writer", "--rounds", 2, *more, code=code)


def test_a_tuning_keeps_a_real_gain_and_its_grades_leave_the_corrected_rate(here, server):
    set_up(here, server, count=60, bad_every=3)
    teach(here, server, BETTER, lenient)
    assert here.json("runs", "show", "first")["corrected"]["graded"] == 60
    most = tune(here, "--dry-run")["calls"]
    warned = here.run("judge", "tune", "strict", "first", "--dry-run").err
    report = tune(here)
    assert ([one["decision"] for one in report["rounds"]], here.read("judges/strict.md")) == (["KEEP"], f"{BETTER}\n")
    before, after = report["unseen"].values()
    assert (before["true_fail"]["rate"], before["balanced"], after["balanced"]) == (0, 0.5, 1)
    assert after["true_fail"]["interval"][0] < 1
    assert len(server.calls) <= most
    [shown] = [call.text for call in server.calls if call.body["model"] == "writer"]
    assert {part_of(text) for text in re.findall(r"Input: (.*)", shown)} == {"train"}
    here.run("runs", "regrade", "first")
    assert here.json("runs", "show", "first")["corrected"]["graded"] == report["cases"]["unseen"]
    assert f"takes {60 - report['cases']['unseen']} random grades" in warned


def test_a_long_question_stays_in_the_part_that_releases_gave_it(here, server):
    inputs = [f"{'good' if n % 2 else 'bad'} {n} {'and so on ' * 450}end" for n in range(30)]
    set_up(here, server, count=1)
    here.apply([{"id": f"long{n}", "input": one, "rubric": ["It helps."]} for n, one in enumerate(inputs)])
    run(here, "strict", "first", "--exclude", "c0")
    parts = {f"long{n}": part_of(f"{one[:4000]}\n[cut short]") for n, one in enumerate(inputs)}
    for n in range(30):
        here.run("runs", "grade", "first", f"long{n}", "--rubric", "r1=pass" if n % 2 else "r1=fail")
    here.model("writer", server)
    server.answer = lenient
    server.calls.clear()
    tune(here, "--no-cache", code=None)
    shown = "".join(call.text for call in server.calls if call.body["model"] == "writer")
    assert {parts[f"long{n}"] for n in re.findall(r"Input: \w+ (\d+)", shown)} == {"train"}


def test_passing_everything_is_no_gain_on_grades_that_mostly_pass(here, server):
    def harsh(call):
        output = block(call, "output")
        return verdicts(call, LAX in system(call) or ("good" in output and int(output.split()[1]) % 2 == 0))

    set_up(here, server, count=60, bad_every=6)
    teach(here, server, LAX, harsh)
    report = tune(here)
    assert ([one["decision"] for one in report["rounds"]], report["changed"]) == (["REVERT", "REFUSED"], False)


def test_a_tuning_of_a_judge_that_may_vary_goes_on_after_a_spent_budget(here, server):
    set_up(here, server, count=36, bad_every=2)
    here.edit("casewright.toml", "deterministic = true", "")
    teach(here, server, BETTER, lenient)
    assert tune(here, "--max-calls", 5, code=5)["unseen"] is None
    assert tune(here)["changed"]


@pytest.fixture
def disputed(here, server):
    set_up(here, server, count=8, rubric=("It helps.", "It is kind."))
    server.answer = lenient
    run(here)
    here.git("init")
    here.git("config", "user.name", "first")
    for case in ("c0", "c2", "c4"):
        here.run("runs", "grade", "first", case, "--rubric", "r1=pass,r2=fail", "-m", "too curt")


def test_too_few_grades_are_refused_before_any_call(here, server, disputed):
    for case in ("c0", "c2", "c4"):
        here.run("runs", "grade", "first", case, "--rubric", "r2=pass")
    server.calls.clear()
    assert "needs both passes and fails" in here.run("judge", "tune", "strict", "first", code=2).err
    assert "not a named judge" in here.run("judge", "tune", "large", "first", code=2).err
    assert not server.calls


@piloted
async def test_one_key_corrects_rewords_or_keeps_an_example(here, server, disputed):
    [before] = [one["fingerprint"] for one in here.json("judge", "ls")]
    async with workbench(here, "runs") as user:
        await user.press("Q")
        await user.sees("too curt")
        assert re.search(r"plainly +.? *too curt", user.screen)
        await user.press("a", "f", "k", "p")
        await user.sees("now pass")
        assert len(here.json("judge", "disputes", "first")) == 2
        await user.press("e")
        await user.type(" Very.")
        await user.press("ctrl+s")
    assert len(here.json("judge", "disputes", "first")) == 1
    assert sum("Very." in one.case.lines["r2"] for one in here.api.load_run("first").trials) == 1
    [kept] = here.rows("judges/strict.examples.jsonl")
    assert (kept["line"], kept["verdict"], kept["reason"]) == ("It is kind.", "fail", "too curt")
    assert [one["fingerprint"] for one in here.json("judge", "ls")] != [before]


def test_an_example_picked_from_the_random_draw_takes_the_draw_with_it(here, server):
    set_up(here, server, count=12)
    run(here)
    case = min(grade_truly(here, "random", 5))
    example = ("judge", "example", "first", case, "r1")
    assert "--force" in here.run(*example, code=2).err
    assert here.json(*example, "--dry-run")["set_aside"] == here.json("runs", "show", "first")["corrected"]["graded"]
    assert here.json(*example, "--force")["set_aside"] == 5
    assert here.json("runs", "show", "first")["corrected"] is None
    grade_truly(here, "random", 3)
    assert here.json("runs", "show", "first")["corrected"]["graded"] == 3


@piloted
async def test_the_workbench_asks_before_an_example_takes_the_draw(here, server):
    set_up(here, server, count=12, bad_every=1)
    server.answer = lenient
    aside(run, here)
    grade_truly(here, "random", 5)
    async with workbench(here, "runs") as user:
        await user.press("Q")
        await user.sees("judge: pass")
        for answer, is_kept in (("escape", False), ("ctrl+s", True)):
            await user.press("a")
            await user.sees("Give up the random grades?")
            await user.press(answer)
            assert (here.json("runs", "show", "first")["corrected"] is None) == is_kept


def test_a_line_is_reworded_everywhere_whatever_its_number(here, server):
    set_up(here, server)
    rubrics = {"a": ["It helps."], "b": ["It is kind.", "It helps."], "c": ["It is kind."]}
    here.apply([{"id": name, "input": name, "rubric": rubric} for name, rubric in rubrics.items()])
    run(here)
    assert "Nobody has graded" in here.run("judge", "disputes", "first").out
    here.run("judge", "reword", "first", "a", "r1", "It answers.", "--everywhere")
    lines = {one["case"]: [line["text"] for line in one["lines"]] for one in here.trials("first")}
    assert lines == {"a": ["It answers."], "b": ["It is kind.", "It answers."], "c": ["It is kind."]}


def test_the_narrowing_queue_gives_the_interval_that_was_forecast(here, server):
    set_up(here, server, count=100, bad_every=5)
    run(here)
    grade_truly(here, "narrowing", 10)
    more = here.json("judge", "needs", "first", "--margin", 12)["more_grades"]
    grade_truly(here, "narrowing", more)
    found = here.json("judge", "needs", "first", "--margin", 12)
    assert (more > 0, found["more_grades"], found["corrected"]["graded"]) == (True, 0, 10 + more)
    assert here.json("judge", "needs", "first", "--margin", 2, code=4)["more_grades"] is None


def test_two_people_are_compared_and_a_settled_grade_keeps_both(here, disputed):
    here.git("config", "user.name", "second")
    shown = here.run("runs", "grade", "first", "--queue", "second").out
    assert "too curt" not in shown
    here.run("runs", "grade", "first", "c0", "--rubric", "r2=pass", "-m", "short is fine")
    for line in ("r1=pass", "r2=fail"):
        here.run("runs", "grade", "first", "c2", "--rubric", line)
    found = here.json("judge", "people", "first")
    assert [(one["text"], one["pairs"], one["agreement"]) for one in found["lines"]] == [
        ("It is kind.", 2, 0.5),
        ("It helps.", 1, 1),
    ]
    assert [here.json("runs", "grade", "first", "--queue", name)["case"] for name in ("second", "contested")] == [
        "c4",
        "c0",
    ]
    assert "r2: fail by first: too curt" in here.run("runs", "grade", "first", "--queue", "contested").out
    here.run("judge", "settle", "first", "c0", "r2", "fail")
    [settled] = here.json("judge", "people", "first")["differences"]
    assert [tuple(one.values()) for one in settled["stances"]] == [
        ("first", "fail", "too curt"),
        ("second", "pass", "short is fine"),
    ]
    [outcome] = [one.outcome for one in here.api.load_run("first").trials if one.case.id == "c0"]
    assert (settled["settled"], outcome) == ("fail", "failed")
    assert here.json("runs", "grade", "first", "--queue", "contested") is None
    here.run("runs", "grade", "first", "c4", "--rubric", "r1=pass", "-m", "it does help")
    against_judge = {one["case"]: one["stances"][1] for one in here.json("judge", "disputes", "first")}
    assert against_judge["c0"] == against_judge["c4"] == {"who": "first", "mark": "fail", "why": "too curt"}


@piloted
async def test_the_grade_pane_takes_a_second_opinion_blind_and_then_settles(here, disputed):
    here.git("config", "user.name", "second")
    async with workbench(here, "grade") as user:
        await user.press("Q")
        await user.type("another person")
        await user.press("enter")
        assert ("It is kind." in user.screen, "too curt" in user.screen, "plainly" in user.screen) == (
            True,
            False,
            False,
        )
        await user.press("p", "p", "p", "f", "Q")
        await user.type("settles")
        await user.press("enter", "f")
    found = here.json("judge", "people", "first")
    assert (found["overall"]["pairs"], [one["settled"] for one in found["differences"]]) == (4, ["fail"])


def test_a_rewriter_that_cannot_be_reached_costs_no_grades(here, server):
    set_up(here, server, count=60, bad_every=3)
    teach(here, server, BETTER, lenient)
    here.function("broken", "raise RuntimeError('down')")
    assert here.run("judge", "tune", "strict", "first", "--rewriter", "broken", code=None).code != 0
    assert here.json("runs", "show", "first")["corrected"]["graded"] == 60


def test_a_judge_that_is_down_stops_a_tuning_and_one_that_cannot_be_read_does_not(here, server):
    set_up(here, server, count=36)
    teach(here, server, BETTER, lenient)
    usual = server.answer
    server.answer = lambda call: Raw({"error": "no"}, status=400) if BETTER in system(call) else usual(call)
    assert (
        "the judge gave no answer" in here.run("judge", "tune", "strict", "first", "--rewriter", "writer", code=5).err
    )
    server.answer = lambda call: "Hm." if call.body["model"] == "large" and BETTER in system(call) else usual(call)
    assert not tune(here)["changed"]


def test_grades_behind_a_reworded_line_are_said_to_be_waiting(here, server):
    set_up(here, server, count=20)
    run(here)
    fourth = grade_truly(here, "random", 10)[3]
    here.run("judge", "reword", "first", fourth, "r1", "It helps a lot.")
    here.run("run", "--resume", "first")
    assert picked(here.json("runs", "show", "first")["corrected"], "graded", "stranded") == [3, 6]
    assert "All 11 grades that are left" in here.run("judge", "needs", "first", "--margin", 1, code=4).out
    grade_truly(here, "random", 1)
    assert picked(here.json("runs", "show", "first")["corrected"], "graded", "stranded") == [10, 0]


def test_correcting_the_judge_in_one_run_alone_earns_the_other_no_keep(here, server):
    set_up(here, server, count=24)
    server.answer = lenient
    run(here)
    run(here, "strict", "second")
    grade_truly(here, "random", 24)
    found = here.json("runs", "compare", "first", "second", "--gate", code=4)
    assert (found["difference"], len(found["lopsided"]), "one run only" in found["reason"]) == (0.5, 12, True)
    assert "the difference is +0.0 points" in here.run("runs", "report", "second", "--against", "first").out
    for case in found["lopsided"]:
        here.run("runs", "grade", "second", case, "--rubric", "r1=pass")
    assert here.json("runs", "compare", "first", "second", "--gate")["lopsided"] == []


@piloted
async def test_one_person_sees_the_others_grades_and_does_not_undo_them_unawares(here, disputed):
    here.git("config", "user.name", "second")
    here.run("runs", "grade", "first", "c0", "--rubric", "r2=pass")
    here.run("judge", "settle", "first", "c0", "r2", "fail")
    here.run("runs", "grade", "first", "c0", "--rubric", "r2=pass")
    assert "1 trial waiting" in here.run("runs", "grade", "first", "--queue", "contested").err
    here.git("config", "user.name", "third")
    async with workbench(here, "grade", (140, 40)) as user:
        await user.press("u")
        assert "yours to take back" in user.told
        await user.press("Q", *"contested", "enter")
        await user.sees("fail by first: too curt")
    assert "It is kind. (by first)" in here.run("runs", "grade", "first", "c2", "--clear").out
