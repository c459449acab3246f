"""A source file, and the sections that anchors find in it."""

import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from casewright.base.errors import DataError
from casewright.base.text import one_line
from casewright.conversations.inputs import is_conversation
from casewright.files.formats.documents import YAML_SUFFIXES, as_text, parse_json, parse_yaml
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_bytes, unify_newlines
from casewright.sources import encodings, tables
from casewright.sources.anchors import Anchor, child_pointer, label, parent_pointer, pointer_steps
from casewright.sources.hashes import canonical_json, file_hash, normalise, sha256
from casewright.sources.markdown import Heading, Outline, clean_title

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
JSONL_SUFFIXES = (".jsonl", ".ndjson")
BINARY_SUFFIXES = (".parquet", *tables.WORKBOOK_SUFFIXES)
RECORD_SUFFIXES = (".json", *JSONL_SUFFIXES, *YAML_SUFFIXES, *tables.DELIMITED_SUFFIXES, *BINARY_SUFFIXES)
_OPEN_LIST = re.compile(r"\s*\[(?![^\n]*\][ \t]*\n)")  # It does not end on its first line.

Absence = Literal["no file", "not found", "ambiguous", "unreadable"]


@dataclass(frozen=True, eq=False)
class Section:
    file: str
    anchor: Anchor | None
    """Its full address, however short the anchor that found it."""
    text: str
    """What is hashed: normalised text, or canonical JSON for a pointer."""
    heading: Heading | None = None

    @cached_property
    def sha256(self) -> str:
        return sha256(self.text)

    def address(self) -> dict[str, Any]:
        return {"file": self.file} | ({"anchor": self.anchor.to_json()} if self.anchor else {})

    def __str__(self) -> str:
        return f"{self.file}: {label(self.anchor)}"


def readable(text: str, anchor: Anchor | None) -> str:
    """A section's text as a person would read it: a record gets a line for each field."""
    if anchor is None or anchor.pointer is None:
        return text
    value = parse_json(text, "section")
    if isinstance(value, dict):
        return "\n".join(f"{key}: {as_text(item)}" for key, item in value.items())
    return as_text(value)


