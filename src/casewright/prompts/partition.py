"""Splitting cases into train and test: seeded, stratified, and never through a group of near-duplicates."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from casewright.base.errors import UsageError
from casewright.dataset.similarity import near_duplicates


@dataclass(frozen=True)
class Splittable:
    id: str
    label: str
    text: str


@dataclass(frozen=True)
class Partition:
    test: set[str]
    together: list[list[str]]
    """The near-duplicates, which are on one side."""


def split_cases(
    items: Sequence[Splittable], *, test_share: float, seed: int, forced: Collection[str] = ()
) -> Partition:
    """`forced` go to test, with their near-duplicates, and count towards its share of their label."""

    def luck(name: str) -> bytes:
        return hashlib.sha256(f"{seed} {name}".encode()).digest()

    together = [[items[position] for position in group] for group in near_duplicates([item.text for item in items])]
    grouped = {item.id for group in together for item in group}
    groups = together + [[item] for item in items if item.id not in grouped]
    groups.sort(key=lambda group: min(luck(item.id) for item in group))

    sizes = Counter(item.label for item in items)
    room = {label: int(size * test_share) for label, size in sizes.items()}
    by_remainder = sorted(
        sizes, key=lambda label: (sizes[label] == 1, room[label] - sizes[label] * test_share, luck(label))
    )
    for label in by_remainder[: max(1, round(len(items) * test_share)) - sum(room.values())]:
        room[label] += 1

    test: set[str] = set()
    for group in sorted(groups, key=lambda group: not any(item.id in forced for item in group)):
        needs = Counter(item.label for item in group)
        if any(item.id in forced for item in group) or all(room[label] >= count for label, count in needs.items()):
            test |= {item.id for item in group}
            room |= {label: room[label] - count for label, count in needs.items()}
    if not test and len(groups) > 1:
        test = {item.id for item in min(groups, key=len)}
    if not 0 < len(test) < len(items):
        cause = f"{len(items)} cases, of which {len(groups)} are distinct, cannot fill both train and test"
        raise UsageError(cause, remedy="Take more cases, with different wordings.")
    return Partition(test, [[item.id for item in group] for group in together])
