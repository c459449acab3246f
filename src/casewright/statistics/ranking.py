"""Which arms are shown to be worse than another, and which can no longer win a race. No I/O."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from statistics import NormalDist, fmean

from casewright.statistics.balance import Balance
from casewright.statistics.weighting import weighted_change

FALSE_ALARMS = 0.05
"""The chance that any arm is called behind when all are equally good."""
LONG_SHOT = 0.08
"""An arm is dropped when its chance of finishing first is below this, times the square of the share of trials made."""
FIRST_LOOK = 20
GROWTH = 1.15
LAST_LOOK = 0.85
"""As a share of all trials. Dropping an arm later saves little, and leaves its run unfinished."""

Rates = Mapping[str, Mapping[str, float]]
"""By arm, then by case."""

_NORMAL = NormalDist()
_POINTS = [step / 2 for step in range(-8, 9)]


def arms_behind(rates: Rates, at_best: Rates | None = None, balance: Balance | None = None) -> set[str]:
    """From each arm's pass rate on each case. Any arm might have led any other, so it allows for every pair.

    Where grades are awaited, `rates` are the least that they can be, and an arm must trail even `at_best`.
    """
    pairs = [(arm, other) for arm in rates for other in rates if arm != other]
    at_best, chance = at_best or rates, FALSE_ALARMS / max(1, len(pairs))
    return {arm for arm, other in pairs if _leads(rates[other], at_best[arm], chance, balance)}


def _leads(ahead: Mapping[str, float], behind: Mapping[str, float], chance: float, balance: Balance | None) -> bool:
    """A lead in a balanced sample must also hold when it is weighted back to the dataset."""
    if _chance_of_lead(ahead, behind) >= chance:
        return False
    if balance is None:
        return True
    change = weighted_change(balance, {case: (behind[case], ahead[case]) for case in ahead if case in behind})
    return change is not None and change.interval[0] > 0


def _chance_of_lead(ahead: Mapping[str, float], behind: Mapping[str, float]) -> float:
    """If each case could as well have favoured the other arm. With one trial a case, this is McNemar's test."""
    gaps = [gap for case in ahead if case in behind and (gap := ahead[case] - behind[case])]
    if not gaps:
        return 1
    return _NORMAL.cdf((min(map(abs, gaps)) - sum(gaps)) / math.hypot(*gaps))


def race(
    arms: Collection[str],
    total: int,
    measure: Callable[[Collection[str], int], Mapping[str, Sequence[bool]]],
    may_drop: Callable[[str], bool] = lambda _: True,
) -> Iterator[str]:
    """The arms, as they are dropped. `measure` brings arms up to a number of trials, and gives their outcomes."""
    running = list(arms)
    for made in _looks(total):
        for arm in filter(may_drop, _long_shots(measure(running, made), total)):
            running.remove(arm)
            yield arm
    measure(running, total)


def _looks(total: int) -> Iterator[int]:
    """After how many trials of each arm a race looks at the scores."""
    made = FIRST_LOOK
    while made <= total * LAST_LOOK:
        yield made
        made = math.ceil(made * GROWTH)


def _long_shots(passes: Mapping[str, Sequence[bool]], total: int) -> list[str]:
    """The arms to drop, from their outcomes on the same random part of `total` trials."""
    made = min(map(len, passes.values()), default=0)
    if len(passes) < 2 or made < FIRST_LOOK // 2:
        return []
    rates = {arm: fmean(own) for arm, own in passes.items()}
    # How far an arm's final rate may still lie from its rate so far.
    spread = math.sqrt(_noise(list(passes.values())) / made * (1 - made / total))
    places = {arm: rate / spread for arm, rate in rates.items()}
    leading, least = max(rates.values()), LONG_SHOT * (made / total) ** 2
    return [arm for arm in passes if rates[arm] < leading and _chance_of_winning(arm, places) < least]


def _noise(arms: Sequence[Sequence[bool]]) -> float:
    """The variance of an outcome, less what its arm and its case explain. One is added, so that it is never zero."""
    count, made, passed = len(arms), len(arms[0]), sum(map(sum, arms))
    by_arm = sum(sum(own) ** 2 for own in arms) / made
    by_case = sum(sum(own) ** 2 for own in zip(*arms, strict=True)) / count
    return (passed - by_arm - by_case + passed**2 / (count * made) + 1) / ((count - 1) * (made - 1))


def _chance_of_winning(arm: str, places: Mapping[str, float]) -> float:
    """Each arm ends at its place plus standard normal noise. This integrates over the noise of one."""
    leads = [places[arm] - place for other, place in places.items() if other != arm]
    chances = [math.prod(_NORMAL.cdf(lead + point) for lead in leads) for point in _POINTS]
    return fmean(chances, [_NORMAL.pdf(point) for point in _POINTS])
