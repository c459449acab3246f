"""Texts that say the same in other words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from casewright.embeddings.embedder import Vectors
from casewright.embeddings.neighbours import nearest


def rewordings(texts: Sequence[str], vectors: Vectors, least: float) -> Iterator[tuple[int, int, float]]:
    """Each text's position, with that of its nearest and their cosine, where that is `least` or more.

    Texts whose numbers differ ask different things, which an embedding hardly shows.
    """
    by_numbers = defaultdict(list)
    for position, text in enumerate(texts):
        by_numbers[tuple(sorted(re.findall(r"\d+", text)))].append(position)
    for group in (one for one in by_numbers.values() if len(one) > 1):
        for position, (other,), (cosine,) in zip(group, *nearest(vectors[group], 1), strict=True):
            if cosine >= least:
                yield position, group[other], float(cosine)
