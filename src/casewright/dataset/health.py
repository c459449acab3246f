"""What a curator should fix, as far as the cases alone show it."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any

from casewright.base.cache import remembered
from casewright.base.text import counted, one_line
from casewright.dataset.drift.survey import Drift
from casewright.dataset.similarity import near_duplicates
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry

THIN_BELOW, THIN_SHARE = 3, 0.2
"""A class is thin with fewer cases than this, or with less than this share of the median class."""
UNCOVERED = "uncovered"
CASE_FINDINGS = ("conflicts", "suspect", "nothing-to-judge", "near-duplicates", "thin-classes", "lone-tags", UNCOVERED)


@dataclass(frozen=True)
class HealthFinding:
    name: str
    summary: str
    details: dict[str, str]
    """Why, for each case by its id; for uncovered sections, for each file."""

    def to_json(self) -> dict[str, Any]:
        ids = [] if self.name == UNCOVERED else list(self.details)
        return {"finding": self.name, "summary": self.summary, "ids": ids, "details": self.details}


def findings_about(kinds: dict[str, tuple[str, dict[str, str]]]) -> list[HealthFinding]:
    """From each finding's name to what its cases are, and those cases."""
    return [
        HealthFinding(name, f"{counted(len(found), 'case')} {about}", found)
        for name, (about, found) in kinds.items()
        if found
    ]


def examine_cases(dataset: Dataset, active: list[Entry], drift: Drift | None) -> list[HealthFinding]:
    conflicts = dict(_conflicts(active))
    unjudged = [one for one in active if not (one.checks or one.rubric)]
    findings = findings_about(
        {
            "conflicts": ("with the same input and different answers", conflicts),
            "suspect": ("with a line marked suspect", dict(_suspects(dataset, active))),
            "nothing-to-judge": (
                "with no rubric and no check",
                {one.id: "has only an expected answer" if one.expected else "has only an input" for one in unjudged},
            ),
            "near-duplicates": (
                "worded almost as another is",
                {key: why for key, why in _near_duplicates(dataset, active) if key not in conflicts},
            ),
            "thin-classes": ("in a class with too few", dict(_in_thin_classes(active))),
            "lone-tags": ("with a tag that no other has", dict(_with_lone_tags(active))),
        }
    )
    if drift and (files := Counter(section.file for section in drift.uncovered)):
        summary = f"{counted(files.total(), 'section')} with no case, in {counted(len(files), 'source')}"
        findings.append(
            HealthFinding(UNCOVERED, summary, {file: counted(count, "section") for file, count in files.items()})
        )
    return findings


def count_modes(entries: list[Entry]) -> dict[str, int]:
    """How many cases carry each failure mode, commonest first."""
    return dict(Counter(mode for entry in entries for mode in entry.modes).most_common())


def _conflicts(active: list[Entry]) -> Iterator[tuple[str, str]]:
    groups = defaultdict(list)
    for entry in (one for one in active if one.expected):
        groups[entry.request].append(entry)
    for group in groups.values():
        if len(group) > 1 and len({one_line(entry.expected or "").casefold() for entry in group}) > 1:
            yield from ((entry.id, f"expects {one_line(entry.expected or '', 60)!r}") for entry in group)


def _suspects(dataset: Dataset, active: list[Entry]) -> Iterator[tuple[str, str]]:
    """A line stays suspect until its case's question is revised, or its trial is graded again."""
    for entry in (one for one in active if "rubric-suspect" in one.note_kinds):
        lines, said = dataset.case(entry.id).lines, []
        for note in dataset.history(entry.id).notes_on(entry.fingerprint):
            said += [
                f"{key} {lines.get(key, '')}" for key, mark in (note.rubric | note.checks).items() if mark == "invalid"
            ]
            said += [note.text] if note.kind == "rubric-suspect" and note.text else []
        yield entry.id, "; ".join(dict.fromkeys(said))


def _near_duplicates(dataset: Dataset, active: list[Entry]) -> Iterator[tuple[str, str]]:
    texts = [entry.input for entry in active]
    basis = [len(texts), zlib.crc32("\0".join(texts).encode(errors="replace"))]
    for positions in remembered(["near-duplicates", str(dataset.folder)], basis, lambda: near_duplicates(texts)):
        group = [active[position] for position in positions]
        # One text with several sets of variables or media asks several things.
        if len({entry.input for entry in group}) > 1 or len({entry.request for entry in group}) < len(group):
            yield from ((entry.id, f"like {group[entry is group[0]].id}") for entry in group)


def _in_thin_classes(active: list[Entry]) -> Iterator[tuple[str, str]]:
    sizes = Counter([entry.class_ for entry in active if entry.class_])
    least = max(THIN_BELOW, THIN_SHARE * median(sizes.values())) if len(sizes) > 1 else 0
    return (
        (one.id, f"{one.class_} has {sizes[one.class_]}") for one in active if one.class_ and sizes[one.class_] < least
    )


def _with_lone_tags(active: list[Entry]) -> Iterator[tuple[str, str]]:
    uses = Counter(tag for entry in active for tag in entry.tags)
    for entry in active:
        if lone := [f"#{tag}" for tag in sorted(entry.tags) if uses[tag] == 1]:
            yield entry.id, " ".join(lone)
