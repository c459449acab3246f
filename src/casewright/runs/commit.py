"""The git commit at which a run began."""

from contextlib import suppress
from pathlib import PurePosixPath

from casewright.files import git
from casewright.files.formats.models import Record
from casewright.files.project import ProjectFolder

OWN_FOLDERS = ("runs", "traces", "dataset/log")
"""Running and grading write here. A change to a case also shows outside the log."""
CACHES = {"__pycache__", ".pytest_cache", ".ipynb_checkpoints"}


class GitState(Record):
    commit: str
    dirty: bool | None = None
    """None if the working tree could not be read."""

    def __str__(self) -> str:
        return self.commit[:7] + {True: " dirty", False: "", None: " ?"}[self.dirty]


def git_state(project: ProjectFolder) -> GitState | None:
    """None outside a repository, before its first commit, and where it cannot be read. None of those stops a run."""
    state = None
    with suppress(git.UnreadableError, OSError, ValueError), git.reading():
        if git.head_stamps(project.root) and (found := git.located(project.root)):
            repository, home = found
            state = GitState(commit=str(repository.head.target))
            own = [PurePosixPath(home, folder) for folder in OWN_FOLDERS]
            paths = map(PurePosixPath, git.uncommitted(repository))
            return state.replace(dirty=any(not _is_by_product(path, own) for path in paths))
    return state


def _is_by_product(path: PurePosixPath, own: list[PurePosixPath]) -> bool:
    return path.name == ".lock" or not CACHES.isdisjoint(path.parts) or any(map(path.is_relative_to, own))
