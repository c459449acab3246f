"""What a program needs in order to start, when it is not one of the system's own."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

PARTS = ("bin", "lib", "lib64", "libexec", "pyvenv.cfg", "ssl/openssl.cnf")
"""Of a prefix such as a virtual environment or `~/.local`. Its `share` is left out, since users' data is there.
conda's node does not start without OpenSSL's settings. The rest of `ssl` may hold private keys."""


def installation_of(program: Path, project: Path) -> Iterator[Path]:
    for start in filter(None, (program, _interpreter(program))):
        for path in _links(start):
            yield from _surroundings(path, project)


def _links(path: Path) -> Iterator[Path]:
    """The path, and each one that it leads to. It is known to end at a file."""
    yield path
    while path.is_symlink():
        yield (path := Path(os.path.normpath(path.parent.resolve() / path.readlink())))


def _surroundings(path: Path, project: Path) -> list[Path]:
    prefix = path.parent.parent
    if path.parent.name == "shims" and not _holds_work(prefix, project):
        return [prefix]  # A version manager, such as pyenv, which keeps its programs beside its shims.
    if path.parent.name == "bin" and (prefix / "lib").is_dir() and not _holds_work(prefix, project):
        return [prefix / part for part in PARTS if (prefix / part).exists()]
    # A package of npm's finds its dependencies in the folders above it.
    return [next((folder for folder in reversed(path.parents) if folder.name == "node_modules"), path)]


def _holds_work(folder: Path, project: Path) -> bool:
    """It may have a `bin` and a `lib`, but they are the user's own and no installation."""
    if folder == Path.home() or project.is_relative_to(folder):
        return True
    is_repository = (folder / ".git").exists() and not (folder / "shims").is_dir()
    return is_repository or (folder.is_relative_to(project) and not (folder / "pyvenv.cfg").exists())


def _interpreter(script: Path) -> Path | None:
    if not os.access(script, os.R_OK):
        return None
    with script.open("rb") as file:
        line = file.readline(256)
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    name = next((word for word in words if Path(word).name != "env" and not word.startswith("-")), None)
    return Path(found) if name and (found := shutil.which(name)) else None
