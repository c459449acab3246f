"""The alarm and the pace of the budget, which are pure. `tests/benchmarks/alarm.py` has the full simulation."""

import random

from casewright.statistics.alarm import Level, observe
from casewright.traces.monitoring.pacing import DAY, HOUR, Pace
from tests.benchmarks.alarm import false_alarms, rises


def traffic(*stretches, seed=1):
    """Of (rate, days), with 200 a day. The time is the day."""
    chance, rates = random.Random(seed), [rate for rate, days in stretches for _ in range(days * 200)]
    return [(at / 200, chance.random() < rate) for at, rate in enumerate(rates)]


def test_a_small_simulation_agrees_with_the_targets():
    """It is too small to prove them. A rule that just meets them keeps these bounds 97 times in 100."""
    alarms, judged = false_alarms(0.05, 5)
    assert alarms * 5 <= 10 and 190 <= judged <= 200
    assert rises(0.05, 0.15, 14, 10, forks=5)[0] * 50 >= 41


def test_each_rise_gives_one_alarm_that_says_when_it_began():
    level, found = observe(Level(), traffic((0.05, 7), (0.2, 10), (0.05, 5), (0.2, 3), (0.6, 2)), 200)
    assert [round(one.since) for one in found] == [7, 22, 25]
    assert 0.04 < level.rise.before.value < 0.06


def test_a_mended_failure_that_returns_is_a_rise():
    for seed in range(5):
        mended, _ = observe(Level(), traffic((0.3, 20), (0.03, 5), seed=seed), 200)
        assert len(observe(mended, traffic((0.2, 2), seed=seed + 5), 200)[1]) == 1


def test_how_often_it_is_looked_at_changes_nothing():
    seen, level, found = traffic((0.05, 40), (0.3, 2), (0.05, 3)), Level(), []
    for one in seen:
        level, more = observe(level, [one], 200)
        found += more
    assert found and (level, found) == observe(Level(), seen, 200)


def test_one_failure_after_none_is_no_alarm_and_several_are():
    calm = traffic((0, 5))
    assert [len(observe(Level(), calm + [(5, True)] * count, 200)[1]) for count in (1, 8, 500)] == [0, 1, 1]
    assert observe(Level(), traffic((1, 5)), 200)[1] == []


def test_a_surge_leaves_budget_for_every_later_hour():
    chance, left, judged = random.Random(1), 240, []
    for hour in range(24):
        chances = [chance.random() for _ in range(20_000 if hour == 0 else 500)]
        share = Pace(DAY + (hour + 0.9) * HOUR, None).share(chances, 100, 240, left)
        judged.append(sum(one < share for one in chances))
        left -= judged[-1]
    assert left >= 0 and min(judged) >= 3


def test_a_look_once_a_day_has_the_whole_budget():
    chances = [n / 1000 for n in range(1000)]
    assert Pace(2 * DAY + 60, DAY + 58).share(chances, 1000, 200, 200) == 0.2
