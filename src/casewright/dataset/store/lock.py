"""One writer at a time, whether it is Casewright or zen.

The real lock is the operating system's. zen knows only its own `.lock` file, so we honour that one too,
and leave one of our own while we write.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from casewright.base.errors import UnfinishedError
from casewright.files.authors import now
from casewright.files.formats.documents import pretty
from casewright.files.formats.models import Record
from casewright.files.storage.locks import locked

SECONDS_TO_WAIT = 30


class _Holder(Record):
    pid: int
    host: str
    casewright: bool = False


@contextmanager
def writer_lock(folder: Path) -> Iterator[None]:
    with locked(folder / ".casewright.lock", wait=SECONDS_TO_WAIT):
        notice = folder / ".lock"
        _refuse_if_zen_is_writing(notice)
        try:
            holder = {"pid": os.getpid(), "host": socket.gethostname(), "startedAt": now(), "casewright": True}
            notice.unlink(missing_ok=True)  # It could be a link.
            notice.write_bytes(pretty(holder))
            yield
        finally:
            notice.unlink(missing_ok=True)


def _refuse_if_zen_is_writing(notice: Path) -> None:
    try:
        holder = _Holder.model_validate_json(notice.read_bytes())
    except (FileNotFoundError, ValidationError):
        return
    # We hold the real lock, so a notice of ours is left over from a crash.
    if not holder.casewright and (holder.host != socket.gethostname() or _may_be_alive(holder.pid)):
        raise UnfinishedError(
            f"the dataset is locked by process {holder.pid} on {holder.host}",
            place=notice,
            remedy="Wait for it to finish. If it is no longer running, delete this file.",
        )


def _may_be_alive(pid: int) -> bool:
    if os.name != "posix":
        return True  # Signal 0 would end the process there.
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True
