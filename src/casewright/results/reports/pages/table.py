"""The table of trials as a page has it: with its conversations, and with what its filters go by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from casewright.conversations.conversation import Conversation
from casewright.results.figures.confusion import expected_of
from casewright.results.table.rows import Cell, Row
from casewright.results.table.table import TrialTable
from casewright.review.steps import Step, StepPair, aligned, counterparts, steps_of, trial_steps, with_summaries
from casewright.runs.results import Result, conversation_of, input_of


@dataclass(frozen=True)
class OpenedCell:
    cell: Cell
    reply: Conversation

    @property
    def steps(self) -> list[Step]:
        return steps_of(self.reply, self.cell.result)

    @property
    def asked(self) -> str:
        return self.cell.result.case.as_opened_in(self.reply).asked

    @property
    def expected(self) -> str:
        return expected_of(self.cell.result.case)

    @property
    def input(self) -> str:
        return input_of(self.cell.result.case.as_opened_in(self.reply))


class Listing:
    def __init__(self, table: TrialTable) -> None:
        self.table = table
        choices = {
            "class": table.classes if len(table.classes) > 1 else [],
            "confusion": [(" → ".join(pair), rows) for pair, rows in table.pairs],
            "failed check": table.checks,
            "failure mode": table.modes,
        }
        self.choices = {kind: found for kind, found in choices.items() if found}
        named = [(kind, name) for kind, found in self.choices.items() for name, _ in found]
        self.keys = {one: str(number) for number, one in enumerate(named)}
        """The script knows each choice by a number, so that it never parses users' text."""

    @property
    def has_failures(self) -> bool:
        return any(row.worst.outcome != "passed" for row in self.table.rows)

    def keys_of(self, row: Row) -> str:
        """For each arm's trial: its outcome, and the choices that it fits."""
        return ",".join(" ".join([cell.outcome, *self._fitted(row, cell)]) for cell in row.made)

    def _fitted(self, row: Row, cell: Cell) -> Iterator[str]:
        named = [("class", row.class_), ("confusion", " → ".join(cell.pair or ()))]
        named += [("failed check", one) for one in cell.checks] + [("failure mode", one) for one in cell.modes]
        return (self.keys[one] for one in named if one in self.keys)

    @staticmethod
    def opened(row: Row) -> list[OpenedCell | None]:
        """Outputs are read a row at a time."""
        return [
            OpenedCell(one, conversation_of(one.column.run, one.result) or Conversation(output="")) if one else None
            for one in row.cells
        ]

    def beside(self, opened: OpenedCell) -> tuple[Result, list[StepPair]] | None:
        """A lone run's trial that failed, beside the most telling other trial of its case."""
        result, column = opened.cell.result, opened.cell.column
        if result.outcome != "failed" or self.table.columns[1:]:
            return None
        others = counterparts(self._by_case[result.case.id], result)
        return (others[0], aligned(opened.steps, trial_steps(column.run, others[0]))) if others else None

    @cached_property
    def _by_case(self) -> dict[str, list[Result]]:
        return self.table.columns[0].results.by_case()


def by_agent(steps: Sequence[Step]) -> Iterator[tuple[Step | None, list[Step]]]:
    """Stretches of steps. One that a sub-agent made comes with the step that stands for it."""
    for work, group in groupby(steps, lambda step: step.work):
        own = list(group)
        yield next(with_summaries(own)) if work else None, own
