"""One source file beside its cases: which still match, and which sections nothing comes from. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from casewright.base.errors import DataError
from casewright.dataset.store.index import Entry
from casewright.dataset.store.manifest import Ignored, Mapping
from casewright.sources.anchors import Anchor, parent_pointer
from casewright.sources.source import Absence, Section, Source


@dataclass
class Review:
    source: Source
    mapping: Mapping | None
    intact: dict[str, Section] = field(default_factory=dict)
    """The section of each case that matches it, by the case's id."""
    mismatched: list[tuple[Entry, Section | Absence]] = field(default_factory=list)
    ignored: list[Section] = field(default_factory=list)
    stale_ignores: list[tuple[Ignored, Section | Absence]] = field(default_factory=list)
    parents: set[str] = field(default_factory=set)
    """The arrays and objects whose elements are cases."""

    def uncovered(self, also_covered: Iterable[Section] = (), also_levels: Iterable[int] = ()) -> list[Section]:
        mapping = self.mapping or Mapping()
        covered = [*self.intact.values(), *self.ignored, *also_covered]
        left = self.source.uncovered(covered, {level for level in (mapping.level, *also_levels) if level}, self.parents)
        if not self.mapping:
            return left
        repeats = {*mapping.repeats, *(section.sha256 for section in self.intact.values())}
        return [section for section in left if section.sha256 not in repeats]

    @cached_property
    def is_settled(self) -> bool:
        return not (self.mismatched or self.stale_ignores or self.uncovered())


def review_file(source: Source, entries: list[Entry], ignores: list[Ignored], mapping: Mapping | None) -> Review:
    review = Review(source, mapping)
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
