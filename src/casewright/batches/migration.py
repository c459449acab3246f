"""Earlier releases stored a batch as a run. It is written anew beside that, and only then is the run taken away."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError
from casewright.batches.files import BatchFiles, StoredTrace, case_of, pinned_line
from casewright.batches.pieces import Packer
from casewright.batches.records import (
    CASES,
    IN_GIT,
    INTAKE_LOCK,
    OUT_OF_GIT,
    SPANS,
    BatchHeader,
    TraceRow,
    batch_folder,
    clear_remains,
    copies_of,
    free_folder,
    remains_of,
)
from casewright.batches.writer import Writer, start_files, writing
from casewright.conversations.conversation import Conversation
from casewright.conversations.inputs import messages_of
from casewright.conversations.spans.span import Span
from casewright.conversations.values import seconds
from casewright.dataset.case import Case
from casewright.files import git
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import read_appended, read_row_at
from casewright.files.formats.models import RESTORE_IT, Record
from casewright.files.project import ProjectFolder, cache_folder
from casewright.files.storage.files import read_bytes, stamp, sync_folder, write_file
from casewright.files.storage.locks import locked

_OLD_HEADER, _OLD_TRIALS = "run.json", "trials.jsonl"
_CONVERTED = (_OLD_HEADER, _OLD_TRIALS, CASES, SPANS, ".gitignore")
_SECONDS_TO_WAIT = 3600


class _Recording(Record):
    key: str
    size: int
    format: str
    ids: tuple[str, ...] = ()
    trial: int | None = None
    tools: tuple[dict[str, Any], ...] = ()


class _Trial(Record):
    case: str
    trial: int
    attempt: str
    at: str
    reply: Conversation
    trace: _Recording
    latency: float | None = None


class _CaseId(Record):
    id: str


def migrate(project: ProjectFolder, old: Path, header: BatchHeader) -> Path:
    """Returns the batch's folder. The same call finishes one that was interrupted at any step."""
    with _alone_with(old):
        if not (old / _OLD_HEADER).exists() and (done := batch_folder(project, old.name)):
            return done
        with ExitStack() as held:
            for lock in (INTAKE_LOCK, ".lock", ".notes.lock"):  # An earlier release may be writing to it.
                held.enter_context(locked(old / lock, wait=0.5))
            header = header.replace(migrated=_hash_of(old))
            name, folder = _place_for(project, old.name, header)
            if folder is None:
                ignored, is_usual_ignored = _standing_in_git(project, old, name)
                folder = free_folder(project, name, aside=is_usual_ignored and ignored != OUT_OF_GIT)
                _convert(old, folder, header, ignored)
        clear_remains(old)
        old.rename(remains_of(old))
        sync_folder(old.parent)
        clear_remains(old)
        shutil.rmtree(copies_of(old), ignore_errors=True)
    return folder


def copy_in_cache(old: Path, header: BatchHeader) -> BatchFiles:
    """Of its traces alone. Its cases, notes and grades are read where they are."""
    folder = copies_of(old) / digest(stamp(old / _OLD_TRIALS))
    if not folder.exists():
        with _alone_with(old):
            if not folder.exists():
                shutil.rmtree(folder.parent, ignore_errors=True)
                with _building(folder, header) as batch, writing(batch) as writer:
                    _convert_trials(old, writer)
    return BatchFiles(folder, header)


def _alone_with(old: Path) -> AbstractContextManager[None]:
    cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
    return locked(copies_of(old).with_suffix(".lock"), wait=_SECONDS_TO_WAIT)


def _files_of(old: Path) -> list[Path]:
    return sorted(path for path in old.rglob("*") if path.is_file() and not path.name.endswith(".lock"))


