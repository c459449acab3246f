"""How well one grader's passes and fails agree with another's, which is taken as the truth."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from casewright.statistics.intervals import Rate


@dataclass(frozen=True)
class Agreement:
    both_pass: int
    both_fail: int
    false_pass: int
    false_fail: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> "Agreement":
        """From (the truth, the grader's word) for each line."""
        counts = Counter(pairs)
        return cls(counts[True, True], counts[False, False], counts[False, True], counts[True, False])

    @property
    def lines(self) -> int:
        return self.both_pass + self.both_fail + self.false_pass + self.false_fail

    @property
    def agreement(self) -> Rate:
        return Rate(self.both_pass + self.both_fail, self.lines)

    @property
    def sensitivity(self) -> Rate:
        """Of the lines that truly pass, those that the grader passes."""
        return Rate(self.both_pass, self.both_pass + self.false_fail)

    @property
    def specificity(self) -> Rate:
        """Of the lines that truly fail, those that the grader fails."""
        return Rate(self.both_fail, self.both_fail + self.false_pass)

    @property
    def kappa(self) -> float | None:
        """Cohen's: agreement beyond chance. Undefined when both only ever say the same one thing."""
        passes, fails = self.both_pass + self.false_pass, self.both_fail + self.false_fail
        by_chance = passes * self.sensitivity.total + fails * self.specificity.total
        room = self.lines**2 - by_chance
        return (self.agreement.hits * self.lines - by_chance) / room if room else None

    def to_json(self) -> dict[str, Any]:
        rates = {"agreement": self.agreement, "sensitivity": self.sensitivity, "specificity": self.specificity}
        return {
            "lines": self.lines,
            **{name: rate.value for name, rate in rates.items()},
            "kappa": self.kappa,
            "intervals": {name: rate.interval for name, rate in rates.items()},
            **vars(self),
        }
