"""Following the cases of one source that no longer match it: did the section change, move or go, and where to?"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from casewright.base.errors import CasewrightError
from casewright.base.text import percent, tokens
from casewright.dataset.drift.coverage import SourceCoverage
from casewright.dataset.exchange.reader import Reader
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.dataset.store.snapshots import old_texts
from casewright.files.formats.diffs import diff_text
from casewright.files.formats.documents import leaves
from casewright.sources.anchors import Anchor, parent_pointer
from casewright.sources.markdown import body_of, level_of, words_and_id
from casewright.sources.source import MARKDOWN_SUFFIXES, Absence, Section, Source, readable
from casewright.sources.typography import differs_only_in_typography

WORTH_SUGGESTING = 0.45
SURE = 0.7
CLEAR_LEAD = 0.15
"""How far ahead of every rival a likeness must be, before it is acted on unasked."""
TITLE_SHARE = 0.2
OTHER_LEVEL = 0.8
MAX_COMPARISONS = 4_000_000
MAX_SUGGESTIONS = 3


@dataclass(frozen=True)
class MissingSection:
    """A section that is no longer where its cases say."""

    file: str
    anchor: Anchor | None
    sha256: str | None
    text: str | None = field(compare=False)
    key: str | None = field(compare=False)
    """What identifies it apart from its text: a row's id, or its input."""


@dataclass(frozen=True)
class MoveCandidate:
    section: Section
    reason: str
    sure: bool
    """The only good candidate, and wanted by no other case."""

    def to_json(self) -> dict[str, Any]:
        return self.section.address() | {"reason": self.reason, "sure": self.sure}


@dataclass
class Relocation:
    """A case whose source moved under it."""

    entry: Entry
    section: Section | None
    """What its anchor finds now. None when the case is gone."""
    why: Absence | Literal["shifted", "media"] | None = None
    old_text: str | None = None
    suggestions: list[MoveCandidate] = field(default_factory=list)
    media: list[str] = field(default_factory=list)
    """Its media files that changed or are missing."""

    @property
    def state(self) -> Literal["changed", "gone"]:
        return "changed" if self.section or self.why == "media" else "gone"

    @property
    def is_prose(self) -> bool:
        """In a record or a program, a quotation mark is no matter of typography."""
        return (self.entry.file or "").lower().endswith(MARKDOWN_SUFFIXES)

    @cached_property
    def is_typography(self) -> bool:
        """Whether nothing else changed."""
        if not (self.section and self.old_text and self.is_prose) or self.media:
            return False
        return differs_only_in_typography(self.old_text, self.section.text)

    @property
    def candidates(self) -> list[MoveCandidate]:
        """Where a gone case's section may be now."""
        return self.suggestions if self.state == "gone" else []

    @property
    def destination(self) -> Section | None:
        """Where the case can be read from without asking anyone."""
        return self.section or next((one.section for one in self.suggestions if one.sure), None)

    @property
    def same_section(self) -> Section | None:
        """As `destination`, but not a row that merely stands where this case's stood."""
        anchor = self.entry.anchor
        if self.section and anchor and anchor.is_positional and not self.suggestions:
            return None
        return self.destination

    def texts(self, section: Section | None = None) -> tuple[str | None, str]:
        """The section as it was, if that is known, and as it is: here, or at the best suggestion."""
        section = section or self.section or next((one.section for one in self.suggestions), None)
        old = None if self.old_text is None else readable(self.old_text, self.entry.anchor)
        return old, readable(section.text, section.anchor) if section else ""

    def to_json(self, *, diff: bool = False) -> dict[str, Any]:
        entry, anchor = self.entry, self.entry.anchor
        suggestions = [one.to_json() for one in self.candidates]
        row = {
            "id": entry.id,
            "file": entry.file,
            "anchor": anchor and anchor.to_json(),
            "state": self.state,
            "why": self.why,
            "typography": self.is_typography,
            "overrides": list(entry.overrides),
            "media": self.media,
            "suggestion": suggestions[0] if suggestions else None,
            "alternatives": suggestions[1:],
        }
        if diff and self.why != "media":
            old, new = self.texts()
            row |= {"before": old, "after": new, "diff": None if old is None else diff_text(old, new)}
        return {key: value for key, value in row.items() if value}


