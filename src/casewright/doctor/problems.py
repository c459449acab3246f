"""What the doctor finds, in any file of one record on each line too, and where it keeps what it replaces."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from casewright.base.errors import CasewrightError
from casewright.files.formats.documents import digest
from casewright.files.formats.models import CONFLICT_MARKER, RESTORE_IT
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_bytes, write_atomic

Parser = Callable[[bytes], object]

KEPT = "replaced"


@dataclass(frozen=True)
class Problem:
    kind: str
    place: str
    cause: str
    remedy: str
    mend: Callable[[], object] | None = None
    """Problems that share one are mended together."""

    @classmethod
    def of(cls, kind: str, error: CasewrightError, place: str | Path = "") -> "Problem":
        remedy = "Restore the file from version control." if error.remedy == RESTORE_IT else error.remedy
        return cls(kind, error.place or str(place), error.cause, remedy)

    def to_json(self) -> dict[str, Any]:
        facts = {"kind": self.kind, "place": self.place, "cause": self.cause, "remedy": self.remedy}
        return facts | {"repairable": self.mend is not None}


def keep_copy(project: ProjectFolder, path: Path) -> None:
    """Under a name made from its content, so that no copy ever replaces another."""
    if path.is_file():
        content = read_bytes(path)
        name = Path(project.relative(path))
        write_atomic(project.root / KEPT / f"{name}.{digest(content.hex())[:8]}", content)


def _sorted_out(path: Path, parse: Parser) -> Iterator[tuple[int, bytes, bool]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                is_sound = line.isspace() or parse(line.removeprefix(b"\xef\xbb\xbf")) is not None
            except ValidationError:
                is_sound = False
            yield number, line, is_sound


def examine_lines(
    project: ProjectFolder, path: Path, parse: Parser, lock: Callable[[], AbstractContextManager[None]]
) -> Iterator[Problem]:
    def mend() -> None:
        with lock():
            keep_copy(project, path)
            sound = (line.rstrip(b"\n") + b"\n" for _, line, is_sound in _sorted_out(path, parse) if is_sound)
            write_atomic(path, b"".join(sound))

    for number, line, is_sound in _sorted_out(path, parse) if path.is_file() else ():
        if CONFLICT_MARKER.match(line):
            yield Problem("conflict", f"{path}:{number}", "is a git conflict marker", "Keep both sides' rows.", mend)
        elif not is_sound:
            own = mend if project.contains(path) else None
            yield Problem("torn", f"{path}:{number}", "is torn, or is not a record", "Take the line out.", own)
