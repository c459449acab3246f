"""A cluster that cannot work says why, and the run resumes."""

import json
import subprocess
import sys
from contextlib import ExitStack
from threading import Thread

import pytest

from casewright.calls import cluster_link
from tests.support import picked, wait_for

WITHOUT_CASEWRIGHT = "import sys; sys.modules['casewright'] = None"
OTHER_DASK = """
import distributed.versions as versions
real = versions.get_package_info
versions.get_package_info = lambda packages: real(packages) | {"distributed": "2020.1.0"}
"""


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder

    def _start(self, kind, first, *words):
        code = f"{first}\nfrom distributed.cli.dask_{kind} import main; main()"
        command = [sys.executable, "-c", code, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json", *words]
        process = self.enter_context(subprocess.Popen(command, cwd=self._folder, stderr=subprocess.DEVNULL))
        self.callback(process.kill)
        return process

    def scheduler(self, first=""):
        (file := self._folder / "scheduler.json").unlink(missing_ok=True)
        process = self._start("scheduler", first, "--port", "0")
        wait_for(lambda: file.exists() and file.stat().st_size)
        self.flags = "--cluster", json.loads(file.read_text())["address"]
        return process

    def worker(self, first=""):
        return self._start("worker", first, "--no-nanny", "--nthreads", "2")


@pytest.fixture
def dask(here, tmp_path_factory):
    """Every call but the first waits while the file `hold` is there."""
    here.function(
        "app",
        f"""
        if os.path.exists({str(here.root / "hold")!r}):
            os.chdir({str(here.root)!r})
        while os.path.exists("hold") and os.path.exists("first"):
            open("held", "w").close()
            time.sleep(0.02)
        if os.path.exists("hold"):
            open("first", "w").close()
        return input
        """,
    )
    here.apply([{"id": name, "input": name, "checks": [{"type": "contains", "value": name}]} for name in "abc"])
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(WITHOUT_CASEWRIGHT, "cannot import Casewright"), (OTHER_DASK, "has Dask 2020.1.0")],
    ids=["bare", "old"],
)
@pytest.mark.parametrize("who", ["scheduler", "worker"])
def test_a_machine_that_cannot_do_the_work_is_named(here, dask, who, fault, cause):
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    dask.scheduler(fault if who == "scheduler" else "")
    if who == "worker":
        dask.worker(fault)
    said = here.run("run", "--resume", "r", *dask.flags, code=2).err
    assert f"the {who}" in said and cause in said
    assert len(here.rows("runs/r/trials.jsonl")) == 1
    assert here.json("run", "--resume", "r")["passed"] == 3


@pytest.mark.parametrize(("who", "cause"), [(0, "the scheduler was lost"), (1, "has no worker left")])
def test_a_run_that_loses_its_cluster_says_so_and_resumes(here, dask, monkeypatch, who, cause):
    monkeypatch.setattr(cluster_link, "SECONDS_FOR_A_WORKER_TO_RETURN", 0)
    processes, hold = [dask.scheduler(), dask.worker()], here.write("hold", "")
    killer = Thread(target=lambda: (wait_for((here.root / "held").exists), processes[who].kill()))
    killer.start()
    assert cause in here.run("run", "--name", "r", "--concurrency", 1, *dask.flags, code=5).err
    killer.join()
    assert [row.get("void") for row in here.rows("runs/r/trials.jsonl")] == [None]
    hold.unlink()
    if who == 0:
        dask.scheduler()
    dask.worker()
    assert here.json("run", "--resume", "r", *dask.flags)["passed"] == 3


def test_crashes_and_outages_are_told_apart_on_a_worker(here, dask):
    here.write("data/caf\udce9" if sys.platform == "linux" else "data/cafe", "")
    here.function("odd", "return exec(input) or os.listdir('data')[0]", files=["data"])
    inputs = {"a": "pass", "b": "{}['total']", "c": "os._exit(1)", "d": "raise ConnectionRefusedError"}
    here.apply(
        [{"id": key, "input": one, "checks": [{"type": "contains", "value": "caf"}]} for key, one in inputs.items()]
    )
    dask.scheduler()
    worker = dask.worker()
    assert picked(here.json("run", "--target", "odd", *dask.flags, code=None), "passed", "failed", "void") == [1, 2, 1]
    assert worker.poll() is None
