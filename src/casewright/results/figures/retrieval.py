"""Whether a failed trial was let down by what was retrieved, or by what was written from it."""

from typing import Literal

from casewright.checks.check import TextCheck
from casewright.checks.effects import Retrieved
from casewright.checks.retrieval import RAG_LINES, SUFFICIENT, SUPPORTED
from casewright.runs.results import Result

Stage = Literal["retrieval", "generation", "other"]

STAGE_HEADER = ("failed in", "trials", "meaning")
STAGES: dict[Stage, str] = {
    "retrieval": "The passages lacked what was needed.",
    "generation": "The reply made poor use of the passages.",
    "other": "The grades point to neither.",
}


def failed_in(result: Result) -> Stage | None:
    """None, unless it failed and its case asks about retrieval. A bad search comes first: no reply can mend it."""
    rubric, checks = result.case.rubric, result.case.numbered_checks
    searches = [line.id for line in rubric if line.text == SUFFICIENT]
    searches += [line for line, check in checks.items() if isinstance(check, Retrieved)]
    if not (searches or any(line.text in RAG_LINES.values() for line in rubric)) or result.outcome != "failed":
        return None
    if result.truncated:
        return "other"
    marks = result.marks
    if any(marks.get(line) == "fail" for line in searches):
        return "retrieval"
    # A claim without support is the reply's fault whatever was found. Any other may come of a poor search.
    of_the_reply = [line.id for line in rubric if line.text == SUPPORTED]
    if searches and all(marks.get(line) == "pass" for line in searches):
        of_the_reply = [line.id for line in rubric] + [key for key, one in checks.items() if isinstance(one, TextCheck)]
    return "generation" if any(marks.get(line) == "fail" for line in of_the_reply) else "other"
