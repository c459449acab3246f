"""What a curator should fix, as the cases and their runs show it."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import median
from typing import Any

from casewright.base.text import counted, one_line
from casewright.dataset.drift.report import Drift
from casewright.dataset.similarity import near_duplicates
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.files.cache import remembered
from casewright.results.suspects.ranking import Suspect, dataset_runs, find_suspects
from casewright.runs.loading import load_results
from casewright.runs.notes import results_basis
from casewright.runs.records import StoredRun

THIN_BELOW, THIN_SHARE = 3, 0.2
"""A class is thin with fewer cases than this, or with less than this share of the median class."""
UNCOVERED, WRONG_ANSWERS = "uncovered", "wrong-answers"
RUNS_CONSULTED = 20
ABOUT = {
    "held-back": "held back from runs",
    "conflicts": "with the same input and different answers",
    WRONG_ANSWERS: "whose expected answer is suspect",
    "suspect": "with a line marked suspect",
    "nothing-to-judge": "with no rubric and no check",
    "near-duplicates": "worded almost as another is",
    "thin-classes": "in a class with too few",
    "lone-tags": "with a tag that no other has",
    "flaky": "that one arm both passes and fails",
    "always-fails": "that every recent run fails",
    "always-passes": "that every recent run passes",
}
FINDINGS = (*ABOUT, UNCOVERED)


@dataclass(frozen=True)
class HealthFinding:
    name: str
    summary: str
    details: dict[str, str]
    """Why, for each case by its id; for uncovered sections, for each file."""
    suspects: dict[str, Suspect] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        ids = [] if self.name == UNCOVERED else list(self.details)
        return {"finding": self.name, "summary": self.summary, "ids": ids, "details": self.details}


def examine(dataset: Dataset, active: list[Entry], drift: Drift | None) -> list[HealthFinding]:
    files = Counter(section.file for section in drift.uncovered) if drift else Counter()
    conflicts, unjudged = dict(_conflicts(active)), [one for one in active if not (one.checks or one.rubric)]
    runs = dataset_runs(dataset)
    doubted = {one.case: one for one in find_suspects(dataset, active, runs).suspects}
    found = {
        "held-back": {one.id: one.held_back for one in active if one.held_back},
        "conflicts": conflicts,
        WRONG_ANSWERS: {key: one.evidence for key, one in doubted.items()},
        "suspect": dict(_suspects(dataset, active)),
        "nothing-to-judge": {
            one.id: "has only an expected answer" if one.expected else "has only an input" for one in unjudged
        },
        "near-duplicates": {key: why for key, why in _near_duplicates(dataset, active) if key not in conflicts},
        "thin-classes": dict(_in_thin_classes(active)),
        "lone-tags": dict(_with_lone_tags(active)),
        UNCOVERED: {file: counted(count, "section") for file, count in files.items()},
        **_shown_by_runs(runs, active),
    }

    def summary(name: str) -> str:
        if name == UNCOVERED:
            return f"{counted(files.total(), 'section')} with no case, in {counted(len(files), 'source')}"
        return f"{counted(len(found[name]), 'case')} {ABOUT[name]}"

    return [
        HealthFinding(name, summary(name), details, doubted if name == WRONG_ANSWERS else {})
        for name, details in found.items()
        if details
    ]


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
    texts = [entry.asked for entry in active]
    basis = [len(texts), zlib.crc32("\0".join(texts).encode(errors="replace"))]
    for positions in remembered(["near-duplicates", str(dataset.folder)], basis, lambda: near_duplicates(texts)):
        group = [active[position] for position in positions]
        # One text with several sets of variables or media asks several things.
        if len({entry.asked for entry in group}) > 1 or len({entry.request for entry in group}) < len(group):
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
        if lone := [f"#{tag}" for tag in sorted(entry.tags) if uses[tag] == 1 and not tag.startswith("mode:")]:
            yield entry.id, " ".join(lone)


def outcomes_by_arm(
    runs: Sequence[StoredRun], active: Sequence[Entry], *, fresh: bool = False
) -> tuple[dict[str, dict[str, Counter[str]]], Counter[str]]:
    """For each case's present question: each arm's outcomes, and how many runs had any. `fresh` omits reused ones."""
    questions = {entry.id: entry.fingerprint for entry in active} if runs else {}
    seen_in: Counter[str] = Counter()
    by_arm: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for run in runs[:RUNS_CONSULTED]:
        if fresh and run.header.arm.is_imported and run.header.trials == 1:
            continue  # The same file imported twice is no second trial.
        arm = run.header.arm.fingerprint
        for key, fingerprint, outcomes in remembered(
            ["outcomes", str(run.folder), fresh], results_basis(run), partial(_outcomes, run, fresh)
        ):
            if outcomes and questions.get(key) == fingerprint:
                seen_in[key] += 1
                by_arm[key][arm].update(outcomes)
    return by_arm, seen_in


def _shown_by_runs(runs: Sequence[StoredRun], active: list[Entry]) -> dict[str, dict[str, str]]:
    """A case is flaky when one arm both passes and fails it."""
    by_arm, seen_in = outcomes_by_arm(runs, active)
    flaky = {
        key: f"one arm passed it in {arm['passed']} of {arm.total()} trials"
        for key, arms in by_arm.items()
        for arm in arms.values()
        if len(arm) > 1
    }

    def always(outcome: str) -> dict[str, str]:
        same = (key for key, arms in by_arm.items() if all(set(arm) == {outcome} for arm in arms.values()))
        return {key: f"{outcome} in all {seen_in[key]} runs" for key in same if seen_in[key] > 1}

    return {"flaky": flaky, "always-fails": always("failed"), "always-passes": always("passed")}


def _outcomes(run: StoredRun, fresh: bool) -> list[tuple[str, str, list[str]]]:
    results = load_results(run)
    return [
        (
            key,
            results.cases[key].fingerprint,
            [one.outcome for one in trials if one.is_decided and not (fresh and one.cached)],
        )
        for key, trials in results.by_case().items()
    ]
