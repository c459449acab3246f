"""A dataset in git, with two branches to change it on."""

from contextlib import contextmanager

from tests.support import Workspace

CASES = [{"id": name, "input": f"ask {name}", "rubric": ["one", "two", "three"]} for name in "abc"]


class Team(Workspace):
    def __init__(self, root):
        super().__init__(root)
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
