"""Drawing a sample: stratified, weighted and seeded, with the same result as zen on any machine. No I/O."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, repeat
from typing import Any, NamedTuple

from casewright.base.errors import UsageError, choices
from casewright.dataset.store.collation import collation_key
from casewright.dataset.store.index import Entry
from casewright.sources.hashes import code_units

MODULUS = 2_147_483_647
MULTIPLIER = 48_271

STRATA: dict[str, Callable[[Entry], str]] = {
    "class": lambda entry: entry.class_ or "unclassified",
    "complexity": lambda entry: entry.complexity or "unrated",
    "tag": lambda entry: ",".join(sorted(entry.tags, key=code_units)) or "untagged",
    "source": lambda entry: entry.file or "no source",
    "rubric": lambda entry: "rubric" if entry.rubric else "no rubric",
    "verdict": lambda entry: entry.verdict or "ungraded",
}
ORDERS: dict[str, Callable[[Entry], Any]] = {
    "rubric": lambda entry: not entry.rubric,
    "complexity": lambda entry: ("complex", "medium", "simple", None).index(entry.complexity),
    "verdict": lambda entry: ("wrong", "void", None, "right").index(entry.verdict),
    "rev": lambda entry: -entry.rev,
    "id": lambda entry: entry.id,
}


@dataclass(frozen=True)
class Design:
    count: int | None = None
    seed: int = 1
    by: Sequence[str] = ("class",)
    weights: Mapping[str, float] = field(default_factory=dict)
    order: Sequence[str] = ("rubric", "complexity")
    stable: bool = False
    """Break ties by a hash of the seed and the id, so that adding a case leaves the others in their order."""
    proportional: bool = False
    """Each stratum gives its share of the cases, instead of taking turns with the others."""

    def __post_init__(self) -> None:
        for names, known, flag in ((self.by, STRATA, "--by"), (self.order, ORDERS, "--order")):
            for name in names:
                if name not in known:
                    raise UsageError(f"{flag} does not know {name!r}", remedy=choices(name, known))
        if self.seed < 0 or (self.count or 0) < 0:
            raise UsageError("the seed and the size cannot be negative", remedy="Use 0 or more.")

    def kind_of(self, entry: Entry) -> tuple[object, ...]:
        """Cases of one kind are equally likely to be drawn."""
        by = () if self.proportional and not self.order else self.by
        return *(STRATA[name](entry) for name in by), *(ORDERS[name](entry) for name in self.order)


def parse_names(text: str) -> tuple[str, ...]:
    """`--by` or `--order`, as typed."""
    return tuple(name for part in text.split(",") if (name := part.strip()) not in ("", "none"))


def parse_weights(texts: Sequence[str]) -> dict[str, float]:
    weights = {}
    for text in texts:
        key, _, number = text.rpartition("=")
        try:
            weights[key] = float(number)
        except ValueError:
            weights[key] = math.nan
        if not key or not 0 <= weights[key] < math.inf:
            raise UsageError(f"{text!r} is not a weight", remedy="Write STRATUM=NUMBER, with 0 or more.")
    return weights


class Stratum(NamedTuple):
    key: str
    weight: float
    available: int
    chosen: int


@dataclass(frozen=True)
class Draw:
    entries: list[Entry]
    strata: list[Stratum]

    @property
    def matched(self) -> int:
        return sum(stratum.available for stratum in self.strata)


def draw(entries: Sequence[Entry], design: Design) -> Draw:
    """The whole order is laid out before `count` cuts it, so a larger sample keeps a smaller one's cases."""
    groups: dict[str, list[Entry]] = defaultdict(list)
    parts: list[Iterator[str]] = [map(STRATA[name], entries) for name in design.by] or [repeat("all")]
    for key, entry in zip(map(" · ".join, zip(*parts, strict=True)), entries, strict=False):
        groups[key].append(entry)
    for key in design.weights:
        if groups and key not in groups:
            raise UsageError(f"there is no stratum {key!r} to weight", remedy=choices(key, groups))
    weights = {key: design.weights.get(key, 1) for key in sorted(groups, key=code_units)}
    queues = {key: _in_order(groups[key], key, design) for key in weights}
    sizes = {key: len(groups[key]) for key in weights}
    every_turn = _in_proportion(sizes, design.seed) if design.proportional else _take_turns(weights, sizes)
    turns = list(islice(every_turn, design.count))
    chosen = Counter(turns)
    strata = [Stratum(key, weight, len(groups[key]), chosen[key]) for key, weight in weights.items()]
    return Draw([next(queues[key]) for key in turns], strata)


def _in_order(entries: list[Entry], key: str, design: Design) -> Iterator[Entry]:
    if design.stable:
        ordered = sorted(entries, key=lambda entry: hashlib.sha256(f"{design.seed} {entry.id}".encode()).digest())
    else:
        ordered = sorted(entries, key=lambda entry: collation_key(entry.id))
        state = (design.seed + fnv1a(key)) % MODULUS or MODULUS - 1
        for last in range(len(ordered) - 1, 0, -1):
            state = state * MULTIPLIER % MODULUS
            other = state % (last + 1)
            ordered[last], ordered[other] = ordered[other], ordered[last]
    for name in reversed(design.order):
        ordered.sort(key=ORDERS[name])
    yield from ordered


def fnv1a(text: str) -> int:
    value, units = 2_166_136_261, code_units(text)
    for high, low in zip(units[::2], units[1::2], strict=True):
        value = (value ^ (high << 8 | low)) * 16_777_619 & 0xFFFFFFFF
    return value


def _in_proportion(sizes: Mapping[str, int], seed: int) -> Iterator[str]:
    """Each stratum's turns are evenly spaced from a random start, so that even one of a single case has its chance."""
    hashes = {key: hashlib.sha256(f"{seed} {key}".encode(errors="replace")).digest() for key in sizes}
    starts = {key: int.from_bytes(own[:6]) / 2**48 for key, own in hashes.items()}
    places = sorted(((turn + starts[key]) / size, key) for key, size in sizes.items() for turn in range(size))
    return (key for _, key in places)


def turns_of(strata: Sequence[Stratum]) -> Iterator[str]:
    """The stratum of each case that a balanced draw gave, in order."""
    return _take_turns({one.key: one.weight for one in strata}, {one.key: one.available for one in strata})


def _take_turns(weights: Mapping[str, float], sizes: dict[str, int]) -> Iterator[str]:
    """Smooth weighted round-robin over the strata that still have cases."""
    credit = {key: 0.0 for key, weight in weights.items() if weight > 0}
    while credit:
        total = 0.0
        for key in credit:
            credit[key] += weights[key]
            total += weights[key]  # Added in order, as JavaScript does; `sum` rounds differently since 3.12.
        winner = max(credit, key=credit.__getitem__)
        credit[winner] -= total
        sizes[winner] -= 1
        if not sizes[winner]:
            del credit[winner]
        yield winner
