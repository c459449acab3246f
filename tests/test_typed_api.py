"""What is made from the operations' signatures: the types of `project.commands`, and the table of modules."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import generated_code

# The engine is left unread, which would take mypy most of a minute.
MYPY_SETTINGS = """\
[mypy]
strict = True
follow_imports = skip
[mypy-casewright,casewright.api,casewright.api.project,casewright.api.commands,casewright.api.results]
follow_imports = silent
"""
CALLS = """\
from pathlib import Path
import casewright
commands = casewright.open_project(".").commands
code: int = commands.run(tag=["routing"], count=5, param={"temperature": 0}, dry_run=True).exit_code
commands.runs.import_(Path("out.csv"), name="r")
commands.dataset.retire("a", "b", why="obsolete")
commands.runs.show("r", outcome=["failed"])
commands.run(count="five")  # arg-type
commands.run(colour="red")  # call-arg
commands.runs.rename("r")  # call-arg
commands.runs.grade("r", verdict="maybe")  # arg-type
commands.runs.list()  # attr-defined
text: str = commands.status().exit_code  # assignment
"""


@pytest.mark.parametrize("file", generated_code.FILES)
def test_generated_code_is_up_to_date(file):
    is_current = (generated_code.PACKAGE / file).read_text(encoding="utf-8") == generated_code.FILES[file]()
    assert is_current, f"{file} is out of date. Run `python -m tests.references code`."


def test_mypy_takes_right_calls_and_refuses_wrong_ones(tmp_path):
    (tmp_path / "mypy.ini").write_text(MYPY_SETTINGS)
    (tmp_path / "calls.py").write_text(CALLS)
    done = subprocess.run([sys.executable, "-m", "mypy", "calls.py"], cwd=tmp_path, capture_output=True, text=True)
    rows = enumerate(CALLS.splitlines(), 1)
    wrong = [(f"calls.py:{number}", row.partition("# ")[2]) for number, row in rows if "#" in row]
    assert re.findall(r"^(.+): error: .*\[([a-z-]+)\]$", done.stdout, re.MULTILINE) == wrong, done.stdout


def test_a_stale_table_says_so_and_can_be_made_again(tmp_path):
    package = shutil.copytree(generated_code.PACKAGE, tmp_path / "casewright")
    (package / "operations/dataset/cases.py").rename(package / "operations/dataset/cases_moved.py")
    for file in package.rglob("*.py"):
        if "operations.dataset.cases " in (text := file.read_text(encoding="utf-8")):
            file.write_text(text.replace("dataset.cases ", "dataset.cases_moved "), encoding="utf-8")

    def python(*words):
        paths = {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(__file__).parents[1])])}
        command = [sys.executable, "-m", *words]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | paths, capture_output=True, text=True, check=True)

    stale = python("casewright", "dataset", "ls", "--help")
    assert "out of date about `dataset ls`. Run `python -m tests.references code`." in stale.stderr
    (package / "operations/modules.py").write_text("<<<<<<< a conflict\n")
    python("tests.references", "code")
    mended = python("casewright", "dataset", "ls", "--help")
    assert (mended.stdout, mended.stderr) == (stale.stdout, "")
