"""Preparing a time-safe repository from 20,000 commits, against git's own fetch."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from casewright.calls.workspaces.workspace import lay_out
from casewright.tasks.proposals import propose
from casewright.tasks.repository import build
from casewright.tasks.safety import verify
from casewright.tasks.suites import SuiteStore
from tests.benchmarks._history import generated
from tests.benchmarks._measuring import verdict


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        ids = generated(root / "source", 20_000)
        task = propose(SuiteStore(root / "suites"), root / "source", ids[-10])
        rounds = []
        for n in range(5):
            fetch = f"git init -q g{n} && cd g{n} && git fetch -q ../source {ids[-11]} && git checkout -q FETCH_HEAD"
            git = seconds(subprocess.run, fetch, shell=True, cwd=root, check=True)
            built = seconds(build, task, root / f"ours{n}")
            rounds.append((git, built, seconds(lay_out, root / f"ours{n}", root / f"trial{n}")))
        git, built, copied = map(statistics.median, zip(*rounds, strict=True))
        verified = seconds(verify, root / "ours0", ids[-11])
    print(f"git {git:.2f} s; preparation {built:.2f} s: {built / git:.2f} times, {verdict(built <= 1.5 * git)}")
    first = built + copied
    print(f"a further trial {copied:.2f} s: {first / copied:.1f} times faster, {verdict(first >= 3 * copied)}")
    print(f"verification, which is in neither figure: {verified:.2f} s")
