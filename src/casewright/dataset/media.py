"""The local files that an input refers to. They stay where they are; the case keeps their hashes."""

from pathlib import Path

from casewright.base.checksums import checksum
from casewright.base.errors import DataError
from casewright.base.messages import Input, media_of, with_paths
from casewright.base.project import Project


def adopt_paths(value: Input, base: Path, project: Project) -> Input:
    """Turn paths that start at `base` into the form that is stored."""

    def adopt(location: str) -> str:
        if not (base / location).is_file():
            raise DataError(f"the media file {location!r} does not exist", remedy=f"Its path starts at {base}.")
        return project.relative(base / location)

    return with_paths(value, adopt)


def media_hashes(value: Input, project: Project) -> dict[str, str]:
    paths = [media.location for media in media_of(value) if media.is_local]
    return {path: found for path in paths if (found := checksum(project.root / path))}
