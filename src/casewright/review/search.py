"""Finding the trials of a run that a filter names."""

from dataclasses import replace

from casewright.dataset.samples.filters import narrow, parse_query
from casewright.dataset.store.index import entry_of
from casewright.files.project import ProjectFolder
from casewright.runs.results import VERDICTS, Result


def matching(trials: list[Result], query: str, project: ProjectFolder | None = None) -> list[int]:
    """The positions of the trials that a filter finds. Verdicts, notes and modes are those of the trial itself."""
    filters = parse_query(query)
    if not filters.given():
        return list(range(len(trials)))
    entries = [
        entry_of(result.case)._replace(
            verdict=VERDICTS.get(result.outcome),
            note_kinds=[result.note.kind] if result.note else [],
            modes=result.note.modes if result.note else (),
        )
        for result in trials
    ]
    found = set(map(id, narrow(entries, replace(filters, status="all"), project)))
    return [position for position, entry in enumerate(entries) if id(entry) in found]
