"""Finding and starting batches of traces."""

from contextlib import suppress

from casewright.base.errors import CasewrightError, UsageError
from casewright.batches.files import BatchFiles
from casewright.batches.records import FORMAT_VERSION, IN_GIT, OUT_OF_GIT, BatchHeader, free_folder
from casewright.batches.writer import start_files
from casewright.files.authors import current_author, now
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import new_folder, write_atomic
from casewright.runs.records import StoredRun, as_batch, new_token, open_run, refuse_taken_name, run_names
from casewright.settings import load_settings

HOW_TO_GET_TRACES = (
    "`casewright traces import FILE` makes a batch. Git ignores batches, so a clone has only those imported with --git."
)
CHOSEN = ""
"""Stands for the name of a span's own `score`."""


def is_batch(run: StoredRun) -> bool:
    return run.header.arm.is_traces


def files_of(run: StoredRun) -> BatchFiles:
    batch = as_batch(run).batch
    assert batch
    return batch


def batches(project: ProjectFolder) -> list[StoredRun]:
    """Newest first. A run that cannot be opened is named where runs are listed."""
    found = []
    for name in run_names(project):
        with suppress(CasewrightError, OSError):
            found.append(open_run(project, name))
    return sorted(map(as_batch, filter(is_batch, found)), key=lambda run: run.header.at, reverse=True)


def find_batch(project: ProjectFolder, name: str) -> StoredRun | None:
    if name not in run_names(project):
        return None
    if not is_batch(run := open_run(project, name)):
        raise UsageError(f"the run {name} is not a batch of traces", remedy="Choose another name.")
    return as_batch(run)


def create_batch(project: ProjectFolder, name: str, source: str) -> StoredRun:
    """Another process may get there first, and the batch is then that one's."""
    header = BatchHeader(
        version=FORMAT_VERSION,
        id=new_token(),
        at=now(),
        by=current_author(project.root),
        source=source,
        concurrency=load_settings(project).defaults.concurrency,
    )
    folder = free_folder(project, name)
    try:
        refuse_taken_name(project, name, remedy="Choose another name.")
        with new_folder(folder) as staging:
            start_files(staging, header, OUT_OF_GIT)
    except (OSError, UsageError):
        if not find_batch(project, name):
            raise
    return open_run(project, name)


def let_into_git(run: StoredRun) -> None:
    write_atomic(run.folder / ".gitignore", IN_GIT)
