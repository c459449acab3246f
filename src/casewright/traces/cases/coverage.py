"""The kinds of traffic that the dataset has few or no cases for."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casewright.base.progress import Progress, unwatched
from casewright.embeddings.embedder import Embedder, embed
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
    requests: Sequence[str]
    """Of its traces."""

    @property
    def name(self) -> str:
        return " ".join(self.words) or "(unlike the rest)"

    def to_json(self) -> dict[str, Any]:
        cases = list(dict.fromkeys(name.partition(":")[0] for name in self.traces))
        return {key: value for key, value in vars(self).items() if key != "requests"} | {
            "traces": cases,
            "names": self.traces,
        }


def find_gaps_by_meaning(
    requests: Mapping[str, str], cases: Sequence[str], embedder: Embedder, progress: Progress = unwatched
) -> list[Gap]:
    """From each trace's request, by its name, and each case's. The worst comes first."""
    from casewright.traces.cases.neighbourhoods import uncovered

    names, texts, cases = list(requests), list(requests.values()), [one for one in cases if one.strip()]
    if not texts:
        return []
    vectors, topics, gaps = embed(embedder, [*texts, *cases], progress), Topics(texts, 0), []
    for members, near in uncovered(vectors[: len(texts)], vectors[len(texts) :]):
        own, share = [texts[one] for one in members], len(members) / len(texts)
        gaps.append(
            Gap(
                topics.telling_words(own), [names[one] for one in members], own[0], share, near, share * len(cases), own
            )
        )
    return gaps


def find_gaps(requests: Mapping[str, str], cases: Sequence[str], seed: int = 0) -> list[Gap]:
    """The same by words, which needs no model and is wrong more often."""
    if not requests:
        return []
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
            own = [requests[name] for name in names]
            gaps.append(Gap(topics.words(topic), names, own[0], share, covering[topic], expected, own))
    return sorted(gaps, key=lambda gap: ((gap.cases + 1) / (gap.expected + 1), -gap.share))
