"""A prepared repository, as an agent is given it and as it leaves it."""

import filecmp
from pathlib import Path

OWN_ORIGIN = ".git/eval-origin.git"
"""A bare repository inside a prepared one, for an agent that pushes."""


def relocate_origin(folder: Path) -> None:
    """Point a prepared repository, which has been copied or moved, at its own origin."""
    if (folder / OWN_ORIGIN).is_dir():
        import pygit2

        pygit2.Config(str(folder / ".git/config"))["remote.origin.url"] = str(folder / OWN_ORIGIN)


def diff_of_folder(repository: Path, tree: str, folder: Path) -> str:
    """From a tree of the repository to the files in another folder, whose own `.git` is never consulted.

    An untracked file that both folders have alike was given, and is left out.
    """
    import pygit2
    from pygit2.enums import DiffOption

    source = pygit2.Repository(str(repository))
    source.workdir = str(folder)
    flags = DiffOption.INCLUDE_UNTRACKED | DiffOption.RECURSE_UNTRACKED_DIRS | DiffOption.SHOW_UNTRACKED_CONTENT
    diff = source[tree].peel(pygit2.Tree).diff_to_workdir(flags | DiffOption.IGNORE_SUBMODULES)

    def is_given(name: str) -> bool:
        pair = repository / name, folder / name
        return all(path.is_file() and not path.is_symlink() for path in pair) and filecmp.cmp(*pair, shallow=False)

    patches = (one for one in diff if one and (one.delta.old_file.mode or not is_given(one.delta.new_file.path)))
    return "".join(patch.data.decode(errors="replace") for patch in patches)
