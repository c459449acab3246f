"""Placeholders for the project's files that a check may not read.

A check that found no list of banned words would pass everything. So each file is there by name, and reading it shows.
"""

import os
from collections import deque
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile

MAX_PLACEHOLDERS = 200
"""They are made for each call. A folder whose entries do not fit is one link, to the real one."""
LINKED = ("dataset", "runs", "node_modules", "venv")
TEXT = b"The sandbox may not read this file.\n"
LONG_AGO = 10**9


class ForbiddenFileError(Exception):
    """A program used a placeholder, so its answer says nothing. The message is that file's path in the project."""


def add_placeholders(stand_in: Path, project: Path) -> list[Path]:
    made: list[Path] = []
    waiting = deque([(stand_in, project)])
    while waiting:
        folder, real = waiting.popleft()
        entries = None
        with suppress(OSError):
            entries = sorted(real.iterdir()) if folder.exists() or _is_opened(real) else None
        if not folder.exists() and (entries is None or len(made) + len(entries) > MAX_PLACEHOLDERS):
            folder.symlink_to(real)
            made.append(folder)
            continue
        folder.mkdir(exist_ok=True)
        for entry in entries or ():
            if (copy := folder / entry.name).is_symlink() or copy.is_file() or entry.name == "__pycache__":
                continue
            if entry.is_dir():
                waiting.append((copy, entry))
            else:
                copy.write_bytes(TEXT)
                copy.chmod(0o700 if _records_reading() else 0)
                made.append(copy)
    for path in made:
        with suppress(NotImplementedError):  # As on Windows.
            os.utime(path, (LONG_AGO, LONG_AGO), follow_symlinks=False)
    return made


def first_used(placeholders: list[Path]) -> Path | None:
    """One that the program has written over or removed was its own file by then."""
    for path in placeholders:
        with suppress(OSError):
            if (found := path.lstat()).st_mtime == LONG_AGO != found.st_atime:
                return path
    return None


def _is_opened(folder: Path) -> bool:
    return not (folder.is_symlink() or folder.name.startswith(".") or folder.name in LINKED)


@cache
def _records_reading() -> bool:
    """Where the file system keeps no time of access, a placeholder can only refuse to be read."""
    with TemporaryFile(buffering=0) as file, suppress(TypeError, NotImplementedError):
        file.write(TEXT)
        os.utime(file.fileno(), (LONG_AGO, LONG_AGO))
        file.seek(0)
        file.read()
        return os.fstat(file.fileno()).st_atime != LONG_AGO
    return False
