"""What each of several people said of a trial, and how far they agree."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations

from casewright.runs.notes import UNNAMED
from casewright.runs.results import Result, Results, distinct
from casewright.statistics.agreement import Agreement


@dataclass
class Opinions:
    """People are told apart by git's `user.name`, or by the name under which their sheet was read."""

    marks: dict[str, dict[str, bool]] = field(default_factory=dict)
    """By person and rubric line: whether they passed it. A settled grade changes none of these."""
    comments: dict[str, str] = field(default_factory=dict)
    settled: dict[str, bool] = field(default_factory=dict)
    """By line. A later grade that goes against the settled one opens the question again."""

    @classmethod
    def of(cls, result: Result) -> "Opinions":
        found, last_comment, settlers = cls(), "", dict[str, str]()
        for note in result.notes:
            person = note.by.user or UNNAMED
            own = {k: mark == "pass" for k, mark in note.rubric.items() if mark != "invalid" and k not in note.kept}
            if note.withdraws:
                found.marks.pop(person, None)
                found.comments.pop(person, None)
                found.settled = {line: mark for line, mark in found.settled.items() if settlers[line] != person}
            elif note.settles:
                found.settled |= own
                settlers |= dict.fromkeys(own, person)
            else:
                before = found.marks.get(person, {})
                found.marks[person] = {line: before[line] for line in note.kept if line in before} | own
                found.settled = {line: mark for line, mark in found.settled.items() if own.get(line, mark) == mark}
                found.comments |= {person: note.text} if note.text != last_comment else {}
            last_comment = note.text
        found.marks = {person: marks for person, marks in found.marks.items() if marks}
        return found

    def on(self, line: str) -> dict[str, bool]:
        return {person: marks[line] for person, marks in sorted(self.marks.items()) if line in marks}

    @property
    def differing(self) -> list[str]:
        lines = dict.fromkeys(line for marks in self.marks.values() for line in marks)
        return [line for line in lines if len(set(self.on(line).values())) > 1]

    @property
    def contested(self) -> list[str]:
        return [line for line in self.differing if line not in self.settled]


def count_contested(results: Results) -> int:
    """The lines that people have yet to settle. Those of identical replies count once."""
    contested = distinct(one for one in results.trials if one.notes[1:] and Opinions.of(one).contested)
    return sum(len(Opinions.of(one).contested) for one in contested)


def agreement_by_line(results: Results) -> tuple[Agreement, dict[str, Agreement]]:
    """Over every two people who graded a line: of all lines, and of each by its text, the least agreed first."""
    pairs: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    for result in distinct(one for one in results.trials if len(Opinions.of(one).marks) > 1):
        opinions = Opinions.of(result)
        for line in result.case.rubric:
            pairs[line.text] += combinations(opinions.on(line.id).values(), 2)
    lines = {text: Agreement.of(own) for text, own in pairs.items() if own}
    overall = Agreement.of(pair for own in pairs.values() for pair in own)
    return overall, dict(sorted(lines.items(), key=lambda item: item[1].agreement.value or 0))
