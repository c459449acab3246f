"""Each kind of write, killed at every step and at 200 random moments, and failed by a full or read-only disk."""

import errno
import random
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from tests.crashing import SCENARIOS, UNTOUCHED, Scenario

MOMENTS = 200


def main():
    for name in SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            scenario, chance = Scenario(name, Path(scratch).resolve()), random.Random(name)
            for fault in (None, errno.ENOSPC, errno.EROFS):
                steps = next(step for step in count() if scenario.fail_at(step, fault)[0] == UNTOUCHED)
            ends = Counter()
            while ends.total() < MOMENTS:
                code, is_after = scenario.kill_after(chance.uniform(0, 1.5))
                ends[is_after] += bool(code)
        print(
            f"{name}: {steps} steps; of {MOMENTS} kills, {ends[False]} left it before, {ends[True]} after",
            flush=True,
        )
