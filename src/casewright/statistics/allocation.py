"""Sharing people's grades between the trials that a judge passed and those that it failed. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class JudgedStratum:
    """The trials of which the judge said one thing."""

    size: int
    verdicts: Sequence[bool]
    """People's, on a random draw of them."""
    left: int
    """How many could still be drawn."""
    stranded: int = 0
    """Of those, how many are graded already. They wait on an earlier trial that was skipped, or whose grade lapsed."""
    repeats: Sequence[int] = ()
    """For each different reply among the verdicts, how many of them are of it."""

    @property
    def worth(self) -> float:
        """Of one verdict as evidence, by Kish's effective size: repeats weigh in the rate, but make it no surer."""
        return sum(self.repeats) / sum(times**2 for times in self.repeats) if self.repeats else 1.0

    def turn_of(self, draw: int) -> float:
        """When its draw of that number, from 0, is due. Lower is sooner.

        This is Neyman's allocation: in proportion to size and spread. Two passes and two fails are added, so that a
        stratum whose first few grades all agree is not starved.
        """
        rate = (sum(self.verdicts) + 2) / (len(self.verdicts) + 4)
        return (draw + 0.5) / (self.size * math.sqrt(rate * (1 - rate)))

    def projected(self, more: int) -> list[bool]:
        """Its verdicts, if that many more go as these have."""
        rate = (sum(self.verdicts) + 0.5) / (len(self.verdicts) + 1)
        passes = round(rate * more)
        return [*self.verdicts, *[True] * passes, *[False] * (more - passes)]


def draws(strata: Sequence[JudgedStratum]) -> list[int]:
    """For each further grade in turn, the position of the stratum that it should come from."""
    due = ((one.turn_of(len(one.verdicts) + n), at) for at, one in enumerate(strata) for n in range(one.left))
    return [at for _, at in sorted(due)]
