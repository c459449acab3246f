"""What every form of report draws on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from casewright.base.messages import messages_of, transcript
from casewright.runs.calibration import JudgeCheck, check_judge
from casewright.runs.comparison import Comparison
from casewright.runs.confusion import Confusion, confusion_of
from casewright.runs.results import Result, Results
from casewright.runs.summary import Summary, Tally, summarise
from casewright.targets.protocol import Reply


@dataclass(frozen=True)
class Row:
    result: Result
    reply: Reply

    @property
    def input(self) -> str:
        return transcript(messages_of(self.result.case.input))

    @property
    def faults(self) -> list[str]:
        """Why it did not pass, a line each."""
        result = self.result
        if result.outcome == "passed":
            return []
        failed = [line for line in result.case.lines if result.marks.get(line) == "fail"]
        faults = [
            f"{line} {result.case.lines[line]}" + (f": {why}" if (why := result.reason(line)) else "")
            for line in failed
        ]
        others = [result.void, result.truncated and "the reply was cut short", result.grading_error]
        if result.note and result.note.overall:
            others.append(f"a person called it {result.note.verdict}")
        return faults + [str(other) for other in others if other]


@dataclass(frozen=True)
class Report:
    results: Results
    comparison: Comparison | None = None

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

    def rows(self, *outcomes: str) -> Iterator[Row]:
        """Outputs are read one at a time, as they are needed."""
        for result in self.results.trials:
            if not outcomes or result.outcome in outcomes:
                yield Row(result, self.results.run.trial_at(result.offset).reply or Reply(output=""))
