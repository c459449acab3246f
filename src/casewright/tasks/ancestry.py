"""Which objects a commit reaches. Ancestry decides, never dates."""

import re
from binascii import unhexlify
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from pathlib import Path

import pygit2

from casewright.base.errors import UsageError
from casewright.files import git

Ids = set[bytes]
ID_SIZE = 20
# An entry of a tree: its mode, its name and its id.
_ENTRY = re.compile(rb"[^\0]++.{21}", re.DOTALL)
_FOLDER_MODES, _SUBMODULE_MODE = (b"40000", b"040000"), b"160000"


class MissingObjectError(Exception):
    """Its argument is the object's id."""


def open_source(path: Path) -> pygit2.Repository:
    store = path / ".git" if (path / ".git").exists() else path
    if store == path and not (path / "HEAD").is_file():
        raise UsageError("is not a git repository", place=path, remedy="Name a local clone's top folder.")
    return git.opened(store, path)


def common_folder(repository: pygit2.Repository) -> Path:
    """The `.git` folder that holds the objects, which a linked worktree shares."""
    own = Path(repository.path)
    return own / (own / "commondir").read_text().strip() if (own / "commondir").is_file() else own


def shallow_boundary(repository: pygit2.Repository) -> Ids:
    path = common_folder(repository) / "shallow"
    return set(map(bytes.fromhex, path.read_text().split())) if path.is_file() else set()


def _content(repository: pygit2.Repository, object_id: bytes) -> bytes:
    try:
        return repository.odb.read(pygit2.Oid(raw=object_id))[1]
    except KeyError:
        raise MissingObjectError(object_id.hex()) from None


def commits_reached(repository: pygit2.Repository, tip: pygit2.Oid) -> Iterator[tuple[bytes, bytes]]:
    """Each commit with its tree. Parents are read from the commits themselves, so no graft can add one."""
    boundary, seen, waiting = shallow_boundary(repository), set[bytes](), deque([tip.raw])
    while waiting:
        if (commit := waiting.popleft()) not in seen:
            seen.add(commit)
            text = _content(repository, commit)
            tree, *parents = map(unhexlify, text[: text.find(b"\nauthor ")].split()[1::2])
            waiting += () if commit in boundary else parents
            yield commit, tree


def trees_reach(repository: pygit2.Repository, roots: Iterable[bytes]) -> Ids:
    """The trees, and every tree and blob beneath them. A submodule's commit belongs to another repository."""
    waiting, entries = list(dict.fromkeys(roots))[::-1], set[bytes]()
    found = set(waiting)
    while waiting:
        for entry in filterfalse(entries.__contains__, _ENTRY.findall(_content(repository, waiting.pop()))):
            entries.add(entry)
            if (named := entry[-ID_SIZE:]) not in found and not entry.startswith(_SUBMODULE_MODE):
                found.add(named)
                waiting += [named] if entry.startswith(_FOLDER_MODES) else ()
    return found


def reached_from(repository: pygit2.Repository, tip: pygit2.Oid) -> Ids:
    commits = dict(commits_reached(repository, tip))
    return commits.keys() | trees_reach(repository, commits.values())
