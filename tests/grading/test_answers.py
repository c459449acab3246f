import pytest

import casewright
from tests.grading.replies import LETTERS, NUMBERS

CHOICE, NUMBER = {"type": "equals", "extract": "choice"}, {"type": "number", "extract": "number"}


def run_of(here, check, rows):
    """Each row is a reply and the expected answer."""
    project = casewright.open_project(here.root)
    cases = [{"id": f"q{n:03}", "input": str(n), "expected": row[1], "checks": [check]} for n, row in enumerate(rows)]
    project.apply(cases, why="a test")
    return project.run(lambda prompt: rows[int(prompt)][0])


def outcomes(run):
    return ["unreadable" if one.unreadable else one.outcome for one in sorted(run.trials, key=lambda one: one.case.id)]


def misgraded(here, check, rows):
    return [(row, got) for row, got in zip(rows, outcomes(run_of(here, check, rows)), strict=True) if got != row[2]]


@pytest.mark.parametrize(("check", "replies", "other"), [(CHOICE, LETTERS, "H"), (NUMBER, NUMBERS, "987")])
def test_the_answer_that_was_given_is_read(here, check, replies, other):
    rows = [(reply, answer or other, "passed" if answer else "unreadable") for reply, answer in replies]
    assert misgraded(here, check, rows) == []


def test_several_letters_are_all_required_in_any_spelling(here):
    rows = [("Answer: C and A", key, "passed") for key in ("AC", "C,A", '["A", "C"]')]
    assert misgraded(here, CHOICE, [*rows, ("Answer: A", "A, C", "failed"), ("Answer: A, C", "A", "failed")]) == []


def test_percentages_and_fractions_are_compared_by_value(here):
    right = [("7%", "0.07"), ("25%", "25"), ("0.25", "25%"), ("2/6", "\\frac{1}{3}"), ("3/4, or 75%", "0.75")]
    wrong = [("0.25%", "25%"), ("\\boxed{\\frac{3}{4}}", "4"), ("5 million", "5")]
    assert misgraded(here, NUMBER, [(*row, "passed") for row in right] + [(*row, "failed") for row in wrong]) == []


def test_unreadable_replies_are_counted_apart_from_wrong_ones(here):
    run = run_of(here, CHOICE, [("Answer: $B$", "B"), ("Answer: A", "B"), ("Answer: A or B", "A"), ("No idea.", "A")])
    assert (run.passed, run.failed, run.unreadable) == (1, 3, 2)
    shown = here.run("runs", "show", run.name).out
    assert "3 failed (2 with no readable answer)" in shown
    assert '"unreadable": 2' in here.run("runs", "show", run.name, "--json").out
    assert here.json("runs", "show", run.name)["confusion"] == {"A": {"(other)": 2}, "B": {"A": 1, "B": 1}}


def test_a_draft_does_not_sink_the_final_code(here):
    def fenced(*blocks):
        return "\n".join(f"```python\n{block}\n```" for block in blocks)

    good, bad, stub = "def half(n):\n    return n / 2", "def half(n):\n    return n", "def half(n):\n    # to do"
    rows = [
        (fenced(stub, good), "x", "passed"),
        (fenced(f"TWO = 2\n{bad}\nassert half(2) == 1", good.replace("2", "TWO")), "x", "passed"),
        (f"Final answer:\n{fenced(good)}\nA common slip:\n{fenced(bad)}", "x", "passed"),
        (fenced(good, stub), "x", "failed"),
        (fenced(good, bad), "x", "failed"),
    ]
    assert misgraded(here, {"type": "code", "tests": "assert half(8) == 4"}, rows) == []


def test_equal_mathematics(here):
    pytest.importorskip("math_verify")
    made = here.root / "made"
    rows = [
        ("So \\boxed{\\frac{\\sqrt{2}}{2}}", "\\frac{1}{\\sqrt{2}}", "passed"),
        ("The answer is $(x+1)^2$.", "x^2 + 2x + 1", "passed"),
        ("Final answer: 0.5", "Halve it: $\\boxed{\\frac12}$.", "passed"),
        ("Answer: 2*sqrt(3)", "\\sqrt{12}", "passed"),
        ("\\boxed{\\{2, 1\\}}", "\\{1, 2\\}", "passed"),
        ("\\boxed{2\\pi}", "\\pi", "failed"),
        ("The answer is $1$ or $2$.", "2", "unreadable"),
        ("I give up.", "2", "unreadable"),
    ]
    *graded, code = outcomes(run_of(here, {"type": "math"}, [*rows, (f"\\boxed{{open('{made}', 'w')}}", "2")]))
    assert graded == [row[2] for row in rows]
    assert code in ("failed", "unreadable") and not made.exists()


def test_an_endless_comparison_is_an_error_and_the_next_is_made(here):
    pytest.importorskip("math_verify")
    rows = [("\\boxed{(x+y+z+1)^{900}}", "(x+y+z+2)^{900}"), ("\\boxed{1+1}", "2")]
    assert outcomes(run_of(here, {"type": "math", "timeout": 3}, rows)) == ["ungraded", "passed"]
