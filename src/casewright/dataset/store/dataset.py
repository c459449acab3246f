"""The `dataset/` folder: reading it consistently, and holding it for a write."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from casewright.base.errors import DataError, UnfinishedError, UsageError, choices
from casewright.base.progress import Progress, unwatched
from casewright.dataset.case import Case, is_valid_id
from casewright.dataset.store import consistency
from casewright.dataset.store.history import History, case_file, read_history
from casewright.dataset.store.index import Entries, Entry, Index, entry_of
from casewright.dataset.store.lock import writer_lock
from casewright.dataset.store.manifest import MANIFEST, REVISIONS, Manifest, RevisionRow, read_manifest, read_revisions
from casewright.files import git
from casewright.files.formats.jsonl import extended
from casewright.files.formats.models import RESTORE_IT, stored
from casewright.files.project import ProjectFolder
from casewright.files.storage import transactions
from casewright.files.storage.files import read_bytes, stamp

T = TypeVar("T")

OPTIMISTIC_READS = 3
START_ONE = "Start one with `casewright dataset import FILE --why TEXT`, or try `casewright demo`."

MAX_CASES_KEPT = 10_000


class Dataset:
    def __init__(self, project: ProjectFolder, *, mending: bool = False) -> None:
        """Only what is `mending` may read a history that a merge has left inconsistent."""
        self._mending = mending
        self._found_consistent: object = None
        self.project = project
        self.folder = project.root / "dataset"
        self._index = Index(self.folder)
        self._just_indexed: dict[str, tuple[Entry, Case]] = {}
        """So that a run on a fresh checkout reads its cases once."""

    @classmethod
    def at(cls, folder: Path) -> "Dataset":
        return cls(ProjectFolder.find(folder))

    @property
    def exists(self) -> bool:
        return (self.folder / MANIFEST).exists() or transactions.is_half_done(self.folder)

    def read(self, look: Callable[[], T]) -> T:
        """Call `look` on a state that no revision is in the middle of.

        Readers take no lock, so that a read-only checkout can be read; they look again if a writer passed.
        """

        def checked() -> T:
            try:
                return look()
            finally:  # Afterwards, so that `look` is the one to build the index, with its progress.
                if not isinstance(sys.exception(), UnfinishedError | KeyboardInterrupt):
                    self.require_consistent()

        for _ in range(OPTIMISTIC_READS):
            before = self._version_stamp()
            if transactions.is_half_done(self.folder):
                break
            try:
                result = checked()
            except DataError:
                if self._untouched_since(before):
                    raise
            else:
                if self._untouched_since(before):
                    return result
        with self.writing():
            return checked()

    def require_consistent(self) -> None:
        basis = stamp(self.folder / REVISIONS), self._version_stamp(), git.head_stamps(self.folder)
        if not self._mending and basis != self._found_consistent:
            consistency.require(self.folder, basis[-1], self.entries)
            self._found_consistent = basis

    def _version_stamp(self) -> str:
        return stamp(self.folder / MANIFEST)

    def _untouched_since(self, before: str) -> bool:
        return not transactions.is_half_done(self.folder) and self._version_stamp() == before

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, with any interrupted write finished or dropped. Not re-entrant."""
        if not self.project.contains(self.folder):
            remedy = "Work in the project that it leads to, or put a real folder in its place."
            raise DataError("is a link that leaves the project", place=self.folder, remedy=remedy)
        self.folder.mkdir(exist_ok=True)
        with writer_lock(self.folder):
            transactions.recover(self.folder)
            yield

    def extended(self, name: str, rows: list[Any]) -> tuple[str, bytes]:
        """One of the dataset's JSONL files with rows added, ready for a commit."""
        return name, extended(f"{self.folder}/{name}", rows)

    def manifest(self) -> Manifest:
        if not (self.folder / MANIFEST).exists():
            raise DataError("there is no dataset here", place=self.project.root, remedy=START_ONE)
        return read_manifest(self.folder)

    def revisions(self) -> list[RevisionRow]:
        return read_revisions(self.folder)

    def ids(self) -> list[str]:
        folder = self.folder / "cases"
        names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (no Path for each case)
        return sorted([name[:-5] for name in names if name[-5:] == ".json"])

    def find(self, case_id: str) -> Case | None:
        return self._load(case_id) if is_valid_id(case_id) and stamp(self.path_of(case_id)) else None

    def path_of(self, case_id: str) -> str:
        """Text, because making a `Path` costs more than reading a case."""
        return f"{self.folder}/{case_file(case_id)}"

    def _load(self, case_id: str) -> Case:
        path = self.path_of(case_id)
        case = stored(Case.model_validate_json, read_bytes(path), path)
        if case.id != case_id:
            raise DataError(f"holds the case {case.id!r}, not {case_id!r}", place=path, remedy=RESTORE_IT)
        return case

    def case(self, case_id: str) -> Case:
        if case := self.find(case_id):
            return case
        self.manifest()
        raise DataError(f"there is no case {case_id!r}", remedy=choices(case_id, self.ids(), most=5))

    def history(self, case_id: str) -> History:
        return read_history(self.folder, case_id)

    def version(self, reference: str) -> Case:
        """The case that `id` or `id@revision` names."""
        case_id, at, revision = reference.partition("@")
        if at and not (revision.isdecimal() and int(revision)):
            raise UsageError(f"{reference!r} names no revision", remedy="Write ID@N, where N is 1 or more.")
        case = self.case(case_id)
        if not at:
            return case
        if earlier := self.history(case_id).at(int(revision)):
            return earlier
        remedy = f"`casewright dataset log {case_id}` lists its revisions."
        raise DataError(f"{case_id} did not exist at revision {revision}", remedy=remedy)

    def at_revision(self, case_id: str, revision: int) -> Case:
        case = self.case(case_id)
        return case if case.rev == revision else self.version(f"{case_id}@{revision}")

    def case_of(self, entry: Entry) -> Case:
        """The case as it was when the entry was made, whatever has been written since."""
        indexed, case = self._just_indexed.get(entry.id, (None, None))
        return case if case and indexed is entry else self.at_revision(entry.id, entry.rev)

    def entries(self, progress: Progress = unwatched) -> Entries:
        """A summary of every case, in id order, as the files are now."""
        return self._index.refresh(self.ids(), self._summarise, progress)

    def entries_of(self, ids: list[str]) -> list[Entry]:
        """From their files, without the index."""
        return list(map(self._summarise, ids))

    def _summarise(self, case_id: str) -> Entry:
        """An entry needs only the notes of a log, and most logs have none."""
        case = self._load(case_id)
        entry = entry_of(case, read_history(self.folder, case_id, having=b'"note"'))
        if len(self._just_indexed) < MAX_CASES_KEPT:
            self._just_indexed[case_id] = entry, case
        return entry
