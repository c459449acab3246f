"""Reading, hashing and writing files. A crash leaves the old content or the new, never a mixture."""

import hashlib
import os
import re
import secrets
import shutil
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from casewright.base.errors import DataError

MAX_FILE_BYTES = 512 * 2**20
_LINE_END = re.compile(rb"\r\n?|\n")


def read_bytes(path: str | Path, *, optional: bool = False) -> bytes:
    """A file that is `optional` and missing reads as empty."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (called for every case, as `stamp` is)
            if (size := os.fstat(file.fileno()).st_size) > MAX_FILE_BYTES:
                cause = f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MB"
                raise DataError(cause, place=path, remedy="Split it into several files.")
            data = file.read(size + 1)  # Half the system calls of `readall`, unless the file is a pipe or is growing.
            return data if len(data) == size else data + file.readall()
    except FileNotFoundError:
        if optional:
            return b""
        raise DataError("no such file", place=path, remedy="Check the path.") from None
    except OSError as error:
        remedy = "Name a file that you may read."
        raise DataError(f"cannot be read ({error.strerror})", place=path, remedy=remedy) from None


def decode(data: bytes, place: str | Path) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError("is not UTF-8 text", place=f"{place}:{line}", remedy="Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    return unify_newlines(decode(read_bytes(path), path))


def as_if_read(text: str) -> str:
    """A file's text that was given in its place, as by `"$(cat FILE)"`."""
    return unify_newlines(text.removeprefix("\ufeff"))


def unify_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_file(path: str | Path, data: bytes | Iterable[bytes], *, sync: bool = True) -> None:
    with open(path, "wb") as file:  # noqa: PTH123 (called for every case, as `stamp` is)
        file.writelines([data] if isinstance(data, bytes) else data)
        if sync:
            file.flush()
            os.fsync(file.fileno())


def write_atomic(path: Path, data: str | bytes | Iterable[bytes]) -> None:
    path = path.resolve()  # Write through a symlink instead of replacing it.
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        write_file(scratch, data.encode() if isinstance(data, str) else data)
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)
    sync_folder(path.parent)


def rewrite(path: Path, text: str) -> None:
    """For a file that people edit too. Its byte-order mark and its line ends stay, so a diff shows only the change."""
    from difflib import SequenceMatcher

    old = read_bytes(path, optional=True)
    before = old.removeprefix(BOM_UTF8).splitlines(keepends=True)
    after = unify_newlines(text).encode().splitlines(keepends=True)
    usual = found[0] if (found := _LINE_END.search(old)) else b"\n"
    lines = [line.replace(b"\n", usual) for line in after]
    unchanged = SequenceMatcher(None, [_LINE_END.sub(b"\n", line) for line in before], after)
    for was, now, size in unchanged.get_matching_blocks():
        lines[now : now + size] = before[was : was + size]
    write_atomic(path, (BOM_UTF8 if old.startswith(BOM_UTF8) else b"") + b"".join(lines))


def sync_folder(folder: Path) -> None:
    """Make the folder's renames survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def stamp(path: str | Path) -> str:
    """A value that changes whenever the file does; empty when there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (called for every case; a Path costs more than the call)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    return f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size} {status.st_ino}"


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Gives a place to fill, which then becomes `folder`: whole, or not at all. An empty one is replaced."""
    staging = folder.with_name(f".{secrets.token_hex(6)}")
    staging.mkdir(parents=True)
    try:
        yield staging
        with suppress(FileNotFoundError):
            folder.rmdir()
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    sync_folder(folder.parent)


OPENING_BYTES = 8000


def _is_text(opening: bytes) -> bool:
    """By git's rule, since it is git that may change a text's line ends."""
    return b"\0" not in opening[:OPENING_BYTES]


def checksum_of_bytes(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n") if _is_text(data) else data).hexdigest()


def checksum(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if _is_text(file.read(OPENING_BYTES)):
            return checksum_of_bytes(read_bytes(path))
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()
