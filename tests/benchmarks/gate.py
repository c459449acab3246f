"""The product's gate beside the classic rule, on simulated suites of 70 train and 30 test cases."""

import random
from collections import Counter
from itertools import product

from casewright.gate.classic import ClassicRule
from casewright.gate.comparison import gain_verdict
from casewright.gate.evidence import Evidence

SIZES = {"train": 70, "test": 30}
# Both models pass two thirds of trials, so closing 30% of the gap gains 10 points and losing 15% costs 10.
GAIN, LOSS = 0.3, 0.15
CHANGES = {"nothing": (0, 0), "+10 on both": (1, 1), "train +10, test -10": (1, -1)}


def noisy(chance, direction):
    """A case's chance of passing, before and after. The change moves every case a little."""
    before = chance.betavariate(2, 1)
    return before, {0: before, 1: before + GAIN * (1 - before), -1: before * (1 - LOSS)}[direction]


def steady(chance, direction):
    """Most cases always pass or always fail. The change moves a few cases all the way."""
    before = chance.betavariate(0.1, 0.05)
    is_moved = chance.random() < {0: 0, 1: GAIN, -1: LOSS}[direction]
    return before, float(direction > 0) if is_moved else before


class Suite:
    def __init__(self, chance, model, directions):
        self._chance = chance
        self._cases = {
            split: [model(chance, direction) for _ in range(size)]
            for (split, size), direction in zip(SIZES.items(), directions, strict=True)
        }
        self._scores = {split: {str(n): ([], []) for n in range(size)} for split, size in SIZES.items()}

    def measure(self, split, trials):
        for rates, arms in zip(self._cases[split], self._scores[split].values(), strict=True):
            for rate, scores in zip(rates, arms, strict=True):
                scores += [float(self._chance.random() < rate) for _ in range(trials - len(scores))]
        return self._scores[split]


def of_stored_runs(trials):
    """As the commands decide: one look at that many trials, held to its interval."""
    return lambda suite: gain_verdict({split: suite.measure(split, trials) for split in SIZES})


def by_classic_rule(suite):
    scores = {split: suite.measure(split, 1) for split in SIZES}
    return ClassicRule().decide(scores["train"], *(Evidence.of(split, scores[split]) for split in SIZES))


def simulate(rule, model, change, repeats):
    """The share of each decision."""
    chance, decisions = random.Random(2026), Counter()
    for _ in range(repeats):
        decisions[rule(Suite(chance, model, CHANGES[change])).decision] += 1 / repeats
    return decisions


def stored_runs():
    print("| Model | True change | Trials | KEEP | REVERT | OVERFIT | INCONCLUSIVE |\n|---|---|---|---|---|---|---|")
    for model, change, trials in product((noisy, steady), CHANGES, (1, 4)):
        found = simulate(of_stored_runs(trials), model, change, 1000)
        shares = " | ".join(f"{found[name]:.1%}" for name in ("KEEP", "REVERT", "OVERFIT", "INCONCLUSIVE"))
        print(f"| {model.__name__} | {change} | {trials} | {shares} |", flush=True)


def main():
    stored_runs()
    print("\n| Model | True change | The classic rule keeps |\n|---|---|---|")
    for model, change in product((noisy, steady), CHANGES):
        print(f"| {model.__name__} | {change} | {simulate(by_classic_rule, model, change, 4000)['KEEP']:.1%} |")
