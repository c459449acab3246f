"""Whether a draft tests an instruction: it must pass with it and fail without it, more surely than luck allows."""

from collections.abc import Sequence
from dataclasses import dataclass

PAIRS_NEEDED = (4, 6, 8)
"""By the number of trials that went the wrong way. A draft that the instruction makes no difference to is luckiest
when it passes half of the time, and is then kept less than once in a hundred."""


@dataclass(frozen=True)
class Proof:
    """Whether each trial passed. A pair is a trial with the instruction, and one without."""

    with_it: Sequence[bool] = ()
    without: Sequence[bool] = ()

    @property
    def _misses(self) -> int:
        return self.with_it.count(False) + self.without.count(True)

    @property
    def is_refuted(self) -> bool:
        return self._misses >= len(PAIRS_NEEDED)

    @property
    def is_proven(self) -> bool:
        return not self.is_refuted and len(self.with_it) >= PAIRS_NEEDED[self._misses]

    @property
    def flaw(self) -> str:
        """Of a draft that is refuted."""
        if not self.without.count(True):
            return "fails even with the instruction"
        return "passes by chance" if self.with_it.count(False) else "passes without the instruction"

    def after(self, with_it: bool, without: bool) -> "Proof":
        return Proof((*self.with_it, with_it), (*self.without, without))

    def __str__(self) -> str:
        passed = f"passed {sum(self.with_it)} of {len(self.with_it)} trials"
        return f"As drafted, it {passed} with the instruction, and {sum(self.without)} without."
