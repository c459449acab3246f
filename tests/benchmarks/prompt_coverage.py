"""What `prompt coverage` finds and spends, with 40 instructions, 100 cases and a model that errs 5% of the time.

The search is the command's own, and only the model is simulated. An error turns a pass into a failure, or the reverse.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

from casewright.mutation.coverage.search import Search, states

KEYS, CASES, NOISE = [f"i{n}" for n in range(40)], [f"c{n}" for n in range(100)], 0.05


@dataclass
class Behaviour:
    needs: list = field(default_factory=list)
    """Groups of instructions. One of each must be there."""
    rate: float = 1 - NOISE
    harmed: float = NOISE
    rule: str | None = None
    """It needs them only while this is there."""

    def chance(self, gone):
        return self.harmed if self.rule not in gone and any(gone >= set(one) for one in self.needs) else self.rate


def suite(chance, guarded=24, needy=48, each=1, failing=0, flaky=0, weak=0, twins=0, exceptions=0, shared=False):
    keys, cases = chance.sample(KEYS, len(KEYS)), [Behaviour() for _ in CASES]
    for n, case in enumerate(cases[:needy]):
        case.needs = [[key] for key in [keys[n % guarded], *chance.sample(keys[:guarded], each - 1)]]
        case.harmed = 0.5 if weak else NOISE
    rest = iter(cases[needy:])
    for _ in range(failing):
        next(rest).rate = NOISE
    for n in range(flaky):
        next(rest).rate, cases[n].rate = chance.uniform(0.3, 0.8), chance.uniform(0.6, 0.8)
    for n in range(2 * twins):
        next(rest).needs = [keys[guarded + n // 2 * 2 :][:2]]
    for key in [key for key in keys[guarded:] if key != KEYS[0]][:exceptions]:
        vars(next(rest)).update(needs=[[key]], rule=KEYS[KEYS.index(key) - 1])
    for case in cases if shared else ():
        case.needs = [*case.needs, [keys[0]]]
    return dict(zip(CASES, chance.sample(cases, len(cases)), strict=True))


SUITES = {
    "48 cases guard 24 instructions": {},
    "one case to each of 30": {"guarded": 30, "needy": 30},
    "all 100 cases guard one of 30": {"guarded": 30, "needy": 100},
    "15 cases fail anyway": {"failing": 15},
    "20 cases are flaky": {"flaky": 10},
    "a case guards three": {"needy": 24, "each": 3},
    "every case guards the same one too": {"shared": True},
    "four pairs say the same": {"twins": 4},
    "six are exceptions to a rule": {"exceptions": 6},
    "a guard fails only half the time": {"weak": True},
    "the same, with --thorough": {"weak": True, "thorough": True},
}


def carry_out(search, cases, chance):
    rounds, calls, outcomes = search.rounds(), 0, None
    try:
        while True:
            probes = rounds.send(outcomes)
            outcomes = {one: chance.random() < cases[one.case].chance(one.changed) for one in probes}
            calls += len(probes)
    except StopIteration:
        return calls


def simulated(repeats, thorough=False, **shape):
    total, most = Counter(), 0
    for seed in range(repeats):
        chance = random.Random(seed)
        cases, search = suite(chance, **shape), Search(KEYS, CASES, thorough=thorough)
        most = max(most, calls := carry_out(search, cases, chance))
        found = states(KEYS, search.findings.values())
        true = {(name, key) for name, case in cases.items() for key in KEYS if case.chance({key}) < case.rate}
        named = {(name, key) for name, one in search.findings.items() for key in one.guards}
        guarded = {key for _, key in true}
        total.update((key in guarded, state) for key, state in found.items())
        total.update(guarded=len(guarded), calls=calls, true=len(true), named=len(named), right=len(true & named))
        edited = Search([*KEYS[1:], "new"], CASES, outdated=search.findings)
        for case in cases.values():
            case.needs = [["new" if key == KEYS[0] else key for key in group] for group in case.needs]
        total.update(again=carry_out(edited, cases, chance))
    return {
        "found": total[True, "guarded"] / total["guarded"],
        "wrongly guarded": total[False, "guarded"] / (len(KEYS) * repeats - total["guarded"]),
        "wrongly unguarded": total[True, "unguarded"] / total["guarded"],
        "undecided": (total[True, "undecided"] + total[False, "undecided"]) / (len(KEYS) * repeats),
        "guards named": total["right"] / total["true"],
        "named wrongly": 1 - total["right"] / total["named"],
        "calls": total["calls"] // repeats,
        "most calls": most,
        "after an edit": total["again"] // repeats,
    }


def main(repeats=100):
    for name, shape in SUITES.items():
        figures = simulated(repeats // 10 if "weak" in shape else repeats, **shape).items()
        print(f"{name}:", ", ".join(f"{key} {one:{'.1%' if isinstance(one, float) else ','}}" for key, one in figures))
