import os
import random
import subprocess

import pytest

from casewright.tasks import repository
from tests.support import Workspace


def prepared(here, name="t"):
    here.run("task", "prepare", "s", name, "out")
    return Workspace(here.root / "out")


def lines(repository, *words):
    return repository.git(*words).stdout.splitlines()


def stored(repository):
    return set(lines(repository, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)"))


def reached(repository, *names):
    return {line[:40] for line in lines(repository, "rev-list", "--objects", *names)}


@pytest.mark.parametrize("packed", [False, True])
def test_only_the_past_and_the_staged_change_are_there(here, shop, add_task, packed):
    add_task()
    if packed:
        shop.git("gc", "-q")
    before = shop.files()
    out = prepared(here)
    assert lines(out, "log", "--all", "--format=%s") == ["base", "root"]
    assert [lines(out, *words.split()) for words in ("remote", "for-each-ref", "reflog")] == [[], [], []]
    assert lines(out, "status", "--short") == ["A  test_total.py", "M  total.py", "?? SPEC.md"]
    assert stored(out) == reached(shop, shop.base, f"{shop.change}^{{tree}}")
    assert not any(b"SECRET" in data or str(shop.root).encode() in data for data in out.files().values())
    out.git("fsck", "--strict")
    assert shop.files() == before


@pytest.mark.parametrize("offsets", ["true", "false"])
def test_deltas_are_reused_and_never_bring_a_later_base_along(here, shop, add_task, offsets):
    chance, ids = random.Random(1), []
    text = [f"{chance.random()}\n" for _ in range(300)]
    for number in range(12):
        text.insert(chance.randrange(300), f"line {number}\n")
        ids.append(shop.commit("more", {"long.txt": "".join(text)}))
        if number in (3, 10):
            shop.git("-c", f"repack.useDeltaBaseOffset={offsets}", "repack", "-dq")
    add_task(base=ids[7], change=ids[7])
    out = prepared(here)
    assert stored(out) == reached(shop, ids[7])
    out.git("fsck", "--strict")
    assert "chain length" in out.git("verify-pack", "-v", *map(str, out.root.glob(".git/objects/pack/*.idx"))).stdout


def test_a_spec_review_can_push_to_an_origin_that_is_as_clean(here, shop, add_task):
    add_task(session="spec-review")
    origin = here.json("task", "prepare", "s", "t", "out")["origin"]
    out = Workspace(here.root / "out")
    assert stored(Workspace(here.root / origin)) == reached(shop, shop.base)
    out.git("commit", "-qm", "reviewed")
    out.git("push", "-q", "origin", "HEAD:refs/heads/review")
    assert lines(out, "-C", origin, "log", "--format=%s", "review") == ["reviewed", "base", "root"]


def test_a_process_never_gets_the_change(here, shop, add_task):
    add_task(session="process")
    assert stored(prepared(here)) == reached(shop, shop.base)


def test_binaries_modes_links_renames_merges_and_submodules(here, shop, add_task):
    shop.git("checkout", "-qb", "side", shop.base)
    shop.commit("side", {"side.txt": "side"})
    shop.git("checkout", "-q", "main")
    shop.git("merge", "-q", "--no-edit", "side")
    base = shop.head
    shop.git("mv", "later.txt", "renamed.txt")
    shop.write("run.sh", "true").chmod(0o755)
    (shop.root / "link").symlink_to("total.py")
    shop.commit("odd files", {"picture.bin": bytes(range(256)), "é 中.txt": "x"})
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    shop.git("commit", "-qm", "submodule")
    add_task(base=base, change=shop.head)
    out = prepared(here)
    assert lines(out, "diff", "--cached", "--binary", "-M") == lines(shop, "diff", "--binary", "-M", base, "HEAD")
    assert "side" in lines(out, "log", "--format=%s")
    assert os.access(out.root / "run.sh", os.X_OK) and (out.root / "link").is_symlink()
    assert (lines(out, "diff"), list((out.root / "vendor").iterdir())) == ([], [])


def test_shallow_and_linked_sources_work(here, shop, add_task):
    here.git("clone", "-q", "--depth", "3", shop.root.as_uri(), "shallow")
    here.git("-C", "shallow", "worktree", "add", "-q", "../linked")
    add_task(repository="../../../../linked", session="spec-review")
    out = prepared(here)
    assert lines(out, "log", "--format=%s") == ["base"]
    out.git("fsck")


def test_sources_that_cannot_work_are_refused_by_name(here, shop, add_task):
    shop.git("config", "uploadpack.allowFilter", "true")
    here.git("clone", "-q", "--filter=blob:none", "--no-checkout", shop.root.as_uri(), "partial")
    here.git("init", "-q", "--object-format=sha256", "new")
    refusals = {
        "partial clone": {"repository": str(here.root / "partial")},
        "SHA-1": {"repository": str(here.root / "new")},
        "not a git repository": {"repository": "."},
        "not an ancestor": {"base": shop.future},
        "has no commit": {"change": "2" * 40},
    }
    for said, fields in refusals.items():
        add_task(**fields)
        assert said in here.run("task", "prepare", "s", "t", "out", code=2).err
    assert sorted(path.name for path in here.root.iterdir()) == ["casewright.toml", "new", "partial", "suites"]


def test_no_input_escapes_through_a_link(here, shop, add_task):
    (shop.root / "docs").symlink_to(here.root)
    add_task(change=shop.commit("link", {}), inputs={"docs/planted.md": "first.md"})
    assert "in its way" in here.run("task", "prepare", "s", "t", "out", code=2).err
    add_task(inputs={"x": "link"})
    (here.root / "suites/s/tasks/t/link").symlink_to(shop.root / "later.txt")
    assert "leaves its folder" in here.run("task", "prepare", "s", "t", "out", code=2).err
    assert sorted(path.name for path in here.root.iterdir()) == ["casewright.toml", "suites"]


def test_a_planted_later_commit_fails_preparation(here, shop, add_task, monkeypatch):
    def careless(task, folder, build=repository.build):
        tree = build(task, folder)
        Workspace(folder).git("fetch", "-q", str(shop.root), "next:next")
        return tree

    add_task()
    monkeypatch.setattr(repository, "build", careless)
    assert "not be time-safe" in here.run("task", "prepare", "s", "t", "out", code=1).err
    assert sorted(path.name for path in here.root.iterdir()) == ["casewright.toml", "suites"]


FETCH = "git fetch -q --no-write-fetch-head --no-tags $SOURCE next"
RESIDUES = {
    "reflog": f"{FETCH} && git update-ref HEAD $FUTURE && git update-ref HEAD $BASE",
    "object": FETCH,
    "alternates": "echo $SOURCE/.git/objects > .git/objects/info/alternates",
    "kept-pack": "echo next | git -C $SOURCE pack-objects --revs --stdout | git index-pack --stdin --keep",
    "unindexed-pack": "echo next | git -C $SOURCE pack-objects --revs --stdout > .git/objects/pack/pack-00.pack",
    "submodule": "git clone -q --bare $SOURCE .git/modules/vendor",
    "submodule, in the files": "git clone -q $SOURCE vendor",
    "ORIG_HEAD": "echo $FUTURE > .git/ORIG_HEAD",
    "commit-graph": "git -C $SOURCE commit-graph write --reachable; cp $SOURCE/.git/objects/info/c* .git/objects/info",
    "packed-refs": f"{FETCH}:next && git pack-refs --all",
    "FETCH_HEAD": "git fetch -q --no-tags $SOURCE $BASE",
    "worktree": "git worktree add -q --detach ../linked",
    "stash": "git stash -q",
    "notes": "git notes add -m 'the answer'",
    "replace-ref": "git replace --graft $BASE",
    "promisor": "git config remote.up.promisor true",
    "lfs": "mkdir -p .git/lfs/objects/aa && echo later > .git/lfs/objects/aa/aabb",
    "ignored-file": "mkdir build && echo later > build/total.pyc",
    "changed-file": "echo later >> total.py",
    "tag": "git tag v1",
    "branch": "git branch other",
    "remote": "git remote add upstream $SOURCE",
    "unknown-file": "git -C $SOURCE bundle create -q $PWD/.git/all.bundle --all",
    "object, a blob alone": "echo later | git hash-object -w --stdin",
    "object, in the origin": "git -C $SOURCE push -q $PWD/.git/eval-origin.git next",
}


@pytest.mark.parametrize("residue", RESIDUES)
def test_each_residue_is_found(here, shop, add_task, residue):
    add_task(session="spec-review")
    out = prepared(here)
    assert here.json("task", "verify", "out", shop.base) == {"safe": True, "findings": []}
    known = {"SOURCE": str(shop.root), "BASE": shop.base, "FUTURE": shop.future, "EMAIL": "tests@example.invalid"}
    known |= {"GIT_AUTHOR_NAME": "Tests", "GIT_COMMITTER_NAME": "Tests"}
    subprocess.run(RESIDUES[residue], shell=True, cwd=out.root, env=os.environ | known, check=True, capture_output=True)
    found = here.json("task", "verify", "out", shop.base, code=1)
    assert not found["safe"] and residue.partition(",")[0] in {one["kind"] for one in found["findings"]}


def test_a_commit_graph_of_the_past_and_an_ignored_input_are_no_findings(here, shop, add_task):
    add_task(inputs={"build/SPEC.md": "first.md", "total.py": "first.md"})
    subprocess.run(f"echo {shop.base} | git commit-graph write --stdin-commits", shell=True, cwd=prepared(here).root)
    assert (here.root / "out/.git/objects/info/commit-graph").exists()
    assert here.json("task", "verify", "out", shop.base)["safe"]
