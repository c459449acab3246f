"""What went wrong in a run can be read without the workbench."""

import pytest
from markdown_it import MarkdownIt

import casewright
from tests.support import picked
from tests.tui.driving import piloted, workbench

LABELS = {"late box": "ship", "lost box": "ship", "money back": "bill", "charged twice": "bill"}
ANSWERS = {
    "old": {"late box": "ship", "lost box": "ship", "money back": "Payments", "charged twice": "Payments"},
    "new": {"late box": "ship", "lost box": "bill", "money back": "bill", "charged twice": "bill"},
}


@pytest.fixture
def routed(here, server):
    """The new prompt is better on the whole, and worse in one class."""
    cases = [
        {"id": text.split()[0], "input": text, "class": label, "expected": label} for text, label in LABELS.items()
    ]
    here.apply([case | {"checks": [{"type": "equals"}]} for case in cases])
    here.model("m", server)
    for name, answers in ANSWERS.items():
        server.answer = lambda call, answers=answers: next(answers[text] for text in answers if text in call.text)
        here.run("run", "--name", name, "--prompt", here.write(f"{name}.md", f"Route it.\n```\nThe {name} rule.\n"))
    return here


def rows_of(printed):
    return [" ".join(line.split()) for line in printed.splitlines()]


def test_trials_are_listed_with_their_input_expected_answer_and_fault(routed):
    rows = rows_of(routed.run("runs", "show", "new", "--trials").out)
    assert "lost 1 failed lost box ship bill c1 equals: is not 'ship'" in rows
    assert "late 1 passed late box ship ship" in rows


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--outcome", "failed"], ["charged", "money"]),
        (["--where", "class:ship"], ["late", "lost"]),
        (["--outcome", "failed", "--where", "twice"], ["charged"]),
        (["--outcome", "void"], []),
    ],
)
def test_trials_are_filtered_and_the_totals_are_not(routed, flags, ids):
    shown = routed.json("runs", "show", "old", *flags)
    assert (sorted(one["case"] for one in shown["results"]), shown["trials"]) == (ids, 4)
    assert f"{len(ids)} of 4 trials" in routed.run("runs", "show", "old", *flags).out


def test_a_comparison_gives_the_prompts_diff_the_classes_and_the_cases(routed):
    rows = rows_of(routed.run("runs", "compare", "old", "new").out)
    assert {"-The old rule.", "+The new rule.", "ship 2 100% 50% -50.0", "lost lost box ship ship bill"} <= set(rows)
    found = routed.json("runs", "compare", "old", "new")
    assert picked(found["flips"][0], "change", "input", "before", "after") == ["broken", "lost box", "ship", "bill"]
    compared = casewright.open_project(routed.root).compare("old", "new")
    assert list(compared.classes.items()) == [("ship", (1, 0.5)), ("bill", (0, 1))]
    assert compared.prompt_diff == found["prompt_diff"] == " Route it.\n ```\n-The old rule.\n+The new rule."


@pytest.mark.parametrize("format_", ["markdown", "html"])
def test_a_report_gives_them_too(routed, format_):
    page = routed.run("runs", "report", "new", "--against", "old", "--format", format_).out
    if format_ == "markdown":
        page = MarkdownIt("commonmark").enable("table").render(page).replace("</td>\n", "")
    assert "<td>ship<td>2<td>100%<td>50%<td>-50.0" in page
    assert "<td>money<td>money back<td>bill<td>Payments<td>bill" in page
    assert "```\n-The old rule.\n+The new rule." in page


def test_junit_says_what_was_asked(routed):
    assert "input: lost box\nexpected: ship" in routed.run("runs", "report", "new", "--format", "junit").out


def test_the_answers_behind_other_are_named(routed):
    assert routed.json("runs", "show", "old")["other_answers"] == {"Payments": 2}
    for words in (["show"], ["report"], ["report", "--format", "html"]):
        _, _, below = routed.run("runs", *words, "old").out.partition("commonest under")
        assert "Payments" in below and "2 of 2" in below


def test_the_matrix_never_calls_right_what_the_check_failed(here, server):
    checks = [{"type": "equals", "case_sensitive": True}]
    cases = [{"id": f"c{n}", "input": text, "expected": text.lower()} for n, text in enumerate("aAb")]
    here.apply([case | {"checks": checks} for case in cases])
    here.model("m", server)
    assert picked(here.json("run"), "failed", "other_answers") == [1, {"A": 1}]


@piloted
async def test_the_workbench_shows_and_reports_the_same(routed):
    async with workbench(routed, "runs", (160, 60)) as user:
        await user.press("j")
        await user.sees('"Payments"')
        await user.type("bk")
        for text in ("The new rule.", "Classes that moved", "-50.0"):
            await user.sees(text)
        await user.press("enter")
        assert "broken trial: passed before" in user.screen and "≠ lost box" in user.screen
        await user.press("escape", "w", "enter")
    assert "Against old" in routed.read("new.html")
