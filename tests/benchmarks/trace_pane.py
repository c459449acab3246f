"""Opening the Traces pane on a real pty, with 100 traces and with 100,000."""

import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmarks._measuring import CASEWRIGHT
from tests.support import Workspace
from tests.terminal import Terminal

SIZES = (100, 100_000)


def imported(folder, size):
    """One trace is imported and its stored rows are copied, since the import is not what is timed."""
    said = {"user": "Where is my order?", "assistant": "It has shipped."}
    trace = {"id": "NAME", "messages": [{"role": role, "content": text} for role, text in said.items()]}
    here = Workspace(Path(folder, str(size)))
    here.run("init")
    here.run("traces", "import", here.write("log.json", [trace]), "--case", "id")
    for file in ("runs/log/cases.jsonl", "runs/log/trials.jsonl"):
        row = here.read(file).replace('"attempt":"', '"attempt":"NAME')
        here.write(file, "".join(row.replace("NAME", f"t{number}") for number in range(size)).encode())
    started = time.perf_counter()
    here.run("traces", "ls", "log")  # An import ends by building the index of pages too.
    print(f"indexing {size:,} traces: {time.perf_counter() - started:.1f} s", flush=True)
    return here


def opening(here):
    """Seconds from the start of the process until the first trace is drawn."""
    with Terminal([*CASEWRIGHT, "open", "traces"], here.root) as terminal:
        return terminal.until("It has shipped.") - terminal.started


def main():
    with tempfile.TemporaryDirectory() as folder:
        projects = [imported(folder, size) for size in SIZES]
        rounds = [list(map(opening, projects)) for _ in range(3)]  # In turn, so that a busy moment slows both.
    medians = map(statistics.median, zip(*rounds, strict=True))
    for what, (few, many) in {"first opening": rounds[0], "median": medians}.items():
        print(f"{what}: {few:.2f} s with {SIZES[0]}, {many:.2f} s with {SIZES[1]:,}, {many / few:.2f} times as long")
