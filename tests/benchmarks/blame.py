"""How often `runs blame` names exactly the harmful hunks, and the trials that it takes."""

import random
from statistics import fmean
from typing import NamedTuple

from casewright.mutation.blame.search import Cause, Search

HUNKS, CASES, EDITS = 12, 100, 50
HARMS = {
    "one hunk": lambda a, b: [Cause("alone", frozenset({a}))],
    "two hunks, each with its own cases": lambda a, b: [Cause("alone", frozenset({one})) for one in (a, b)],
    "two hunks, only together": lambda a, b: [Cause("together", frozenset({a, b}))],
    "two hunks, either is enough": lambda a, b: [Cause("either", frozenset({a, b}))],
    "no hunk": lambda a, b: [],
}


class Outcome(NamedTuple):
    is_exact: bool
    """The hunks that are said to break or fix a case are the harmful ones, all and only."""
    trials: int
    moved: int
    misjudged: int
    """Cases that moved and got another cause than their own, or none though they had one."""


def simulated(harm, seed, *, error=0.05, broken=(3, 10), coins=0):
    """A fifth of the cases fail under any prompt, and `coins` pass half of the time. Each run has one trial a case."""
    chance = random.Random(seed)
    causes = HARMS[harm](*chance.sample(range(1, HUNKS + 1), 2))
    truths = [cause for cause in causes for _ in range(chance.randint(*broken))] + ["coin"] * coins + [False] * 20
    truths += [True] * (CASES - len(truths))
    chance.shuffle(truths)

    def passes(case, mix):
        truth = truths[int(case)]
        if truth == "coin":
            return chance.random() < 0.5
        return (not truth.moves(mix) if isinstance(truth, Cause) else truth) != (chance.random() < error)

    runs = {str(case): (passes(case, set()), passes(case, set(range(1, HUNKS + 1)))) for case in range(CASES)}
    search, made = Search(HUNKS, {case: new for case, (old, new) in runs.items() if old != new}, CASES), 0
    while trials := search.next_trials():
        search.record({trial: passes(trial.case, trial.mix) for trial in trials})
        made += len(trials)
    found = search.causes
    is_exact = {one for cause in found.values() for one in cause.hunks} == {one for c in causes for one in c.hunks}
    wrong = sum(
        cause != truths[int(case)] if isinstance(truths[int(case)], Cause) else bool(cause.hunks)
        for case, cause in found.items()
    )
    return Outcome(is_exact, made, len(found), wrong)


def report(name, harm, **conditions):
    edits = [simulated(harm, seed, **conditions) for seed in range(EDITS)]
    trials = [one.trials for one in edits]
    print(
        f"{name}: exactly right in {fmean(one.is_exact for one in edits):.1%}, "
        f"and within two runs too in {fmean(one.is_exact and one.trials <= 2 * CASES for one in edits):.1%}; "
        f"{fmean(trials):.0f} trials, at most {max(trials)}; "
        f"{sum(one.misjudged for one in edits) / sum(one.moved for one in edits):.1%} of cases misjudged",
        flush=True,
    )


def main():
    for harm in HARMS:
        report(harm, harm)
    two = "two hunks, each with its own cases"
    report("two hunks that break one case each", two, broken=(1, 1))
    report("two hunks that break 20 cases each", two, broken=(20, 20))
    report("two hunks, and 10 cases that pass half of the time", two, coins=10)
    report("two hunks, and a model that errs 15% of the time", two, error=0.15)
