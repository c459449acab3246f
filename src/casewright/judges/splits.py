"""People's grades in three parts, and the score that a judge earns on one. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from casewright.files.formats.documents import digest
from casewright.judges.labels import Label
from casewright.judges.preferences import rate_json
from casewright.runs.rows import Grading
from casewright.statistics.intervals import ClusteredRate, Rate

TENTHS = ("train",) * 4 + ("test",) * 3 + ("unseen",) * 3


def part_of(question: str) -> str:
    """By the question alone, so that a case is in the same part in every run and every tuning, whatever its grades."""
    return TENTHS[int(digest(question), 16) % len(TENTHS)]


@dataclass(frozen=True)
class Accuracy:
    true_pass: Rate
    """Of the lines that people passed, those that the judge passed."""
    true_fail: Rate
    errors: int
    """Lines that it gave no verdict on, which count against it."""

    @property
    def balanced(self) -> float | None:
        passes, fails = self.true_pass.value, self.true_fail.value
        return None if passes is None or fails is None else fmean([passes, fails])

    def to_json(self) -> dict[str, Any]:
        rates = {"true_pass": rate_json(self.true_pass), "true_fail": rate_json(self.true_fail)}
        return rates | {"balanced": self.balanced, "errors": self.errors}


class Part:
    """Passes and fails each weigh half, however rare one is, so a judge that passes everything scores a half."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self.labels = list(labels)
        self.counts = Counter(passed for one in self.labels for passed in one.marks.values())
        self.weights: dict[str, float] = defaultdict(float)
        """Of each case."""
        for one in self.labels:
            self.weights[one.question] += sum(1 / self.counts[passed] for passed in one.marks.values())

    def scores(self, gradings: Sequence[Grading]) -> dict[str, float]:
        """Of each case. Instructions under which the judge gives no verdict earn nothing."""
        scores = dict.fromkeys(self.weights, 0.0)
        for one, grading in zip(self.labels, gradings, strict=True):
            met = (
                said for line, said in one.marks.items() if line in grading.lines and grading.lines[line].passed == said
            )
            scores[one.question] += sum(1 / self.counts[passed] for passed in met) / self.weights[one.question]
        return {case: round(score, 9) for case, score in scores.items()}

    def accuracy(self, gradings: Sequence[Grading]) -> Accuracy:
        met: dict[bool, dict[str, list[bool]]] = {True: defaultdict(list), False: defaultdict(list)}
        for one, grading in zip(self.labels, gradings, strict=True):
            for line, said in one.marks.items():
                met[said][one.question].append(line in grading.lines and grading.lines[line].passed == said)
        passes, fails = (ClusteredRate.of(list(met[side].values())) for side in (True, False))
        pairs = zip(self.labels, gradings, strict=True)
        return Accuracy(passes, fails, sum(len(one.marks.keys() - grading.lines.keys()) for one, grading in pairs))
