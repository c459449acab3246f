"""What every form of report draws on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from casewright.base.conversation import Conversation
from casewright.runs.figures.comparison import RunComparison, compare
from casewright.runs.figures.confusion import Confusion, confusion_of, expected_of
from casewright.runs.figures.summary import Summary, Tally, summarise
from casewright.runs.review.calibration import JudgeCheck, check_judge
from casewright.runs.store.records import StoredRun, open_run
from casewright.runs.store.results import Result, Results, conversation_of, input_of, load_results


@dataclass(frozen=True)
class ReportRow:
    result: Result
    reply: Conversation

    @property
    def input(self) -> str:
        return input_of(self.result.case)

    @property
    def expected(self) -> str:
        return expected_of(self.result.case)


@dataclass(frozen=True)
class RunReport:
    results: Results
    comparison: RunComparison | None = None

    @classmethod
    def of(cls, run: StoredRun, against: str | None = None) -> "RunReport":
        results = load_results(run)
        return cls(results, compare(load_results(open_run(run.project, against)), results) if against else None)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.results)

    @cached_property
    def confusion(self) -> Confusion | None:
        return confusion_of(self.results)

    @cached_property
    def judge_check(self) -> JudgeCheck:
        return check_judge(self.results)

    @property
    def classes(self) -> list[tuple[str, Tally]]:
        return self.summary.worst_classes

    def rows(self, *outcomes: str) -> Iterator[ReportRow]:
        """Outputs are read one at a time, as they are needed."""
        for result in self.results.trials:
            if not outcomes or result.outcome in outcomes:
                yield ReportRow(result, conversation_of(self.results.run, result) or Conversation(output=""))
