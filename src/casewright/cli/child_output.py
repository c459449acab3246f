"""Scrubbing what is written past `sys.stdout` and `sys.stderr`, as by a program that a user's function starts."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from typing import TextIO

from casewright.base.secrets import scrubbed

MAX_LINE_BYTES = 2**20
SECONDS_TO_DRAIN = 0.5
"""A child that is still running keeps the pipe open."""

real_descriptors: list[int] = []
"""Those that lead to where 1 and 2 led before."""


@contextmanager
def scrubbed_descriptors() -> Iterator[TextIO]:
    """Descriptors 1 and 2 lead through the scrubber to stderr. `sys.stderr` is the real one, as is the stdout given."""
    with ExitStack() as stack:
        real_descriptors[:] = out, err = os.dup(1), os.dup(2)
        # It stays open, since a logger that is set up meanwhile keeps it.
        stderr = os.fdopen(err, "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
        stdout = stack.enter_context(os.fdopen(out, "w", encoding="utf-8"))
        reading, writing = os.pipe()
        copying = threading.Thread(target=_copy, args=(reading, stderr), daemon=True)
        copying.start()
        stack.callback(copying.join, SECONDS_TO_DRAIN)
        for number, real in ((1, out), (2, err)):
            os.dup2(writing, number)
            stack.callback(os.dup2, real, number)
        os.close(writing)
        with redirect_stderr(stderr):
            yield stdout


def _copy(reading: int, stderr: TextIO) -> None:
    with os.fdopen(reading, "rb") as pipe:
        while line := pipe.readline(MAX_LINE_BYTES):
            with suppress(OSError):  # The child must not be left waiting when the terminal has gone.
                stderr.write(scrubbed(line.decode(errors="replace")))
