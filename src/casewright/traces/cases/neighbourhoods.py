"""Gaps by meaning: neighbourhoods of requests that are nearer to each other than to any case."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from casewright.embeddings.embedder import Vectors
from casewright.embeddings.neighbours import nearest

FEWEST_NEIGHBOURS, NEIGHBOURS_BY_ROOT = 2, 0.25
"""A request's neighbours number this share of the square root of the traffic."""
MARGIN = 0.02
"""How much nearer, in cosine, a gap's requests are to each other than to their nearest cases."""
SHARED = 0.25
"""A neighbourhood with this share of its requests in a gap is part of that gap."""
CORE = 0.7
"""A gap lists the neighbourhoods that score this share of its worst. It would otherwise spread far and wide."""
REPEAT, REPEAT_COUNTS_AS = 0.999, 0.85
"""No case but a copy is as near to a request as its own repeats are, so they count as rewordings."""


class Neighbourhood(NamedTuple):
    members: list[int]
    """Positions among the requests, the most typical first."""
    cases: int
    """Those that are as near to its centre as its median request is."""


def uncovered(requests: Vectors, cases: Vectors) -> Iterator[Neighbourhood]:
    """The worst first."""
    if len(requests) == 1:  # It has no neighbour, so it stands as its own repeat.
        pair = uncovered(requests.repeat(2, axis=0), cases)
        return (one._replace(members=[0]) for one in pair)
    count = min(len(requests) - 1, max(FEWEST_NEIGHBOURS, round(NEIGHBOURS_BY_ROOT * math.sqrt(len(requests)))))
    others, cosines = nearest(requests, count)
    is_repeat = cosines > REPEAT
    reworded = np.where(is_repeat, REPEAT_COUNTS_AS, cosines).max(axis=1, keepdims=True)
    to_case = nearest(requests, 1, cases)[1][:, 0] if len(cases) else 0
    own = np.where(is_repeat, reworded, cosines).mean(axis=1) - to_case
    around = np.column_stack([np.arange(len(requests)), others])
    scores = own[around].mean(axis=1)
    gap_of = np.full(len(requests), -1)
    gaps: list[tuple[float, list[int]]] = []
    for seed in np.argsort(-scores, kind="stable"):
        if scores[seed] <= MARGIN:
            break
        if own[seed] <= 0:
            continue
        members = around[seed][own[around[seed]] > 0]
        taken = gap_of[members][gap_of[members] >= 0]
        if len(taken) < SHARED * len(members):
            gap = len(gaps)
            gaps.append((scores[seed], []))
        else:
            gap = int(np.bincount(taken).argmax())
        gap_of[new := members[gap_of[members] < 0]] = gap
        worst, listed = gaps[gap]
        if scores[seed] >= CORE * worst:
            listed += new.tolist()
    return (_described(listed, requests, cases) for _, listed in gaps)


def _described(members: list[int], requests: Vectors, cases: Vectors) -> Neighbourhood:
    centre = requests[members].mean(axis=0)
    typical = requests[members] @ centre
    near = int((cases @ centre >= np.median(typical)).sum())
    return Neighbourhood([members[one] for one in np.argsort(-typical, kind="stable")], near)
