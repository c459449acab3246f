"""What makes embeddings, and the cache that spares it a text that it has seen."""

import hashlib
import sqlite3
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol, TypeAlias

from casewright.base.errors import DataError
from casewright.base.progress import Progress, unwatched
from casewright.files.cache import drop_cache, store, with_cache
from casewright.files.formats.documents import digest

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"
"""A row of length 1 for each text, so that the product of two rows is their cosine."""

INSTALL = 'Install Casewright with its extra: in its checkout, pip install ".[embeddings]".'
MAX_LENGTH = 2000
"""Characters of a text that count."""
AT_ONCE = 64
_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector BLOB)"


class Embedder(Protocol):
    name: str
    """For people."""

    @property
    def identity(self) -> object:
        """JSON that differs whenever the vectors might."""

    def vectors(self, texts: Sequence[str]) -> Sequence[Sequence[float]]: ...


def are_installed(*modules: str) -> bool:
    return all(map(find_spec, modules))


def embed(embedder: Embedder, texts: Sequence[str], progress: Progress = unwatched) -> Vectors:
    """Of one text or more, none of them blank. What was done before an error or a cancellation is kept."""
    import numpy as np

    cache = f"embeddings-{digest(embedder.identity)}"
    encoded = [text[:MAX_LENGTH].encode(errors="replace") for text in texts]
    keys = [hashlib.sha256(text).digest() for text in encoded]
    known = with_cache(cache, _SCHEMA, partial(_stored, keys))
    new = list({key: text.decode() for key, text in zip(keys, encoded, strict=True) if key not in known}.items())
    for start in range(0, len(new), AT_ONCE):
        progress(start, len(new))
        some = dict(new[start : start + AT_ONCE])
        rows = []
        for key, numbers in zip(some, embedder.vectors(list(some.values())), strict=True):
            vector = np.asarray(numbers, np.float32)
            if not 0 < (length := np.linalg.norm(vector)) < np.inf:
                cause = "gave a vector that is all zeros, or not finite"
                raise DataError(cause, place=embedder.name, remedy="Choose another model under [embeddings].")
            rows.append((key, (vector / length).tobytes()))
        store(cache, _SCHEMA, "INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        known.update(rows)
    if len(set(map(len, known.values()))) > 1:
        drop_cache(cache)
        cause = "gave vectors of different sizes, now or earlier"
        raise DataError(cause, place=embedder.name, remedy="The earlier ones are now forgotten, so try again.")
    return np.frombuffer(b"".join(known[key] for key in keys), np.float32).reshape(len(keys), -1)


def _stored(keys: Sequence[bytes], cache: sqlite3.Connection) -> dict[bytes, bytes]:
    return dict(row for key in set(keys) for row in cache.execute("SELECT * FROM vectors WHERE text = ?", [key]))
