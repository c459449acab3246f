"""How many of the dataset's cases each case of an uneven sample stands for. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

from casewright.files.formats.models import Record


class Balance(Record):
    weights: dict[str, float]
    """By case."""
    undrawn: float = 0
    """How many cases are of a kind from which none was drawn, so that the sample says nothing of them."""

    @property
    def population(self) -> float:
        return sum(self.weights.values()) + self.undrawn


def balance_of(kinds: Mapping[str, Hashable], chosen: Collection[str], earlier: Balance | None) -> Balance | None:
    """None for a fair sample. `kinds` is by case, and the cases of one kind were equally likely to be chosen.

    `earlier` is the balance of the saved sample that they were chosen from.
    """
    if earlier is None and (len(chosen) == len(kinds) or len(set(kinds.values())) == 1):
        return None
    own = {case: earlier.weights.get(case, 1) if earlier else 1 for case in kinds}
    whole, drawn = defaultdict[Hashable, float](float), defaultdict[Hashable, float](float)
    for case, kind in kinds.items():
        whole[kind] += own[case]
    for case in chosen:
        drawn[kinds[case]] += own[case]
    undrawn = sum(size for kind, size in whole.items() if kind not in drawn)
    weights = {case: round(own[case] * whole[kinds[case]] / drawn[kinds[case]], 6) for case in chosen}
    return Balance(weights=weights, undrawn=undrawn + (earlier.undrawn if earlier else 0))
