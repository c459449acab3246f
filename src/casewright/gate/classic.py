"""Prompt Rail's rule: one measurement of each arm, taken at face value."""

from dataclasses import dataclass
from statistics import fmean

from casewright.base.text import counted, first_of
from casewright.gate.evidence import Evidence, GateVerdict, Scores


@dataclass(frozen=True)
class ClassicRule:
    threshold: float = 0.8
    min_train_gain: float = 0
    max_test_drop: float = 0.02

    def decide(self, train_scores: Scores, train: Evidence, test: Evidence | None) -> GateVerdict:
        means = {key: (round(fmean(old), 9), round(fmean(new), 9)) for key, (old, new) in train_scores.items()}
        if broken := [key for key, (old, new) in means.items() if new < self.threshold <= old]:
            which = f"{counted(len(broken), 'train case')} ({first_of(broken, 'case')})"
            return GateVerdict("REVERT", f"The classic rule allows no new failure, and {which} now fail.", train, test)
        if train.gain < self.min_train_gain:
            return GateVerdict(
                "REVERT", f"Train gains less than {self.min_train_gain * 100:g} points: {train}.", train, test
            )
        if test and test.gain < -self.max_test_drop:
            return GateVerdict(
                "OVERFIT", f"Test drops more than {self.max_test_drop * 100:g} points: {test}.", train, test
            )
        held = f"; test {test}" if test else ""
        return GateVerdict("KEEP", f"Train {train}{held}. The classic rule does not allow for noise.", train, test)
