"""The dataset's own records: its manifest, its revisions, and how each imported file is read."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import Field

from casewright.dataset.case import Case
from casewright.files.authors import Author
from casewright.files.formats.jsonl import read_rows
from casewright.files.formats.models import Record, read_versioned
from casewright.sources.anchors import Anchor

FORMAT_VERSION = 2
"""The newest. A dataset stays at version 1, which zen reads too, until a case has a dialogue."""
MANIFEST = "manifest.json"
REVISIONS = "revisions.jsonl"


class SourceState(Record):
    sha256: str
    """The file's hash when all of its cases last matched it and nothing in it was uncovered."""
    pending: bool = False
    """Its cases have been revised since, so finding this hash again would prove nothing."""


class Ignored(Record):
    file: str
    anchor: Anchor | None = None
    why: str
    rev: int
    sha256: str | None = None


class ColumnMapping(Record):
    """Which column gives which field of a case."""

    input: str | None = None
    expected: str | None = None
    id: str | None = None
    class_: str | None = Field(None, alias="class")
    complexity: str | None = None
    tags: str | None = None
    rubric: str | None = None
    checks: str | None = None
    notes: str | None = None
    media: str | None = None
    vars: tuple[str, ...] = ()
    choices: tuple[str, ...] | None = None
    """The column that holds a question's options, or a column for each."""
    key: str | None = None
    """How `expected` names the right options."""
    several: bool | None = None
    """Some question has more than one right option, so every question allows for that."""
    order: str | None = None
    instruction: str | None = None
    """What follows the options, in place of the usual request for a letter."""
    final: str | None = None
    """How the answer is marked, where `expected` holds a worked solution."""
    turns: str | None = None
    """The column that lists what the user says in turn."""
    passage: str | None = None
    """The column with the text that the question is about, which goes before it."""
    check: str | None = None
    """A check that every case gets: a type, which is made from its `expected`, or a whole check as JSON."""
    encoding: str | None = None
    """How the file is read, unless it is Unicode."""
    dialect: str | None = None
    """Another tool's format, which takes the place of the columns."""
    records: str | None = None
    """The pointer to the rows: a sheet, or an array inside a JSON or YAML document."""
    level: int | None = None
    """For Markdown: every heading at this level is a case. Otherwise those that start with `Query:`."""
    masked: bool | None = None
    """The rows are people's conversations, and are masked as they are read."""
    patterns: dict[str, str] = Field(default_factory=dict)
    """The project's own patterns of what to mask, as they were at the last import."""
    repeats: tuple[str, ...] = ()
    """The hashes of rows that repeat another, and so need no case of their own."""


class Manifest(Record):
    version: int
    revision: int
    sources: dict[str, SourceState]
    ignored: tuple[Ignored, ...]
    updated_at: str | None = Field(None, alias="updatedAt")
    imports: dict[str, ColumnMapping] = {}  # noqa: RUF012 (pydantic copies defaults)

    @classmethod
    def empty(cls) -> "Manifest":
        return cls(version=1, revision=0, sources={}, ignored=())

    def holding(self, cases: Iterable[Case]) -> "Manifest":
        return self.replace(version=max([self.version, *(case.format_version for case in cases)]))

    def ignored_in(self, file: str) -> list[Ignored]:
        return [ignored for ignored in self.ignored if ignored.file == file]


class RevisionRow(Record):
    rev: int
    at: str
    why: str
    by: Author
    added: list[str]
    updated: list[str]
    retired: list[str]
    restored: list[str]
    restarted: list[str]

    @property
    def ids(self) -> list[str]:
        return self.added + self.updated + self.retired + self.restored


class SectionSnapshot(Record):
    sha256: str
    text: str
    outline: bool = False
    """The text is no section's: it lists the marks of the sections that the file first had, one to a line."""


def read_manifest(folder: Path) -> Manifest:
    return read_versioned(folder / MANIFEST, Manifest, FORMAT_VERSION)


def read_revisions(folder: Path) -> list[RevisionRow]:
    return read_rows(folder / REVISIONS, RevisionRow.model_validate_json)
