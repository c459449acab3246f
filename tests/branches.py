"""A dataset in git, with two branches to change it on."""

import shutil
from contextlib import contextmanager

import pytest

from tests.support import Workspace

CASES = [{"id": name, "input": f"ask {name}", "rubric": ["one", "two", "three"]} for name in "abc"]


class Team(Workspace):
    def __init__(self, root):
        super().__init__(root)
        if (root / ".git").exists():
            self.git("update-index", "-q", "--refresh")  # A copy's files all look touched.
            return
        self.git("init", "-q", "-b", "main")
        self.apply(CASES)
        (self.root / ".proposal.json").unlink()
        self.commit()
        self.git("branch", "other")

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work", "--allow-empty")

    @contextmanager
    def on(self, branch):
        self.git("checkout", "-q", branch)
        yield
        self.commit()

    def update(self, case, *flags, why="edit"):
        self.run("dataset", "update", case, *flags, "--why", why)

    def stop_in(self, *words):
        """Returns whether git stopped."""
        return bool(self.git("-c", "core.editor=true", *words, check=False).returncode)

    def finish(self, command="merge", *flags):
        self.run("dataset", "merge", *flags)
        self.git("-c", "core.editor=true", command, "--continue")
        self.run("doctor")

    def lines(self, case):
        return self.dataset.case(case).lines


def team_after(work=lambda team: None):
    """A fixture. The work is done once, and each test gets a copy of the result."""
    made = []

    @pytest.fixture
    def team(tmp_path, tmp_path_factory):
        if not made:
            work(first := Team(tmp_path_factory.mktemp("team")))
            made.append(first.root)
        return Team(shutil.copytree(made[0], tmp_path.resolve() / "team"))

    return team
