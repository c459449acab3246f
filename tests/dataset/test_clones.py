"""Every ordinary clone works, and what libgit2 cannot read in one is named."""

import os
import shutil

import pygit2
import pytest

from tests.branches import CASES, team_after
from tests.support import Workspace

as_root = pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can give a folder away")


def _diverge(team):
    team.git("config", "uploadpack.allowFilter", "true")
    team.write("elsewhere/file", "text")
    team.function("app", "return input")
    team.commit()
    team.git("branch", "-f", "other")
    team.apply([*CASES, {"id": "later", "input": "only on main"}])
    team.commit()
    with team.on("other"):
        team.update("a", "--set", "input=changed")


origin = team_after(_diverge)
KINDS = {
    "blobless": (["--filter=blob:none"], []),
    "treeless": (["--filter=tree:0"], []),
    "shallow": (["--depth=1", "--no-single-branch"], []),
    "split": ([], ["update-index", "--split-index"]),
    "sparse": ([], ["sparse-checkout", "set", "--sparse-index", "dataset"]),
    "cone": ([], ["sparse-checkout", "set", "dataset"]),
    "plain": ([], []),
}


def clone(origin, kind):
    flags, after = KINDS[kind]
    origin.git("clone", "-q", *flags, origin.root.as_uri(), folder := origin.root.parent / kind)
    made = Workspace(folder)
    made.git(*after or ["status"])
    return made


def works(project):
    project.run("status")
    assert {"a", "b", "c"} <= set(project.run("dataset", "sample").out.split())
    project.run("dataset", "ls")
    project.run("dataset", "update", "b", "--set", "input=new", "--why", "a test")
    project.run("dataset", "drift")
    project.run("doctor")


def changes(project):
    found = project.json("dataset", "diff", "origin/main")
    return [one["id"] for one in found["changes"]], found["removed"]


def give_away(folder):
    for path in (folder, *folder.rglob("*")):
        os.lchown(path, 4321, 4321)


@pytest.mark.parametrize("kind", KINDS)
def test_commands_work_in_a_clone(origin, kind):
    project = clone(origin, kind)
    project.write("app.py", project.read("app.py") + "\n")
    project.git("stash", "-q")
    works(project)


@pytest.mark.parametrize("kind", ["split", "sparse"])
def test_a_diff_needs_no_index(origin, kind):
    assert changes(clone(origin, kind)) == (["a"], [])


@pytest.mark.parametrize(
    ("kind", "cause", "remedy"),
    [
        ("blobless", "partial clone", "fetch --refetch --no-filter"),
        ("treeless", "partial clone", "fetch --refetch --no-filter"),
        ("shallow", "shallow clone", "fetch --unshallow"),
    ],
)
def test_a_diff_names_what_the_clone_lacks_and_the_remedy_works(origin, kind, cause, remedy):
    project = clone(origin, kind)
    said = project.run("dataset", "diff", "origin/main", code=2).err
    assert cause in said and f"`git {remedy}`" in said
    project.git(*remedy.split())
    assert changes(project) == (["a"], [])


@pytest.mark.parametrize(
    ("kind", "remedy"),
    [("split", "update-index --no-split-index"), ("sparse", "sparse-checkout reapply --no-sparse-index")],
)
def test_a_merge_writes_nothing_until_the_index_can_be_read(origin, kind, remedy):
    project = clone(origin, kind)
    project.git("merge", "origin/main", check=False)
    if kind == "split":
        project.git("update-index", "--split-index")
    assert "dataset merge" in project.run("dataset", "ls", code=None).err
    before = project.files()
    ran = project.run("dataset", "merge", code=None)
    if ran.code or kind == "split":  # Git itself spells a sparse index out while it holds conflicts.
        assert f"`git {remedy}`" in ran.err and project.files() == before
        project.git(*remedy.split())
        project.run("dataset", "merge")
    project.git("commit", "-qm", "merged")
    assert project.dataset.case("a").input == "changed" and project.dataset.find("later")


@pytest.mark.parametrize("kind", ["blobless", "treeless", "cone"])
def test_a_merge_works_with_what_git_itself_has_fetched(origin, kind):
    project = clone(origin, kind)
    project.git("merge", "origin/main", check=False)
    project.run("dataset", "merge")
    project.git("commit", "-qm", "merged")
    assert project.dataset.case("a").input == "changed" and project.dataset.find("later")
    works(project)


def test_what_a_sparse_checkout_leaves_out_has_not_changed(origin):
    from casewright.files.git import paths_changed_since

    project = clone(origin, "cone")
    (project.root / "app.py").unlink()
    assert paths_changed_since(project.root, "HEAD") == ["app.py"]


def test_a_repair_does_not_strike_a_case_that_the_missing_history_may_hold(origin):
    origin.git("rm", "-q", "dataset/log/c.jsonl", "dataset/cases/c.json")
    origin.commit()
    project = clone(origin, "shallow")
    before = project.read("dataset/revisions.jsonl")
    assert "--unshallow" in project.run("doctor", "--repair", code=1).out
    assert project.read("dataset/revisions.jsonl") == before
    project.git("fetch", "--unshallow")
    project.run("doctor", "--repair")
    assert project.dataset.find("c")


def test_sha256_is_named_and_all_else_works(here):
    here.git("init", "-q", "--object-format=sha256")
    here.git("config", "user.name", "First")
    here.apply(CASES)
    here.git("add", "-A")
    here.git("commit", "-qm", "cases")
    works(here)
    assert "SHA-256" in here.run("dataset", "diff", "HEAD", code=2).err
    assert here.rows("dataset/revisions.jsonl")[-1]["by"]["user"] == "First"


@as_root
def test_another_users_checkout_is_read_and_nothing_of_it_runs(origin):
    project, mark = clone(origin, "plain"), origin.root.parent / "ran"
    for key in ("core.fsmonitor", "filter.own.clean", "diff.external"):
        project.git("config", key, f"touch {mark}")
    project.git("config", "user.name", "Owner")
    project.write(".gitattributes", "* filter=own")
    give_away(project.root)
    assert changes(project) == (["a"], [])
    works(project)
    assert not mark.exists() and pygit2.option(pygit2.enums.Option.GET_OWNER_VALIDATION)
    assert project.rows("dataset/revisions.jsonl")[-1]["by"].get("user") != "Owner"


@as_root
def test_a_strangers_repository_above_ones_own_project_is_not_read(origin):
    above = clone(origin, "plain")
    give_away(above.root)
    project = Workspace(above.root / "mine")
    shutil.copytree(origin.root / "dataset", project.root / "dataset")
    works(project)
    assert "safe.directory" in project.run("dataset", "diff", "HEAD", code=2).err
