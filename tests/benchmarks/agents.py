"""Conversations with tools through Casewright and Inspect, against one loopback mock."""

import json
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks._measuring import CASEWRIGHT, measure, median, spread, verdict
from tests.benchmarks.running import CONCURRENCY, HERE, PEER_PYTHON
from tests.support import Workspace, cache_folder

CONVERSATIONS, STEPS, DELAY_MS = 200, 10, 100
SHOP = '''
class Shop:
    def find_order(self, number: int):
        """Look an order up."""
        return f"order {number} is open"
'''


def project(folder, url):
    here, checks = Workspace(Path(folder)), [{"type": "contains", "value": "answer"}]
    here.apply([{"id": f"c{n}", "input": f"question number {n}", "checks": checks} for n in range(CONVERSATIONS)])
    here.write("shop.py", SHOP)
    here.write("casewright.toml", '[tools.shop]\nkind = "python"\nobject = "shop:Shop"\n')
    here.target("mock", kind="openai", base_url=url, model=f"{DELAY_MS}-0", tools=["shop"])
    return here


def ours(here):
    for folder in (cache_folder(), here.root / "runs"):
        shutil.rmtree(folder, ignore_errors=True)
    run = measure([*CASEWRIGHT, "run", "--concurrency", CONCURRENCY, "--json"], here.root)
    summary = json.loads(run.out)
    assert (summary["passed"], summary["calls"]) == (CONVERSATIONS, CONVERSATIONS * STEPS)
    return run


def main():
    mock = subprocess.Popen([sys.executable, HERE / "_mock_model.py"], stdout=subprocess.PIPE, text=True)
    try:
        url = f"http://127.0.0.1:{mock.stdout.readline().strip()}/v1"
        with tempfile.TemporaryDirectory() as folder:
            here = project(folder, url)
            own = [ours(here), ours(here)]
            peer = measure([PEER_PYTHON, HERE / "_peer_agent.py", CONVERSATIONS, url, f"{DELAY_MS}-0"], here.root)
            assert peer.out.split() == [str(CONVERSATIONS), str(CONVERSATIONS * STEPS * 2)]
            own.append(ours(here))
    finally:
        mock.kill()
    ideal = math.ceil(CONVERSATIONS / CONCURRENCY) * STEPS * DELAY_MS / 1000
    ratio = median(own).seconds / ideal
    print(f"Casewright {median(own)} ({spread(own)}); Inspect {peer}")
    print(f"  {ratio:.2f} times the ideal {ideal:g} s (at most 1.3: {verdict(ratio <= 1.3)})")
    print(f"  Inspect: {peer.seconds / ideal:.2f} times")
