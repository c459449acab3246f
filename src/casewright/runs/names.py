"""Renaming and removing runs, together with the notes that name them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.text import counted
from casewright.batches.records import ASIDE, INTAKE_LOCK, copies_of, free_folder
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Note, log_file
from casewright.files.formats.jsonl import read_appended
from casewright.files.storage import transactions
from casewright.files.storage.files import read_bytes, sync_folder, write_atomic
from casewright.files.storage.locks import locked
from casewright.runs.notes import stored_notes
from casewright.runs.records import (
    CHOICES,
    LOCK,
    NOTES,
    StoredRun,
    list_runs,
    new_token,
    open_run,
    refuse_taken_name,
    run_folder,
)
from casewright.runs.rows import PairChoice
from casewright.runs.seen_cases import keep_answered

REMOVED = "~removed"
"""Added to the run's name in the notes that outlive it. No later run can have such a name."""


@dataclass(frozen=True)
class Removal:
    run: str
    notes: int
    """How many notes on the dataset's cases name it. They stay."""
    losses: list[str]
    """What else depends on it, a sentence each."""


def rename_run(dataset: Dataset, old: str, new: str) -> int:
    """Returns how many notes named it. They change first, so the same call finishes one that was interrupted."""
    run = open_run(dataset.project, old, holdout=True)
    is_aside = run.folder.name.endswith(ASIDE)
    folder = free_folder(run.project, new, aside=is_aside) if run.is_in_batch_format else run_folder(run.project, new)
    if _is_measurement(run):
        cause = f"the prompt suite {run.header.origin.suite} finds {old} by its name"
        raise UsageError(cause, remedy="Leave it as it is. `casewright runs report` writes a copy under any name.")
    refuse_taken_name(dataset.project, new, remedy="Choose another name.")
    with _unheard(run), run.writing():
        count = _relabel(dataset, run, new)
        if own := list(stored_notes(run)):
            write_atomic(run.folder / NOTES, b"".join(one.replace(run=new).to_line() for one in own))
    (folder / LOCK).unlink(missing_ok=True)
    folder.parent.mkdir(exist_ok=True)
    run.folder.rename(folder)
    _forget(run)
    sync_folder(folder.parent)
    return count + len(own)


def rename_grid(arms: Sequence[StoredRun], new: str) -> None:
    """Its runs keep their own names."""
    refuse_taken_name(arms[0].project, new, remedy="Choose another name.")
    for run in arms:
        with run.writing():
            run.amended(experiment=run.header.experiment and run.header.experiment.replace(grid=new))


def plan_removal(dataset: Dataset, names: Sequence[str]) -> list[Removal]:
    removals = []
    for name in dict.fromkeys(names):
        run = open_run(dataset.project, name, holdout=True)
        notes = [note for found in _notes_about(dataset, run).values() for note in found]
        removals.append(Removal(name, len(notes), list(_losses(run, notes, names))))
    return removals


def remove_runs(dataset: Dataset, names: Sequence[str], *, force: bool = False) -> list[Removal]:
    """Without `force`, nothing is removed if anything depends on one of them."""
    for name in names:
        with _unheard(open_run(dataset.project, name, holdout=True)):
            pass
    removals = plan_removal(dataset, names)
    if not force and (losses := [loss for removal in removals for loss in removal.losses]):
        raise UsageError(
            "\n".join(losses), remedy="Nothing was removed. To go ahead, add --force, or in Python force=True."
        )
    for removal in removals:
        run = open_run(dataset.project, removal.run, holdout=True)
        with _unheard(run), run.writing():
            keep_answered(run)
            _relabel(dataset, run, run.name + REMOVED)
        # Hidden first, so that an interruption leaves no half of a run.
        hidden = run.folder.rename(run.folder.with_name(f".{new_token()}"))
        hidden.unlink() if hidden.is_symlink() else shutil.rmtree(hidden)
        _forget(run)
    return removals


