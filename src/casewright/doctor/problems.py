"""What the doctor finds, and where it keeps what it replaces."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casewright.base.errors import CasewrightError
from casewright.base.formats.documents import digest
from casewright.base.formats.models import RESTORE_IT
from casewright.base.project import ProjectFolder
from casewright.base.storage.files import read_bytes, write_atomic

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
