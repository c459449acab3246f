import copy
import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
import tomlkit

from tests.support import Workspace, wait_for

NEW_SUITE = """\
format = 1
trials_per_arm = 3

[dependencies]
factory_skills = []
session_prompts = []
harness_defaults = []
model_defaults = []
effort_defaults = []
"""


class Shop(Workspace):
    """A repository whose history is: root, base, change, future. A tag and a branch are in the future too."""

    def __init__(self, root):
        super().__init__(root)
        self.git("init", "-q", "-b", "main")
        self.commit("root", {"total.py": "def total(prices):\n    return 0\n", ".gitignore": "build/\n"})
        self.base = self.commit("base", {"total.py": "def total(prices):\n    return sum(prices[1:])\n"})
        fixed = {"total.py": "def total(prices):\n    return sum(prices)\n"}
        self.change = self.commit("Count the first price", fixed | {"test_total.py": TEST})
        self.future = self.commit("future", {"later.txt": "THE ANSWER"})
        self.git("tag", "-a", "v2", "-m", "v2")
        self.git("branch", "next")

    def commit(self, message, files):
        for name, content in files.items():
            self.write(name, content)
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD").stdout.strip()


TEST = "from total import total\nassert total([1, 2]) == 3\n"


_first = []


@pytest.fixture
def shop(tmp_path_factory, own_home):
    """A copy of the first, since making the history takes many processes."""
    if not _first:
        _first.append(Shop(tmp_path_factory.mktemp("shop")))
    root = shutil.copytree(_first[0].root, tmp_path_factory.mktemp("shop").resolve(), dirs_exist_ok=True)
    Workspace.__init__(own := copy.copy(_first[0]), root)
    own.git("update-index", "-q", "--refresh")
    return own


@pytest.fixture
def add_task(here, shop):
    here.write("casewright.toml", '[defaults]\nsuites = "suites"\n')
    here.write("suites/s/suite.toml", NEW_SUITE)

    def add(name="t", **fields):
        usual = {"format": 1, "state": "approved", "session": "code-review", "repository": str(shop.root)}
        usual |= {"base": shop.base, "change": shop.change, "criteria": "SECRET CRITERIA"}
        here.write(f"suites/s/tasks/{name}/first.md", "The total must count every price.\n")
        here.write(
            f"suites/s/tasks/{name}/task.toml", tomlkit.dumps(usual | {"inputs": {"SPEC.md": "first.md"}} | fields)
        )

    return add


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, with a key that only the workers have."""
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:

        def start(kind, *words):
            command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json", *words]
            env = os.environ | {"WORKERS_KEY": "theirs"}
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "2") for _ in range(2)]
        wait_for(lambda: (folder / "scheduler.json").exists() and (folder / "scheduler.json").stat().st_size)
        yield json.loads((folder / "scheduler.json").read_text())["address"], workers
