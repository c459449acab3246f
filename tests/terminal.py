"""A program on a real pty."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path

STYLES_AND_MOVES = re.compile(rb"\x1b\[[\d;]*[mH]")


class Terminal:
    def __init__(self, command, folder):
        self._own, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
        self.started = time.perf_counter()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        # A worker of pytest-xdist inherits LINES and COLUMNS, which win over the terminal's own size.
        environment = os.environ | {"TERM": "xterm-256color", "LINES": "40", "COLUMNS": "120"}
        self._process = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams)
        os.close(theirs)

    def until(self, text):
        """The time at which this has been drawn."""
        seen = b""
        # A notice is drawn in pieces, which are cut at the edges of the panels below it.
        while text.encode() not in STYLES_AND_MOVES.sub(b"", seen):
            assert select.select([self._own], [], [], 30)[0], f"{text!r} never appeared"
            seen += os.read(self._own, 1 << 16)
        return time.perf_counter()

    def settle(self, seconds=0.08):
        while select.select([self._own], [], [], seconds)[0] and os.read(self._own, 1 << 16):
            pass

    def type(self, key):
        os.write(self._own, key.encode())

    def interrupt(self):
        """Ctrl-C, as a terminal sends it to the program and its children."""
        os.killpg(self._process.pid, signal.SIGINT)

    def close(self):
        """No SIGHUP follows, since the pty does not control the program. Returns its exit code."""
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), self._own)
        return self._process.wait(30)

    def press(self, key, drawn):
        self.settle()
        started = time.perf_counter()
        self.type(key)
        return (self.until(drawn) - started) * 1000

    def exit_code(self):
        with suppress(OSError):  # The pty closes as the program ends.
            self.settle(30)
        return self._process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._own)
