"""Whole tunings through the product's gate, beside the gate for one comparison, on 70 simulated train cases."""

import random
from collections import Counter
from statistics import fmean

from casewright.gate.comparison import ComparisonPolicy
from casewright.gate.evidence import Evidence
from casewright.gate.loop import Look, conclude
from casewright.gate.tuning import ErrorBudget, TuningGate
from casewright.prompts.suites.registry import BASELINE_TRIALS
from tests.benchmarks._measuring import verdict

SEED, REPEATS, TRAIN, ROUNDS = 2026, 1000, 70, 10
# Both models pass two thirds of trials, so closing 30% of the gap gains 10 points and losing 15% costs 10.
GAIN, LOSS = 0.3, 0.15


class Noisy:
    """A change moves every case a little."""

    shape = 2, 1

    @staticmethod
    def moved(rate, goal, share, chance):
        return rate + share * (goal - rate)


class Steady:
    """Most cases always pass or always fail. A change moves a few cases all the way."""

    shape = 0.1, 0.05

    @staticmethod
    def moved(rate, goal, share, chance):
        return goal if chance.random() < share else rate


class Version:
    """Each case's chance of passing, and the trials that have been made of it."""

    def __init__(self, rates):
        self.rates = rates
        self.scores = {split: [[] for _ in own] for split, own in rates.items()}

    def grow(self, split, trials, chance):
        """Gives the number of calls."""
        missing = max(0, trials - len(self.scores[split][0]))
        for rate, scores in zip(self.rates[split], self.scores[split], strict=True):
            scores += [float(chance.random() < rate) for _ in range(missing)]
        return missing * len(self.rates[split])


class Tuning:
    """As `prompt try` has it: a baseline, and then rounds that measure the best afresh."""

    def __init__(self, chance, model, decide, test_cases=30, train_cases=TRAIN):
        self.chance, self.model, self.decide, self.calls = chance, model, decide, 0
        self.has_won = False
        sizes = {"train": train_cases, "test": test_cases}
        self.best = Version({key: [chance.betavariate(*model.shape) for _ in range(n)] for key, n in sizes.items()})
        self.error_budget = ErrorBudget()
        for split in sizes:
            self.best.grow(split, BASELINE_TRIALS, chance)

    def attempt(self, train=0, test=0):
        """One round, with an edit that is worth that many points on each split."""
        changes = zip(self.best.rates.items(), (train, test), strict=True)
        candidate = Version({split: [self._moved(one, by) for one in rates] for (split, rates), by in changes})

        best = self.best if self.decide is single else Version(self.best.rates)

        def measure(split, trials):
            self.calls += best.grow(split, trials, self.chance) + candidate.grow(split, trials, self.chance)
            pairs = zip(best.scores[split], candidate.scores[split], strict=True)
            return {str(n): (old[:trials], new[:trials]) for n, (old, new) in enumerate(pairs)}

        found = self.decide(measure, self.error_budget)
        kept = found.decision == "KEEP"
        self.error_budget = ErrorBudget(self.error_budget.rounds + 1)
        self.best = candidate if kept else self.best
        self.has_won |= found.test is not None
        return kept

    def _moved(self, rate, points):
        goal, share = (1, GAIN) if points > 0 else (0, LOSS)
        return self.model.moved(rate, goal, share * abs(points) / 10, self.chance) if points else rate


def whole(measure, error_budget):
    return TuningGate(measure, error_budget).decide()


def single(measure, error_budget):
    """What a tuning would do if each round were a comparison of its own, with trials added in stages."""

    def looks(split):
        for trials in (1, 2, 4, 8) if split == "train" else (2, 4, 8):
            yield Look(scores := measure(split, trials), Evidence.of(split, scores), is_last=trials == 8)

    return conclude(ComparisonPolicy(), looks).verdict("")


def useless_rounds(model, decide, repeats, seed=SEED):
    """Ten rounds that change nothing, and then one that gains 10 points."""
    chance, totals = random.Random(seed), Counter()
    for _ in range(repeats):
        tuning = Tuning(chance, model, decide)
        totals["false"] += sum(tuning.attempt() for _ in range(ROUNDS)) > 0
        totals["won"] += tuning.has_won
        totals["calls"] += tuning.calls / ROUNDS
        totals["late"] += tuning.attempt(10, 10)
    return {name: total / repeats for name, total in totals.items()}


def first_round(model, decide, repeats, train, test, test_cases=30, seed=SEED):
    """The share kept, and the mean number of calls."""
    chance = random.Random(seed)
    tunings = (Tuning(chance, model, decide, test_cases) for _ in range(repeats))
    kept, calls = zip(*((one.attempt(train, test), one.calls) for one in tunings), strict=True)
    return fmean(kept), fmean(calls)


def figures(model, decide):
    idle = useless_rounds(model, decide, REPEATS)
    gained, calls = first_round(model, decide, REPEATS, 10, 10)
    others = {
        "Train +10 alone kept, 30 test cases": (10, 0),
        "Train +10 alone kept, 6 test cases": (10, 0, 6),
        "+10 kept, 6 test cases": (10, 10, 6),
        "+5 kept": (5, 5),
        "Train +10, test -10 kept": (10, -10),
    }
    return {
        "Any KEEP in ten useless rounds": idle["false"],
        "Any win on train in those rounds": idle["won"],
        "Calls in a useless round": idle["calls"],
        "+10 kept in round 1": gained,
        "Calls in that round": calls,
        "+10 kept in round 11": idle["late"],
    } | {name: first_round(model, decide, REPEATS, *change)[0] for name, change in others.items()}


def main():
    print("| Model | Figure | A tuning's gate | Each round alone | Target |\n|---|---|---|---|---|")
    for model, most_calls in ((Noisy, 450), (Steady, 250)):
        ours, alone = figures(model, whole), figures(model, single)
        ranges = {
            "Any KEEP in ten useless rounds": (0, 0.05),
            "Calls in a useless round": (0, most_calls),
            "+10 kept in round 1": (0.93, 1),
            "+10 kept in round 11": (0.93, 1),
            "Train +10 alone kept, 30 test cases": (0, alone["Train +10 alone kept, 30 test cases"] / 2),
        }
        for name, figure in ours.items():
            shown = (f"{one:.0f}" if name.startswith("Calls") else f"{one:.1%}" for one in (figure, alone[name]))
            met = verdict(ranges[name][0] <= figure <= ranges[name][1]) if name in ranges else ""
            print(f"| {model.__name__.lower()} | {name} | {' | '.join(shown)} | {met} |", flush=True)
