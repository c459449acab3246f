"""The edit in hand, with its pinned cases, kept from one day to the next and out of git."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import Field

from casewright.base.text import slug
from casewright.files.formats.documents import digest, pretty
from casewright.files.formats.models import Record, read_versioned
from casewright.files.formats.text_merge import merged
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic
from casewright.prompts.suites.folder import keep_aside
from casewright.runs.records import new_token

FOLDER = "runs/.playground"
FORMAT_VERSION = 1
CARRIED = "The prompt has changed since this edit began, and the edit now has that change too."
CLASH = "The prompt has changed since this edit began, in the same lines, so the edit would undo that."


class Edit(Record):
    version: int
    text: str | None = None
    """None while nothing is edited."""
    base: str | None = None
    """The text that the edit began from."""
    pins: tuple[str, ...] | None = None
    settings: dict[str, str] = Field(default_factory=dict)

    def with_text(self, text: str, start: str) -> "Edit":
        if text == start:
            return self.replace(text=None, base=None)
        return self.replace(text=text, base=start if self.base is None else self.base)

    def is_behind(self, start: str) -> bool:
        """The prompt has changed since the edit began, so the edit would undo that."""
        return self.text not in (None, start) and self.base not in (None, start)

    def carried_onto(self, start: str) -> "Edit":
        """With the prompt's own changes. Where they are in the same lines it stays as it is, and so behind."""
        if not self.is_behind(start) or (text := merged(self.base or "", self.text or "", start)) is None:
            return self
        return self.replace(base=start).with_text(text, start)


class StoredEdit:
    def __init__(self, project: ProjectFolder, name: str) -> None:
        self.folder = project.root / FOLDER
        self._path = self.folder / f"{slug(name, 40)}-{digest(name)[:8]}.json"
        self._lock = threading.Lock()
        self.edit = self._saved = self._read()

    def _read(self) -> Edit:
        return read_versioned(self._path, Edit, FORMAT_VERSION) if self._path.exists() else Edit(version=FORMAT_VERSION)

    def save(self) -> Path | None:
        """An edit that another window has stored meanwhile is kept aside, in the file that is returned."""
        with self._lock:
            if (edit := self.edit) == self._saved:
                return None
            theirs = self._read().text
            aside = self.keep_aside(theirs) if theirs and theirs not in (self._saved.text, edit.text) else None
            self._ignore()
            write_atomic(self._path, pretty(edit.to_json()))
            self._saved = edit
            return aside

    def keep_aside(self, text: str) -> Path:
        self._ignore()
        return keep_aside(self.folder, text)

    @contextmanager
    def as_file(self, text: str) -> Iterator[Path]:
        """For another editor. If that ends badly, what it had saved stays."""
        self._ignore()
        write_atomic(path := self.folder / f"editing-{new_token()[:8]}.md", text)
        try:
            yield path
        except BaseException:
            if path.exists() and path.read_bytes() == text.encode():
                path.unlink()
            raise
        path.unlink()

    def _ignore(self) -> None:
        if not (path := self.folder / ".gitignore").exists():
            write_atomic(path, "*\n")
