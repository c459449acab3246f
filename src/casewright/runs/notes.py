"""Reading people's grades of a run, wherever they are kept. `review.grades.save_grade` writes them.

A run whose cases are its own holds them. Those of a dataset's run are in the cases' logs, where zen keeps notes.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from casewright.dataset.store.history import Comment, Note, trial_notes
from casewright.files.cache import remembered
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import read_appended
from casewright.files.storage.files import stamp
from casewright.runs.records import NOTES, TRIALS, StoredRun

UNNAMED = "a person"
VERDICT = "verdict"
"""Names the outright verdict among the lines."""
_COMMENT = "comment:"


class _Attempt(BaseModel, defer_build=True):
    attempt: str


def stored_notes(run: StoredRun) -> Iterator[Note]:
    """The run's own, as they are written."""
    return (note for _, note in read_appended(run.folder / NOTES, Note.model_validate_json))


def own_notes(run: StoredRun) -> Iterator[Note]:
    return with_kept_comments(stored_notes(run))


def without_comments(note: Note, of_others: Collection[str]) -> Note:
    """A stored note holds only its writer's words. Of other people's that still count, `kept` has a hash."""
    kept = (_comment_key(one.step, one.text) for one in _comments(note) if one.text in of_others)
    return _reworded(note, lambda one: "" if one.text in of_others else one.text).replace(kept=(*note.kept, *kept))


def with_kept_comments(notes: Iterable[Note]) -> Iterator[Note]:
    """Each with all the words that counted when it was written, whoever wrote them."""
    said: dict[str | None, list[str]] = {}
    for note in notes:
        earlier = said.setdefault(note.attempt, [])
        is_whole = not any(one.startswith(_COMMENT) for one in note.kept)
        yield note if is_whole else _reworded(note, partial(_words_of, kept=note.kept, earlier=earlier))
        earlier += filter(None, (note.text, *(one.text for one in note.more)))


def _words_of(comment: Comment, kept: Collection[str], earlier: Sequence[str]) -> str:
    return comment.text or next((text for text in earlier if _comment_key(comment.step, text) in kept), "")


def _comment_key(step: int | None, text: str) -> str:
    return _COMMENT + digest([step, text])[:12]


def _comments(note: Note) -> list[Comment]:
    return [Comment(step=note.step, text=note.text), *note.more]


def _reworded(note: Note, words: Callable[[Comment], str]) -> Note:
    first, *more = (one.replace(text=words(one)) for one in _comments(note))
    return note.replace(text=first.text, more=tuple(more))


def grader_of(notes: Sequence[Note], line: str) -> str:
    """Whose mark of a line counts, or whose `VERDICT`."""
    withdrawn = set[str | None]()
    for note in reversed(notes):
        is_given = note.overall if line == VERDICT else line in note.rubric or line in note.checks
        if note.withdraws:
            withdrawn.add(note.by.user)
        elif is_given and line not in note.kept and note.by.user not in withdrawn:
            return note.by.user or UNNAMED
    return UNNAMED


def read_notes(run: StoredRun, case_ids: Iterable[str]) -> Iterable[Note]:
    """Oldest first for each case. Other runs' notes may be among them, and are told apart by their `attempt`."""
    if run.header.origin.has_own_cases:
        return own_notes(run)
    folder = run.project.root / "dataset"
    if run.is_untouched:
        return ()
    return with_kept_comments(note for case_id in case_ids for note in trial_notes(folder, case_id))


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
