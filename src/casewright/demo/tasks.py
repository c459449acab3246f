"""The demo's task suite, drafted from a small repository's commits and run with the stand-in agent."""

from pathlib import Path

import pygit2
import tomlkit
from pygit2.enums import FileMode

from casewright.base.project import ProjectFolder
from casewright.base.storage.files import read_text, write_atomic
from casewright.runs.engine.controls import Controls
from casewright.tasks.proposals import propose
from casewright.tasks.suites import Shelf, Task
from casewright.tasks.trials import TaskOptions, TaskRun

SUITE, REPOSITORY = "shipping", "shop-code"
SHIPPING = "FREE_FROM = 50\n\n\ndef shipping(total):\n    return 0 if total > FREE_FROM else 4\n"
FIXED = SHIPPING.replace(">", ">=")
COMMITS = {
    "Charge for shipping": {
        "shipping.py": SHIPPING,
        "test_small.py": "from shipping import shipping\n\nassert shipping(10) == 4\n",
    },
    "Ship an order of exactly 50 for free": {
        "shipping.py": FIXED,
        "test_limit.py": "from shipping import shipping\n\nassert shipping(50) == 0\n",
    },
    "Raise the limit for free shipping to 60": {"shipping.py": FIXED.replace("50", "60")},
}
HIDDEN_TESTS = {
    "test_files": ["test_limit.py"],
    "fail_to_pass": [["{python}", "-S", "test_limit.py"]],
    "pass_to_pass": [["{python}", "-S", "test_small.py"]],
}


def make_suite(project: ProjectFolder, agent: str, controls: Controls) -> None:
    shelf, code = Shelf.of(project), project.root / REPOSITORY
    _commit_history(code)
    fix = propose(shelf, code, "HEAD~1", suite=SUITE, session="process", name="free-at-fifty")
    _edit(fix, state="approved", process_grading=HIDDEN_TESTS)
    review = propose(shelf, code, "HEAD", suite=SUITE, name="review-new-limit")
    _edit(review, criteria="The review says that test_limit.py now fails.")
    arms = TaskOptions(agent, f"{agent}:system/engineer.md", name=SUITE)
    TaskRun.plan(project, shelf.suite(SUITE), arms).carry_out(controls)


def _commit_history(folder: Path) -> None:
    """Bare, since git would leave a nested working copy out when the project is committed."""
    repository = pygit2.init_repository(folder, bare=True, initial_head="main")
    tree = repository.TreeBuilder()
    author, parents = pygit2.Signature("Casewright demo", "demo@example.invalid", 1_750_000_000, 0), list[pygit2.Oid]()
    for message, files in COMMITS.items():
        for name, text in files.items():
            tree.insert(name, repository.create_blob(text.encode()), FileMode.BLOB)
        parents = [repository.create_commit("HEAD", author, author, message, tree.write(), parents)]


def _edit(task: Task, **fields: object) -> None:
    document = tomlkit.parse(read_text(task.file))
    document.update(fields)
    write_atomic(task.file, tomlkit.dumps(document))
