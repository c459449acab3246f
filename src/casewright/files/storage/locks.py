"""A lock that the operating system holds, so that it ends with its process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from casewright.base.errors import DataError, UnfinishedError


@contextmanager
def locked(path: Path, *, wait: float) -> Iterator[None]:
    from filelock import FileLock, Timeout

    if path.is_symlink():
        raise DataError("is a link, where a lock belongs", place=path, remedy="Delete it.")
    lock = FileLock(path, timeout=wait)
    try:
        lock.acquire(poll_interval=0.01)
    except Timeout:
        remedy = "Wait for it to finish, then try again."
        raise UnfinishedError("is locked by another process", place=path.parent, remedy=remedy) from None
    try:
        yield
    finally:
        lock.release()
