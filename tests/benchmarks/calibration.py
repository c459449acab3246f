"""How often the corrected pass rate's interval holds the truth, beside the judge's own."""

import random

from casewright.statistics.intervals import corrected_estimate, wilson

TRIALS, GRADED = 1000, 50
JUDGES = {"lenient": (0.95, 0.70), "harsh": (0.75, 0.95), "good": (0.95, 0.95), "poor": (0.70, 0.60)}


def coverage(true_rate, sensitivity, specificity, repeats):
    """The coverage of the corrected interval and of the judge's, and the mean width of the first."""
    chance, corrected, raw, width = random.Random(2026), 0, 0, 0
    for _ in range(repeats):
        truths = [chance.random() < true_rate for _ in range(TRIALS)]
        judged = [chance.random() < (sensitivity if truth else 1 - specificity) for truth in truths]
        graded = chance.sample(range(TRIALS), GRADED)
        rate = sum(judged) / TRIALS
        interval = wilson(rate, TRIALS)
        groups = ([truths[index] for index in graded if judged[index] is said] for said in (True, False))
        _, (low, high) = corrected_estimate(rate, interval, *groups)
        corrected += low <= true_rate <= high
        raw += interval[0] <= true_rate <= interval[1]
        width += high - low
    return corrected / repeats, raw / repeats, width / repeats


def main():
    print("| Judge (sensitivity, specificity) | True rate | Corrected covers | Judge's covers | Corrected width |")
    print("|---|---|---|---|---|")
    for name, (sensitivity, specificity) in JUDGES.items():
        for true_rate in (0.3, 0.6, 0.9):
            corrected, raw, width = coverage(true_rate, sensitivity, specificity, repeats=4000)
            judge = f"{name} ({sensitivity:.2f}, {specificity:.2f})"
            print(f"| {judge} | {true_rate:.0%} | {corrected:.1%} | {raw:.1%} | {width * 100:.0f} points |")
