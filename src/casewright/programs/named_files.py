"""The files that a program's settings name. They are part of its identity, and all that it sees when confined."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.programs.functions import module_files


def files_declared(patterns: Sequence[str], folder: Path) -> Iterator[Path]:
    """Files and folders."""
    for pattern in patterns:
        anchor = Path(pattern).anchor
        if not (found := list((folder / anchor).glob(pattern.removeprefix(anchor)))):
            raise UsageError(f"the target declares {pattern!r}, which matches no file", remedy="Correct its `files`.")
        yield from found


def names_in_command(words: Sequence[str]) -> Iterator[str]:
    """What may be a file: each argument, the value of a `--flag=value`, and the source of a module that `-m` names."""
    yield from (name for word in words for name in (word, word.partition("=")[2]) if name)
    yield from (name for flag, word in pairwise(words) if flag == "-m" for name in module_files(word))


def files_among(names: Iterable[str], folder: Path) -> Iterator[Path]:
    for name in names:
        with suppress(OSError, ValueError):  # Most arguments are not paths, and some could not be.
            if (folder / name).is_file():
                yield folder / name
