"""Reading from the git repository around a project, when there is one."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygit2 import Repository


def repository_at(folder: Path) -> "Repository | None":
    import pygit2

    try:
        found = pygit2.discover_repository(str(folder))
        return pygit2.Repository(found) if found else None
    except pygit2.GitError:
        return None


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

    path = path.resolve()
    repository = repository_at(next(folder for folder in path.parents if folder.is_dir()))
    if repository is None or repository.is_bare or repository.head_is_unborn:
        return
    name = path.relative_to(Path(repository.workdir).resolve()).as_posix()
    seen = set()
    for commit in repository.walk(repository.head.target):
        blob = commit.tree[name] if name in commit.tree else None  # noqa: SIM401 (a tree has no `get`)
        if isinstance(blob, pygit2.Blob) and blob.id not in seen:
            seen.add(blob.id)
            yield blob.data
