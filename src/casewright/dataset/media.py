"""The local files that an input refers to. They stay where they are; the case keeps their hashes."""

import hashlib
from pathlib import Path

from casewright.base.errors import DataError
from casewright.base.files import read_bytes
from casewright.base.messages import Input, media_of, with_paths
from casewright.base.project import Project

OPENING_BYTES = 8000


def adopt_paths(value: Input, base: Path, project: Project) -> Input:
    """Turn paths that start at `base` into the form that is stored."""

    def adopt(location: str) -> str:
        if not (base / location).is_file():
            raise DataError(f"the media file {location!r} does not exist", remedy=f"Its path starts at {base}.")
        return project.relative(base / location)

    return with_paths(value, adopt)


def _is_text(opening: bytes) -> bool:
    """By git's rule, since it is git that may change a text's line ends."""
    return b"\0" not in opening[:OPENING_BYTES]


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n") if _is_text(data) else data).hexdigest()


def media_hash(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if _is_text(file.read(OPENING_BYTES)):
            return content_hash(read_bytes(path))
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def media_hashes(value: Input, project: Project) -> dict[str, str]:
    paths = [media.location for media in media_of(value) if media.is_local]
    return {path: found for path in paths if (found := media_hash(project.root / path))}
