import gc
import os
import shutil

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from casewright.demo.build import create_demo
from tests.model_server import ModelServer
from tests.support import Workspace

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_sessionstart():
    # No test cuts the power, and a killed process loses nothing that it has written.
    os.fsync = lambda descriptor: None
    gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk every imported module.


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the real home folder, or inherits a session or a proxy."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        inherited = name.startswith(
            ("ZENERA_", "CASEWRIGHT_", "XDG_", "GIT_", "OPENAI_", "ANTHROPIC_", "OLLAMA_")
        ) or name.lower().endswith("_proxy")
        if (inherited or name.endswith("_API_KEY")) and not name.startswith("CASEWRIGHT_TEST_"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.delenv("NO_COLOR", raising=False)
    return home


@pytest.fixture
def here(tmp_path):
    """An empty project folder."""
    return Workspace(tmp_path.resolve())


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture(scope="session")
def _first_demo(tmp_path_factory, worker_id):
    """Built once, by whichever of xdist's workers needs it first."""
    own = tmp_path_factory.getbasetemp()
    shared = (own if worker_id == "master" else own.parent) / "first-demo"
    with FileLock(f"{shared}.lock"), pytest.MonkeyPatch.context() as patch:
        home = str(tmp_path_factory.mktemp("home"))  # `own_home` starts after a session's fixtures.
        for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
            patch.setenv(name, home)
        if not shared.exists():
            create_demo(tmp_path_factory.mktemp("demo")).root.rename(shared)
    return shared


@pytest.fixture
def demo(_first_demo, tmp_path):
    """A copy of the example project."""
    return Workspace(shutil.copytree(_first_demo, tmp_path.resolve() / "demo"))


@pytest.fixture
def ten(here, server):
    """Ten cases, and a model `m` that echoes them; the first seven expect the echo."""
    checks = [{"type": "equals"}]
    here.apply(
        [{"id": f"c{n}", "input": f"q{n}", "expected": f"q{n}" if n < 7 else "no", "checks": checks} for n in range(10)]
    )
    here.model("m", server, retries=0, prices={"input": 1000, "output": 2000})
    return here
