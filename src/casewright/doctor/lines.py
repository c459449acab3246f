"""Files of one record on each line: which lines cannot be read, and taking those out."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from pydantic import ValidationError

from casewright.base.formats.models import CONFLICT_MARKER
from casewright.base.project import ProjectFolder
from casewright.base.storage.files import write_atomic
from casewright.doctor.problems import Problem, keep_copy

Parser = Callable[[bytes], object]


def _sorted_out(path: Path, parse: Parser) -> Iterator[tuple[int, bytes, bool]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                is_sound = line.isspace() or parse(line.removeprefix(b"\xef\xbb\xbf")) is not None
            except ValidationError:
                is_sound = False
            yield number, line, is_sound


def examine_lines(
    project: ProjectFolder, path: Path, parse: Parser, lock: Callable[[], AbstractContextManager[None]]
) -> Iterator[Problem]:
    def mend() -> None:
        with lock():
            keep_copy(project, path)
            sound = (line.rstrip(b"\n") + b"\n" for _, line, is_sound in _sorted_out(path, parse) if is_sound)
            write_atomic(path, b"".join(sound))

    for number, line, is_sound in _sorted_out(path, parse) if path.is_file() else ():
        if is_sound:
            continue
        if CONFLICT_MARKER.match(line):
            yield Problem("conflict", f"{path}:{number}", "is a git conflict marker", "Keep both sides' rows.", mend)
        else:
            remedy = "Take the line out."
            yield Problem(
                "torn",
                f"{path}:{number}",
                "is torn, or is not a record",
                remedy,
                mend if project.contains(path) else None,
            )
