"""Reading from the git repository around a project, when there is one."""

import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casewright.base.errors import UsageError
from casewright.files.storage.files import stamp

if TYPE_CHECKING:
    from pygit2 import Blob, Commit, Repository, Tree

STOPPED_HEADS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "REVERT_HEAD")
SKIP_WORKTREE = 1 << 14
_INDEXES = {
    "link": ("split", "git update-index --no-split-index"),
    "sdir": ("sparse", "git sparse-checkout reapply --no-sparse-index"),
}
_OPENING = threading.Lock()  # libgit2's check of the owner is one switch for the whole process.


class UnreadableError(UsageError):
    """There is a repository, and libgit2 cannot read what is wanted of it."""


def repository_at(folder: Path) -> "Repository | None":
    import pygit2

    found = pygit2.discover_repository(str(folder))
    return opened(Path(found), folder) if found else None


def opened(store: Path, folder: Path) -> "Repository":
    """Another user's repository is read if `folder` is theirs too, since they could as well have written its files.

    libgit2 runs no hook, filter or other program that a repository names, and git itself is never started.
    """
    import pygit2
    from pygit2.enums import Option, RepositoryOpenFlag

    with _OPENING:
        checks_owner = pygit2.option(Option.GET_OWNER_VALIDATION)
        try:
            if store.stat().st_uid == folder.stat().st_uid:
                pygit2.option(Option.SET_OWNER_VALIDATION, False)
            return pygit2.Repository(str(store), RepositoryOpenFlag.NO_SEARCH)
        except pygit2.GitError as error:
            raise _unopened(folder, str(error)) from None
        finally:
            pygit2.option(Option.SET_OWNER_VALIDATION, checks_owner)


def _unopened(folder: Path, said: str) -> UnreadableError:
    if "not owned" in said:
        cause = "is in a git repository that belongs neither to you nor to this folder's owner"
        remedy = "If you trust it, run `git config --global --add safe.directory` with its top folder."
    elif "sha256" in said:
        cause = "is in a git repository with SHA-256 objects, which libgit2 cannot read"
        remedy = "This command needs a repository with SHA-1 objects."
    else:
        cause = f"is in a git repository that libgit2 cannot read ({said.rpartition(': ')[2]})"
        remedy = "Clone it again, with no filter and with `--ref-format=files` where git knows that flag."
    return UnreadableError(cause, place=folder, remedy=remedy)


def is_foreign(store: str) -> bool:
    """Another user's. Its settings do not name this one, and what this one wrote there they could not change."""
    return sys.platform != "win32" and Path(store).stat().st_uid != os.geteuid()


@contextmanager
def reading(place: str | Path = "") -> Iterator[None]:
    """Around libgit2's own calls, to say what it could not read."""
    import pygit2

    try:
        yield
    except (pygit2.GitError, KeyError) as error:
        said = str(error)
        if kind := next((one for key, one in _INDEXES.items() if f"extension: '{key}'" in said), None):
            cause, remedy = f"git keeps a {kind[0]} index here, which libgit2 cannot read", f"Run `{kind[1]}` first."
        elif found := re.search(r"\b[0-9a-f]{40}\b", said):
            cause = (
                f"this clone lacks git's object {found[0][:10]}, as a partial clone does, and libgit2 cannot fetch it"
            )
            remedy = "Run `git fetch --refetch --no-filter` first."
        else:
            cause, remedy = f"libgit2 cannot read this repository ({said})", "See what `git fsck` says."
        raise UnreadableError(cause, place=place, remedy=remedy) from None


def _too_shallow(place: Path, wanted: str) -> UnreadableError:
    remedy = "Run `git fetch --unshallow` first. In GitHub Actions, check out with `fetch-depth: 0`."
    return UnreadableError(f"is in a shallow clone, which does not reach back to {wanted}", place=place, remedy=remedy)


def head_stamps(folder: Path) -> list[str]:
    """Changes when git commits, checks out, or stops in a merge. Empty outside a repository. Needs no pygit2."""
    for parent in (folder, *folder.parents):
        if (own := parent / ".git").exists():
            if own.is_file():  # A linked worktree, or a submodule.
                own = parent / own.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
            return [stamp(own / name) for name in ("HEAD", "logs/HEAD", *STOPPED_HEADS)]
    return []


def user(folder: Path) -> str | None:
    import pygit2

    with suppress(KeyError, OSError, pygit2.GitError):
        if (found := pygit2.discover_repository(str(folder))) and not is_foreign(found):
            try:
                return opened(Path(found), folder).config["user.name"]
            except UnreadableError:
                return pygit2.Config(str(Path(found, "config")))["user.name"]
    with suppress(KeyError, OSError, pygit2.GitError):
        return pygit2.Config.get_global_config()["user.name"]
    return None