def _hash_of(old: Path) -> str:
    hashes = {}
    for path in _files_of(old):
        with path.open("rb") as file:
            hashes[path.relative_to(old).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digest(hashes)


def _place_for(project: ProjectFolder, name: str, header: BatchHeader) -> tuple[str, Path | None]:
    """With its folder, if it is there already. A run that git has brought back with more in it is kept apart."""
    names = (name if number == 1 else f"{name[:110]}-{number}" for number in count(1))
    while True:
        folder = batch_folder(project, one := next(names))
        if folder and BatchFiles.at(folder).header.migrated == header.migrated:
            return one, folder
        if not folder and (one == name or not (project.root / "runs" / one).exists()):
            return one, None


def _standing_in_git(project: ProjectFolder, old: Path, name: str) -> tuple[bytes, bool]:
    """The `.gitignore` that leaves git seeing as much as it did, and whether the batch's usual folder is ignored."""
    own = read_bytes(old / ".gitignore", optional=True) or IN_GIT
    if (repository := git.repository_at(project.root)) is None or repository.is_bare:
        return own, False
    prefix = project.root.resolve().relative_to(Path(repository.workdir).resolve())
    header, usual = (prefix / "runs" / old.name / _OLD_HEADER).as_posix(), (prefix / "traces" / name).as_posix()
    with git.reading(project.root):
        if repository.path_is_ignored(header):
            own = IN_GIT if header in repository.index else OUT_OF_GIT
        return own, repository.path_is_ignored(f"{usual}/traces.jsonl")


@contextmanager
def _building(folder: Path, header: BatchHeader) -> Iterator[BatchFiles]:
    """The folder appears whole, or not at all. What a kill has left is cleared by the next attempt."""
    staging = folder.with_name(f".{folder.name}.migrating")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    batch = BatchFiles(staging, header)
    try:
        start_files(staging, header, OUT_OF_GIT)
        batch.drop_index()
        yield batch
        sync_folder(staging)
        if folder.exists():
            folder.rmdir()
        staging.rename(folder)
    finally:
        batch.drop_index()
        shutil.rmtree(staging, ignore_errors=True)
    sync_folder(folder.parent)


def _convert(old: Path, folder: Path, header: BatchHeader, ignored: bytes) -> None:
    with _building(folder, header) as batch:
        with writing(batch) as writer:
            spans = (span for _, span in read_appended(old / SPANS, Span.model_validate_json))
            while some := list(islice(spans, 20)):
                writer.add_spans(some)
                writer.flush_if_due()
            _convert_trials(old, writer)
        write_file(batch.folder / CASES, _pinned_lines(old, batch))
        for path in _files_of(old):
            if (name := path.relative_to(old).as_posix()) not in _CONVERTED:
                (batch.folder / name).parent.mkdir(parents=True, exist_ok=True)
                with path.open("rb") as file:
                    write_file(batch.folder / name, file)
        write_file(batch.folder / ".gitignore", ignored)


def _convert_trials(old: Path, writer: Writer) -> None:
    latest = {case.id: offset for offset, case in read_appended(old / CASES, _CaseId.model_validate_json)}
    for _, trial in read_appended(old / _OLD_TRIALS, _Trial.model_validate_json):
        if trial.case not in latest:
            raise DataError(f"lacks the case {trial.case}", place=old / CASES, remedy=RESTORE_IT)
        case, packer = read_row_at(old / CASES, latest[trial.case], Case.model_validate_json), Packer(writer.key)
        query = 'SELECT attempt FROM current WHERE key = ? OR ("case" = ? AND trial = ?)'
        replaces = writer.places.all(query, trial.trace.key, trial.case, trial.trial)
        row = _row_of(trial, case, packer, writer.batch.header.at)
        writer.add_trace(row.replace(replaces=tuple(replaces)), packer)
        writer.flush_if_due()


def _row_of(trial: _Trial, case: Case, packer: Packer, began: str) -> TraceRow:
    reply, trace = trial.reply, trial.trace
    opening = messages_of(case.input) if reply.own_opening is None else reply.own_opening
    messages = [*opening, *reply.replies]
    kept = (trial.model_extra or {}) | (trace.model_extra or {})
    row = TraceRow.model_validate(
        kept
        | {"key": trace.key, "size": trace.size, "format": trace.format, "recorded_trial": trace.trial}
        | {"case": trial.case, "trial": trial.trial, "attempt": trial.attempt, "latency": trial.latency}
        | {"stored": trial.at, "usage": reply.usage, "reported": reply.reported}
        | {"opening": len(opening), "own_opening": reply.own_opening is not None}
        | {"ids": packer.folded(trace.ids), "tools": packer.tools(trace.tools)}
        | {"messages": packer.folded(list(map(packer.whole, messages)))}
    )
    derived, was = (one.model_dump(mode="json") for one in (StoredTrace(0, row, messages, [], []).reply, reply))
    plain = case_of(row, opening)
    return row.replace(
        at=trial.at if _is_timed(trial, row.metadata, began) else None,
        opens=digest(case.input) if (plain.input, plain.vars) == (case.input, case.vars) else None,
        reply={name: value for name, value in was.items() if derived.get(name) != value},
    )


def _is_timed(trial: _Trial, metadata: Mapping[str, Any], began: str) -> bool:
    """A trace without a time was given that of its import, and nothing marked it."""
    names = ("timestamp", "created_at", "time", "created")
    # A form that was not read then left the time of the import in its place.
    is_recorded = any(abs(seconds(metadata.get(name)) - seconds(trial.at)) < 1 for name in names)
    return trial.latency is not None or trial.at < began or is_recorded


def _pinned_lines(old: Path, batch: BatchFiles) -> Iterator[bytes]:
    """Every version of a case, unless it is only what its trace gives anyway."""
    cases, graded = (case for _, case in read_appended(old / CASES, Case.model_validate_json)), set[str]()
    while page := list(islice(cases, 200)):
        plain = {one.id: one for one in batch.cases(batch.contents([case.id for case in page])[0], ())}
        for case in (case for case in page if case.id in plain):
            if case.id in graded or case.to_line() != plain[case.id].to_line():
                graded.add(case.id)
                yield pinned_line(case, plain[case.id])
