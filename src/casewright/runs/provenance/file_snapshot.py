"""The project's files as they were when a run began. Its code may read any of them, by a name that it works out."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.batches.records import is_batch_folder
from casewright.files.formats.documents import as_text, pretty, read_document
from casewright.files.formats.models import RESTORE_IT, Record, validated
from casewright.files.formats.storable import name_on_disk, stored_name
from casewright.files.project import SETTINGS_FILE
from casewright.files.storage.files import checksum_of_bytes, write_atomic
from casewright.runs.arms import Arm
from casewright.runs.provenance.code_hashes import INSTALLED, SOURCES, code_of
from casewright.runs.records import StoredRun

HELD = "files.json"
MAX_FILES = 5_000
MAX_HASHED_BYTES = 1_000_000
MAX_NAMED = 5
OURS = ("dataset", "runs", "judges", SETTINGS_FILE)
LOGS_AND_REPORTS = (".log", ".out", ".html", "junit.xml")
CONFIGURATION = (".json", ".yaml", ".yml", ".ini")
_FOR_PEOPLE = re.compile(
    r"(readme|changelog|changes|contributing|licen[cs]e|notes|todo)(\.(md|rst|txt))?", re.IGNORECASE
)
_FINDS_FILES = re.compile(
    r"glob\b|walk|(list|scan|iter|read)_?dir|directory|filesystem|read_?file|subprocess|child_process|\b(find|grep|ls) "
    r"|(\W|%s)\.(md|rst|txt)\b|\w\*\s|/\*",
    re.IGNORECASE,
)
"""Signs that code comes upon files which it does not name."""

Mark = tuple[int, str]
"""A file's size, and its hash or, for a large one, its time."""


class HeldFiles(Record):
    files: dict[str, Mark]
    is_running: bool = False
    """Still so after the run was killed, before it could tell which files it had written."""


def can_read_the_project(arm: Arm) -> bool:
    """A confined program can read only the files that its arm names."""
    return not arm.sandbox and (arm.settings.get("kind") in ("python", "command") or bool(arm.settings.get("tools")))


@contextmanager
def holding_files(run: StoredRun) -> Iterator[None]:
    """Around the making of trials. A file that changes meanwhile, unless it is code, is the application's to write."""
    path, root = run.folder / HELD, run.project.root
    if path.exists():
        held = _unchanged(run, validated(HeldFiles.model_validate, read_document(path), str(path), RESTORE_IT))
    else:
        found = islice(_files_of(root), MAX_FILES)
        held = {stored_name(one.relative_to(root).as_posix()): mark for one in found if (mark := _mark(one))}
    write_atomic(path, pretty(HeldFiles(files=held, is_running=True).to_json()))
    try:
        yield
    finally:
        kept = {name: was for name, was in held.items() if _is_code(name) or _mark(root / name_on_disk(name)) == was}
        with suppress(OSError):  # It then reads as a run that was killed.
            write_atomic(path, pretty(HeldFiles(files=kept).to_json()))


def _unchanged(run: StoredRun, held: HeldFiles) -> dict[str, Mark]:
    kept, changed = {}, []
    for name, was in held.files.items():
        if _mark(path := run.project.root / name_on_disk(name)) == was:
            kept[name] = was
        elif _is_only_for_people(run, name, held):
            continue
        elif _is_code(name) or not (held.is_running and _was_written_by(run, path, was)):
            changed.append(f"the file {name}")
    if changed:
        named = ", ".join(changed[:MAX_NAMED]) + f" and {len(changed) - MAX_NAMED:,} more" * (len(changed) > MAX_NAMED)
        cause = f"what {run.header.arm.target} can read has changed since the run {run.name} began: {named}"
        raise UsageError(cause, remedy="Put it back as it was, or start a new run.")
    return kept


def _is_only_for_people(run: StoredRun, name: str, held: HeldFiles) -> bool:
    """A README or the like at the top of the project, unless the application may come upon it."""
    if not (document := _FOR_PEOPLE.fullmatch(name)):
        return False
    for arm in filter(can_read_the_project, filter(None, (run.header.arm, run.header.user))):
        code = [*arm.files, *code_of(run.project, arm)]
        own = [as_text(arm.settings), arm.prompt or "", *(_text(run, one) for one in code)]
        if not any(map(_is_code, code)) or any(map(_FINDS_FILES.search, own)):
            return False
        if any(document[1].lower() in text.lower() for text in own):
            return False
    cases = (as_text(case.to_json()) for case in run.cases().values())
    settings = (_text(run, one) for one in held.files if one.endswith(CONFIGURATION))
    return not any(name.lower() in text.lower() for text in chain(cases, settings))


def _text(run: StoredRun, name: str) -> str:
    with suppress(OSError):
        return (run.project.root / name_on_disk(name)).read_text(encoding="utf-8", errors="replace")
    return ""


def _was_written_by(run: StoredRun, path: Path, was: Mark) -> bool:
    """It changed before the run's last sign of life, or it has only grown, as a log does."""
    with suppress(OSError), path.open("rb") as file:
        if path.stat().st_mtime_ns <= max(one.stat().st_mtime_ns for one in run.folder.glob("*.jsonl")):
            return True
        return path.stat().st_size > was[0] > MAX_HASHED_BYTES or _hash(file.read(was[0])) == was[1]
    return False


def _is_code(name: str) -> bool:
    return name.lower().endswith(SOURCES)


def _hash(content: bytes) -> str:
    return checksum_of_bytes(content)[:16]


def _mark(path: Path) -> Mark | None:
    """An empty file has none, since it is most often where output is about to go."""
    with suppress(OSError):
        if path.is_file() and (size := (found := path.stat()).st_size):
            return size, _hash(path.read_bytes()) if size <= MAX_HASHED_BYTES else str(found.st_mtime_ns)
    return None


def _is_batch(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir() and is_batch_folder(Path(entry.path))


def _files_of(root: Path) -> Iterator[Path]:
    """The nearest first."""
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        skipped = {*INSTALLED, "__pycache__", *(OURS if folder == root else ())}
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda one: one.name):
                if entry.name.startswith(".") or entry.name in skipped or _is_batch(entry):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(Path(entry))
                elif not entry.name.endswith(LOGS_AND_REPORTS):
                    yield Path(entry)
