"""How often the corrected pass rate's interval holds the truth after a tuning, and with the narrowing queue."""

import random
from statistics import fmean

from casewright.judges.splits import part_of
from casewright.statistics.allocation import JudgedStratum, draws
from casewright.statistics.intervals import corrected_estimate, wilson

TRIALS, GRADED_BEFORE, GRADED_AFTER, REPEATS = 1000, 100, 50, 2000
JUDGES = {"lenient": (0.99, 0.70), "harsh": (0.75, 0.95), "good": (0.95, 0.95), "poor": (0.70, 0.60)}
DESIGNS = {  # The tuning's grades, whether they are set aside, and the queue of the later grades.
    "random": (0, True, "random"),
    "narrowing": (0, True, "narrowing"),
    "tuned, random": (GRADED_BEFORE, True, "random"),
    "tuned, narrowing": (GRADED_BEFORE, True, "narrowing"),
    "tuned, nothing set aside": (GRADED_BEFORE, False, "random"),
}


def narrowed(frames, sizes, taken):
    """How many of each stratum are graded, when the queue is ordered anew after every grade."""
    for _ in range(GRADED_AFTER):
        strata = [
            JudgedStratum(size, frame[:count], int(count < len(frame)))
            for frame, size, count in zip(frames, sizes, taken, strict=True)
        ]
        taken[draws(strata)[0]] += 1
    return taken


def interval(truths, judged, used, design):
    """The trials are in the order of the draw. A tuned judge is at its worst: it has every used grade by heart."""
    before, sets_aside, queue = design
    judged = [truths[at] if at < before and at in used else said for at, said in enumerate(judged)]
    frame = [at for at in range(TRIALS) if not (sets_aside and at < before and at in used)]
    frames = [[truths[at] for at in frame if judged[at] is said] for said in (True, False)]
    drawn = [judged[at] for at in frame if at < before + (GRADED_AFTER if queue == "random" else 0)]
    taken, passes = [drawn.count(True), drawn.count(False)], sum(judged)
    taken = narrowed(frames, [passes, TRIALS - passes], taken) if queue == "narrowing" else taken
    samples = (frame[:count] for frame, count in zip(frames, taken, strict=True))
    return corrected_estimate(passes / TRIALS, wilson(passes / TRIALS, TRIALS), *samples)


def main():
    print(f"| Judge | True rate | {' | '.join(DESIGNS)} |\n|---|---|{'---|' * len(DESIGNS)}")
    worst_bias = dict.fromkeys(DESIGNS, 0)
    for name, (sensitivity, specificity) in JUDGES.items():
        for rate in (0.3, 0.6, 0.9):
            chance, found = random.Random(2026), {design: [] for design in DESIGNS}
            for repeat in range(REPEATS):
                truths = [chance.random() < rate for _ in range(TRIALS)]
                judged = [chance.random() < (sensitivity if truth else 1 - specificity) for truth in truths]
                used = {at for at in range(GRADED_BEFORE) if part_of(f"{repeat} {at}") != "unseen"}
                for design, plan in DESIGNS.items():
                    found[design].append(interval(truths, judged, used, plan))
            cells = []
            for design, own in found.items():
                covers = fmean(low <= rate <= high for _, (low, high) in own)
                cells.append(f"{covers:.1%} ({fmean(high - low for _, (low, high) in own) * 100:.1f})")
                worst_bias[design] = max(worst_bias[design], abs(fmean(estimate for estimate, _ in own) - rate))
            print(f"| {name} ({sensitivity:.2f}, {specificity:.2f}) | {rate:.0%} | {' | '.join(cells)} |", flush=True)
    print(f"| The largest bias, in points | | {' | '.join(f'{bias * 100:.1f}' for bias in worst_bias.values())} |")
