"""Stamping the files of many cases. Run as a script, it helps with that from another core.

A thread could not help, since `stat` is mostly Python's own work. The script imports nothing of ours, to start quickly.
"""

import os
import sys
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter

FILES = (("cases", ".json"), ("log", ".jsonl"))
FEWEST_CASES_HELPED = 20_000
CASES_IN_A_STEP = 1000
STAMP_BYTES = 8


@contextmanager
def sweeping(folder: str, ids: list[str]) -> Iterator[Callable[[], list[int]]]:
    """Begin, and give the function that finishes. That returns a number for each case, which changes with its files."""
    with ExitStack() as stack:
        finish = None
        if len(ids) >= FEWEST_CASES_HELPED:
            with suppress(OSError):
                finish = _with_helper(folder, ids, stack)
        yield finish or (lambda: _stamps(folder, ids))


def _with_helper(folder: str, ids: list[str], stack: ExitStack) -> Callable[[], list[int]]:
    """The helper starts at the first case, and we at the last. If it is slow or fails, we do more."""
    from subprocess import DEVNULL, Popen
    from tempfile import TemporaryFile

    asked = stack.enter_context(TemporaryFile())  # noqa: SIM115 (the stack closes it)
    answered = stack.enter_context(TemporaryFile())  # noqa: SIM115
    asked.write(os.fsencode("/".join(ids)))
    asked.seek(0)
    command = [sys.executable, "-I", "-S", __file__]
    helper = stack.enter_context(Popen(command, cwd=folder, stdin=asked, stdout=answered, stderr=DEVNULL))
    stack.callback(helper.kill)

    def finish() -> list[int]:
        stamps, end = [0] * len(ids), len(ids)
        while os.fstat(answered.fileno()).st_size < end * STAMP_BYTES:
            start = max(0, end - CASES_IN_A_STEP)
            stamps[start:end], end = _stamps(folder, ids[start:end]), start
        helper.kill()
        helper.wait()  # The two processes share one position in the file.
        answered.seek(0)
        stamps[:end] = array("q", answered.read(end * STAMP_BYTES))
        return stamps

    return finish


def _stamps(folder: str, ids: list[str]) -> list[int]:
    cases, logs = (_facts([f"{folder}/{kind}/{one}{end}" for one in ids]) for kind, end in FILES)
    return list(map(hash, zip(cases, logs, strict=True)))


def _facts(paths: list[str]) -> list[tuple[int, ...]]:
    found: list[tuple[int, ...]] = []
    remaining = map(attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino"), map(os.stat, paths))
    while len(found) < len(paths):
        try:
            found.extend(remaining)
        except (FileNotFoundError, NotADirectoryError):
            found.append(())
    return found


def _help() -> None:
    ids = os.fsdecode(sys.stdin.buffer.read()).split("/")
    for start in range(0, len(ids), CASES_IN_A_STEP):
        sys.stdout.buffer.write(array("q", _stamps(".", ids[start : start + CASES_IN_A_STEP])))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _help()