class Source:
    """One content of one file. Each way of reading it is worked out once, when first needed."""

    def __init__(
        self, file: str, data: bytes, encoding: str | None = None, *, only_for: frozenset[str] | None = None
    ) -> None:
        """`encoding` applies unless the file is Unicode. `only_for` limits it to the sections with those hashes."""
        self.file = file
        self.data = data
        self.encoding = encoding
        self.root: Path | None = None
        """The project's folder, for a format that names other files. A past version of a file has none."""
        self._only_for = only_for
        self.suffix = PurePosixPath(file).suffix.lower()
        self._sections: dict[Heading | str, Section] = {}

    @cached_property
    def sha256(self) -> str:
        return file_hash(self.data)

    @cached_property
    def is_unicode(self) -> bool:
        return encodings.unicode_text(self.data) is not None

    @cached_property
    def _decoded(self) -> str | None:
        text = encodings.unicode_text(self.data)
        if text is None and self.encoding:
            text = encodings.text_in(self.data, self.encoding)
        return text and unify_newlines(text)

    @property
    def needs_encoding(self) -> bool:
        """Whether someone has yet to say how its bytes are to be read."""
        is_read = self._decoded is not None and self._only_for is None
        return not is_read and self.suffix not in BINARY_SUFFIXES

    def require_text(self) -> str:
        if self._decoded is None:
            raise encodings.not_unicode(self.data, self.file, self.encoding if self._only_for is None else None)
        return self._decoded

    def require_legible(self, section: Section) -> None:
        """Before a section's words go into a case."""
        if section.heading:
            self.require_text()
        if not (self._only_for is None or section.sha256 in self._only_for or section.text.isascii()):
            raise encodings.not_unicode(self.data, self.file)

    @cached_property
    def text(self) -> str:
        """For hashing, which any file allows."""
        if self.suffix in MARKDOWN_SUFFIXES and self._decoded is not None:
            return self._decoded
        return unify_newlines(self.data.decode("utf-8-sig", errors="replace"))

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.text)

    @cached_property
    def tables(self) -> dict[str, tables.SourceTable]:
        """The tables of a CSV or a spreadsheet, by the pointer to their rows."""
        if self.suffix in tables.DELIMITED_SUFFIXES:
            return {"": tables.read_delimited(self.require_text(), self.file)}
        if self.suffix in tables.WORKBOOK_SUFFIXES:
            sheets = tables.read_workbook(self.data, self.file)
            return {child_pointer("", name): table for name, table in sheets.items()}
        return {}

    def parse(self, *, literal: bool = False) -> Any:
        """The file as JSON data, which pointers address."""
        if self.suffix in tables.DELIMITED_SUFFIXES:
            return self.tables[""].rows
        if self.suffix in tables.WORKBOOK_SUFFIXES:
            return {pointer_steps(pointer)[0]: table.rows for pointer, table in self.tables.items()}
        if self.suffix == ".parquet":
            from casewright.files.formats.parquet import parquet_rows

            return list(parquet_rows(self.data, self.file))
        text = self.require_text()
        if self.suffix in JSONL_SUFFIXES:
            return _json_lines(text, self.file, literal=literal)
        parse = parse_json if self.suffix == ".json" else parse_yaml
        return parse(text, self.file, literal=literal)

    @cached_property
    def as_written(self) -> Any:
        """As `parse`, but an answer such as 1.10 keeps its spelling."""
        return self.parse(literal=True)

    @cached_property
    def lists(self) -> dict[str, list[Any]]:
        """Each list of records in the file, by its pointer."""
        document = self.as_written if self.suffix in RECORD_SUFFIXES else None
        if isinstance(document, list):
            return {"": document}
        members = document.items() if isinstance(document, dict) else ()
        return {child_pointer("", key): value for key, value in members if isinstance(value, list) and value}

    @cached_property
    def _document(self) -> Any:
        try:
            return self.parse()
        except DataError as error:
            return error  # Kept, so that a thousand cases do not parse a broken file a thousand times.

    @property
    def fault(self) -> DataError | None:
        """Why its pointers cannot be followed."""
        return self._document if isinstance(self._document, DataError) else None

    @cached_property
    def whole(self) -> Section:
        return Section(self.file, None, normalise(self.text))

    @cached_property
    def instructions(self) -> dict[str, Section]:
        """The file as a prompt, by each instruction's words. Wrapping one anew does not change it."""
        from casewright.sources.instructions import split  # Its patterns take long to compile.

        words = (one_line(one.text) for one in split(self.text))
        return {text: Section(self.file, Anchor(instruction=text), text) for text in words}

    def find(self, anchor: Anchor | None) -> list[Section]:
        """Every section that the anchor matches. Raises when the file cannot be parsed."""
        if anchor is None:
            return [self.whole]
        if anchor.instruction:
            return [section] if (section := self.instructions.get(one_line(anchor.instruction))) else []
        if anchor.heading:
            matches = self.outline.find(anchor.heading)
            chosen = matches[anchor.nth - 1 : anchor.nth] if anchor.nth else matches
            return [self.section_under(heading) for heading in chosen]
        found = self._walk(anchor.pointer or "")
        return [self._section_at(*found)] if found else []

    def locate(self, anchor: Anchor | None) -> Section | Absence:
        try:
            found = self.find(anchor)
        except DataError:
            return "unreadable"
        return found[0] if len(found) == 1 else "ambiguous" if found else "not found"

    def spelt_out(self, anchor: Anchor | None, section: Section) -> Anchor | None:
        """The anchor to store. It has whole titles, since zen knows a heading by no other name."""
        if not (anchor and anchor.heading and section.heading):
            return anchor
        *parents, title = map(clean_title, anchor.heading)
        if title == section.heading.title and set(parents) <= set(section.heading.path[:-1]):
            return anchor
        return self.shortest_anchor(section)

    def shortest_anchor(self, section: Section) -> Anchor | None:
        """A heading's title alone, unless another has the same."""
        short = section.heading and Anchor(heading=(section.heading.title,))
        return short if short and self.locate(short) is section else section.anchor

    def sections(self) -> list[Section]:
        """Every heading; or every record, whether the file is a list of them or holds such lists."""
        if self.suffix not in RECORD_SUFFIXES:
            return [self.section_under(heading) for heading in self.outline.headings] or [self.whole]
        tops = self.children("")
        return [one for top in tops for one in (self.children(str(top.anchor)) if top.text[:2] == "[{" else [top])]

    def has_hash(self, section: Section, stored: str | None) -> bool:
        """Whether the section is unchanged, by our reading or by zen's, which keeps a byte-order mark."""
        if section.sha256 == stored:
            return True
        if heading := section.heading:
            end = self.outline.end_by_hashes_alone(heading)
            return sha256(normalise(self.outline.text(heading.start, end))) == stored
        return section.anchor is None and sha256("\ufeff" + section.text) == stored

    def section_under(self, heading: Heading) -> Section:
        if heading not in self._sections:
            text = normalise(self.outline.text(heading.start, heading.end))
            same_named = self.outline.find(heading.path)
            anchor = Anchor(heading=heading.path, nth=same_named.index(heading) + 1 if same_named[1:] else None)
            self._sections[heading] = Section(self.file, anchor, text, heading)
        return self._sections[heading]

    def children(self, pointer: str) -> list[Section]:
        """The elements of the array, or the values of the object, that a pointer names."""
        pointer, value = self._walk(pointer) or (pointer, None)
        items: Iterable[tuple[Any, Any]] = ()
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
        return [self._section_at(child_pointer(pointer, key), item) for key, item in items]

    def peers(self, anchor: Anchor | None) -> list[Section]:
        """The sections to which one with this anchor may have moved."""
        if anchor is None:
            return [self.whole]
        if anchor.instruction:
            return list(self.instructions.values())
        if anchor.heading:
            return [self.section_under(heading) for heading in self.outline.headings]
        try:
            return self.children(parent_pointer(anchor.pointer or ""))
        except DataError:
            return []

    def uncovered(self, covered: list[Section], levels: set[int], parents: set[str]) -> list[Section]:
        """Sections that stand level with covered ones, or at these levels and under these pointers."""
        if any(section.anchor is None for section in covered):
            return []
        headings = [section.heading for section in covered if section.heading]
        levels = levels | {heading.level for heading in headings}
        left = [self.section_under(one) for one in self.outline.uncovered(headings, levels)] if levels else []
        pointers = {section.anchor.pointer for section in covered if section.anchor and section.anchor.pointer}
        if not (pointers or parents) or self.fault:
            return left
        around = {pointer[:end] for pointer in pointers for end, mark in enumerate(pointer) if mark == "/"}
        for parent in sorted((parents | set(map(parent_pointer, pointers))) - pointers):
            named = ((child, str(child.anchor)) for child in self.children(parent))
            left += [child for child, pointer in named if pointer not in pointers and pointer not in around]
        return left

    def _walk(self, pointer: str) -> tuple[str, Any] | None:
        """The value at a pointer, with the pointer in its plainest spelling."""
        value, plain = self._document, ""
        if isinstance(value, DataError):
            raise value.with_traceback(None)
        for step in pointer_steps(pointer):
            if isinstance(value, list) and step.isdecimal() and len(step) < 20 and int(step) < len(value):
                value, plain = value[int(step)], child_pointer(plain, int(step))
            elif isinstance(value, dict) and step in value:
                value, plain = value[step], child_pointer(plain, step)
            else:
                return None
        return plain, value

    def _section_at(self, pointer: str, value: Any) -> Section:
        if pointer not in self._sections:
            self._sections[pointer] = Section(self.file, Anchor(pointer=pointer), canonical_json(value))
        return self._sections[pointer]


