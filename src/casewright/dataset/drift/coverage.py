"""One source file beside its cases: which still match, which sections have none, and which of those are new."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from casewright.base.errors import DataError
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.dataset.store.manifest import ColumnMapping, Ignored, Manifest
from casewright.dataset.store.snapshots import MAX_VERSIONS_SEARCHED, kept_outline
from casewright.files import git
from casewright.sources.anchors import Anchor, parent_pointer
from casewright.sources.hashes import is_same_file, sha256
from casewright.sources.markdown import Heading, body_of, words_and_id
from casewright.sources.source import Absence, Section, Source

HASH_LENGTH = 12


@dataclass
class SourceCoverage:
    source: Source
    mapping: ColumnMapping | None
    intact: dict[str, Section] = field(default_factory=dict)
    """The section of each case that matches it, by the case's id."""
    mismatched: list[tuple[Entry, Section | Absence]] = field(default_factory=list)
    ignored: list[Section] = field(default_factory=list)
    stale_ignores: list[tuple[Ignored, Section | Absence]] = field(default_factory=list)
    parents: set[str] = field(default_factory=set)
    """The arrays and objects whose elements are cases."""
    gained: list[Section] = field(default_factory=list)
    """New sections without a case, at any level. `note_gains` fills it."""

    def uncovered(self, also_covered: Iterable[Section] = (), also_levels: Iterable[int] = ()) -> list[Section]:
        mapping = self.mapping or ColumnMapping()
        with_cases = [*self.intact.values(), *also_covered]
        levels = {level for level in (mapping.level, *also_levels) if level}
        levels |= {section.heading.level for section in with_cases if section.heading}
        left = self.source.uncovered([*with_cases, *self.ignored], levels, self.parents)
        if levels:  # Ignoring one section asks for no cases at its level.
            left = [section for section in left if not section.heading or section.heading.level in levels]
        if self.gained:
            headed = sorted({*left, *self.gained}, key=lambda section: section.heading.start if section.heading else -1)
            left = [one for one in headed if one.heading] + [one for one in left if not one.heading]
        if not self.mapping:
            return left
        repeats = {*mapping.repeats, *(section.sha256 for section in self.intact.values())}
        return [section for section in left if section.sha256 not in repeats]

    @cached_property
    def headed(self) -> list[Section]:
        """The sections under a heading that cases come from, changed or not."""
        found = (*self.intact.values(), *(found for _, found in self.mismatched))
        return [one for one in found if isinstance(one, Section) and one.heading]

    @property
    def is_of_queries(self) -> bool:
        return bool(self.mapping and not self.mapping.level)

    def outside_cases(self) -> list[Section]:
        """The headings, at any level, with words of their own that no case comes from and that are not ignored."""
        if not (self.headed or any(entry.heading for entry, _ in self.mismatched)):
            return []
        covered = [*self.intact.values(), *self.headed, *self.ignored]
        if any(section.anchor is None for section in covered):
            return []
        outline, taken = self.source.outline, {section.heading for section in covered}
        # In a file of queries, a heading above them only groups them.
        groups = {up for one in self.headed if one.heading and self.is_of_queries for up in one.heading.ancestors}
        return [
            self.source.section_under(one)
            for one in outline.headings
            if one not in groups and taken.isdisjoint([one, *one.ancestors]) and outline.own_text(one).strip()
        ]

    @cached_property
    def is_settled(self) -> bool:
        return not (self.mismatched or self.stale_ignores or self.uncovered())


def review_file(
    source: Source, entries: list[Entry], ignores: list[Ignored], mapping: ColumnMapping | None
) -> SourceCoverage:
    review = SourceCoverage(source, mapping)
    for entry in entries:
        found = source.locate(entry.anchor)
        if entry.pointer:
            review.parents.add(parent_pointer(entry.pointer))
        if isinstance(found, Section) and source.has_hash(found, entry.sha256):
            review.intact[entry.id] = found
        else:
            review.mismatched.append((entry, found))
    for ignore in ignores:
        found = _follow(source, ignore)
        if not isinstance(found, Section) or (ignore.sha256 and not source.has_hash(found, ignore.sha256)):
            review.stale_ignores.append((ignore, found))
        review.ignored += [found] if isinstance(found, Section) else matches(source, ignore.anchor)
    return review


def matches(source: Source, anchor: Anchor | None) -> list[Section]:
    try:
        return source.find(anchor)
    except DataError:
        return []


def _follow(source: Source, ignore: Ignored) -> Section | Absence:
    """An ignored row stays ignored when it shifts, and does not hide the row that takes its place."""
    found = source.locate(ignore.anchor)
    if not (ignore.anchor and ignore.anchor.is_positional and ignore.sha256):
        return found
    candidates = [found] if isinstance(found, Section) else []
    same = (one for one in candidates + source.peers(ignore.anchor) if one.sha256 == ignore.sha256)
    return next(same, "not found")


def note_gains(dataset: Dataset, manifest: Manifest, review: SourceCoverage, entries: list[Entry]) -> None:
    """An old section at another level than the cases' needs none. A new one is news wherever it stands."""
    source = review.source
    if outside := review.outside_cases():
        known = kept_outline(dataset, source.file) or first_outline(dataset, manifest, source, entries, outside)
        new = {one.heading for one, marks in _marks(source, outside).items() if known and known.isdisjoint(marks)}
        levels = {one.heading.level for one in review.headed if one.heading}

        def is_part(heading: Heading) -> bool:
            """Of a section that is listed whole, as a rubric is of its query."""
            return any(up.level in levels and (up in new or review.is_of_queries) for up in heading.ancestors)

        review.gained = [one for one in outside if one.heading and one.heading in new and not is_part(one.heading)]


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
    for version in chain([source], (Source(source.file, data, source.encoding) for data in past)):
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
