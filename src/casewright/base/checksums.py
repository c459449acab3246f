"""The hash of a file's content, whichever line ends a checkout gave it."""

import hashlib
from pathlib import Path

from casewright.base.files import read_bytes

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