def relocations_within(dataset: Dataset, review: SourceCoverage, reader: Reader | None) -> list[Relocation]:
    """A relocation for each mismatched case, with suggestions from its own file."""
    if not review.mismatched:
        return []
    texts = old_texts(dataset, review.source.file, [entry for entry, _ in review.mismatched])
    relocations, searching = [], []
    held = {*review.intact.values(), *review.ignored}
    for entry, found in review.mismatched:
        section, why = (found, None) if isinstance(found, Section) else (None, found)
        relocations.append(Relocation(entry, section, why, texts.get(entry.sha256 or "")))
        if section and not (entry.anchor and entry.anchor.is_positional):
            held.add(section)
        else:
            searching.append(relocations[-1])
    free = [section for section in candidates(review.source, searching) if section not in held]
    if reader:  # An import folds identical rows into one case, so they are one candidate.
        free = list({section.sha256: section for section in reversed(free)}.values())[::-1]
    by_id = bool(reader and reader.mapping.id)
    suggest(searching, free, _keys(reader, free) if reader else {}, by_id=by_id)
    held |= {one.section for relocation in searching for one in relocation.suggestions if one.sure}
    for relocation in searching:
        _settle_position(relocation, held, by_id=by_id and relocation.entry.imported)
    return relocations


def candidates(source: Source, relocations: list[Relocation]) -> list[Section]:
    """The sections of a source that are of the same kind as those that were lost."""
    kinds = {
        parent_pointer(entry.pointer) if entry.pointer else (bool(entry.heading), bool(entry.instruction)): entry
        for entry in (relocation.entry for relocation in relocations)
    }
    return [section for entry in kinds.values() for section in source.peers(entry.anchor)]


def suggest(
    relocations: list[Relocation], free: list[Section], keys: dict[Section, str], *, by_id: bool = False
) -> None:
    def sought(relocation: Relocation) -> MissingSection:
        entry = relocation.entry
        key = (entry.id if by_id else entry.request) if entry.imported else None
        return MissingSection(entry.file or "", entry.anchor, entry.sha256, relocation.old_text, key)

    found = match_sections(list(dict.fromkeys(map(sought, relocations))), free, keys)
    for relocation in relocations:
        suggestions = found.get(sought(relocation), [])
        if by_id and relocation.entry.imported:  # A row with another id is another case, however alike.
            suggestions = [
                one for one in suggestions if keys.get(one.section, relocation.entry.id) == relocation.entry.id
            ]
        if relocation.why == "ambiguous":  # Which of two sections of one name is meant is for a person to say.
            suggestions = [
                replace(one, sure=False) if one.section.anchor and one.section.anchor.nth else one
                for one in suggestions
            ]
        relocation.suggestions = suggestions


def _keys(reader: Reader, sections: list[Section]) -> dict[Section, str]:
    keys = {}
    with suppress(CasewrightError):
        for section in set(reader.sections()).intersection(sections):
            reading = reader.read(section)
            keys[section] = reading.id or reading.request
    return keys


def _settle_position(relocation: Relocation, held: set[Section], *, by_id: bool) -> None:
    """A position that still exists is the case's own only if its row is not known to be elsewhere."""
    best = relocation.suggestions[0] if relocation.suggestions else None
    if best and best.section is relocation.section and (best.sure or relocation.section not in held):
        return
    is_positional = bool(relocation.entry.anchor and relocation.entry.anchor.is_positional)
    if is_positional and best and (best.sure or best.reason == "same text"):
        relocation.section, relocation.why = None, "shifted"
    elif relocation.section and (relocation.section in held or by_id):
        relocation.section, relocation.why = None, "not found"
    elif relocation.section:
        relocation.suggestions = []


