"""Telling another tool's results from a table of outputs, and opening them."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError
from casewright.base.text import one_line
from casewright.files.formats.documents import parse_json
from casewright.files.storage.files import MAX_FILE_BYTES
from casewright.runs.logs import inspect, promptfoo
from casewright.runs.logs.log import Log
from casewright.sources.source import JSONL_SUFFIXES, Sources

SUFFIXES = (".eval", ".json", *JSONL_SUFFIXES, ".yaml", ".yml")
AGAIN = "Copy it again from where it was made, or have its tool write it anew."


def logs_in(sources: Sources, path: Path, encoding: str | None, scorer: str | None) -> list[Log]:
    """One for each arm. A file of another kind has none."""
    file = sources.project.relative(path)
    if path.suffix.lower() == ".eval" and path.is_file():
        return [_archive(path, file, scorer)]
    source = sources.read_as(file, encoding)
    if source.suffix == ".csv" and b"Named Scores" in source.data and b"Grader Reason" in source.data:
        remedy = "Write them as JSON, with `promptfoo eval -o results.json` or `promptfoo export eval`."
        raise DataError("is promptfoo's table, which lacks the tests and their assertions", place=file, remedy=remedy)
    # A long table of outputs is not parsed twice.
    if source.suffix not in SUFFIXES or not any(word in source.require_text() for word in ("eval", "success")):
        return []
    document = source.parse()
    with _well_formed(file):
        if inspect.is_log(document):
            return [inspect.read_log(document, document.get("samples") or (), file, scorer)]
        return promptfoo.read_logs(document, file, scorer) if promptfoo.results_in(document) else []


@contextmanager
def _well_formed(file: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else one_line(str(error), 160)
        raise DataError(f"is not as Inspect or promptfoo writes it ({fault})", place=file, remedy=AGAIN) from None


def _archive(path: Path, file: str, scorer: str | None) -> Log:
    """A ZIP file with a member for each trial, which are read one at a time. Newer ones are packed with Zstandard."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    def member(name: str) -> Any:
        if archive.getinfo(name).file_size > MAX_FILE_BYTES:
            cause = f"{name} unpacks to more than {MAX_FILE_BYTES // 2**20} MiB"
            raise DataError(cause, place=file, remedy="Run the task again without that sample.")
        return parse_json(archive.read(name).decode(), f"{file}/{name}")

    try:
        with zipfile.ZipFile(path) as archive, _well_formed(file):
            names = dict.fromkeys(archive.namelist())  # A sample that was tried again is there twice; the last holds.
            header = member("header.json" if "header.json" in names else "_journal/start.json")
            samples = (member(name) for name in names if name.startswith("samples/") and name.endswith(".json"))
            return inspect.read_log(header, samples, file, scorer)
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError) as error:
        raise DataError(f"is not a whole Inspect log ({error})", place=file, remedy=AGAIN) from None
