"""Reading people's grades of a run, wherever they are kept. `review.grades.save_grade` writes them.

A run whose cases are its own holds them. Those of a dataset's run are in the cases' logs, where zen keeps notes.
"""

from collections.abc import Iterable, Iterator

from casewright.dataset.store.history import Note, trial_notes
from casewright.files.formats.jsonl import read_appended
from casewright.runs.records import NOTES, StoredRun


def own_notes(run: StoredRun) -> Iterator[Note]:
    return (note for _, note in read_appended(run.folder / NOTES, Note.model_validate_json))


def read_notes(run: StoredRun, case_ids: Iterable[str]) -> Iterable[Note]:
    """Oldest first for each case. Other runs' notes may be among them, and are told apart by their `attempt`."""
    if run.header.origin.has_own_cases:
        return own_notes(run)
    folder = run.project.root / "dataset"
    return () if run.is_untouched else (note for case_id in case_ids for note in trial_notes(folder, case_id))
