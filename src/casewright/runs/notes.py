"""Reading people's grades of a run, wherever they are kept. `review.grades.save_grade` writes them.

A run whose cases are its own holds them. Those of a dataset's run are in the cases' logs, where zen keeps notes.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from casewright.dataset.store.history import Note, trial_notes
from casewright.files.cache import remembered
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import read_appended
from casewright.files.storage.files import stamp
from casewright.runs.records import NOTES, TRIALS, StoredRun


class _Attempt(BaseModel, defer_build=True):
    attempt: str


def own_notes(run: StoredRun) -> Iterator[Note]:
    return (note for _, note in read_appended(run.folder / NOTES, Note.model_validate_json))


def read_notes(run: StoredRun, case_ids: Iterable[str]) -> Iterable[Note]:
    """Oldest first for each case. Other runs' notes may be among them, and are told apart by their `attempt`."""
    if run.header.origin.has_own_cases:
        return own_notes(run)
    folder = run.project.root / "dataset"
    return () if run.is_untouched else (note for case_id in case_ids for note in trial_notes(folder, case_id))


def results_basis(run: StoredRun, *, may_be_graded: bool = True) -> list[str]:
    """Changes whenever the run's results do. Unlike its stamps, it outlasts a grade of another run."""
    *own, logs = run.stamps
    folder, trials = run.project.root / "dataset", run.folder / TRIALS
    if run.header.origin.has_own_cases or not may_be_graded:
        return own
    if not (graded := remembered(["graded", str(folder)], logs, lambda: _graded(folder))):
        return own
    rows = read_appended(trials, _Attempt.model_validate_json)
    attempts = remembered(["attempts", str(trials)], stamp(trials), lambda: [row.attempt for _, row in rows])
    return own + [graded[attempt] for attempt in attempts if attempt in graded]


def _graded(folder: Path) -> dict[str, str]:
    """For each attempt that the dataset has notes on, a hash of them."""
    hashes: dict[str, str] = {}
    for log in folder.glob("log/[!.]*.jsonl"):
        for note in trial_notes(folder, log.stem):
            hashes[str(note.attempt)] = digest([hashes.get(str(note.attempt)), note.to_json()])
    return hashes
