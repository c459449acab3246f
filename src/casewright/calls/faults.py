"""What keeps a fault in one trial's data from ending the run."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from casewright.base.errors import CasewrightError
from casewright.base.text import one_line
from casewright.conversations.conversation import Conversation
from casewright.files.formats.storable import storable, valid_text
from casewright.targets.protocol import CrashError, VoidError

DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


def storable_reply(reply: Conversation) -> Conversation:
    try:
        return storable(reply)
    except ValueError as error:
        raise CrashError(f"its answer cannot be stored: {error}", reply.usage) from None


def unexpected(error: Exception) -> str:
    said = valid_text(one_line(f"{type(error).__name__}: {error}", 300))
    return f"a bug in Casewright or a plug-in ({said}); CASEWRIGHT_DEBUG=1 shows the traceback"


@contextmanager
def within_the_trial() -> Iterator[None]:
    """An exception that nobody foresaw becomes a `VoidError`, unless every trial would meet it."""
    try:
        yield
    except (VoidError, CasewrightError):
        raise
    except Exception as error:
        if os.environ.get("CASEWRIGHT_DEBUG") or (isinstance(error, OSError) and error.errno in DISK_FAULTS):
            raise
        raise VoidError(unexpected(error)) from None
