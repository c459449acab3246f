"""A project folder that tests use as a person would.

What tests of behaviour need from private modules is imported here, so that a move of the source breaks only this.
"""

import io
import json
import subprocess
import sys
import textwrap
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from platformdirs import user_cache_path, user_config_path

import casewright
from casewright.dataset.revisions.proposals import apply_proposal
from casewright.dataset.store.dataset import Dataset
from casewright.files.formats.documents import read_document
from casewright.files.project import ProjectFolder
from casewright.sandbox.launcher import can_confine
from casewright.settings import add_target

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
needs_shared_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the public data sets are not at hand")
needs_sandbox = pytest.mark.skipif(not can_confine(), reason="this system has no sandbox")


def cache_folder():
    return user_cache_path("casewright")


def config_file():
    return user_config_path("casewright") / "config.toml"


def picked(data, *keys):
    return [data[key] for key in keys]


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.005)
    raise AssertionError("it never happened")


def running(mark):
    """Whether a process has that text among its arguments. Only for Linux."""

    def has_it(path):
        try:
            return mark.encode() in path.read_bytes()
        except OSError:
            return False

    return any(map(has_it, Path("/proc").glob("[0-9]*/cmdline")))


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Workspace:
    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.root = root
        self.project = ProjectFolder(root)
        self.dataset = Dataset(self.project)

    @property
    def api(self):
        return casewright.open_project(self.root)

    def write(self, name, content):
        """Text is dedented; anything but text and bytes is written as JSON."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            text = textwrap.dedent(content) if isinstance(content, str) else json.dumps(content)
            content = text.encode()
        path.write_bytes(content)
        return path

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new).encode())

    def rows(self, name):
        return [json.loads(line) for line in (self.root / name).read_bytes().splitlines()]

    def yaml(self, name):
        return read_document(self.root / name)

    def files(self):
        """Every file's content, to show that nothing was written."""
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def apply(self, cases, **options):
        proposal = self.write(".proposal.json", {"cases": cases})
        return apply_proposal(self.dataset, proposal, why="a test", **{"whole": True} | options)

    def target(self, name, /, **settings):
        """A [targets.NAME] table of casewright.toml."""
        add_target(self.project, name, settings)

    def program(self, name, body, **settings):
        """A command target. Its body is Python, with the JSON from stdin in `request`."""
        prelude = "import json, os, sys, time\n"
        if settings.get("stdin") != "text":
            prelude += "request = json.load(sys.stdin)\n"
        self.write(f"{name}.py", prelude + textwrap.dedent(body))
        command = [sys.executable, "-S", f"{name}.py"]
        self.target(name, **{"kind": "command", "command": command} | settings)

    def function(self, name, body, **settings):
        """A Python target, which starts no process. Its body returns the output, and has `input`, `prompt` and more."""
        body = textwrap.indent(textwrap.dedent(body), "    ")
        self.write(
            f"{name}.py", f"import json, os, time\ndef answer(prompt, input, messages, vars, case, trial):\n{body}\n"
        )
        self.target(name, **{"kind": "python", "function": f"{name}:answer"} | settings)

    def model(self, name, server, **settings):
        """A target that calls the mock server, with its own name as the model's."""
        self.target(name, **{"kind": "openai", "base_url": server.url, "model": name} | settings)

    def run(self, *words, code=0):
        """The command line, in this process."""
        from casewright.cli.main import run_command

        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
        with redirect_stdout(out), redirect_stderr(err):
            status = run_command(["-C", str(self.root), *map(str, words)])
        ran = Ran(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert code is None or ran.code == code, ran
        return ran

    def json(self, *words, code=0):
        return self.run(*words, "--json", code=code).json

    def trials(self, run):
        return self.json("runs", "show", run, "--trials")["results"]

    def spawn(self, *words, **options):
        """The command line, as a process of its own."""
        command = [sys.executable, "-m", "casewright", *map(str, words)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.root, text=True, **pipes | options)

    def git(self, *words, check=True):
        identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.invalid"]
        return subprocess.run(["git", *identity, *words], cwd=self.root, check=check, capture_output=True, text=True)
