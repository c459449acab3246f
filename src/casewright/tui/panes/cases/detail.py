"""Everything known of one case: its question, its verdicts, its source and its history."""

from collections.abc import Iterator
from typing import NamedTuple

from casewright.dataset.case import Case, Provenance
from casewright.dataset.dialogue import described
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Change, History, Note, latest_verdict
from casewright.sources.source import Sources
from casewright.tui.display import MUTED, WARN, Block, HangingIndent, cell, dotted, heading, line, safe, symbol
from casewright.tui.views.case import case_title, input_blocks, line_blocks, outcome_blocks, source_blocks, source_title


class Description(NamedTuple):
    case: Case
    title: str
    blocks: list[Block]


def describe(dataset: Dataset, sources: Sources | None, case_id: str) -> Description:
    """Without `sources`, it says that the source is being read."""
    case, history = dataset.read(lambda: (dataset.case(case_id), dataset.history(case_id)))
    source = _source(sources, case.source) if case.source else ()
    blocks = [
        *_question(case),
        *_verdicts(case, history),
        *outcome_blocks(dataset.project, case),
        *source,
        *_history(history),
    ]
    return Description(case, case_title(case), blocks)


def _question(case: Case) -> Iterator[Block]:
    yield from input_blocks(case)
    yield from (
        HangingIndent(safe(f"{label:9}", MUTED), safe(text)) for label, text in described(case.dialogue).items()
    )
    if case.tags:
        yield safe(" ".join(f"#{tag}" for tag in case.tags), MUTED)
    if case.overrides:
        yield safe(f"* Overridden, so the source cannot replace: {', '.join(case.overrides)}", WARN)
    yield from line_blocks(case)
    for title, text in (("Expected", case.expected), ("Notes", case.notes)):
        if text:
            yield from [*heading(title), safe(text)]


def _verdicts(case: Case, history: History) -> Iterator[Block]:
    by_run: dict[str, list[Note]] = {}
    for note in history.notes_on(case.fingerprint):
        if note.verdict:
            by_run.setdefault(note.run or "no run", []).append(note)
    if by_run:
        yield from heading("Verdicts")
    for run, notes in by_run.items():
        verdict = latest_verdict(notes)
        people = dict.fromkeys(note.by.user or "a person" for note in notes if not note.automatic)
        grader = f"by {', '.join(people)}" if people else "automatic"
        yield line(symbol(verdict), f" {verdict:6}", run, (f"  {grader}", MUTED))


def _source(sources: Sources | None, origin: Provenance) -> Iterator[Block]:
    yield from heading("Source", source_title(origin))
    yield from source_blocks(sources, origin) if sources else [safe("Reading the source…", MUTED)]


def _history(history: History) -> Iterator[Block]:
    yield from heading("History")
    seen = set()
    for row in reversed(history.rows):
        if isinstance(row, Change):
            paths = ", ".join(str(change.get("path")) for change in row.changes)
            what, said = dotted(f"rev {row.rev} {row.op}", paths), row.why
        elif row.attempt in seen:
            continue  # Each key of a grading is a note, and the last one holds.
        else:
            seen |= {row.attempt} - {None}
            what, said = dotted(row.kind, row.run, row.verdict, *row.modes), row.text
        yield HangingIndent(cell(row.at[:10], 11, MUTED), line(what, (f"  {said}" if said else "", MUTED)))
