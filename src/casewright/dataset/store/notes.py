"""Adding notes to the cases' logs."""

from collections import defaultdict
from collections.abc import Sequence

from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Note, log_file, read_history
from casewright.files.authors import Author, current_author
from casewright.files.storage import transactions


def add_notes(
    dataset: Dataset, notes: Sequence[tuple[Case, Note]], *, dry_run: bool = False, by: Author | None = None
) -> list[Note]:
    """Each is signed, and is about its case as given, which need not be the current version."""
    by = by or current_author(dataset.project.root)
    signed = [note.replace(by=by) for _, note in notes]
    rows = defaultdict(list)
    dataset.read(dataset.manifest)
    for (case, _), note in zip(notes, signed, strict=True):
        rows[case.id].append(read_history(dataset.folder, case.id, having=b'"was"').placed(note, case).to_json())
    if not dry_run:
        with dataset.writing():
            writes = (dataset.extended(log_file(dataset.case(key).id), added) for key, added in rows.items())
            transactions.commit(dataset.folder, writes)
    return signed