def match_sections(
    lost: Sequence[MissingSection], free: Sequence[Section], keys: Mapping[Section, str]
) -> dict[MissingSection, list[MoveCandidate]]:
    """Suggestions for each lost section, best first. Stronger kinds of evidence are tried first."""
    evidence: list[tuple[str, Callable[[MissingSection], object], Callable[[Section], object]]] = [
        ("same text", lambda one: one.sha256, lambda section: section.sha256),
        ("same id or input", lambda one: one.key, keys.get),
        ("same heading id", lambda one: _explicit_id(one.anchor), lambda section: _explicit_id(section.anchor)),
        ("same body", lambda one: _body(one.anchor, one.text), lambda section: _body(section.anchor, section.text)),
    ]
    found: dict[MissingSection, list[MoveCandidate]] = {}
    for reason, of_lost, of_section in evidence:
        seekers, holders = defaultdict(list), defaultdict(list)
        for one in lost:
            seekers[of_lost(one)].append(one)
        for section in free if any(seekers) else ():
            holders[of_section(section)].append(section)
        for value in filter(None, seekers.keys() & holders.keys()):
            sure = len(seekers[value]) == len(holders[value]) == 1
            for one in seekers[value]:
                found[one] = [MoveCandidate(section, reason, sure) for section in holders[value][:MAX_SUGGESTIONS]]
        claimed = {suggestion.section for suggestions in found.values() for suggestion in suggestions}
        lost = [one for one in lost if one not in found]
        free = [section for section in free if section not in claimed]
    return found | _by_likeness(lost, free)


def _explicit_id(anchor: Anchor | None) -> str | None:
    return words_and_id(anchor.heading[-1])[1] if anchor and anchor.heading else None


def _body(anchor: Anchor | None, text: str | None) -> str | None:
    return body_of(text) if anchor and anchor.heading and text else None


@dataclass(frozen=True)
class _Wording:
    title: list[str]
    body: list[str]
    level: int
    id: str | None = None

    @classmethod
    def of(cls, anchor: Anchor | None, text: str | None) -> "_Wording":
        if anchor and anchor.heading:
            words, heading_id = words_and_id(anchor.heading[-1])
            return cls(tokens(words), tokens(_body(anchor, text) or ""), level_of(text or ""), heading_id)
        if anchor and anchor.instruction:
            text = anchor.instruction
        elif anchor and text:
            text = " ".join(map(str, leaves(json.loads(text))))  # Without the keys, which every record shares.
        return cls([], tokens(text or ""), 0)


def _likeness(old: _Wording, new: _Wording, ratio: Callable[[list[str], list[str]], float]) -> float:
    if not old.title:
        return ratio(old.body, new.body) if old.body else 0
    if not old.body:
        return ratio(old.title, new.title) * SURE * 0.99  # A title alone is never enough to be sure.
    score = TITLE_SHARE * ratio(old.title, new.title) + (1 - TITLE_SHARE) * ratio(old.body, new.body)
    return score if old.level == new.level else score * OTHER_LEVEL


def _is_named_alike(old: _Wording, new: _Wording, ratio: Callable[[list[str], list[str]], float]) -> bool:
    """A section on another subject may inherit a long example, so a like body does not make it the same section."""
    return not (old.id and new.id and old.id != new.id) and ratio(old.title, new.title) >= SURE


def _by_likeness(lost: Sequence[MissingSection], free: Sequence[Section]) -> dict[MissingSection, list[MoveCandidate]]:
    if not 0 < len(lost) * len(free) <= MAX_COMPARISONS:
        return {}
    from rapidfuzz.distance.Indel import normalized_similarity

    wordings = {section: _Wording.of(section.anchor, section.text) for section in free}
    ranked: dict[MissingSection, list[tuple[float, Section]]] = {}
    suitors: dict[Section, list[tuple[float, MissingSection]]] = defaultdict(list)
    for one in lost:
        old = _Wording.of(one.anchor, one.text)
        scores = ((_likeness(old, new, normalized_similarity), section) for section, new in wordings.items())
        best = sorted((pair for pair in scores if pair[0] >= WORTH_SUGGESTING), key=lambda pair: -pair[0])
        ranked[one] = best[:MAX_SUGGESTIONS]
        for score, section in ranked[one]:
            suitors[section].append((score, one))

    def is_sure(one: MissingSection, score: float, section: Section) -> bool:
        rivals = [other for other, rival in ranked[one] if rival is not section]
        rivals += [other for other, rival in suitors[section] if rival is not one]
        leads = score >= SURE and score - max(rivals, default=0) >= CLEAR_LEAD
        return leads and _is_named_alike(_Wording.of(one.anchor, one.text), wordings[section], normalized_similarity)

    return {
        one: [
            MoveCandidate(section, f"{percent(score)} alike", is_sure(one, score, section)) for score, section in best
        ]
        for one, best in ranked.items()
        if best
    }
