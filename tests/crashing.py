"""Commands in a forked process that dies, or whose disk fills, part of the way through."""

import errno
import os
import shutil
import signal
import sys
import time

from casewright.dataset.store.consistency import UnmergedError
from casewright.prompts.suites.registry import VersionRegistry
from casewright.runs.records import open_run, run_names
from tests.branches import Team
from tests.support import Workspace

WRITES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.utime")
UNTOUCHED = 99
"""The exit code of a command that ended before the chosen step."""


def _dataset(here):
    def look():
        logs = {
            key: [row.to_json() | {"at": None} for row in here.dataset.history(key).rows] for key in here.dataset.ids()
        }
        revisions = [(one.rev, one.why) for one in here.dataset.revisions()]
        return here.dataset.manifest().revision, revisions, list(map(here.dataset.case, logs)), logs

    try:
        return here.dataset.read(look)
    except UnmergedError:
        return "unmerged"


def _apply(team):
    team.write("p.json", {"cases": [{"id": "a", "input": "new"}, {"id": "d", "input": "d"}]})
    return ["dataset", "apply", "p.json", "--whole", "--why", "x"], _dataset


def _note(team):
    return ["dataset", "note", "a", "b", "-m", "x"], _dataset


def _merge(team):
    for branch, case in (("other", "a"), ("main", "b")):
        with team.on(branch):
            team.update(case, "--rubric-add", branch, why=branch)
    team.stop_in("merge", "other")
    return ["dataset", "merge"], _dataset


def _run(team):
    def resumed(here):
        """No run, or one that keeps what it had and can be finished."""
        if not run_names(here.project):
            return None
        had = [trial.attempt for _, trial in open_run(here.project, "r").trials()]
        here.run("run", "--resume", "r")
        trials = [trial for _, trial in open_run(here.project, "r").trials()]
        assert [trial.attempt for trial in trials[: len(had)]] == had
        return sorted(trial.case for trial in trials if not trial.void)

    team.run("targets", "add", "cat", "--", "cat")
    return ["run", "--name", "r"], resumed


def _registry(team):
    def decisions(here):
        registry = VersionRegistry.read(here.root / "prompts/s")
        return [row.decision for row in registry.rows], registry.damaged

    team.apply(
        [
            {"id": word, "input": word, "checks": [{"type": "contains", "value": "e"}]}
            for word in ("red", "blue", "pink", "grey")
        ]
    )
    team.run("targets", "add", "cat", "--", "cat")
    team.run("prompt", "init", "s", "--prompt", team.write("p.md", "Hello"), "--yes")
    return ["prompt", "baseline", "s"], decisions


SCENARIOS = {"apply": _apply, "note": _note, "merge": _merge, "run": _run, "registry": _registry}


class Scenario:
    def __init__(self, name, folder):
        self._folder, self._start = folder, Team(folder / "start")
        shutil.rmtree(self._start.root / ".git/hooks", ignore_errors=True)  # Git's samples are half of each copy.
        self._words, self._state = SCENARIOS[name](self._start)
        self.before = self._state(self._copy())
        here, started = self._copy(), time.perf_counter()
        here.run(*self._words)
        self.seconds = time.perf_counter() - started
        self.after = self._state(here)
        assert self.before != self.after

    def _copy(self):
        shutil.rmtree(self._folder / "copy", ignore_errors=True)
        return Workspace(shutil.copytree(self._start.root, self._folder / "copy"))

    def _fork(self, here, child):
        if not (pid := os.fork()):
            code = 70
            try:
                code = child(lambda: here.run(*self._words, code=None).code)
            finally:
                os._exit(code)
        return pid

    def _judge(self, here, pid):
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert code in (0, 5, UNTOUCHED, -signal.SIGKILL), code
        state = self._state(here)
        assert state == self.after or (state == self.before and code not in (0, UNTOUCHED))
        if state == self.before:
            here.run(*self._words)
            assert self._state(here) == self.after
        here.run("doctor")
        return code, state == self.after

    def fail_at(self, step, fault):
        """At that write the process is killed; or, given an errno, that write and all later ones fail."""
        here, steps = self._copy(), []

        def watch(event, arguments):
            is_write = event in WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
            path = str(arguments[0]) if is_write else ""
            if is_write and (path.startswith(str(here.root)) or not (path.startswith("/") or path.isdecimal())):
                steps.append(event)
                if len(steps) > step and not fault:
                    os.kill(os.getpid(), signal.SIGKILL)
                if len(steps) > step and (fault == errno.EROFS or event in ("open", "os.mkdir")):
                    raise OSError(fault, os.strerror(fault), path)

        def child(command):
            sys.addaudithook(watch)
            code = command()
            return code if len(steps) > step else UNTOUCHED

        return self._judge(here, self._fork(here, child))

    def kill_after(self, share):
        here = self._copy()
        pid = self._fork(here, lambda command: command())
        time.sleep(share * self.seconds)
        os.kill(pid, signal.SIGKILL)
        return self._judge(here, pid)