def past_versions(path: Path, *, whole: bool = False) -> Iterator[bytes]:
    """Each content that the file has had in the current branch, newest first, as far as this clone can be read.

    With `whole`, it ends in an `UnreadableError` if there may be more.
    """
    import pygit2

    with nullcontext() if whole else suppress(UnreadableError), reading(path):
        if not (found := located(path)):
            return
        repository, name = found
        seen = set()
        for commit in repository.walk(repository.head.target):
            blob = commit.tree[name] if name in commit.tree else None  # noqa: SIM401 (a tree has no `get`)
            if isinstance(blob, pygit2.Blob) and blob.id not in seen:
                seen.add(blob.id)
                yield blob.data
        if repository.is_shallow:
            raise _too_shallow(path, "all its versions")


def located(folder: Path) -> "tuple[Repository, str] | None":
    """The repository that holds a file or folder, which need not exist now, and its path there."""
    folder = folder.resolve()
    repository = repository_at(next(one for one in (folder, *folder.parents) if one.is_dir()))
    if repository is None or repository.is_bare or repository.head_is_unborn:
        return None
    return repository, folder.relative_to(Path(repository.workdir).resolve()).as_posix()


def _require_located(folder: Path, remedy: str) -> "tuple[Repository, str]":
    if found := located(folder):
        return found
    raise UsageError("is not in a git repository", place=folder, remedy=remedy)


def commit_named(repository: "Repository", name: str) -> "Commit":
    import pygit2

    try:
        return repository.revparse_single(name).peel(pygit2.Commit)
    except (KeyError, ValueError, pygit2.GitError):
        place = repository.workdir or repository.path
        deepen = " This is a shallow clone, which `git fetch --unshallow` completes." * repository.is_shallow
        remedy = f"Check the name, or fetch it.{deepen}"
        raise UsageError(f"has no commit {name!r}", place=place, remedy=remedy) from None


def subtree(commit: "Commit", path: str) -> "Tree | None":
    import pygit2

    with reading():
        found = commit.tree if path == "." else commit.tree[path] if path in commit.tree else None  # noqa: SIM401
    return found if isinstance(found, pygit2.Tree) else None


def content(tree: "Tree | None", name: str) -> bytes:
    """Empty when there is no such file."""
    import pygit2

    with reading():
        return blob.data if tree and name in tree and isinstance(blob := tree[name], pygit2.Blob) else b""


def conflicts(repository: "Repository") -> list[str]:
    with reading(repository.workdir):
        return sorted({entry.path for sides in repository.index.conflicts or () for entry in sides if entry})


def blobs_in(tree: "Tree | None", prefix: str = "") -> "Iterator[tuple[str, Blob]]":
    import pygit2

    for entry in tree or ():
        if isinstance(entry, pygit2.Tree):
            yield from blobs_in(entry, f"{prefix}{entry.name}/")
        elif isinstance(entry, pygit2.Blob):
            yield f"{prefix}{entry.name}", entry


def files_at(folder: Path, name: str) -> dict[str, bytes]:
    """A folder's files as a commit has them."""
    found = _require_located(folder, f"{name!r} can only be a commit there.")
    tree = subtree(commit_named(found[0], name), found[1])
    with reading(folder):
        return {path: blob.data for path, blob in blobs_in(tree)}


def fork_point(folder: Path, name: str) -> str:
    """The commit at which this branch left the named one."""
    repository, _ = _require_located(folder, f"{name!r} can only be a commit there.")
    commit = commit_named(repository, name)
    with reading(folder):
        if fork := repository.merge_base(commit.id, repository.head.target):
            return str(fork)
    if repository.is_shallow:
        raise _too_shallow(folder, f"where this branch left {name}")
    raise UsageError(f"this branch has no commit in common with {name}", place=folder, remedy="Name another.")


def paths_changed_since(folder: Path, name: str) -> list[str]:
    """Since this branch left that commit, uncommitted work included. A rename gives both its names."""
    found = _require_located(folder, "Name the changed paths instead.")
    repository, fork = found[0], commit_named(found[0], fork_point(folder, name))
    with reading(folder):
        committed = fork.tree.diff_to_tree(commit_named(repository, "HEAD").tree)
        return sorted({*(delta.new_file.path for delta in committed.deltas), *uncommitted(repository)})


def uncommitted(repository: "Repository") -> Iterator[str]:
    """libgit2 takes what a sparse checkout leaves out for deleted, and pygit2's entries lack the flag that tells."""
    from pygit2.enums import FileStatus
    from pygit2.ffi import C

    for path, status in repository.status().items():
        is_gone = status == FileStatus.WT_DELETED
        entry: Any = is_gone and C.git_index_get_bypath(repository.index._index, os.fsencode(path), 0)
        if not (entry and entry.flags_extended & SKIP_WORKTREE):
            yield path


def files_ever_in(folder: Path) -> dict[str, bytes]:
    """The last content of each file that a folder has had in the current branch, as far as this clone can be read."""
    files: dict[str, bytes] = {}
    with suppress(UnreadableError), reading():
        if found := located(folder):
            trees = (subtree(commit, found[1]) for commit in found[0].walk(found[0].head.target))
            for tree in {tree.id: tree for tree in trees if tree}.values():
                files |= {path: blob.data for path, blob in blobs_in(tree) if path not in files}
    return files
