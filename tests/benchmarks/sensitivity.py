"""Whether the changes that `dataset health` calls detectable are found by the gate 80% of the time."""

import random

from casewright.gate.comparison import gain_verdict
from casewright.statistics.power import cases_needed, smallest_change


def found(cases, change, noise, rounds, seed=0):
    """The share of gated comparisons that end in KEEP. A flaky case is a coin's toss in both arms."""
    chance = random.Random(seed)

    def case():
        kind = chance.random()
        if kind < change:
            return [0.0], [1.0]
        if kind < change + 2 * noise:
            return [float(chance.random() < 0.5)], [float(chance.random() < 0.5)]
        return [1.0], [1.0]

    verdicts = (gain_verdict({"train": {str(n): case() for n in range(cases)}}) for _ in range(rounds))
    return sum(one.decision == "KEEP" for one in verdicts) / rounds


def main():
    for noise in (0, 0.05, 0.2):
        for cases in (30, 100, 400):
            change = smallest_change(cases, noise)
            print(f"noise {noise:.0%}, {cases} cases: {change:.1%} is found {found(cases, change, noise, 400):.0%}")
        for change in (0.05, 0.1):
            cases = cases_needed(change, noise)
            print(f"noise {noise:.0%}, {change:.0%}: {cases} cases find it {found(cases, change, noise, 400):.0%}")
