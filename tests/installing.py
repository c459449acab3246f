"""`python -m tests.installing WHEEL_OR_URL` installs it outside the checkout, and uses the demo from there."""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from tests.terminal import Terminal

# Something that each pane draws only once it has read the demo.
PANES = {"1": "History", "2": "uncovered", "3": "Strata", "4": "passed", "5": "Rubric", "6": "unguarded"}
PANES |= {"v": "OVERFIT", "7": "refund-letter", "8": "free-at-fifty", "9": "chat-01"}


def try_out(requirement, folder):
    venv.create(folder / "environment", with_pip=True)
    programs = folder / "environment" / "bin"
    subprocess.run([programs / "pip", "install", "-q", requirement], check=True)
    os.environ.update(HOME=str(folder), XDG_CACHE_HOME="", XDG_CONFIG_HOME="", XDG_DATA_HOME="", PYTHONPATH="")
    tour = subprocess.check_output([programs / "casewright", "demo", "--headless"], cwd=folder, text=True)
    assert "OVERFIT" in tour, tour
    with Terminal([programs / "casewright"], folder / "casewright-demo") as terminal:
        terminal.until("Cases")
        for key, drawn in PANES.items():
            terminal.type(key)
            terminal.until(drawn)
        terminal.type("q")
        assert terminal.exit_code() == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        try_out(sys.argv[1], Path(scratch))
