"""A sample to read: spread over the kinds of traffic, and leaning to what is unusual."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from casewright.traces.reading.topics import Topics
from casewright.traces.reading.trace import Trace

MAX_POOL = 20_000
"""A draw reads every trace of its pool."""


class Sketch(NamedTuple):
    """What the draw needs of a trace."""

    key: tuple[str, str]
    """Its batch and its name."""
    request: str
    traits: tuple[object, ...]

    @classmethod
    def of(cls, trace: Trace) -> "Sketch":
        row = trace.row
        sizes = map(_magnitude, (len(trace.messages), len(trace.conversation.output), row.cost, row.latency))
        score = None if row.score is None else round(row.score, 1)
        return cls(
            (trace.run.name, trace.name), trace.request[:300], (" ".join(trace.tools), bool(trace.error), score, *sizes)
        )


def _magnitude(value: float | None) -> int | None:
    return round(math.log(value, 3)) if value and value > 0 else None


def draw(sketches: Sequence[Sketch], size: int, seed: int) -> list[tuple[str, str]]:
    """The kinds take turns. Within one, a trace is the likelier, the fewer others share its rarest trait."""
    topics, chance = Topics([one.request for one in sketches], math.ceil(size / 2), seed), random.Random(seed)
    shared = Counter(trait for one in sketches for trait in enumerate(one.traits))
    kinds = defaultdict(list)
    for one in sketches:
        peers = min(shared[trait] for trait in enumerate(one.traits))
        kinds[topics.place(one.request)[0]].append((chance.expovariate(1) * peers, one.key))
    turns = sorted((turn, *entry) for kind in kinds.values() for turn, entry in enumerate(sorted(kind)))
    return [key for _, _, key in turns[:size]]
