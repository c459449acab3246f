"""What we write for committing holds no path of the machine, and works in a clone."""

import sys
import tempfile
from pathlib import Path

from tests.support import Workspace


def machine_paths(here):
    folders = {here.root, Path.home(), Path(tempfile.gettempdir()), Path(sys.prefix), Path(sys.base_prefix)}
    spellings = {f"{one.as_posix()}/".encode() for folder in folders for one in (folder, folder.resolve())}
    files = {path.relative_to(here.root): data for path, data in here.files().items() if ".git" not in path.parts}
    return [(str(name), spelling) for name, data in files.items() for spelling in spellings if spelling in data]


def test_a_clone_of_the_demo_works_and_nothing_written_names_the_machine(demo, tmp_path):
    demo.git("init", "-q"), demo.git("add", "."), demo.git("commit", "-qm", "The demo")
    demo.git("clone", "-q", ".", str(tmp_path / "elsewhere"))
    demo.root.rename(tmp_path / "gone")
    here = Workspace(tmp_path.resolve() / "elsewhere")
    root, skill = here.root, here.root / "skills/refund-letter"
    here.run("doctor")
    here.run("init", "--agent")
    here.write("broken.py", "raise ValueError('no')")
    assert not here.run("targets", "add", "broken", "--", "{python}", "-S", "broken.py").err
    here.run("run", "--target", "broken", "-n", "1")
    here.run("run", "--sample", "smoke", "--prompt", root / "system/support.md", code=None)
    edit = here.write("next.md", here.read("prompts/routing/prompts/v1.md").replace("invoice", "invoice, bill"))
    assert here.json("prompt", "try", "routing", edit, "--hypothesis", "A word", code=None)["decision"]
    here.run("prompt", "init", "again", "--tag", "routing", "--prompt", root / "system/routing.md")
    here.run("skill", "history", root / "skills/parcel-trace", "--apply")
    here.run("skill", "trigger", skill, "--target", "agent", code=1)
    here.run("skill", "runtime", skill, "--target", "agent", "--trials", "1", code=None)
    here.run("task", "propose", root / "shop-code", "HEAD", "--suite", "shipping", "--name", "more")
    arms = "--baseline", "agent", "--candidate", f"agent:{root / 'system/engineer.md'}"
    here.run("task", "run", "shipping", *arms, "--trials", "1", "--name", "cloned", code=None)
    assert [row["reply"]["diff"] != "" for row in here.rows("runs/cloned-candidate/trials.jsonl")] == [True]
    assert machine_paths(here) == []


def test_a_path_that_the_user_gives_is_kept_with_a_warning(here):
    assert "{python}" in here.run("targets", "add", "bot", "--", sys.executable, "bot.py").err
    assert here.json("targets", "ls")[0]["command"] == [sys.executable, "bot.py"]


def test_a_task_names_a_repository_in_the_home_folder_from_there(demo, own_home):
    demo.git("clone", "-q", "shop-code", str(own_home / "code"))
    demo.run("task", "propose", own_home / "code", "HEAD", "--suite", "shipping", "--name", "mine")
    assert 'repository = "~/code"' in demo.read("suites/shipping/tasks/mine/task.toml")
