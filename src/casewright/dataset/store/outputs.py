"""Writing a file that the user names. It may replace an earlier output that nobody has changed, or that git holds."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.dataset.store.dataset import Dataset
from casewright.files import git
from casewright.files.cache import store, with_cache
from casewright.files.project import SETTINGS_FILE
from casewright.files.storage.files import read_bytes, write_atomic

OWN_FOLDERS = ("dataset", "runs", "prompts")
SCHEMA = "CREATE TABLE IF NOT EXISTS outputs (path TEXT PRIMARY KEY, checksum TEXT)"
_SIGNED = re.compile(rb"\n<!-- casewright ([0-9a-f]{16}) -->\s*\Z")
ELSEWHERE = "Choose another name, or delete this file first if you mean to replace it."


def write_output(dataset: Dataset, path: Path, content: str | bytes, *, signed: bool = False) -> None:
    """Markdown, HTML and XML can be `signed` with a comment, by which another clone knows the file for ours."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not (path.is_file() or path.is_dir()):  # A device or a pipe holds nothing to lose.
        path.write_bytes(data)
        return
    require_replaceable(dataset, path, data)
    write_atomic(path, data + f"\n<!-- casewright {_checksum(data)} -->\n".encode() if signed else data)
    store("outputs", SCHEMA, "INSERT OR REPLACE INTO outputs VALUES (?, ?)", [_row(path, read_bytes(path))])


def require_replaceable(dataset: Dataset, path: Path, data: bytes = b"", *, remedy: str = ELSEWHERE) -> None:
    if not path.exists():
        return
    name = dataset.project.relative(path.resolve())
    if name == SETTINGS_FILE or name.partition("/")[0] in OWN_FOLDERS:
        raise UsageError("is one of the project's own files", place=path, remedy="Choose another name.")
    if dataset.exists and any(entry.file == name for entry in dataset.read(dataset.entries)):
        raise UsageError("is a source of cases", place=path, remedy="Choose another name.")
    if path.is_file() and (held := read_bytes(path)) and not _is_ours(path, held, data):
        cause = "already exists, and is not known to be an unchanged output of Casewright's"
        raise UsageError(cause, place=path, remedy=remedy)


def _is_ours(path: Path, held: bytes, data: bytes) -> bool:
    if _checksum(held) == _checksum(data):
        return True
    text = held.replace(b"\r\n", b"\n")
    if (found := _SIGNED.search(text)) and found[1].decode() == _checksum(text[: found.start()]):
        return True
    query = "SELECT 1 FROM outputs WHERE path = ? AND checksum = ?"
    if with_cache("outputs", SCHEMA, lambda cache: cache.execute(query, _row(path, held)).fetchone()):
        return True
    # Data has no place for a signature. In another clone its fields show what it is, and git still has the old rows.
    fields = _fields(path, data)
    return bool(fields) and fields == _fields(path, text) and _is_committed(path, held)


def _fields(path: Path, data: bytes) -> object:
    """A table's header, or the keys of a document or of its first record. None for anything else."""
    first = data.partition(b"\n")[0].rstrip()
    if (suffix := path.suffix.lower()) == ".csv":
        return first
    if suffix in (".json", ".jsonl"):
        with suppress(ValueError, RecursionError):
            match json.loads(first if suffix == ".jsonl" else data):
                case [dict(record), *_] | dict(record):
                    return set(record)
    return None


def _is_committed(path: Path, held: bytes) -> bool:
    with suppress(UsageError), git.reading(path):
        if found := git.located(path):
            return _checksum(git.content(git.commit_named(found[0], "HEAD").tree, found[1])) == _checksum(held)
    return False


def _checksum(data: bytes) -> str:
    """Git may change line ends on a checkout."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _row(path: Path, data: bytes) -> tuple[str, str]:
    return path.resolve().as_uri(), _checksum(data)


def require_unused(path: Path) -> Path:
    """For a name that a form offered, which may be taken without the user knowing it."""
    if path.exists():
        raise UsageError("already exists", place=path, remedy=ELSEWHERE)
    return path
