"""A dataset's source files, each in the encoding that its cases were read in."""

from functools import partial

from casewright.dataset.migrations import former_encoding
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.snapshots import kept_texts
from casewright.sources.source import Source, Sources
from casewright.sources.tables import DELIMITED_SUFFIXES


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
        if encoding := former_encoding(kept.values()):
            return Source(file, data, encoding, only_for=frozenset(kept))
    return source
