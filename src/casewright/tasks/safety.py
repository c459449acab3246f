"""Looking for any trace of what came after a base. `git log --all` shows few of them."""

import os
import re
import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pygit2
from pygit2.enums import FileStatus

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.calls.workspaces.repositories import OWN_ORIGIN
from casewright.files import git
from casewright.tasks import ancestry
from casewright.tasks.ancestry import ID_SIZE
from casewright.tasks.packs import is_fully_indexed

INPUTS_LIST = "casewright-inputs"
MAX_NAMED = 3
# Anything in a git folder that is not known to be harmless is a finding.
_HARMLESS = re.compile(
    rf"HEAD|config|description|index|shallow|packed-refs|{INPUTS_LIST}|info/exclude|hooks/.*\.sample|refs/.*"
    r"|objects/([0-9a-f]{2}/[0-9a-f]{38}|info/packs|pack/pack-[0-9a-f]+\.(pack|idx|rev|bitmap))"
)
_RESIDUES = {
    r"logs/": ("reflog", "records where refs have pointed"),
    r"objects/info/(http-)?alternates": ("alternates", "borrows another repository's objects"),
    r".*\.keep$": ("kept-pack", "protects a pack from pruning"),
    r".*\.promisor$": ("promisor", "lets git fetch objects on demand"),
    r"objects/info/commit-graph": ("commit-graph", "names commits that the base does not reach"),
    r"modules/": ("submodule", "is a submodule's own repository, with its own future"),
    r"worktrees/": ("worktree", "is a linked worktree, with its own HEAD and index"),
    r"lfs/": ("lfs", "is a cache of large files, from any time"),
    r"ORIG_HEAD": ("ORIG_HEAD", "names where HEAD once was"),
    r"FETCH_HEAD": ("FETCH_HEAD", "names the source repository"),
    r"": ("unknown-file", "is no part of a new repository"),
}
_REF_KINDS = {"tags": "tag", "stash": "stash", "notes": "notes", "replace": "replace-ref", "heads": "branch"}


@dataclass(frozen=True)
class FutureTrace:
    kind: str
    where: str
    detail: str

    def __str__(self) -> str:
        return f"{self.where} {self.detail}"


def verify(folder: Path, base_name: str) -> list[FutureTrace]:
    """Empty when the repository, and its own origin if it has one, hold only the base's past and the staged change."""
    folder = folder.resolve()
    if (folder / ".git").is_file():
        return [FutureTrace("worktree", ".git", "points to another repository, whose history this folder shares")]
    repository = ancestry.open_source(folder)
    base, store = git.commit_named(repository, base_name).id, Path(repository.path)
    try:
        past = ancestry.reached_from(repository, base)
    except ancestry.MissingObjectError as missing:
        return [FutureTrace("missing-object", str(missing), "is part of the base's history, and is not stored")]
    with git.reading(folder):
        staged = _staged(repository)
    findings = list(_in_store(repository, base, past | staged))
    if not repository.is_bare:
        findings += _in_files(repository, folder)
    if (origin := store / Path(OWN_ORIGIN).name).is_dir():
        found = _in_store(ancestry.open_source(origin), base, past)
        findings += (replace(one, where=f"the origin's {one.where}") for one in found)
    return findings


