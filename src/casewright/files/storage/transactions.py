"""Replacing many files of one folder, all or nothing.

The new files are first written under `.pending/`. Creating its `COMMIT` marker is the moment that the
change happens: from then on only renames remain, which need no space and which anyone can finish.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from casewright.base.errors import DataError
from casewright.files.storage.files import sync_folder, write_file

PENDING = ".pending"
MARKER = "COMMIT"
REMOVED = ".removed"
# Past this many files, one sync of the disk is much cheaper than one for each.
MAX_FILES_SYNCED_SINGLY = 64


def commit(folder: Path, files: Iterable[tuple[str, bytes | None]]) -> None:
    """Write each (relative path, content), or with None remove the file. The caller holds the folder's lock."""
    staging = folder / PENDING
    try:
        _stage(staging, files)
    except BaseException:
        (staging / MARKER).unlink(missing_ok=True)
        shutil.rmtree(staging, ignore_errors=True)
        raise
    recover(folder)


def _stage(staging: Path, files: Iterable[tuple[str, bytes | None]]) -> None:
    folders: dict[str, Path] = {}
    sync_later, sync_all = False, getattr(os, "sync", None)
    for count, (name, content) in enumerate(files):
        parent = name.rpartition("/")[0]
        if parent not in folders:
            _refuse_links_out(staging.parent, staging.parent / parent)
            folders[parent] = staging / parent
            folders[parent].mkdir(parents=True, exist_ok=True)
        sync_later = count >= MAX_FILES_SYNCED_SINGLY and sync_all is not None
        write_file(f"{staging}/{name}{REMOVED if content is None else ''}", content or b"", sync=not sync_later)
    if not folders:
        return
    if sync_later and sync_all:
        sync_all()
    for folder in folders.values():
        sync_folder(folder)
    (staging / MARKER).touch()
    sync_folder(staging)


def _refuse_links_out(folder: Path, inner: Path) -> None:
    """A checkout of someone else's files may hold a link to anywhere."""
    if not inner.resolve().is_relative_to(folder.resolve()):
        raise DataError(f"is a link that leaves {folder.name}/", place=inner, remedy="Put a real folder in its place.")


def is_half_done(folder: Path) -> bool:
    return (folder / PENDING / MARKER).exists()


def recover(folder: Path) -> None:
    """Finish a committed change, or drop one that never committed. The caller holds the lock."""
    staging = folder / PENDING
    if not staging.exists():
        return
    _refuse_links_out(folder, staging)
    if is_half_done(folder):
        for parent, _, names in os.walk(staging, topdown=False):
            destination = folder / Path(parent).relative_to(staging)
            _refuse_links_out(folder, destination)
            _move_files(Path(parent), names, destination)
    shutil.rmtree(staging)


def _move_files(staged: Path, names: list[str], destination: Path) -> None:
    if not destination.exists() and not any(name.endswith(REMOVED) for name in names):
        destination.parent.mkdir(parents=True, exist_ok=True)
        staged.rename(destination)  # A first import is one rename, however many cases it has.
        sync_folder(destination.parent)
        return
    destination.mkdir(parents=True, exist_ok=True)
    for name in names:
        if name.endswith(REMOVED):
            (destination / name.removesuffix(REMOVED)).unlink(missing_ok=True)
        elif name != MARKER:
            (staged / name).replace(destination / name)
    sync_folder(destination)
