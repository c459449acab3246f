"""Reading a Unix terminal: with Escape kept, and only until the terminal closes."""

import os
import select
import sys
from codecs import getincrementaldecoder
from contextlib import suppress
from pathlib import Path
from typing import Any

from textual.drivers.linux_driver import LinuxDriver

from casewright.tui.escapes import EscapeParser

SECONDS_BETWEEN_TICKS = 0.1


class _Output:
    """An error would end Textual's writing thread, and the app would then wait for that thread for ever."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


class TerminalDriver(LinuxDriver):
    """Textual's own has no setting for its parser, and reads a closed terminal again and again."""

    def start_application_mode(self) -> None:
        self._file: Any = _Output(sys.__stderr__)
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def run_input_thread(self) -> None:
        parser, decode = EscapeParser(), getincrementaldecoder("utf-8")("replace").decode
        while not self.exit_event.is_set():
            text = ""
            if select.select([self.fileno], [], [], SECONDS_BETWEEN_TICKS)[0]:
                if not (data := self._read()):
                    self._hang_up()
                    return
                text = decode(data)
            for message in parser.feed(text) if text else parser.tick():
                self.process_message(message)

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 4096)
        except OSError:
            return b""

    def _hang_up(self) -> None:
        """No signal need come: there is none under nohup, nor from a terminal that does not control the process."""
        with Path(os.devnull).open("wb") as nowhere:
            for stream in (1, 2):  # What is still to be written must not fail the exit.
                os.dup2(nowhere.fileno(), stream)
        self._app.call_later(self._app.action_quit)
