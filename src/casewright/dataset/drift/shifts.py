"""Following the cases of one source that no longer match it: did the section change, move or go?"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from casewright.base.errors import CasewrightError
from casewright.base.formats.diffs import diff_text
from casewright.dataset.drift.coverage import Review
from casewright.dataset.drift.suggestions import Lost, Whereabouts, match_sections
from casewright.dataset.exchange.reader import Reader
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.dataset.store.snapshots import old_texts
from casewright.sources.anchors import parent_pointer
from casewright.sources.source import Absence, Section, Source, readable


@dataclass
class Shift:
    """A case whose source moved under it."""

    entry: Entry
    section: Section | None
    """What its anchor finds now. None when the case is gone."""
    why: Absence | Literal["shifted", "media"] | None = None
    old_text: str | None = None
    suggestions: list[Whereabouts] = field(default_factory=list)
    media: list[str] = field(default_factory=list)
    """Its media files that changed or are missing."""

    @property
    def state(self) -> Literal["changed", "gone"]:
        return "changed" if self.section or self.why == "media" else "gone"

    @property
    def whereabouts(self) -> list[Whereabouts]:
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
        suggestions = [one.to_json() for one in self.whereabouts]
        row = {
            "id": entry.id,
            "file": entry.file,
            "anchor": anchor and anchor.to_json(),
            "state": self.state,
            "why": self.why,
            "overrides": list(entry.overrides),
            "media": self.media,
            "suggestion": suggestions[0] if suggestions else None,
            "alternatives": suggestions[1:],
        }
        if diff and self.why != "media":
            old, new = self.texts()
            row |= {"before": old, "after": new, "diff": None if old is None else diff_text(old, new)}
        return {key: value for key, value in row.items() if value}


def shifts_within(dataset: Dataset, review: Review, reader: Reader | None) -> list[Shift]:
    """A shift for each mismatched case, with suggestions from its own file."""
    if not review.mismatched:
        return []
    texts = old_texts(dataset, review.source.file, [entry for entry, _ in review.mismatched])
    shifts, searching = [], []
    held = {*review.intact.values(), *review.ignored}
    for entry, found in review.mismatched:
        section, why = (found, None) if isinstance(found, Section) else (None, found)
        shifts.append(Shift(entry, section, why, texts.get(entry.sha256 or "")))
        if section and not (entry.anchor and entry.anchor.is_positional):
            held.add(section)
        else:
            searching.append(shifts[-1])
    free = [section for section in candidates(review.source, searching) if section not in held]
    if reader:  # An import folds identical rows into one case, so they are one candidate.
        free = list({section.sha256: section for section in reversed(free)}.values())[::-1]
    by_id = bool(reader and reader.mapping.id)
    suggest(searching, free, _keys(reader, free) if reader else {}, by_id=by_id)
    held |= {one.section for shift in searching for one in shift.suggestions if one.sure}
    for shift in searching:
        _settle_position(shift, held, by_id=by_id and shift.entry.imported)
    return shifts


def candidates(source: Source, shifts: list[Shift]) -> list[Section]:
    """The sections of a source that are of the same kind as those that were lost."""
    kinds = {
        parent_pointer(entry.pointer) if entry.pointer else bool(entry.heading): entry
        for entry in (shift.entry for shift in shifts)
    }
    return [section for entry in kinds.values() for section in source.peers(entry.anchor)]


def suggest(shifts: list[Shift], free: list[Section], keys: dict[Section, str], *, by_id: bool = False) -> None:
    def sought(shift: Shift) -> Lost:
        entry = shift.entry
        key = (entry.id if by_id else entry.request) if entry.imported else None
        return Lost(entry.file or "", entry.anchor, entry.sha256, shift.old_text, key)

    found = match_sections(list(dict.fromkeys(map(sought, shifts))), free, keys)
    for shift in shifts:
        suggestions = found.get(sought(shift), [])
        if by_id and shift.entry.imported:  # A row with another id is another case, however alike.
            suggestions = [one for one in suggestions if keys.get(one.section, shift.entry.id) == shift.entry.id]
        if shift.why == "ambiguous":  # Which of two namesakes is meant is for a person to say.
            suggestions = [
                replace(one, sure=False) if one.section.anchor and one.section.anchor.nth else one
                for one in suggestions
            ]
        shift.suggestions = suggestions


def _keys(reader: Reader, sections: list[Section]) -> dict[Section, str]:
    keys = {}
    with suppress(CasewrightError):
        for section in set(reader.sections()).intersection(sections):
            reading = reader.read(section)
            keys[section] = reading.id or reading.request
    return keys


def _settle_position(shift: Shift, held: set[Section], *, by_id: bool) -> None:
    """A position that still exists is the case's own only if its row is not known to be elsewhere."""
    best = shift.suggestions[0] if shift.suggestions else None
    if best and best.section is shift.section and (best.sure or shift.section not in held):
        return
    is_positional = bool(shift.entry.anchor and shift.entry.anchor.is_positional)
    if is_positional and best and (best.sure or best.reason == "same text"):
        shift.section, shift.why = None, "shifted"
    elif shift.section and (shift.section in held or by_id):
        shift.section, shift.why = None, "not found"
    elif shift.section:
        shift.suggestions = []
