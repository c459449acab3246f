"""Running a project through promptfoo itself, and keeping what it decided."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.promptfoo.oracle.mock import REPEAT, Mock

PROJECTS = Path(__file__).parents[2] / "fixtures" / "promptfoo-projects"
NAMES = sorted(path.parent.name for path in PROJECTS.glob("*/promptfooconfig.yaml"))
RECORD = "recorded.json"
OFFLINE = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "true",
}


def copy_project(name, folder, mock):
    shutil.copytree(PROJECTS / name, folder, ignore=shutil.ignore_patterns(RECORD), dirs_exist_ok=True)
    config = Path(folder, "promptfooconfig.yaml")
    config.write_text(config.read_text("utf-8").replace("MOCK_URL", mock.address), "utf-8")
    return config


def recorded(name):
    return json.loads((PROJECTS / name / RECORD).read_text("utf-8"))


def save(name, record):
    """One line for each test and each request."""
    rows = {key: ",\n".join(f"  {json.dumps(row)}" for row in record[key]) for key in ("tests", "sent")}
    lists = ",\n".join(f'"{key}": [\n{text}\n]' if text else f'"{key}": []' for key, text in rows.items())
    (PROJECTS / name / RECORD).write_text(f'{{"promptfoo": "{record["promptfoo"]}",\n{lists}}}\n', "utf-8")


def run_promptfoo(program, name):
    with tempfile.TemporaryDirectory() as scratch, Mock() as mock:
        folder, results = Path(scratch, "project"), Path(scratch, "results.json")
        copy_project(name, folder, mock)
        own = {"HOME": scratch, "PROMPTFOO_CONFIG_DIR": f"{scratch}/config", "PROMPTFOO_PYTHON": sys.executable}
        inherited = {key: os.environ[key] for key in ("PATH", "NODE_COMPILE_CACHE") if key in os.environ}
        ran = subprocess.run(
            [program, "eval", "--no-cache", "--no-table", "--no-progress-bar", "--output", results],
            cwd=folder,
            env=inherited | own | OFFLINE | mock.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert results.exists(), f"{name}: {ran.stdout}{ran.stderr}"
        written = json.loads(results.read_text("utf-8"))
        rows = sorted(written["results"]["results"], key=lambda row: (row["testIdx"], row["promptIdx"]))
        tests = [_test(row, is_known_by_prompt(name)) for row in rows]
        assert len({test["reply"] for test in tests}) == len(tests), f"{name}: a test is known by its reply: {tests}"
        assert {test["verdict"] for test in tests} == {"pass", "fail"}, f"{name}: {[row.get('error') for row in rows]}"
        return {"promptfoo": written["metadata"]["promptfooVersion"], "tests": tests, "sent": mock.sent()}


def is_known_by_prompt(name):
    """The tools keep a transformed reply, or a call of a tool, in different forms. Its prompt then stands for it."""
    return name.startswith(("transform", "tool-calls"))


def _test(row, by_prompt):
    reply = row["prompt"]["raw"].removeprefix(REPEAT) if by_prompt else (row.get("response") or {}).get("output")
    verdict = "pass" if row["success"] else "fail" if row["failureReason"] == 1 else "error"
    return {"verdict": verdict, "reply": reply if isinstance(reply, str) else json.dumps(reply), "vars": row["vars"]}
