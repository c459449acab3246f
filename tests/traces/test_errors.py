import pytest

from casewright.traces.reading.filters import filters_in
from tests.traces.recordings import ANSWER, ASK, CALL, RESULT, THANKS, conversations, imported

FAILURES = [
    "Error: no such order",
    "requests.ConnectionError('refused')",
    "Traceback (most recent call last):\n  File",
    "Error executing tool find_order: timed out",
    '{"error": {"code": 404}}',
    '{"success": false}',
    '{"status": "error"}',
]
SUCCESSES = [
    "Error handling: a guide",
    "No error: all is well",
    '{"error": null}',
    '{"errors": 3}',
    '{"status": "failed"}',
]


def listed(here, *flags):
    return [one["trace"] for one in here.json("traces", "ls", "batch", *flags)]


def test_a_result_that_reports_a_failure_is_an_error(here):
    results = enumerate(FAILURES + SUCCESSES)
    imported(here, [{"id": n, "messages": [ASK, CALL, RESULT | {"content": text}, ANSWER]} for n, text in results])
    assert listed(here, "--error") == [str(n) for n in range(len(FAILURES))]
    assert len(listed(here, "--no-error")) == len(SUCCESSES)


def test_a_refused_request_has_no_answer_and_its_case_asks_it_again(here):
    refused = {"request": {"messages": [ASK, ANSWER, THANKS]}, "response": {"error": {"message": "Overloaded."}}}
    imported(here, [{"id": "a", **refused}, {"id": "b", "messages": [ASK, ANSWER], "error": False}])
    assert conversations(here)[0] == [ASK, ANSWER, THANKS]
    assert [one["error"] for one in here.json("traces", "ls", "batch")] == ["Overloaded.", None]
    assert here.json("traces", "promote", "batch", "a")["step"] == 3


def test_metadata_is_found_by_its_path(here):
    imported(here, [{"id": name, "metadata": {"geo": {"country": name}}, "messages": [ASK]} for name in ("de", "fr")])
    assert listed(here, "--meta", "geo.country=fr") == ["fr"]


@pytest.mark.parametrize(("word", "wanted"), [("yes", True), ("no", False), ("False", False)])
def test_the_filter_box_reads_yes_and_no(word, wanted):
    assert filters_in(f"error:{word}")["error"] is wanted
