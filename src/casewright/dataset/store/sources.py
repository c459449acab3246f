"""A dataset's source files, each in the encoding that its cases were read in."""

from functools import partial

from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.snapshots import kept_texts
from casewright.sources.source import Source, Sources
from casewright.sources.tables import DELIMITED_SUFFIXES

FORMER_ENCODING = "cp1252"
"""Earlier releases read in this, unasked, any table that was not Unicode."""


def sources_of(dataset: Dataset) -> Sources:
    return Sources(dataset.project, partial(_open, dataset))


def _open(dataset: Dataset, file: str, data: bytes) -> Source:
    source = Source(file, data)
    if not dataset.exists or source.is_unicode:
        return source
    if (mapping := dataset.manifest().imports.get(file)) and mapping.encoding:
        return Source(file, data, mapping.encoding)
    if source.suffix in DELIMITED_SUFFIXES:
        kept = kept_texts(dataset, file)
        text = "".join(kept.values())
        if not text.isascii() and text.encode(FORMER_ENCODING, "ignore").decode(FORMER_ENCODING) == text:
            return Source(file, data, FORMER_ENCODING, only_for=frozenset(kept))
    return source
