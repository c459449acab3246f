"""The workbench on a real pty: its start beside an empty Textual app's, and from a key to its paint."""

import statistics
import sys
import tempfile
from pathlib import Path

from tests.benchmarks._datasets import generated
from tests.benchmarks._measuring import CASEWRIGHT
from tests.terminal import Terminal

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("first frame")
Empty().run()
"""


def starts(here, size):
    """Median seconds until the empty app's frame, until ours has the first rows, and until it answers a key.

    The key is typed as soon as the rows appear.
    """
    rounds, first = [], here.dataset.case("case-000001").input[:20]
    for _ in range(11):  # In turn, so that a busy moment slows both.
        with Terminal([sys.executable, "-c", EMPTY_APP], here.root) as terminal:
            empty = terminal.until("first frame") - terminal.started
        with Terminal(CASEWRIGHT, here.root) as terminal:
            listed = terminal.until(first) - terminal.started
            terminal.type("j")
            rounds.append((empty, listed, terminal.until(f" 2 of {size:,}") - terminal.started))
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def report(what, times):
    slow = statistics.quantiles(times, n=20)[-1]
    print(f"  {what}: median {statistics.median(times):.0f} ms, 95th percentile {slow:.0f} ms", flush=True)


def filtering(terminal, here):
    """Until the count of the narrowed list is drawn. Keys that leave the count as it was are not timed."""
    words, times = here.dataset.entries().words, []
    for query in (f"case-00{n}{n + 1}{n}" for n in (1, 2, 3, 4, 5, 6, 7, 8) * 2):
        terminal.press("/case-00", "case-00")
        terminal.settle(0.3)
        for end in range(len(query) - 2, len(query) + 1):
            times.append(terminal.press(query[end - 1], f" of {sum(query[:end] in one for one in words):,} "))
        terminal.press("\x1b", f" of {len(words):,} ")
    return times


def main():
    with tempfile.TemporaryDirectory() as folder:
        for size in (10_000, 100_000):
            here = generated(Path(folder, str(size)), size)
            here.run("dataset", "status")
            empty, *own = starts(here, size)
            print(f"{size:,} cases, beside the empty app's first frame after {empty:.2f} s")
            for what, seconds in zip(("the first rows", "the first key answered"), own, strict=True):
                print(f"  {what}: {seconds:.2f} s, {seconds / empty:.2f} times", flush=True)
            with Terminal(CASEWRIGHT, here.root) as terminal:
                terminal.until(f"1 of {size:,}")
                terminal.settle(3)
                if size == 10_000:
                    report("moving", [terminal.press("j", f"{n} of {size:,}") for n in range(2, 102)])
                report("filtering", filtering(terminal, here))
            if size == 10_000:
                outputs = [{"id": entry.id, "output": "An **answer**."} for entry in here.dataset.entries()]
                here.run("runs", "import", here.write("outputs.json", outputs))
                with Terminal([*CASEWRIGHT, "open", "grade"], here.root) as terminal:
                    terminal.until(f"0 of {size:,}")
                    terminal.settle(3)
                    report("grading a line", [terminal.press("p", "▶") for _ in range(120)])
