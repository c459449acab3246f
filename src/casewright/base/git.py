"""Reading from the git repository around a project, when there is one."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from casewright.base.errors import UsageError
from casewright.base.storage.files import stamp

if TYPE_CHECKING:
    from pygit2 import Blob, Commit, Repository, Tree

STOPPED_HEADS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "REVERT_HEAD")


def repository_at(folder: Path) -> "Repository | None":
    import pygit2

    try:
        found = pygit2.discover_repository(str(folder))
        return pygit2.Repository(found) if found else None
    except pygit2.GitError:
        return None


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

    repository = repository_at(folder)
    try:
        config = repository.config if repository else pygit2.Config.get_global_config()
        return config["user.name"]
    except (KeyError, OSError, pygit2.GitError):
        return None


def past_versions(path: Path) -> Iterator[bytes]:
    """Each content that the file has had in the current branch, newest first."""
    import pygit2

    if not (found := located(path)):
        return
    repository, name = found
    seen = set()
    for commit in repository.walk(repository.head.target):
        blob = commit.tree[name] if name in commit.tree else None  # noqa: SIM401 (a tree has no `get`)
        if isinstance(blob, pygit2.Blob) and blob.id not in seen:
            seen.add(blob.id)
            yield blob.data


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
        raise UsageError(f"has no commit {name!r}", place=place, remedy="Check the name, or fetch it.") from None


def subtree(commit: "Commit", path: str) -> "Tree | None":
    import pygit2

    found = commit.tree if path == "." else commit.tree[path] if path in commit.tree else None  # noqa: SIM401
    return found if isinstance(found, pygit2.Tree) else None


def content(tree: "Tree | None", name: str) -> bytes:
    """Empty when there is no such file."""
    import pygit2

    return blob.data if tree and name in tree and isinstance(blob := tree[name], pygit2.Blob) else b""


def conflicts(repository: "Repository") -> list[str]:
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
    return {path: blob.data for path, blob in blobs_in(subtree(commit_named(found[0], name), found[1]))}


def fork_point(folder: Path, name: str) -> str:
    """The commit at which this branch left the named one."""
    found = _require_located(folder, f"{name!r} can only be a commit there.")
    commit = commit_named(found[0], name)
    return str(found[0].merge_base(commit.id, found[0].head.target) or commit.id)


def paths_changed_since(folder: Path, name: str) -> list[str]:
    """Since this branch left that commit, uncommitted work included. A rename gives both its names."""
    found = _require_located(folder, "Name the changed paths instead.")
    repository, fork = found[0], commit_named(found[0], fork_point(folder, name))
    committed = fork.tree.diff_to_tree(commit_named(repository, "HEAD").tree)
    return sorted({*(delta.new_file.path for delta in committed.deltas), *repository.status()})


def files_ever_in(folder: Path) -> dict[str, bytes]:
    """The last content of each file that a folder has had in the current branch."""
    files: dict[str, bytes] = {}
    if found := located(folder):
        trees = (subtree(commit, found[1]) for commit in found[0].walk(found[0].head.target))
        for tree in {tree.id: tree for tree in trees if tree}.values():
            files |= {path: blob.data for path, blob in blobs_in(tree) if path not in files}
    return files
