"""Building a task's time-safe repository: a new one, into which only the base's ancestry is ever written."""

import shutil
import tempfile
from pathlib import Path

import pygit2
from pygit2.enums import CheckoutStrategy, FileMode

from casewright.base.errors import DataError, UsageError
from casewright.calls.workspaces.repositories import OWN_ORIGIN, relocate_origin
from casewright.files import git
from casewright.tasks import ancestry
from casewright.tasks.packs import write_pack
from casewright.tasks.safety import INPUTS_LIST, verify
from casewright.tasks.suites import Task


class UnsafeRepositoryError(DataError):
    """Verification found a trace of the future."""

    is_verdict = True


def prepare(task: Task, destination: Path) -> str:
    """Returns the id of the tree that is checked out. The destination appears verified, or not at all."""
    if not task.is_approved:
        remedy = "Read it, then run `casewright task approve`."
        raise UsageError("is only proposed, so it is never prepared or run", place=task.file, remedy=remedy)
    if destination.exists() or destination.is_symlink() or not destination.parent.is_dir():
        raise UsageError("must be a new name in an existing folder", place=destination, remedy="Choose another.")
    with tempfile.TemporaryDirectory(prefix=".casewright-", dir=destination.parent) as scratch:
        tree = build(task, folder := Path(scratch, "repository").resolve())
        if findings := verify(folder, task.manifest.base):
            cause = f"its repository would not be time-safe: {'; '.join(map(str, findings[:5]))}"
            raise UnsafeRepositoryError(cause, place=task.file, remedy="Nothing was left behind.")
        folder.rename(destination)
    relocate_origin(destination.resolve())
    return tree


def build(task: Task, folder: Path) -> str:
    """Unverified."""
    manifest, inputs, source = task.manifest, task.input_files(), ancestry.open_source(task.repository)
    base, change = (git.commit_named(source, name) for name in (manifest.base, manifest.change))
    # For a process, the change is the answer.
    tree = base.tree_id if manifest.session == "process" else change.tree_id
    repository = pygit2.init_repository(folder)
    try:
        if not any(commit == base.id.raw for commit, _ in ancestry.commits_reached(source, change.id)):
            raise DataError("base: is not an ancestor of change", place=task.file, remedy="Check the two ids.")
        past = ancestry.reached_from(source, base.id)
        write_pack(source, past, folder / ".git/objects/pack")
        if boundary := ancestry.shallow_boundary(source) & past:
            (folder / ".git/shallow").write_text("".join(f"{one.hex()}\n" for one in sorted(boundary)))
        if manifest.session != "code-review":
            _add_origin(repository, base.id, manifest.trial.base if manifest.trial else "main")
        write_pack(source, ancestry.trees_reach(source, [tree.raw]) - past, folder / ".git/objects/pack")
        _check_out(folder, base.id, tree)
    except ancestry.MissingObjectError as missing:
        remedy = "A partial clone cannot be used. Fetch all of it, or clone it again."
        raise DataError(f"lacks the object {missing}", place=task.repository, remedy=remedy) from None
    except (pygit2.GitError, ValueError) as error:
        raise DataError(f"cannot be prepared: {error}", place=task.file, remedy="Check its commits.") from None
    _copy_inputs(task, inputs, folder)
    return str(tree)


def _add_origin(repository: pygit2.Repository, base: pygit2.Oid, branch: str) -> None:
    folder = Path(repository.workdir)
    pygit2.init_repository(origin := folder / OWN_ORIGIN, bare=True, initial_head=branch)
    for path in (*folder.glob(".git/objects/pack/*"), *folder.glob(".git/shallow")):
        shutil.copy(path, origin / path.relative_to(folder / ".git"))
    pygit2.Repository(str(origin)).references.create(f"refs/heads/{branch}", base)
    repository.remotes.create("origin", str(origin))


def _check_out(folder: Path, base: pygit2.Oid, tree: pygit2.Oid) -> None:
    repository = pygit2.Repository(str(folder))
    repository.config["core.autocrlf"] = False  # Whatever the user's own settings say.
    repository.checkout_tree(repository[tree], strategy=CheckoutStrategy.FORCE)  # type: ignore[no-untyped-call]
    (folder / ".git/HEAD").write_text(f"{base}\n")  # `set_head` would start a reflog.


def _copy_inputs(task: Task, inputs: dict[str, Path], folder: Path) -> None:
    for name, source in inputs.items():
        copy = folder / name
        if copy.resolve() != copy or copy.is_dir() or any(parent.is_file() for parent in copy.parents):
            cause = f"inputs.{name}: the repository has a link, a folder or a file in its way"
            raise DataError(cause, place=task.file, remedy="Give the input another path.")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    (folder / ".git" / INPUTS_LIST).write_text("\n".join(Path(name).as_posix() for name in inputs), encoding="utf-8")


def write_hidden_tests(task: Task, folder: Path) -> None:
    """As the change has them."""
    if not (grading := task.manifest.process_grading):
        return
    tree = git.commit_named(ancestry.open_source(task.repository), task.manifest.change).tree
    for name in (*grading.test_files, *grading.test_fakes):
        if name not in tree or not isinstance(blob := tree[name], pygit2.Blob) or blob.filemode == FileMode.LINK:
            raise DataError(f"process_grading: the change has no file {name}", place=task.file, remedy="Correct it.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(blob.data)
        (folder / name).chmod(blob.filemode & 0o777)
