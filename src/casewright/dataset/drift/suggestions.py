"""Finding where lost sections went, among the sections that no case holds. No I/O."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from casewright.base.formats.documents import leaves
from casewright.base.text import tokens
from casewright.sources.anchors import Anchor
from casewright.sources.markdown import body_of, level_of, words_and_id
from casewright.sources.source import Section

WORTH_SUGGESTING = 0.45
SURE = 0.7
CLEAR_LEAD = 0.15
"""How far ahead of every rival a likeness must be, before it is acted on unasked."""
TITLE_SHARE = 0.2
OTHER_LEVEL = 0.8
MAX_COMPARISONS = 4_000_000
MAX_SUGGESTIONS = 3


@dataclass(frozen=True)
class Lost:
    """A section that is no longer where its cases say."""

    file: str
    anchor: Anchor | None
    sha256: str | None
    text: str | None = field(compare=False)
    key: str | None = field(compare=False)
    """What identifies it apart from its text: a row's id, or its input."""


@dataclass(frozen=True)
class Whereabouts:
    section: Section
    reason: str
    sure: bool
    """The only good candidate, and wanted by no other case."""

    def to_json(self) -> dict[str, Any]:
        return self.section.address() | {"reason": self.reason, "sure": self.sure}


def match_sections(
    lost: Sequence[Lost], free: Sequence[Section], keys: Mapping[Section, str]
) -> dict[Lost, list[Whereabouts]]:
    """Suggestions for each lost section, best first. Stronger kinds of evidence are tried first."""
    evidence: list[tuple[str, Callable[[Lost], object], Callable[[Section], object]]] = [
        ("same text", lambda one: one.sha256, lambda section: section.sha256),
        ("same id or input", lambda one: one.key, keys.get),
        ("same heading id", lambda one: _explicit_id(one.anchor), lambda section: _explicit_id(section.anchor)),
        ("same body", lambda one: _body(one.anchor, one.text), lambda section: _body(section.anchor, section.text)),
    ]
    found: dict[Lost, list[Whereabouts]] = {}
    for reason, of_lost, of_section in evidence:
        seekers, holders = defaultdict(list), defaultdict(list)
        for one in lost:
            seekers[of_lost(one)].append(one)
        for section in free if any(seekers) else ():
            holders[of_section(section)].append(section)
        for value in filter(None, seekers.keys() & holders.keys()):
            sure = len(seekers[value]) == len(holders[value]) == 1
            for one in seekers[value]:
                found[one] = [Whereabouts(section, reason, sure) for section in holders[value][:MAX_SUGGESTIONS]]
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
        if anchor and text:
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


def _by_likeness(lost: Sequence[Lost], free: Sequence[Section]) -> dict[Lost, list[Whereabouts]]:
    if not 0 < len(lost) * len(free) <= MAX_COMPARISONS:
        return {}
    from rapidfuzz.distance.Indel import normalized_similarity

    wordings = {section: _Wording.of(section.anchor, section.text) for section in free}
    ranked: dict[Lost, list[tuple[float, Section]]] = {}
    suitors: dict[Section, list[tuple[float, Lost]]] = defaultdict(list)
    for one in lost:
        old = _Wording.of(one.anchor, one.text)
        scores = ((_likeness(old, new, normalized_similarity), section) for section, new in wordings.items())
        best = sorted((pair for pair in scores if pair[0] >= WORTH_SUGGESTING), key=lambda pair: -pair[0])
        ranked[one] = best[:MAX_SUGGESTIONS]
        for score, section in ranked[one]:
            suitors[section].append((score, one))

    def is_sure(one: Lost, score: float, section: Section) -> bool:
        rivals = [other for other, rival in ranked[one] if rival is not section]
        rivals += [other for other, rival in suitors[section] if rival is not one]
        leads = score >= SURE and score - max(rivals, default=0) >= CLEAR_LEAD
        return leads and _is_named_alike(_Wording.of(one.anchor, one.text), wordings[section], normalized_similarity)

    return {
        one: [Whereabouts(section, f"{score:.0%} alike", is_sure(one, score, section)) for score, section in best]
        for one, best in ranked.items()
        if best
    }
