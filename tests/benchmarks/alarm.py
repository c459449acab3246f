"""False alarms and missed rises of `traces watch`, with 1,000 traces a day and a budget of 200.

The share is drawn and the alarm raised by the functions that the command calls. Only the traffic and the judge, which
is never wrong, are simulated. Traffic is three times as heavy at noon as at midnight, and is looked at every hour.
"""

import random
from math import cos, tau

from casewright.statistics.alarm import Level, observe
from casewright.traces.monitoring.pacing import DAY, HOUR, Pace, with_arrivals
from tests.benchmarks._measuring import verdict

TRACES, BUDGET = 1000, 200
_WEIGHTS = [2 - cos(tau * hour / 24) for hour in range(24)]
HOURLY = [round(TRACES * sum(_WEIGHTS[: n + 1]) / 48) - round(TRACES * sum(_WEIGHTS[:n]) / 48) for n in range(24)]


class Traffic:
    def __init__(self, chance):
        self.chance, self.level, self.hours = chance, Level(), {}
        self.hour, self.left, self.judged = 24, BUDGET, 0

    def run(self, rate, hours):
        """The hours, from 1, in which an alarm was raised."""
        alarms, draw = [], self.chance.random
        for passed in range(1, hours + 1):
            chances = [draw() for _ in range(HOURLY[self.hour % 24])]
            self.hours = with_arrivals(self.hours, [self.hour * HOUR] * len(chances))
            now, per_day = (self.hour + 1) * HOUR - 1, sum(self.hours.values())
            self.left = BUDGET if now % DAY < HOUR else self.left
            share = Pace(now, now - HOUR).share(chances, per_day, BUDGET, self.left)
            seen = [(now, draw() < rate) for one in chances if one < share]
            self.level, rises = observe(self.level, seen, min(per_day, BUDGET))
            self.hour, self.left, self.judged = self.hour + 1, self.left - len(seen), self.judged + len(seen)
            alarms += [passed] * len(rises)
        return alarms


def false_alarms(rate, repeats):
    """In 100 days, from a start with no baseline; and the traces judged a day."""
    chance = random.Random(f"calm {rate}")
    watched = [Traffic(chance) for _ in range(repeats)]
    alarms = sum(len(one.run(rate, 100 * 24)) for one in watched)
    return alarms / repeats, sum(one.judged for one in watched) / repeats / 100


def rises(before, after, days, repeats, forks=10):
    """The share that was caught within a day, the median hours, and the share with a second alarm in three days."""
    chance, delays, repeated = random.Random(f"rise {before} {after} {days}"), [], 0
    for _ in range(repeats):
        (calm := Traffic(chance)).run(before, days * 24 + chance.randrange(24))
        for _ in range(forks):
            vars(risen := Traffic(chance)).update(vars(calm))
            alarms = risen.run(after, 3 * 24)
            delays.append(alarms[0] if alarms else float("inf"))
            repeated += len(alarms) > 1
    return sum(one <= 24 for one in delays) / len(delays), sorted(delays)[len(delays) // 2], repeated / len(delays)


def calm_table():
    print("| Baseline | False alarms in 100 days | Judged a day | At most 1 |\n|---|---|---|---|")
    for rate in (0.01, 0.05, 0.1, 0.2, 0.3):
        alarms, judged = false_alarms(rate, 80)
        print(f"| {rate:.0%} | {alarms:.2f} | {judged:.0f} | {verdict(alarms <= 1)} |", flush=True)


def rise_table():
    print("\n| Rise | Days of baseline | Within a day | Median hours | Second alarm |\n|---|---|---|---|---|")
    for before, after, days in [*((0.05, 0.15, days) for days in (14, 7, 3, 1)), (0.05, 0.1, 14)]:
        caught, hours, repeated = rises(before, after, days, 400, forks=4)
        print(f"| {before:.0%} to {after:.0%} | {days} | {caught:.1%} | {hours} | {repeated:.1%} |", flush=True)


def main():
    calm_table()
    rise_table()
