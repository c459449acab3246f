"""Splitting cases into train and test: seeded, stratified, and never through a group of near-duplicates."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Sequence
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
    seen: set[str]
    """The test cases that have been seen, or are near-duplicates of one that has."""


def split_cases(
    items: Sequence[Splittable],
    *,
    test_share: float,
    seed: int,
    forced: Collection[str] = (),
    seen: Collection[str] = (),
) -> Partition:
    """`forced` go to test, with their near-duplicates, and count towards its share of their label.

    `seen` go to test only when the others are too few, so labels give up their exact shares first.
    """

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

    test, wanted = set[str](), sum(room.values())
    in_train = Counter(sizes)

    def take(offered: list[list[Splittable]], fits: Callable[[Counter[str]], bool]) -> None:
        for group in offered:
            if group[0].id not in test and fits(needs := Counter(item.label for item in group)):
                test.update(item.id for item in group)
                room.update({label: room[label] - count for label, count in needs.items()})
                in_train.subtract(needs)

    def has_room(needs: Counter[str]) -> bool:
        return all(room[label] >= count for label, count in needs.items())

    def can_be_spared(needs: Counter[str]) -> bool:
        is_left = all(in_train[label] > count or sizes[label] == 1 for label, count in needs.items())
        return is_left and len(test) + needs.total() <= wanted

    shown = {item.id for group in groups if any(one.id in seen for one in group) for item in group}
    unseen = [group for group in groups if group[0].id not in shown]
    take([group for group in groups if any(item.id in forced for item in group)], lambda needs: True)
    take(unseen, has_room)
    if shown:
        take(unseen, can_be_spared)
        take(groups, lambda needs: has_room(needs) and len(test) + needs.total() <= wanted)
    if not test and len(groups) > 1:
        test = {item.id for item in min(groups, key=len)}
    if not 0 < len(test) < len(items):
        cause = f"{len(items)} cases, of which {len(groups)} are distinct, cannot fill both train and test"
        raise UsageError(cause, remedy="Take more cases, with different wordings.")
    return Partition(test, [[item.id for item in group] for group in together], test & shown)
