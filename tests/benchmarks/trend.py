"""How often a trend finds a change where there is none, and finds one where there is."""

import random

from casewright.statistics.trend import Moments, Point, Trend

SERIES = 1000


def rates(chance, truths, sizes):
    sizes = [chance.choice(sizes) for _ in truths]
    hits = [sum(chance.random() < truth for _ in range(size)) for truth, size in zip(truths, sizes, strict=True)]
    points = [Point.of_rate(str(day), hits[day] / size, None, size) for day, size in enumerate(sizes)]
    return Trend.of(points, is_rate=True)


def means(chance, scales, sizes):
    """Log-normal, with a tail as long as that of latencies: the 99th percentile is ten times the median."""
    days = [[scale * chance.lognormvariate(0, 1) for _ in range(chance.choice(sizes))] for scale in scales]
    moments = [Moments(len(day), sum(day), sum(one * one for one in day)) for day in days]
    return Trend.of([Point.of_mean(str(day), one) for day, one in enumerate(moments)], is_rate=False)


STEADY = {
    "5%, 28 days of 200": (rates, [0.05] * 28, [200]),
    "30%, 90 days of 3 to 100": (rates, [0.3] * 90, [3, 20, 100]),
    "1%, 28 days of 5 to 300": (rates, [0.01] * 28, [5, 300]),
    "30%, 2 releases of 500": (rates, [0.3] * 2, [500]),
    "latency, 28 days of 3 to 200": (means, [1] * 28, [3, 20, 200]),
    "latency, 2 releases of 500": (means, [1] * 2, [500]),
}
CHANGED = {
    "5% to 10%, 28 days of 200": (rates, [0.05] * 14 + [0.1] * 14, [200]),
    "5% to 15%, 28 days of 50": (rates, [0.05] * 14 + [0.15] * 14, [50]),
    "5% to 20% for one day of 200": (rates, [0.05] * 14 + [0.2] + [0.05] * 13, [200]),
    "latency up by half, 28 days of 50": (means, [1] * 14 + [1.5] * 14, [50]),
}
"""Each first changes on day 14."""
WIDTHS = (30, 5, 2)
"""How many traces a period holds, when the same 120 are cut up in several ways."""


def found_by_width(truths, series):
    """For each width, the share of the series in which a change is found."""
    chance, found = random.Random(1), dict.fromkeys(WIDTHS, 0)
    for _ in range(series):
        hits = [chance.random() < truth for truth in truths]
        for width in WIDTHS:
            starts = range(0, len(hits), width)
            points = [Point.of_rate(str(at), sum(hits[at : at + width]) / width, None, width) for at in starts]
            found[width] += bool(Trend.of(points, is_rate=True).changes)
    return {width: count / series for width, count in found.items()}


def simulated(scenario, series):
    """The days of the changes that were found, in each series."""
    chance, (make, *given) = random.Random(1), scenario
    return [[int(one.period) for one in make(chance, *given).changes] for _ in range(series)]


def main():
    for name, scenario in STEADY.items():
        print(f"{name}: a false alarm in {sum(map(bool, simulated(scenario, SERIES))) / SERIES:.1%}", flush=True)
    for name, scenario in CHANGED.items():
        found = simulated(scenario, SERIES)
        near = sum(any(abs(day - 14) <= 1 for day in days) for days in found) / SERIES
        print(f"{name}: found in {sum(map(bool, found)) / SERIES:.1%}, within a day in {near:.1%}", flush=True)
    for name, later in (("5% to 33%", 0.33), ("steady at 5%", 0.05)):
        print(f"{name}, 120 traces, by the traces in a period: {found_by_width([0.05] * 60 + [later] * 60, SERIES)}")
    chance = random.Random(1)
    for size in (5, 20, 200):
        points = means(chance, [1] * SERIES, [size]).points
        covered = sum(one.interval[0] <= 1.6487 <= one.interval[1] for one in points) / SERIES
        print(f"a mean of {size}: the interval holds the truth in {covered:.1%}")
