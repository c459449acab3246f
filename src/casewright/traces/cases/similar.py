"""The requests that are most like one."""

from collections.abc import Sequence

from casewright.base.progress import Progress, unwatched
from casewright.embeddings.embedder import Embedder, embed
from casewright.traces.reading.topics import Topics


def most_alike(
    request: str, others: Sequence[str], embedder: Embedder | None, progress: Progress = unwatched
) -> list[tuple[int, float]]:
    """Positions with their cosines, nearest first: of meanings, or without an embedder, of words."""
    if embedder:
        vectors = embed(embedder, [request, *others], progress)
        cosines: list[float] = (vectors[1:] @ vectors[0]).tolist()
    else:
        cosines = Topics([request, *others], 0).cosines(request, others)
    alike = [(position, round(cosine, 4)) for position, cosine in enumerate(cosines) if cosine > 0]
    return sorted(alike, key=lambda one: -one[1])
