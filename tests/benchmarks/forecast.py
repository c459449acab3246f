"""The calls that a round is forecast to take, beside what simulated rounds of the product's gate take."""

import random
from itertools import product
from statistics import fmean, median

from casewright.gate.tuning import MOST_TRIALS, likely_trials
from tests.benchmarks.tuning import Noisy, Steady, Tuning, whole

EDITS = (-10, 0, 5, 10)


def calls_taken(train, repeats, seed=2027):
    """Over both models and every edit, with three test cases for each seven of train."""
    chance, calls = random.Random(seed), []
    for model, points, _ in product((Noisy, Steady), EDITS, range(repeats)):
        tuning = Tuning(chance, model, whole, train * 3 // 7, train)
        tuning.attempt(points, points)
        calls.append(tuning.calls)
    return calls


def main():
    print("| Train cases | At most | Forecast | Median | Mean | Within twice the forecast |\n" + "|---" * 6 + "|")
    for train in (14, 21, 50, 100, 210, 500):
        calls, likely = calls_taken(train, 25), 2 * train * likely_trials(train)
        figures = 2 * MOST_TRIALS * (train + train * 3 // 7), likely, median(calls), fmean(calls)
        within = fmean(one <= 2 * likely for one in calls)
        print(f"| {train} | {' | '.join(f'{one:,.0f}' for one in figures)} | {within:.0%} |")