def _json_lines(text: str, file: str, *, literal: bool) -> list[Any]:
    """A record on each line, or one JSON list of them, as some tools write under the same name."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    try:
        rows = [parse_json(line, file, line=number, literal=literal) for number, line in lines]
    except DataError:
        if not _OPEN_LIST.match(text):
            raise
        return list(parse_json(text, file, literal=literal))
    is_list = len(rows) == 1 and isinstance(rows[0], list) and not is_conversation(rows[0])
    return rows[0] if is_list and all(isinstance(one, dict) for one in rows[0]) else rows


class Sources:
    """A project's source files, each read once."""

    def __init__(self, project: ProjectFolder, open_: Callable[[str, bytes], Source] = Source) -> None:
        self.project = project
        self._open = open_
        self._read: dict[str, Source | None] = {}

    def get(self, file: str) -> Source | None:
        if file not in self._read:
            path = self.project.root / file
            self._read[file] = self._placed(self._open(file, read_bytes(path))) if path.is_file() else None
        return self._read[file]

    def _placed(self, source: Source) -> Source:
        source.root = self.project.root
        return source

    def require(self, file: str) -> Source:
        if source := self.get(file):
            return source
        raise DataError("no such file", place=file, remedy="Check the path; it starts at the project's folder.")

    def read_as(self, file: str, encoding: str | None) -> Source:
        """The file, in this encoding from now on if one is named."""
        if encoding:
            encodings.require_known(encoding)
            self._read[file] = self._placed(Source(file, self.require(file).data, encoding))
        return self.require(file)

    def section(self, file: str, anchor: Anchor | None) -> Section:
        """The one section that an anchor must name before it can be stored."""
        source = self.require(file)
        found = source.find(anchor)
        if len(found) == 1:
            return found[0]
        if found:
            paths = "; ".join(label(section.anchor) for section in found[:5])
            cause = f"{label(anchor)!r} is ambiguous: it matches {len(found)} sections ({paths})"
            raise DataError(cause, place=file, remedy="Add a parent heading, or rename one of them.")
        if anchor and anchor.instruction:
            raise DataError(f"has no instruction {anchor}", place=file, remedy="Give the whole sentence or list item.")
        nearest = source.outline.nearest(anchor.heading[-1]) if anchor and anchor.heading else []
        remedy = f"Did you mean {' or '.join(map(repr, nearest))}? " if nearest else ""
        remedy += f"`casewright dataset sections {shlex.quote(file)}` lists the sections."
        raise DataError(f"{label(anchor)!r} was not found", place=file, remedy=remedy)