def _staged(repository: pygit2.Repository) -> ancestry.Ids:
    """The index's trees are made anew, elsewhere, so that nothing here is written or taken on trust."""
    if repository.is_bare:
        return set()
    if repository.index.conflicts is not None:
        raise UsageError("is in the middle of a merge", place=repository.workdir, remedy="Prepare it again.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        elsewhere, index = pygit2.init_repository(scratch, bare=True), pygit2.Index()
        elsewhere.odb.add_disk_alternate(str(Path(repository.path, "objects")))
        for entry in repository.index:
            index.add(entry)
        return ancestry.trees_reach(elsewhere, [index.write_tree(elsewhere).raw])


def _in_store(repository: pygit2.Repository, base: pygit2.Oid, allowed: ancestry.Ids) -> Iterator[FutureTrace]:
    if strays := sorted({one for one in repository.odb if one.raw not in allowed}, key=str):
        commits = [one for one in strays if isinstance(repository.get(one), pygit2.Commit)]
        named = ", ".join(str(one)[:12] for one in (commits or strays)[:MAX_NAMED])
        size = f"{counted(len(strays), 'object')}, {counted(len(commits), 'commit')} among them"
        yield FutureTrace("object", "objects", f"holds what the base does not reach: {size} ({named})")
    yield from _in_refs(repository, base)
    yield from _in_config(repository)
    yield from {one.kind: one for one in _in_git_folder(Path(repository.path), allowed)}.values()


def _in_refs(repository: pygit2.Repository, base: pygit2.Oid) -> Iterator[FutureTrace]:
    if repository.head_is_unborn or repository.head.target != base:
        yield FutureTrace("HEAD", "HEAD", "is not at the base")
    current = repository.references["HEAD"].target
    for name in repository.references:
        if name != current:
            kind = _REF_KINDS.get(name.split("/")[1], "ref")
            yield FutureTrace(kind, name, "is a ref other than the one that is checked out")
    # A loose ref hides a packed one of the same name, which may be its later self.
    packed = Path(repository.path, "packed-refs")
    if packed.is_file() and set(re.findall(rb"[0-9a-f]{40}", packed.read_bytes())) - {str(base).encode()}:
        yield FutureTrace("packed-refs", "packed-refs", "names commits other than the base")


def _in_config(repository: pygit2.Repository) -> Iterator[FutureTrace]:
    store = Path(repository.path)
    for entry in pygit2.Config(str(store / "config")):
        if re.fullmatch(r"remote\..*\.promisor|extensions\.partialclone", entry.name):
            yield FutureTrace("promisor", "config", f"sets {entry.name}, so git can fetch objects on demand")
        elif entry.name.endswith("url") and Path(entry.value or "") != store / Path(OWN_ORIGIN).name:
            yield FutureTrace("remote", "config", f"sets {entry.name}, which leads to another repository")


def _in_git_folder(store: Path, allowed: ancestry.Ids) -> Iterator[FutureTrace]:
    for path in sorted(store.rglob("*"), reverse=True):
        name = path.relative_to(store).as_posix()
        if path.is_symlink():
            yield FutureTrace("link", name, "is a link out of the git folder")
        elif path.is_dir() or name.startswith(Path(OWN_ORIGIN).name + "/") or _tells_nothing(path, name, allowed):
            continue
        elif path.suffix == ".pack" and not is_fully_indexed(path):
            yield FutureTrace("unindexed-pack", name, "holds objects that no index lists")
        elif not _HARMLESS.fullmatch(name):
            kind, detail = next(found for start, found in _RESIDUES.items() if re.match(start, name))
            yield FutureTrace(kind, name, detail)


def _tells_nothing(path: Path, name: str, allowed: ancestry.Ids) -> bool:
    """An emptied reflog, and a commit graph of the past alone."""
    if name != "objects/info/commit-graph":
        return name.startswith(("logs/", "info/")) and not path.stat().st_size
    graph = path.read_bytes()
    chunks = list(struct.iter_unpack(">4sQ", graph[8 : 8 + 12 * (graph[6] + 1)]))
    start, end = next((one[1], chunks[place + 1][1]) for place, one in enumerate(chunks) if one[0] == b"OIDL")
    return all(graph[at : at + ID_SIZE] in allowed for at in range(start, end, ID_SIZE))


def _in_files(repository: pygit2.Repository, folder: Path) -> Iterator[FutureTrace]:
    """An untracked file is in plain sight, and is taken for an input. What `git status` hides is not."""
    listed = Path(repository.path, INPUTS_LIST)
    inputs = listed.read_text(encoding="utf-8").split("\n") if listed.is_file() else []
    known = {entry.path for entry in repository.index}.union(inputs)
    for parent, folders, files in os.walk(folder):
        names = {name: Path(parent, name).relative_to(folder).as_posix() for name in (*folders, *files)}
        if names.get(".git", ".git") != ".git":
            yield FutureTrace("submodule", names[".git"], "is another repository, with its own future")
        folders[:] = [name for name in folders if name != ".git"]
        hidden = (names[one] for one in files if names[one] not in known and repository.path_is_ignored(names[one]))
        if first := next(hidden, None):
            yield FutureTrace("ignored-file", first, "is ignored by git, and may have been built from later code")
    for name, status in repository.status(untracked_files="no").items():
        if status & FileStatus.WT_MODIFIED and name not in inputs and not _is_stored_as_is(repository, name):
            yield FutureTrace("changed-file", name, "differs from what is staged")


def _is_stored_as_is(repository: pygit2.Repository, name: str) -> bool:
    """A file that was committed against its own line-end attributes always shows as changed."""
    path, stored = Path(repository.workdir, name), repository[repository.index[name].id]
    return path.is_file() and path.read_bytes().split() == stored.read_raw().split()
