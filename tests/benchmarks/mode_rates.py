"""The bias of a failure mode's rate, and the coverage of its interval, when traces are judged unevenly."""

import random
from statistics import fmean, stdev
from types import SimpleNamespace

from casewright.runs.modes.definitions import FailureMode
from casewright.runs.modes.findings import Finding, Findings
from casewright.traces.modes.counts import ModeCount
from casewright.traces.modes.detection import draw_made, is_waiting
from casewright.traces.reading.rows import Row

MODE = FailureMode("mode", line="Is free of it")


class Traffic:
    """A batch in memory. The draws and the rate are the product's own."""

    def __init__(self, seed, wrong=0.0):
        self.random, self.wrong = random.Random(seed), wrong
        self.rows, self.truth, self.risk, self.findings = [], {}, {}, {"b": Findings()}

    def arrive(self, size, rate):
        names = [str(len(self.rows) + number) for number in range(size)]
        rows = [Row("b", one, one, None, {}, None, None, False, None, self.random.random()) for one in names]
        self.truth |= {one: self.random.random() < rate for one in names}
        self.risk |= dict.fromkeys(names, rate)
        self.rows += rows
        return rows

    def count(self, rows=None, calls=None, share=1):
        pool, own = sorted(rows or self.rows, key=lambda row: row.chance), self.findings["b"]
        waiting = [row for row in pool if row.chance < share and is_waiting(own, row)]
        for row in waiting[:calls]:
            found = self.truth[row.attempt] != (self.random.random() < self.wrong)
            own.add(Finding(fingerprint="", attempt=row.attempt, found=found))
        chance, raised = draw_made(pool, waiting, self.findings, share)
        own.add(Finding(fingerprint="", chance=chance, attempts=tuple(raised.get("b", ()))))

    def counted(self, grades=0):
        rows = sorted(self.rows, key=lambda row: row.chance)
        graded = {("b", row.attempt): [MODE.name] * self.truth[row.attempt] for row in rows[:grades]}
        count = ModeCount(MODE, [SimpleNamespace(name="b")], lambda: rows, graded)
        vars(count)["findings"] = self.findings
        return count


def growing(traffic):
    """50 counted, 50 more imported, 10 counted"""
    traffic.arrive(50, 0.6)
    traffic.count()
    traffic.arrive(50, 0.16)
    traffic.count(calls=10)


def scoped(traffic):
    """Counts within two overlapping scopes, then of all"""
    early, paid, late = traffic.arrive(300, 0.05), traffic.arrive(100, 0.5), traffic.arrive(200, 0.2)
    traffic.count(paid, calls=60)
    traffic.count(paid + late, calls=40)
    traffic.count(early + paid + late, calls=30)


def watched(traffic):
    """A share that varies by day, and is highest on the worst days"""
    for size, rate, share in [(300, 0.05, 0.1), (60, 0.4, 0.8), (200, 0.1, 0.2), (80, 0.3, 0.5), (400, 0.05, 0.05)]:
        traffic.count(traffic.arrive(size, rate), share=share)


def polled(traffic):
    """A new share for every ten traces"""
    for _ in range(60):
        share = traffic.random.uniform(0.05, 0.5)
        traffic.count(traffic.arrive(10, share), share=share)


SCENARIOS = [growing, scoped, watched, polled]


def simulate(scenario, repeats, wrong=0.0, grades=0):
    """Errors are against the rate of the process that made the traffic."""
    errors, pooled, covered = [], [], []
    for seed in range(repeats):
        scenario(traffic := Traffic(seed, wrong))
        count, truth = traffic.counted(grades), fmean(traffic.risk.values())
        value, (low, high) = count.corrected if grades else (count.rate.value, count.rate.interval)
        errors.append(value - truth)
        pooled.append(count.rate.hits / count.rate.total - truth)
        covered.append(low <= truth <= high)
    error = stdev(errors) / repeats**0.5
    return {"bias": fmean(errors), "error": error, "pooled": fmean(pooled), "coverage": fmean(covered)}


def main(repeats=2000):
    runs = [(one.__doc__, simulate(one, repeats)) for one in SCENARIOS]
    runs.append(("The share by day, a judge wrong 1 time in 10, and 40 grades", simulate(watched, repeats, 0.1, 40)))
    for title, found in runs:
        bias = f"{100 * found['bias']:+.2f} ± {100 * found['error']:.2f} points"
        print(f"{title}: {bias} (unweighted {100 * found['pooled']:+.1f}), coverage {found['coverage']:.1%}")


if __name__ == "__main__":
    main()
