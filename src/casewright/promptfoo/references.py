"""The files of a promptfoo project, and its ways to point at them: `file://`, globs and `$ref`."""

import glob
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from casewright.base.errors import DataError
from casewright.files.formats.documents import YAML_SUFFIXES, parse_json, read_document
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text, unify_newlines

FILE = "file://"
DATA_SUFFIXES = (".json", *YAML_SUFFIXES)
JAVASCRIPT_SUFFIXES = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")
CODE_SUFFIXES = (".py", ".rb", ".go", ".sh", *JAVASCRIPT_SUFFIXES)
MAX_VALUES = 2_000_000
MAX_DEPTH = 64


class NotCarriedError(Exception):
    """One part of the project has no counterpart here. It is named, and the rest is imported."""


def is_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def with_function(reference: str) -> tuple[str, str | None]:
    """The path and the name in `file://script.py:name`."""
    written = reference.removeprefix(FILE)
    path, _, name = written.rpartition(":")
    return (path, name) if path.endswith(CODE_SUFFIXES) else (written, None)


def is_code(reference: str) -> bool:
    return with_function(reference)[0].endswith(CODE_SUFFIXES)


def listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def table(value: Any, what: str, place: str | Path) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise DataError(f"{what} is not a mapping", place=place, remedy="Write it as `key: value` lines.")
    return value or {}


@dataclass
class Files:
    project: ProjectFolder
    config: Path
    values_left: int = MAX_VALUES

    @property
    def folder(self) -> Path:
        return self.config.parent

    def path(self, reference: str, start: Path | None = None) -> Path:
        """A configuration may be a stranger's, so it cannot have just any file read and sent to a model."""
        path = Path(os.path.normpath((start or self.folder) / reference.removeprefix(FILE)))
        if not (self.project.contains(path) or path.resolve().is_relative_to(self.folder.resolve())):
            remedy = "Copy it into the project, or run `init --from` in a folder that holds both."
            raise DataError(f"{reference} is outside the project", place=self.config, remedy=remedy)
        if path.name.startswith(".env"):
            remedy = "Move what the tests need to another file."
            raise DataError(f"{reference} is a file of keys", place=self.config, remedy=remedy)
        return path

    def matching(self, reference: str, start: Path | None = None) -> list[Path]:
        pattern, start = reference.removeprefix(FILE), start or self.folder
        if "://" in pattern:
            raise NotCarriedError(f"{reference} would have to be downloaded")
        if self.path(pattern, start).is_file():
            return [self.path(pattern, start)]
        names = {name for one in _alternatives(pattern) for name in glob.glob(one, root_dir=start, recursive=True)}  # noqa: PTH207 (a pattern may be absolute)
        if not (found := [self.path(name, start) for name in sorted(names) if (start / name).is_file()]):
            remedy = f"Correct the path, which starts at {start}."
            raise DataError(f"{reference} matches no file", place=self.config, remedy=remedy)
        return found

    def text(self, path: Path) -> str:
        return unify_newlines(read_text(path))

    def document(self, path: Path) -> Any:
        if path.suffix.lower() == ".jsonl":
            lines = enumerate(self.text(path).split("\n"), 1)
            return [parse_json(line, path, line=number) for number, line in lines if line.strip()]
        document = read_document(path)
        return self._without_refs(document, document, path, 0)

    def loaded(self, value: Any, depth: int = 0) -> Any:
        """With each `file://` that is no program replaced by what it holds."""
        self._count(depth, self.config)
        if isinstance(value, dict):
            return {key: self.loaded(one, depth + 1) for key, one in value.items()}
        if isinstance(value, list):
            return [self.loaded(one, depth + 1) for one in value]
        if not is_file(value) or is_code(value):
            return value
        found = [
            self.loaded(self.document(path), depth + 1) if path.suffix.lower() in DATA_SUFFIXES else self.text(path)
            for path in self.matching(value)
        ]
        return [one for each in found for one in listed(each)] if "*" in value else found[0]

    def entries(self, value: Any, depth: int = 0) -> list[Any]:
        """The items of a list, any of which may be a file of further items."""
        self._count(depth, self.config)
        found = []
        for item in listed(value):
            if is_file(item) and item.lower().endswith((*DATA_SUFFIXES, "}", "*")):
                found += [one for path in self.matching(item) for one in self.entries(self.document(path), depth + 1)]
            else:
                found += self.entries(item, depth + 1) if isinstance(item, list) else [item]
        return found

    def _count(self, depth: int, place: Path) -> None:
        self.values_left -= 1
        if depth > MAX_DEPTH or self.values_left < 0:
            cause = f"its references go in a circle, or expand to more than {MAX_VALUES:,} values"
            raise DataError(cause, place=place, remedy="Write out one of them.")

    def _without_refs(self, value: Any, document: Any, path: Path, depth: int) -> Any:
        self._count(depth, path)
        if isinstance(value, list):
            return [self._without_refs(one, document, path, depth + 1) for one in value]
        if not isinstance(value, dict):
            return value
        own = {key: self._without_refs(one, document, path, depth + 1) for key, one in value.items()}
        if not isinstance(reference := own.get("$ref"), str):
            return own
        file, _, pointer = reference.partition("#")
        if pointer.startswith(("/$defs/", "/definitions/")) and not file and not _has(document, pointer):
            return own  # A JSON Schema's own.
        if file:
            if "://" in file.removeprefix(FILE):
                raise DataError(f"$ref {reference} is not a file", place=path, remedy="Save a copy, and refer to that.")
            path = self.path(file, path.parent)
            document = read_document(path)
        elif isinstance(document, dict) and document.keys() & {"$schema", "$defs", "properties"}:
            return own  # The whole file is a schema, which may refer to itself.
        if not _has(document, pointer):
            raise DataError(f"$ref {reference} leads nowhere", place=path, remedy="Correct it.")
        found = self._without_refs(_at(document, pointer), document, path, depth + 1)
        del own["$ref"]
        return found | own if isinstance(found, dict) else found


def _at(document: Any, pointer: str) -> Any:
    for step in unquote(pointer).split("/")[1:]:
        document = document[int(step) if isinstance(document, list) else step.replace("~1", "/").replace("~0", "~")]
    return document


def _has(document: Any, pointer: str) -> bool:
    try:
        _at(document, pointer)
    except (LookupError, TypeError, ValueError):
        return False
    return pointer[:1] in ("", "/")


def _alternatives(pattern: str) -> list[str]:
    """Python's globs have no `{a,b}`."""
    before, _, rest = pattern.partition("{")
    options, brace, after = rest.partition("}")
    return [before + one + after for one in options.split(",")] if brace else [pattern]
