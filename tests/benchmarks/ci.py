"""The product's check of a build against its baseline, on 100 simulated cases."""

import random
from statistics import fmean

from casewright.statistics.regression import compare_with_baseline, measure_baseline
from tests.benchmarks._measuring import verdict
from tests.benchmarks._models import MODELS

SEED, REPEATS, CASES = 2026, 4000, 100


class Build:
    def __init__(self, chance, chances):
        self._chance, self._chances = chance, chances
        self._passes = {case: [] for case in chances}

    @property
    def calls(self):
        return sum(map(len, self._passes.values()))

    def measure(self, wanted):
        for case, trials in wanted.items():
            own = self._passes[case]
            own += [self._chance.random() < self._chances[case] for _ in range(trials - len(own))]
        return self._passes


def simulate(model, move, repeats=REPEATS):
    """The share of builds that fail, and the mean calls of a build and of a baseline. Each has its own baseline."""
    chance, rows = random.Random(SEED), []
    for _ in range(repeats):
        cases = {str(number): model(chance, [0, move]) for number in range(CASES)}
        accepted, build = (Build(chance, {case: own[side] for case, own in cases.items()}) for side in (0, 1))
        baseline = measure_baseline(cases, accepted.measure, 1, steady=False)
        rows.append((compare_with_baseline(baseline, build.measure).regressed, build.calls, accepted.calls))
    return [fmean(column) for column in zip(*rows, strict=True)]


def main():
    print("| Model | True change | Builds that fail | Target | Calls | Calls of the baseline |")
    for name, model in MODELS.items():
        for change, move in (("nothing", 0), ("-10 points", -1)):
            failed, calls, accepting = simulate(model, move)
            met = verdict(failed >= 0.9 if move else failed <= 0.02)
            print(f"| {name} | {change} | {failed:.1%} | {met} | {calls:.0f} | {accepting:.0f} |", flush=True)
