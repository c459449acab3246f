"""Drafting a task from a real commit, and approving it."""

import os
import re
from pathlib import Path

import pygit2
import tomlkit

from casewright.base.errors import UsageError
from casewright.base.text import one_line, slug
from casewright.files import git
from casewright.files.storage.files import new_folder, read_text, rewrite, write_atomic
from casewright.tasks.ancestry import open_source
from casewright.tasks.suites import SUITE_FILE, TASK_FILE, SessionKind, SuiteStore, Task, TaskSuite, plain_name

DEFAULT_SUITE = "proposals"
TICKET = "TICKET.md"
NEW_SUITE = """\
format = 1
trials_per_arm = 3

# What can change this suite's results: exact paths, or folders ending in /.
[dependencies]
factory_skills = []
session_prompts = []
harness_defaults = []
model_defaults = []
effort_defaults = []
"""
NEW_TASK = """\
format = 1
state = "proposed"
session = "{session}"
repository = {repository}
base = "{base}"
change = "{change}"

# Drafted from the commit's message. Say what a good result must contain; the agent never sees it.
criteria = {criteria}
# Commands that must exit with 0 where the agent worked.
checks = []

# What the agent is given. A message that was written afterwards may give the answer away.
[inputs]
"{ticket}" = "{ticket}"
"""
HIDDEN_TESTS = """
# The commit's own tests can grade the work. Fill in the commands, and remove the comment marks.
# [process_grading]
# test_files = {files}
# fail_to_pass = [["…"]]
# pass_to_pass = [["…"]]
"""
CRITERIA: dict[SessionKind, str] = {
    "code-review": "The review says rightly whether the change does this, and reports no fault that is not there: {}",
    "spec-review": "The review says rightly where the code departs from this, and invents no departure: {}",
    "process": "The diff does this, and nothing unrelated: {}",
}
_TEST_FILE = re.compile(r"(^|[/_.-])(tests?|specs?)([/_.-]|$)", re.IGNORECASE)


def propose(
    store: SuiteStore,
    repository: Path,
    commit_name: str,
    *,
    suite: str = DEFAULT_SUITE,
    session: SessionKind = "code-review",
    name: str | None = None,
) -> Task:
    """The base is the commit's first parent."""
    source = open_source(repository)
    commit = git.commit_named(source, commit_name)
    if not commit.parents:
        remedy = "Run `git fetch --unshallow` first." if source.is_shallow else "Name a later commit."
        raise UsageError(f"{commit_name} has no parent to be the base", place=repository, remedy=remedy)
    subject = one_line(commit.message.strip().partition("\n")[0])
    name = plain_name(name or f"{slug(subject, 40) or 'commit'}-{str(commit.id)[:7]}")
    home = next((one.folder for one in store.suites() if one.name == suite), store.own / plain_name(suite))
    if (folder := home / "tasks" / name).exists():
        raise UsageError("already exists", place=folder, remedy="Give the task another name.")
    text = NEW_TASK.format(
        session=session,
        repository=tomlkit.item(_portable(repository.resolve(), folder.resolve()).as_posix()).as_string(),
        base=commit.parent_ids[0],
        change=commit.id,
        criteria=tomlkit.item(CRITERIA[session].format(subject)).as_string(),
        ticket=TICKET,
    )
    if session == "process" and (tests := _tests_in(commit)):
        text += HIDDEN_TESTS.format(files=tomlkit.item(tests).as_string())
    store.own.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not (home / SUITE_FILE).exists():
        write_atomic(home / SUITE_FILE, NEW_SUITE)
    with new_folder(folder) as staging:
        write_atomic(staging / TICKET, commit.message)
        write_atomic(staging / TASK_FILE, text)
    return TaskSuite(home).task(name)


def _portable(repository: Path, folder: Path) -> Path:
    """From the task's folder, where the two can be moved together; failing that, from the home folder."""
    home = Path.home().resolve()
    if any(folder.is_relative_to(one) and not home.is_relative_to(one) for one in (repository, *repository.parents)):
        return Path(os.path.relpath(repository, folder))
    return "~" / repository.relative_to(home) if repository.is_relative_to(home) else repository


def _tests_in(commit: pygit2.Commit) -> list[str]:
    with git.reading():
        paths = (delta.new_file.path for delta in commit.parents[0].tree.diff_to_tree(commit.tree).deltas)
        return [path for path in paths if _TEST_FILE.search(path) and path in commit.tree]


def set_approval(task: Task, *, approved: bool = True) -> bool:
    """Changes that one word of the file. False when it already said so."""
    if task.is_approved == approved:
        return False
    document = tomlkit.parse(read_text(task.file))
    document["state"] = "approved" if approved else "proposed"
    rewrite(task.file, tomlkit.dumps(document))
    return True
