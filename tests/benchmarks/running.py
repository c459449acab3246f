"""The same cases through Casewright and pydantic-evals, against one loopback mock."""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks._measuring import CASEWRIGHT, measure, median, spread, verdict
from tests.support import Workspace, cache_folder

HERE = Path(__file__).parent
CONCURRENCY = 32
PEER_PYTHON = os.environ.get("CASEWRIGHT_TEST_PEER_PYTHON", sys.executable)


def project(folder, url, cases, model):
    here = Workspace(Path(folder, f"{cases}-{model}"))
    checks = [{"type": "contains", "value": "answer"}]
    here.apply([{"id": f"c{n}", "input": f"question number {n}", "checks": checks} for n in range(cases)])
    here.target("mock", kind="openai", base_url=url, model=model)
    return here


def ours(here, cases, *, indexed=False):
    """One run, with an empty reply cache and, unless told, no index."""
    for folder in (cache_folder(), here.root / "runs"):
        shutil.rmtree(folder, ignore_errors=True)
    if indexed:
        measure([*CASEWRIGHT, "dataset", "ls"], here.root)
    run = measure([*CASEWRIGHT, "run", "--name", "r", "--concurrency", CONCURRENCY, "--json"], here.root)
    summary = json.loads(run.out)
    assert summary["passed"] == summary["calls"] == cases
    return run


def both(folder, url, cases, delay):
    """Medians over three rounds. Ours run before and after the peer's, so that a busy minute slows both."""
    here, own, indexed, peer = project(folder, url, cases, f"{delay}-0"), [], [], []
    for _ in range(3):
        own += [ours(here, cases), ours(here, cases)]
        peer.append(measure([PEER_PYTHON, HERE / "_peer_run.py", ".proposal.json", url, f"{delay}-0"], here.root))
        assert int(peer[-1].out) == cases
        own.append(ours(here, cases))
        indexed.append(ours(here, cases, indexed=True))
    print(f"{cases:,} cases at {delay} ms: Casewright {median(own)}; pydantic-evals {median(peer)}")
    print(f"  each of ours: {spread(own)}; of theirs: {spread(peer)}")
    print(f"  with the index already built: {median(indexed)}")
    return median(own), median(peer)


def main():
    mock = subprocess.Popen([sys.executable, HERE / "_mock_model.py"], stdout=subprocess.PIPE, text=True)
    try:
        url = f"http://127.0.0.1:{mock.stdout.readline().strip()}/v1"
        with tempfile.TemporaryDirectory() as folder:
            own, peer = both(folder, url, 1000, 100)
            ideal = math.ceil(1000 / CONCURRENCY) * 0.1
            ratio = own.seconds / ideal
            print(f"  {ratio:.2f} times the ideal (at most 1.2: {verdict(ratio <= 1.2)})")

            own, peer = both(folder, url, 5000, 0)
            ratio = peer.seconds / own.seconds
            print(f"  {ratio:.1f} times faster (at least 15: {verdict(ratio >= 15)})")

            print(f"  under 150 MB: {verdict(own.megabytes < 150)}")

            for size in (1000, 200_000):
                here = project(folder, url, 2000, f"0-{size}")
                made = ours(here, 2000)
                resumed = measure([*CASEWRIGHT, "run", "--resume", "r"], here.root)
                stored = (here.root / "runs/r/trials.jsonl").stat().st_size / 2**20
                print(
                    f"{stored:.0f} MB of outputs: {made.megabytes:.0f} MB to run, {resumed.megabytes:.0f} MB to resume"
                )
    finally:
        mock.kill()
