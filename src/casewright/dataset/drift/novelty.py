"""Telling the sections that a source has gained from those that never had a case."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

from casewright.base import git
from casewright.dataset.drift.coverage import review_file
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.dataset.store.manifest import Manifest
from casewright.dataset.store.snapshots import MAX_VERSIONS_SEARCHED, kept_outline
from casewright.sources.anchors import parent_pointer
from casewright.sources.hashes import is_same_file, sha256
from casewright.sources.markdown import body_of, words_and_id
from casewright.sources.source import Section, Source

HASH_LENGTH = 12


def new_sections(
    dataset: Dataset, manifest: Manifest, source: Source, entries: list[Entry], uncovered: list[Section]
) -> list[Section]:
    """Those that the file did not have when its first cases were read. None is called new on a guess."""
    if not uncovered:
        return []
    known = kept_outline(dataset, source.file) or first_outline(dataset, manifest, source, entries, uncovered)
    if not known:  # A file's hash is recorded only when nothing in it is uncovered.
        return uncovered if source.file in manifest.sources else []
    marks = _marks(source, uncovered)
    return [section for section in uncovered if known.isdisjoint(marks[section])]


def first_outline(
    dataset: Dataset, manifest: Manifest, source: Source, entries: list[Entry], uncovered: list[Section]
) -> set[str]:
    """The marks of the sections in the version that these cases were read from: today's, or one in git."""
    recorded = manifest.sources.get(source.file)
    past = islice(git.past_versions(dataset.project.root / source.file), MAX_VERSIONS_SEARCHED)
    for version in chain([source], (Source(source.file, data) for data in past)):
        if recorded:
            is_first = is_same_file(version.data, recorded.sha256)
        else:
            is_first = not review_file(version, entries, [], None).mismatched
        if is_first:
            return set(chain.from_iterable(_marks(version, uncovered).values()))
    return set()


def _marks(source: Source, like: Iterable[Section]) -> dict[Section, list[str]]:
    """What each section of these kinds is known by. A heading stays the same one while any of its marks does."""
    anchors = (section.anchor for section in like if section.anchor)
    kinds = {anchor.pointer and parent_pointer(anchor.pointer): anchor for anchor in anchors}
    sections = [section for anchor in kinds.values() for section in source.peers(anchor)]
    titles = Counter(words_and_id(section.heading.title)[0] for section in sections if section.heading)

    def marks(section: Section) -> list[str]:
        if not section.heading:
            return [section.sha256[:HASH_LENGTH]]
        words, heading_id = words_and_id(section.heading.title)
        path = " > ".join(words_and_id(title)[0] for title in section.heading.path)
        body = body_of(section.text)
        found = (heading_id, path, titles[words] == 1 and words, body and sha256(body)[:HASH_LENGTH])
        return [mark for mark in found if mark]

    return {section: marks(section) for section in sections}
