"""Which vectors are nearest to which."""

import numpy as np
from numpy.typing import NDArray

from casewright.embeddings.embedder import Vectors

ROWS_AT_ONCE = 256


def nearest(
    vectors: Vectors, count: int, among: "Vectors | None" = None
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """For each row, the positions of the `count` nearest and their cosines, nearest first.

    Without `among`, they are the other rows of `vectors`. There must be that many.
    """
    positions, cosines = [], []
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        block = vectors[start : start + ROWS_AT_ONCE] @ (vectors if among is None else among).T
        if among is None:
            np.fill_diagonal(block[:, start:], -np.inf)
        best = np.argpartition(-block, count - 1)[:, :count]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(block, best, 1), kind="stable"), 1)
        positions.append(best)
        cosines.append(np.take_along_axis(block, best, 1))
    return np.concatenate(positions), np.concatenate(cosines)
