"""Drift as rows: cases that changed or are gone, uncovered sections, and files that are unsettled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from textual.content import Content

from casewright.base.text import counted, fold_case
from casewright.dataset.drift.relocation import Relocation
from casewright.dataset.drift.report import Drift
from casewright.dataset.samples.filters import Filters, narrow, parse_query
from casewright.dataset.store.index import Entry
from casewright.dataset.store.manifest import Ignored
from casewright.files.project import ProjectFolder
from casewright.sources.anchors import Anchor, label
from casewright.sources.markdown import words_and_id
from casewright.sources.source import Section
from casewright.tui.display import ACCENT, BAD, GOOD, MUTED, WARN, cell, line

STATE_WIDTH, USUAL_NAME_WIDTH, NARROWEST_ASIDE = 13, 36, 14
STATES = {
    "changed": ("~", WARN),
    "typography": ("≈", MUTED),
    "gone": ("✗", BAD),
    "new": ("+", GOOD),
    "uncovered": ("○", MUTED),
    "unsettled": ("·", MUTED),
}


@dataclass(frozen=True)
class DriftItem:
    state: str
    name: str
    file: str
    anchor: Anchor | None = None
    relocation: Relocation | None = None
    section: Section | None = None
    """One that no case comes from."""
    folded: tuple[Section, ...] = ()
    """The many uncovered sections of a file that are not new."""
    restyled: tuple[Relocation, ...] = ()
    """The cases of a file whose sections changed only in typography."""
    ignored: Ignored | None = None
    """An ignored section that has since changed or gone."""

    @property
    def identity(self) -> str:
        return self.name if self.relocation else f"{self.state} {self.place}"

    @property
    def case_ids(self) -> list[str]:
        return [one.entry.id for one in (self.relocation, *self.restyled) if one]

    @property
    def place(self) -> str:
        return f"{self.file}: {label(self.anchor)}" if self.anchor else self.file

    @property
    def short_place(self) -> str:
        """A case's own heading, since those above it are alike on every row."""
        return f"{title_of(self.anchor)} · {self.file}" if self.relocation and self.anchor else self.file

    @property
    def plain_place(self) -> str:
        """Without the headings' attributes."""
        if not (self.anchor and self.anchor.heading):
            return self.place
        return f"{self.file}: {' > '.join(words_and_id(title)[0] for title in self.anchor.heading)}"


def items_of(drift: Drift, *, unfolded: bool) -> list[DriftItem]:
    cases = [
        DriftItem(one.state, one.entry.id, one.entry.file or "", one.entry.anchor, relocation=one)
        for one in drift.cases
        if unfolded or not one.is_typography
    ]
    items = sorted(cases, key=lambda item: item.state)
    restyled = defaultdict(list)
    for one in () if unfolded else drift.cases:
        if one.is_typography:
            restyled[one.entry.file or ""].append(one)
    listed, folded = drift.old_sections(unfolded=unfolded)
    for state, sections in (("new", drift.new_sections), ("uncovered", listed)):
        items += [DriftItem(state, title_of(one.anchor), one.file, one.anchor, section=one) for one in sections]
    items += [
        DriftItem("typography", counted(len(own), "case"), file, restyled=tuple(own)) for file, own in restyled.items()
    ]
    items += [
        DriftItem("uncovered", counted(len(old), "section"), file, folded=tuple(old)) for file, old in folded.items()
    ]
    items += [
        DriftItem("unsettled", title_of(one.anchor), one.file, one.anchor, ignored=one)
        for one, _ in drift.stale_ignores
    ]
    explained = {item.file for item in items}
    unsettled = (file for file, state in drift.files.items() if state == "unsettled" and file not in explained)
    return items + [DriftItem("unsettled", file, file) for file in unsettled]


def needless_keys(item: DriftItem | None) -> list[str]:
    """Those that would only say why they do not apply to this row."""
    case, section = item and item.relocation, item and item.section
    applies = {
        "drift.accept": item and (item.restyled or (case and (case.destination or case.why == "media"))),
        "drift.next-hunk": item and item.state in ("changed", "typography"),
        **dict.fromkeys(("drift.reanchor", "drift.retire", "pane.edit"), case),
        "drift.ignore": item and (section or item.folded or item.ignored),
        "drift.cover": section,
        "drift.draft": section and section.heading,
        "drift.split": case,
        "drift.accept-all": item,
    }
    return [name for name, holds in applies.items() if not holds]


def title_of(anchor: Anchor | None) -> str:
    return words_and_id(anchor.heading[-1])[0] if anchor and anchor.heading else label(anchor)


def matching(items: list[DriftItem], query: str, entries: list[Entry], project: ProjectFolder) -> list[DriftItem]:
    """Cases answer to the usual filters, and any row to words of its state, name or place."""
    filters = parse_query(query)
    if not filters.given():
        return items
    found = {entry.id for entry in narrow(entries, filters, project)}
    negated = [parse_query(term) for term in filters.not_]

    def has_words(item: DriftItem, words: Sequence[str]) -> bool:
        return all(fold_case(word) in fold_case(f"{item.state} {item.name} {item.place}") for word in words)

    kept = {entry.id for entry in narrow(entries, Filters(not_=filters.not_), project)} if negated else None
    is_by_words = filters.given().keys() <= {"word", "not"}
    return [
        item
        for item in items
        if (item.relocation and item.name in found) or (is_by_words and has_words(item, filters.word))
        if not (item.relocation and kept is not None and item.name not in kept)
        if not any(one.word and has_words(item, one.word) for one in negated)
    ]


def item_row(item: DriftItem, width: int) -> Content:
    """A case's section comes before its id, which is often made of the same words and a hash."""
    mark, style = STATES[item.state]
    title = title_of(item.anchor) if item.relocation and item.anchor and item.anchor.heading else None
    aside = item.name if title else item.short_place
    name, room = title or item.name, width - STATE_WIDTH
    name_width = max(min(room, USUAL_NAME_WIDTH), room * 3 // 5)
    return line(
        cell(f"{mark} {item.state}", STATE_WIDTH, style),
        cell(name, name_width, ACCENT if item.relocation else ""),
        cell(aside if room - name_width >= NARROWEST_ASIDE else "", room - name_width, MUTED),
    )
