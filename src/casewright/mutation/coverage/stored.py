"""What is kept of a file's coverage, under `runs/.coverage/`. Reading it starts no target."""

from pathlib import Path

from pydantic import Field

from casewright.files.formats.documents import digest, pretty
from casewright.files.formats.models import Record, read_versioned
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text, write_atomic
from casewright.mutation.coverage.report import Coverage, Measurement
from casewright.mutation.coverage.search import Finding

FOLDER, VERSION = "runs/.coverage", 1


class KeptFinding(Record):
    prompt: str
    """The hash of the text that it is true of."""
    finding: Finding


class StoredCoverage(Record):
    version: int
    file: str
    target: str
    """Its hash."""
    removals: dict[str, KeptFinding] = Field(default_factory=dict)
    """By the hash of the case. Only finished searches leave them, so that an interrupted one is repeated exactly."""
    reversals: dict[str, KeptFinding] = Field(default_factory=dict)
    opposites: dict[str, str] = Field(default_factory=dict)
    """By the hash of the instruction and of the model that wrote it."""
    last: Measurement | None = None


def _path(project: ProjectFolder, file: str) -> Path:
    return project.root / FOLDER / f"{digest(file)[:16]}.json"


def load(project: ProjectFolder, file: str) -> StoredCoverage | None:
    path = _path(project, file)
    return read_versioned(path, StoredCoverage, VERSION) if path.exists() else None


def save(project: ProjectFolder, stored: StoredCoverage) -> None:
    write_atomic(_path(project, stored.file), pretty(stored.to_json()))


def stored_coverage(project: ProjectFolder, path: Path) -> Coverage | None:
    """The last measurement, laid over the file as it is now."""
    stored = load(project, file := project.relative(path))
    return Coverage.of(file, read_text(project.root / file), stored.last) if stored and stored.last else None


def measured_files(project: ProjectFolder) -> list[str]:
    found = (read_versioned(path, StoredCoverage, VERSION) for path in (project.root / FOLDER).glob("*.json"))
    return sorted(one.file for one in found if one.last and (project.root / one.file).is_file())
