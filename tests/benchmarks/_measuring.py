"""Timing whole processes."""

import statistics
import subprocess
import sys
from dataclasses import dataclass

CASEWRIGHT = [sys.executable, "-m", "casewright"]
# A child's peak memory starts from its parent's, so commands are started by a parent that holds nothing.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu: float
    megabytes: float
    out: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu:.2f} s CPU, {self.megabytes:.0f} MB"


def measure(command, folder, repeats=1):
    """The run whose wall time is the median."""
    runs = []
    for _ in range(repeats):
        words = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
        out, _, figures = subprocess.check_output(words, cwd=folder, text=True).rstrip().rpartition("\n")
        seconds, cpu, peak = map(float, figures.split())
        runs.append(Measured(seconds, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10), out))
    return median(runs)


def spread(runs):
    return f"{min(run.seconds for run in runs):.2f} to {max(run.seconds for run in runs):.2f} s"


def median(runs):
    middle = statistics.median_low(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == middle)


def verdict(met):
    return "met" if met else "MISSED"
