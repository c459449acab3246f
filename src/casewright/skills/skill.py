"""A skill's folder, read as text. Nothing in it is ever run from here."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError, choices
from casewright.files.formats.documents import parse_yaml
from casewright.files.storage.files import decode, read_bytes, unify_newlines
from casewright.runs.origins import FromSuite

FILE = "SKILL.md"
MISNAMED = f"is not named {FILE} exactly, so a harness may not find it"
NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
MAX_DEPTH = 5
NOT_SEARCHED = (".git", ".venv", "node_modules", "__pycache__", "dataset", "runs")
_FRONTMATTER = re.compile(r"---\n(.*?)^---$\n?", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"^([\w-]+):[ \t]*(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    file: Path

    @property
    def folder(self) -> Path:
        return self.file.parent

    @cached_property
    def has_bom(self) -> bool:
        return read_bytes(self.file).startswith(b"\xef\xbb\xbf")

    @cached_property
    def text(self) -> str:
        return unify_newlines(decode(read_bytes(self.file), self.file))

    @cached_property
    def header(self) -> str | None:
        """The frontmatter as it is written."""
        return found[1] if (found := _FRONTMATTER.match(self.text)) else None

    @property
    def body(self) -> str:
        """With blank lines in the frontmatter's place, so that line numbers hold."""
        found = _FRONTMATTER.match(self.text)
        return "\n" * found[0].count("\n") + self.text[found.end() :] if found else self.text

    @cached_property
    def parsed(self) -> dict[str, Any] | DataError:
        try:
            fields = parse_yaml("\n" + (self.header or ""), self.file)
        except DataError as error:
            return error
        return fields if isinstance(fields, dict) else {}

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Where the YAML is invalid, what its author meant, so that the other rules can still read it."""
        if isinstance(self.parsed, dict):
            return self.parsed
        return {key: " ".join(value.split()) for key, value in _ENTRY.findall(self.header or "")}

    def text_field(self, key: str) -> str:
        return value if isinstance(value := self.fields.get(key), str) else ""

    @property
    def name(self) -> str:
        return self.text_field("name") or (self.folder.name if self.file.name == FILE else self.file.stem)

    @property
    def suite(self) -> FromSuite:
        """As its runs record it."""
        return FromSuite(kind="skill", name=self.name)

    @property
    def description(self) -> str:
        return self.text_field("description")

    def line_of(self, key: str) -> int:
        found = re.search(rf"^{re.escape(key)}:", self.text, re.MULTILINE)
        return self.text.count("\n", 0, found.start()) + 1 if found else 1

    def files(self) -> list[Path]:
        """All that it bundles but its case sets. A link that leads out of its folder is not its own."""
        root = self.folder.resolve()
        found = (path for path in self.folder.rglob("*") if path.is_file() and path.resolve().is_relative_to(root))
        left_out = {"evals", ".git", ".venv", "node_modules", "__pycache__"}
        return sorted(path for path in found if left_out.isdisjoint(path.relative_to(self.folder).parts))

    def with_description(self, description: str) -> str:
        """The file's text with that one entry replaced."""
        quoted = '"' + description.replace("\\", "\\\\").replace('"', '\\"') + '"'
        entry = r"^description:.*(?:\n+[ \t]+.*)*"
        return re.sub(entry, lambda _: f"description: {quoted}", self.text, count=1, flags=re.MULTILINE)


def find_skills(root: Path, *, misnamed_too: bool = False) -> list[Skill]:
    """The skill at `root`, or all beneath it."""
    root = root.parent if root.name.lower() == FILE.lower() else root
    found = []
    for folder, subfolders, names in os.walk(root, followlinks=True):
        is_deep = len(Path(folder).relative_to(root).parts) >= MAX_DEPTH
        subfolders[:] = [] if FILE in names or is_deep else sorted(set(subfolders) - set(NOT_SEARCHED))
        misnamed = sorted(name for name in names if misnamed_too and name.lower() == FILE.lower())
        for name in [FILE] if FILE in names else misnamed:
            found.append(Skill(Path(os.path.abspath(folder), name)))  # noqa: PTH100 (keeps links)
    return found


def require_skills(root: Path, *, misnamed_too: bool = False) -> list[Skill]:
    if skills := find_skills(root, misnamed_too=misnamed_too):
        return skills
    for skill in find_skills(root, misnamed_too=True):
        raise UsageError(MISNAMED, place=skill.file, remedy=f"Rename it to {FILE}.")
    raise UsageError(f"holds no {FILE}", place=root, remedy="Name a skill's folder, or one with skills in it.")


def open_skill(path: Path) -> Skill:
    [first, *others] = require_skills(path)
    if others:
        remedy = choices(path.name, (one.folder.name for one in (first, *others)))
        raise UsageError("holds several skills, and this takes one", place=path, remedy=remedy)
    return first


def siblings(skill: Skill) -> list[Skill]:
    return [Skill(file) for file in sorted(skill.folder.parent.glob(f"*/{FILE}")) if file != skill.file]
