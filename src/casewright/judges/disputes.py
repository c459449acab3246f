"""The rubric lines on which a judge and a person, or two people, differ."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from casewright.base.text import one_line
from casewright.dataset.store.history import Mark
from casewright.review.opinions import Opinions
from casewright.runs.notes import UNNAMED
from casewright.runs.results import Result, Results, distinct


@dataclass(frozen=True)
class GraderMark:
    who: str
    mark: Mark
    why: str

    def __str__(self) -> str:
        return f"{self.mark} by {self.who}{self.why and ': '}{one_line(self.why)}"


@dataclass(frozen=True)
class Dispute:
    result: Result
    line: str
    grader_marks: tuple[GraderMark, ...]
    is_between_people: bool = False

    @property
    def text(self) -> str:
        return self.result.case.lines[self.line]

    def to_json(self) -> dict[str, Any]:
        place = {"case": self.result.case.id, "trial": self.result.trial, "line": self.line, "text": self.text}
        return place | {"between_people": self.is_between_people, "stances": [vars(one) for one in self.grader_marks]}


def mark_of(passed: bool) -> Mark:
    return "pass" if passed else "fail"


def between_people(result: Result, line: str) -> Dispute:
    opinions = Opinions.of(result)
    said = (
        GraderMark(who, mark_of(passed), opinions.comments.get(who, "")) for who, passed in opinions.on(line).items()
    )
    return Dispute(result, line, tuple(said), is_between_people=True)


def mark_that_counts(result: Result, line: str) -> GraderMark:
    """The last note may be someone else's, about another line."""
    mark = result.personal[line]
    agreeing = [one for one in between_people(result, line).grader_marks if one.mark == mark]
    comments = (one.why for one in agreeing if one.why)
    return GraderMark(", ".join(one.who for one in agreeing) or UNNAMED, mark, " ".join(comments))


def disputes_in(results: Results) -> list[Dispute]:
    """By rubric line, the most disputed first. Until people have settled a line, the judge is not held to it."""
    found = []
    for result in distinct(one for one in results.trials if one.personal):
        contested = Opinions.of(result).contested
        found += [between_people(result, line) for line in contested]
        for line in (line for line, differs in result.disputes.items() if differs and line not in contested):
            grade = result.automatic[line]
            judge = GraderMark("the judge", mark_of(grade.passed), grade.explained)
            found.append(Dispute(result, line, (judge, mark_that_counts(result, line))))
    counts = Counter(one.text for one in found)
    return sorted(found, key=lambda one: (-counts[one.text], one.text))
