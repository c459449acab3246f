"""A row for each trial of a case, with a cell for each arm."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from casewright.dataset.case import Case
from casewright.results.figures.confusion import confusion_of, expected_of
from casewright.runs.modes.trials import RunModes
from casewright.runs.results import SKILL_MISSED, Result, Results
from casewright.runs.scores import Outcome

Change = Literal["broken", "fixed"]
MARKS: dict[Outcome, str] = {"passed": "✓", "failed": "✗", "void": "∅", "ungraded": "·"}


class Column:
    """One arm's run. What takes a pass over all its trials is worked out when it is first asked for."""

    def __init__(self, results: Results, name: str) -> None:
        self.results, self.run, self.name = results, results.run, name

    @cached_property
    def pairs(self) -> dict[str, tuple[str, str]]:
        return confusion.wrong if (confusion := confusion_of(self.results)) else {}

    @cached_property
    def modes(self) -> RunModes:
        return RunModes.of(self.run)


class Cell:
    """One arm's trial."""

    def __init__(self, column: Column, result: Result) -> None:
        self.column, self.result = column, result
        self.outcome: Outcome = result.outcome

    @property
    def preview(self) -> str:
        """The start of the reply, or why there is none. It reads no file."""
        result = self.result
        return f"(crashed: {result.stopped}) {result.shown}".strip() if result.crashed else result.shown

    @cached_property
    def reply(self) -> str | None:
        """The whole of it, from disk. None for a void trial."""
        reply = self.column.run.trial_at(self.result.offset).reply
        return reply.output if reply else None

    @property
    def faults(self) -> list[str]:
        """Why it did not pass, a line each."""
        return self.result.faults

    @property
    def pair(self) -> tuple[str, str] | None:
        """The expected label and the wrong one that was given."""
        return None if self.outcome == "passed" else self.column.pairs.get(self.result.attempt)

    @cached_property
    def failed_lines(self) -> dict[str, str]:
        """The text of each check and rubric line that failed it, by id."""
        if self.outcome != "failed":
            return {}
        marks = self.result.marks
        return {line: text for line, text in self.result.case.lines.items() if marks.get(line) == "fail"}

    @cached_property
    def checks(self) -> list[str]:
        """What failed it, by names that cases share: a check's type, or a rubric line's text."""
        checks = self.result.case.numbered_checks
        named = (checks[line].type if line in checks else text for line, text in self.failed_lines.items())
        return list(dict.fromkeys(named))

    @cached_property
    def modes(self) -> list[str]:
        """The failure modes that a person gave it, or that a judge or a check found in it."""
        given = self.result.note.modes if self.result.note else ()
        return list(dict.fromkeys([*given, *self.column.modes.found_in(self.result)]))

    @property
    def trouble(self) -> str | None:
        """What went wrong, other than the answer."""
        result = self.result
        return result.error or result.cut_short or (SKILL_MISSED if result.passed_without_skill else None)

    def to_json(self) -> dict[str, Any]:
        named = {"arm": self.column.name, "run": self.column.run.name, "trial": self.result.trial}
        return named | {"outcome": self.outcome, "output": self.reply, "faults": self.faults, "modes": self.modes}


@dataclass(frozen=True, eq=False)
class Row:
    case: Case
    trial: int
    """Its place among the case's rows. With one arm, that is the trial's own number."""
    cells: Sequence[Cell | None]
    """One for each arm. None where the arm has not made this trial."""

    @property
    def key(self) -> tuple[str, int]:
        return self.case.id, self.trial

    @property
    def class_(self) -> str:
        return self.case.class_ or "unclassified"

    @property
    def input(self) -> str:
        return self.case.asked

    @property
    def expected(self) -> str:
        return expected_of(self.case)

    @cached_property
    def made(self) -> list[Cell]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def worst(self) -> Cell:
        """The trial to read first: that of the last arm to fail, or else to be undecided."""
        return min(reversed(self.made), key=lambda cell: (cell.outcome != "failed", cell.outcome == "passed"))

    @cached_property
    def text(self) -> str:
        """What a search looks through."""
        replies = (cell.reply or cell.preview for cell in self.made)
        return "\n".join([self.case.id, self.class_, self.input, self.expected, *replies])

    @cached_property
    def is_same_question(self) -> bool:
        """Otherwise the case was edited between the runs, and their outcomes cannot be compared."""
        made = self.made
        return len(made) == 1 or len({cell.result.case.fingerprint for cell in made}) == 1

    @cached_property
    def differs(self) -> bool:
        """One arm passed where another failed."""
        return {"passed", "failed"} <= {cell.outcome for cell in self.made} and self.is_same_question

    @property
    def change(self) -> Change | None:
        """From the first of two runs to the second. A grid's arms have no before and after."""
        if len(self.cells) != 2 or not self.differs or self.made[0].column.name != self.made[0].column.run.name:
            return None
        return "broken" if self.made[0].outcome == "passed" else "fixed"

    def to_json(self) -> dict[str, Any]:
        return {
            "case": self.case.id,
            "trial": self.trial,
            "class": self.case.class_,
            "input": self.input,
            "expected": self.expected or None,
            "differs": self.differs,
            "arms": [cell and cell.to_json() for cell in self.cells],
        }