def _forget(run: StoredRun) -> None:
    """What the cache holds of a batch under the name that it had."""
    if run.batch:
        run.batch.drop_index()
        shutil.rmtree(copies_of(run.folder), ignore_errors=True)


@contextmanager
def _unheard(run: StoredRun) -> Iterator[None]:
    """Refuses a batch that a listener or an import is adding to."""
    with ExitStack() as held:
        try:
            if run.header.arm.is_traces:
                held.enter_context(locked(run.folder / INTAKE_LOCK, wait=0.1))
        except UnfinishedError:
            cause = f"a listener or an import is adding to the batch {run.name}"
            raise UsageError(cause, remedy="Stop it, then try again.") from None
        yield


def _losses(run: StoredRun, notes: list[Note], going: Sequence[str]) -> Iterator[str]:
    if personal := sum(not note.automatic for note in notes):
        yield f"People left {counted(personal, 'note')} on {run.name}. The cases keep them, without the outputs."
    if own := list(stored_notes(run)):
        yield f"People left {counted(len(own), 'note')} on {run.name}, which only the run holds."
    if chosen := _choices_by_people(run):
        yield f"People made {counted(chosen, 'blind choice')} between {run.name} and other runs, which would be lost."
    if _is_measurement(run):
        yield f"The prompt suite {run.header.origin.suite} rests on {run.name}, and would have to make its calls again."
    if run.header.origin.suite and (experiment := run.header.experiment):
        for other in list_runs(run.project):
            if other.header.experiment and other.header.experiment.id == experiment.id and other.name not in going:
                yield f"Without {run.name}, {run.header.origin.suite} has nothing to compare {other.name} with."


def _is_measurement(run: StoredRun) -> bool:
    """Of a prompt suite that is still there. Skills and tasks find their runs by what is in them."""
    return run.header.origin.kind == "prompt" and (run.project.root / run.header.origin.folder).exists()


def _choices_by_people(run: StoredRun) -> int:
    """A choice is stored with either of its two runs."""
    files = (file for top in ("runs", "traces") for file in run.project.root.glob(f"{top}/[!.]*/{CHOICES}"))
    rows = (row for file in files for _, row in read_appended(file, PairChoice.model_validate_json))
    chosen = [row.attempts for row in rows if row.judge is None]
    attempts = {trial.attempt for _, trial in run.trials()} if chosen else set()
    return sum(not attempts.isdisjoint(pair) for pair in chosen)


def _notes_about(dataset: Dataset, run: StoredRun) -> dict[str, list[Note]]:
    """By case. A note on an output is known by its attempt, because a colleague's run may have the same name."""
    attempts = {f"run-{run.header.id}", *(row.attempt for _, row in (run.batch.rows() if run.batch else run.trials()))}
    about: dict[str, list[Note]] = {}
    for case_id in dataset.ids():
        for row in dataset.history(case_id).rows:
            if isinstance(row, Note) and (row.attempt in attempts if row.attempt else row.run == run.name):
                about.setdefault(case_id, []).append(row)
    return about


def _relabel(dataset: Dataset, run: StoredRun, name: str) -> int:
    if not dataset.exists:
        return 0
    with dataset.writing():
        about = _notes_about(dataset, run)
        logs = ((log_file(key), _relabelled(dataset, key, notes, name)) for key, notes in about.items())
        transactions.commit(dataset.folder, logs)
    return sum(map(len, about.values()))


def _relabelled(dataset: Dataset, case_id: str, notes: list[Note], name: str) -> bytes:
    """The case's log, whose other lines keep their bytes."""
    lines = [line for line in read_bytes(dataset.folder / log_file(case_id)).splitlines(keepends=True) if line.strip()]
    rows = zip(lines, dataset.history(case_id).rows, strict=True)
    return b"".join(row.replace(run=name).to_line() if row in notes else line for line, row in rows)
