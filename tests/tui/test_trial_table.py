import pytest

from tests.tui.driving import aside, piloted, workbench

LABELS = ("card", "cash", "refund")
MISTAKES = {
    "old": {"q0": "cash", "q1": "card"},
    "new": {"q1": "card", "q2": "cash", "q5": "cash", "q8": "cash", "q3": "refund", "q6": "refund", "q4": "[b]hm"},
}


@pytest.fixture
def routed(here, server):
    """Fifteen cases of three labels, and two runs that make the mistakes above."""
    labels = {f"q{n}": LABELS[n % 3] for n in range(15)}
    cases = [{"id": f"id-{asked}", "class": one, "input": asked, "expected": one} for asked, one in labels.items()]
    here.apply([case | {"checks": [{"type": "equals"}]} for case in cases])
    here.model("m", server, cache=False)
    for name, wrong in MISTAKES.items():
        server.answer = lambda call, wrong=wrong: wrong.get(call.text, labels[call.text])
        aside(here.run, "run", "--name", name, "--order", "id")
    return here


def listed(user):
    return [row.input for group in user.pane.trials.list.groups for row in group.rows]


def inputs(answer):
    return sorted(row["input"] for row in answer["rows"])


def test_alike_failures_are_grouped_largest_first(routed):
    groups = [(one["title"], one["rows"]) for one in routed.json("runs", "trials", "new")["groups"]]
    assert groups == [("refund → cash", 3), ("card → refund", 2), ("other wrong labels", 2)]
    assert "3 × refund → cash" in routed.run("runs", "trials", "new").out


@pytest.mark.parametrize(
    ("flags", "found"),
    [
        (["--class", "card"], ["q3", "q6"]),
        (["--pair", "refund=cash"], ["q2", "q5", "q8"]),
        (["--pair", "cash=[b]hm"], ["q4"]),
        (["--check", "equals", "--words", "HM"], ["q4"]),
        (["--show", "passed", "--class", "refund"], ["q11", "q14"]),
    ],
)
def test_the_table_is_narrowed(routed, flags, found):
    assert inputs(routed.json("runs", "trials", "new", *flags)) == found


@pytest.mark.parametrize("flag", ["--class", "--pair", "--check", "--mode"])
def test_a_misspelt_name_is_refused_and_not_taken_for_no_failures(routed, flag):
    assert "'crad'" in routed.run("runs", "trials", "new", flag, "crad", code=2).err


def test_two_runs_show_what_broke_before_what_was_fixed(routed):
    answer = routed.json("runs", "trials", "old", "new", "--show", "differences")
    assert [(one["title"].partition(":")[0], one["rows"]) for one in answer["groups"]] == [
        ("broken trial", 6),
        ("fixed trial", 1),
    ]
    assert [arm["output"] for arm in answer["rows"][-1]["arms"]] == ["cash", "card"]


def test_a_case_that_was_edited_between_runs_is_no_difference(routed):
    routed.run("dataset", "update", "id-q9", "--set", "expected=cash", "--why", "x")
    routed.run("run", "--name", "newer")
    assert "q9" in inputs(routed.json("runs", "trials", "new", "newer"))
    assert routed.json("runs", "trials", "new", "newer", "--show", "differences")["rows"] == []


def test_a_case_that_fails_as_often_in_each_run_is_no_difference(here, server):
    here.apply([{"id": "one", "input": "q", "expected": "yes", "checks": [{"type": "equals"}]}])
    here.model("m", server, cache=False)
    replies = iter(["yes", "no", "no", "yes"])
    server.answer = lambda _: next(replies)
    for name in "ab":
        here.run("run", "--name", name, "--trials", "2", "--concurrency", "1")
    assert [row["differs"] for row in here.json("runs", "trials", "a", "b", "--show", "all")["rows"]] == [False, False]


def test_classes_of_one_case_get_no_rate(here):
    cases = [{"id": f"c{n}", "class": f"k{n}", "input": "a", "expected": "ab"[n == 40]} for n in range(77)]
    here.apply([case | {"checks": [{"type": "equals"}]} for case in cases])
    here.function("echo", "return input")
    shown = here.run("run", "--name", "r").out
    assert "77 classes have under 5 cases, too few for a rate. Trials failed in k40 (1 of 1)." in shown
    assert "95% interval" not in shown


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
@piloted
async def test_a_run_opens_on_its_failures_and_enter_narrows_them(routed, size):
    async with workbench(routed, "runs", size) as user:
        await user.press("enter")
        assert all(text in user.screen for text in ("3 × refund → cash", "✗ [b]hm", "7 of 15 rows"))
        await user.press("Q", "j", "j", "enter")
        assert "class refund" in user.screen and sorted(listed(user)) == ["q2", "q5", "q8"]
        await user.press("escape", "z", "j", "enter")
        assert sorted(listed(user)) == ["q3", "q6"]
        await user.press("escape", "/", "h", "m", "enter")
        assert listed(user) == ["q4"]
        await user.press("x", "escape", "v")
        assert len(listed(user)) == 15
        await user.press("escape")
        assert user.pane.list.has_focus and "1 of 2" in user.screen


@piloted
async def test_a_row_is_graded_and_escape_comes_back_to_it(routed):
    async with workbench(routed, "runs") as user:
        await user.press("enter", "j")
        order, key = listed(user), user.pane.trials.list.current.row.key
        await user.press("enter")
        assert user.pane.grading.current.key == key
        await user.press("]")
        assert user.pane.grading.current.case.input == order[2]
        await user.press("[", "p", "escape")
        row = user.pane.trials.list.current.row
        assert (row.key, row.worst.outcome, listed(user)) == (key, "passed", order)
        await user.press("j", "j", "j", "enter")
        assert user.pane.grading.current.case.input == order[3]
    assert routed.json("runs", "show", "new")["failed"] == 6


@piloted
async def test_a_comparison_has_a_column_for_each_run_and_either_is_graded(routed):
    async with workbench(routed, "runs") as user:
        await user.press("j", "b", "k", "enter")
        assert any(all(text in row for text in ("≠", "✓ refund", "✗ cash")) for row in user.screen.splitlines())
        await user.press("enter")
        assert user.pane.grading.run.name == "new"
        await user.press("escape", "l", "enter")
        assert user.pane.grading.run.name == "old"


@piloted
async def test_a_run_is_given_a_note_that_the_form_keeps_and_its_history_is_plotted(routed):
    async with workbench(routed, "runs") as user:
        await user.press("c", *"shorter", "enter")
        await user.press("c")
        await user.sees("shorter")
        await user.press("escape", "t")
        await user.sees("History")
    assert routed.json("runs", "ls")[0]["note"] == "shorter"
