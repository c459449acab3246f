"""A mistakes journal: one dated file for each mistake. A review deletes it, and git still has it."""

import re
from dataclasses import dataclass
from pathlib import Path

from casewright.base import git
from casewright.base.errors import UsageError
from casewright.base.storage.files import read_text
from casewright.base.text import one_line
from casewright.skills.transcripts.secrets import masked

_ENTRY_NAME = re.compile(r"\d{4}-\d\d-\d\d-.*\.md")
_PATTERN = re.compile(r"^\W*(?:PATTERN|ПАТТЕРН)\W*?[:：]\**(.*?)(?=^\W*[A-ZА-Я]{3,}\W*:|\Z)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Mistake:
    name: str
    text: str
    is_open: bool

    def names(self, skill: str) -> bool:
        """In backticks, as the start of a path, or as "the … skill". A bare word could be anything."""
        name = re.escape(skill)
        return bool(
            re.search(rf"(?i)`/?{name}`|(?<![\w-]){name}/\w|\bthe {name} skill|\b(скилл?|навык)\w* {name}\b", self.text)
        )

    @property
    def pattern(self) -> str:
        return masked(one_line(found[1])) if (found := _PATTERN.search(self.text)) else ""


def read_journal(folder: Path | None) -> list[Mistake]:
    """Newest first."""
    if folder is None:
        return []
    past = {name: data.decode("utf-8-sig", "replace") for name, data in git.files_ever_in(folder).items()}
    if not (past or folder.is_dir()):
        raise UsageError("is not a mistakes journal", place=folder, remedy="Name a folder of YYYY-MM-DD-gist.md files.")
    present = {path.name: read_text(path) for path in folder.glob("*.md")}
    entries = (
        Mistake(name, text, name in present) for name, text in (past | present).items() if _ENTRY_NAME.fullmatch(name)
    )
    return sorted(entries, key=lambda one: one.name, reverse=True)
