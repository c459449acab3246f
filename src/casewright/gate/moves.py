"""The cases that an edit fixed and broke, which a verdict on its net gain would otherwise hide."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from casewright.base.text import counted, one_line, percent
from casewright.files.formats.models import Record
from casewright.runs.scores import by_majority
from casewright.statistics.intervals import gain_interval
from casewright.statistics.permutation import Trials

MOST_NAMED = 5
SMALLEST_CLASS = 3
"""Fewer cases say nothing of a class, and are named as cases."""

Passes = Mapping[str, Trials]
"""By the case's name, 1 for each trial that passed."""


class FallenClass(Record):
    name: str
    cases: int
    base: float
    candidate: float

    def __str__(self) -> str:
        fall = f"from {percent(self.base)} to {percent(self.candidate)}"
        return f"{one_line(self.name, 60)} ({counted(self.cases, 'case')}) fell {fall}"


class Totals(Record):
    fixed: int
    broken: int


class Moves(Record):
    """Of train. Of test there are only totals, since its cases stay hidden."""

    fixed: list[str]
    broken: list[str]
    flipping: int
    """How many of the broken ones both passed and failed under one prompt."""
    classes: list[FallenClass]
    """Those that clearly fell, the greatest fall first."""
    test: Totals | None

    @classmethod
    def of(cls, train: Passes, test: Passes | None = None, classes: Mapping[str, str | None] | None = None) -> "Moves":
        fixed, broken = _moved(train)
        broken.sort(key=lambda name: fmean(train[name][1]) - fmean(train[name][0]))  # The surest are named first.
        totals = Totals(fixed=len((own := _moved(test))[0]), broken=len(own[1])) if test else None
        fallen = sorted(_fallen(train, classes or {}, set(broken)), key=lambda one: one.candidate - one.base)
        flipping = sum(any(len(set(arm)) > 1 for arm in train[name]) for name in broken)
        return cls(fixed=fixed, broken=broken, flipping=flipping, classes=fallen, test=totals)

    def told(self, *, has_test: bool = True) -> str:
        """Without test cases, nothing is called train."""
        names = [one_line(name, 60) for name in self.broken[:MOST_NAMED]]
        said = f"{'On train it' if has_test else 'It'} {_counts(len(self.fixed), len(self.broken))}"
        said += f": {', '.join(names)}{_more(len(self.broken))}." if names else "."
        if self.flipping:
            verb = "flips" if self.flipping == 1 else "flip"
            said += f" Of the broken, {self.flipping:,} {verb} between trials, and so may be chance."
        if self.classes:
            said += f" The class {'; '.join(map(str, self.classes[:MOST_NAMED]))}{_more(len(self.classes))}."
        return said + (f" On test it {_counts(self.test.fixed, self.test.broken)}." if self.test else "")


def _counts(fixed: int, broken: int) -> str:
    return f"fixed {counted(fixed, 'case') if fixed else 'no case'} and broke {f'{broken:,}' if broken else 'none'}"


def _more(count: int) -> str:
    return f", and {count - MOST_NAMED:,} more" if count > MOST_NAMED else ""


def _moved(passes: Passes) -> tuple[list[str], list[str]]:
    """As `runs compare` and blame count them: a case passes when most of its trials do."""
    states = {name: (by_majority(old), by_majority(new)) for name, (old, new) in passes.items()}
    fixed, broken = ([name for name in states if states[name] == way] for way in ((False, True), (True, False)))
    return fixed, broken


def _fallen(passes: Passes, classes: Mapping[str, str | None], broken: set[str]) -> Iterator[FallenClass]:
    """By the standard that shows a whole run to be worse, or because every case broke."""
    members: dict[str | None, list[str]] = {}
    for case in passes:
        members.setdefault(classes.get(case), []).append(case)
    for name, cases in members.items():
        if not (name and SMALLEST_CLASS <= len(cases) < len(passes)) or broken.isdisjoint(cases):
            continue
        own = [passes[case] for case in cases]
        if broken.issuperset(cases) or gain_interval(own)[1] < 0:
            base, candidate = (fmean(fmean(one[side]) for one in own) for side in (0, 1))
            yield FallenClass(name=name, cases=len(cases), base=base, candidate=candidate)
