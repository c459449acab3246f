"""The kinds of traffic that the dataset has few or no cases for."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casewright.traces.reading.topics import Topics

FEW = 0.5
"""A kind is a gap below this share of the cases that its traffic would earn it."""
NEAR = 0.7
"""A case counts for a kind if it is this like it, as a share of how like it the kind's median trace is."""


@dataclass(frozen=True)
class Gap:
    words: Sequence[str]
    traces: Sequence[str]
    """The most typical first."""
    example: str
    share: float
    cases: int
    expected: float
    """How many cases it would have if the dataset mirrored the traffic."""

    @property
    def name(self) -> str:
        return " ".join(self.words) or "(unlike the rest)"

    def to_json(self) -> dict[str, Any]:
        cases = list(dict.fromkeys(name.partition(":")[0] for name in self.traces))
        return vars(self) | {"traces": cases, "names": self.traces}


def find_gaps(requests: Mapping[str, str], cases: Sequence[str], seed: int = 0) -> list[Gap]:
    """From each trace's request, by its name, and each case's. The worst comes first."""
    topics = Topics(list(requests.values()), round(2 * math.sqrt(len(requests))), seed)
    kinds = defaultdict[int, dict[str, float]](dict)
    for name, request in requests.items():
        topic, kinds[topic][name] = topics.place(request)
    bars = {topic: NEAR * statistics.median(kind.values()) for topic, kind in kinds.items()}
    covering = Counter(topic for topic, likeness in map(topics.place, cases) if likeness > bars.get(topic, 1))
    gaps = []
    for topic, kind in kinds.items():
        names, share = sorted(kind, key=kind.__getitem__, reverse=True), len(kind) / len(requests)
        expected = share * covering.total()
        if not covering[topic] or covering[topic] < FEW * expected:
            gaps.append(Gap(topics.words(topic), names, requests[names[0]], share, covering[topic], expected))
    return sorted(gaps, key=lambda gap: ((gap.cases + 1) / (gap.expected + 1), -gap.share))
