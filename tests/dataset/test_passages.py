"""The text that a benchmark's question is about."""

import pytest

from tests.dataset.test_benchmarks import ASKED, COLOURS, cases, run_import, saved


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.parametrize("column", ["passage", "article", "Context"])
def test_it_goes_before_the_question_and_its_options(here, column, suffix):
    rows = [{column: "Lawns are green.", "question": "Grass?", "options": COLOURS, "answer": "B"}]
    run_import(here, saved(here, rows, suffix))
    [case] = cases(here)
    assert case["input"].startswith(f"Lawns are green.\n\n{ASKED}") and case["expected"] == "B"


@pytest.mark.parametrize(
    ("flags", "asked"),
    [((), "One.\n\nTwo.\n\nGreen?"), (("--passage", ""), "Green?"), (("--vars", "context"), "Green?")],
)
def test_a_question_without_options_gets_it_unless_a_flag_says_otherwise(here, flags, asked):
    name = saved(here, [{"context": ["One.", "Two."], "question": "Green?", "answer": True}])
    run_import(here, name, *flags)
    run_import(here, name)
    assert [case["input"] for case in cases(here)] == [asked]
