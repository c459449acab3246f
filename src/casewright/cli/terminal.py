"""Printing. Results go to stdout and everything else to stderr; users' text cannot drive the terminal."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stderr, redirect_stdout, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast

import click

from casewright.base.errors import CasewrightError, DataError, UnfinishedError, UsageError
from casewright.base.omissions import Omission, listening
from casewright.base.secrets import may_hold_secret, scrubbed, scrubbed_data
from casewright.base.text import one_line, printable
from casewright.cli.child_output import scrubbed_descriptors
from casewright.operations.answers import Line, Passage, Status, Table
from casewright.operations.catalog import Operation
from casewright.operations.context import Context

if TYPE_CHECKING:
    from rich.progress import Progress

MAX_CELL_WIDTH = 60
COLOURS = {"good": "green", "bad": "red", "caution": "yellow", "new": "cyan"}
ERROR_KINDS = {DataError: "data", UnfinishedError: "unfinished"}


class _Scrubbing:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(scrubbed(text) if isinstance(text, str) else text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def scrubbed_stderr() -> AbstractContextManager[TextIO]:
    """For what does not pass through a `Terminal`: a traceback, and what a user's own function prints or logs."""
    stream: Any = sys.stderr
    return redirect_stderr(cast(TextIO, stream if isinstance(stream, _Scrubbing) else _Scrubbing(stream)))


class Terminal(Context):
    def __init__(self, *, owns_process: bool = False) -> None:
        super().__init__(Path.cwd())
        self.owns_process = owns_process
        self.topic: str | None = None
        self._stdout = sys.stdout
        self._left_out: list[Omission] = []
        self._bar: Progress | None = None

    @property
    def is_interactive(self) -> bool:
        return sys.stdin.isatty() and self._stdout.isatty()

    def perform(self, operation: Operation, given: Mapping[str, Any]) -> Status:
        # Whatever a user's own function prints goes to stderr, where it cannot spoil the JSON.
        with (
            scrubbed_stderr(),
            redirect_stdout(sys.stderr),
            listening(lambda one: self.warn(str(one))) as self._left_out,
        ):
            with self._apart_from_children() if self._stdout is sys.__stdout__ else nullcontext():
                try:
                    answer = operation(self, given)
                finally:
                    self._hide_bar()
            if self.as_json:
                self._print_json(answer.to_json())
            self.show(answer.text)
        return answer.status

    @contextmanager
    def _apart_from_children(self) -> Iterator[None]:
        with scrubbed_descriptors() as stdout, scrubbed_stderr(), redirect_stdout(sys.stderr):
            before, self._stdout = self._stdout, stdout
            try:
                yield
            finally:
                self._stdout = before

    def fail(self, error: CasewrightError, kind: str | None = None) -> None:
        """Under `--json`, the error is the result. The caller tells stderr."""
        self._hide_bar()  # Or the shell would be left with no cursor.
        kind = kind or next((name for type_, name in ERROR_KINDS.items() if isinstance(error, type_)), "usage")
        if self.as_json:
            self._left_out = []
            from casewright.files.formats.storable import storable  # It may name a file whose name is not Unicode.

            self._print_json(storable({"error": {"kind": kind, "message": error.message, "remedy": error.remedy}}))

    def _print_json(self, data: Any) -> None:
        from casewright.files.formats.documents import pretty

        if self._left_out and isinstance(data, dict):
            data = data | {"leftOut": [one.to_json() for one in self._left_out]}
        written = data if isinstance(data, bytes) else pretty(data, indent=2)
        # Scripts edit cases and apply them again, so those are given exactly, as an export is.
        if not isinstance(data, bytes) and self.topic != "dataset" and may_hold_secret(written.decode()):
            written = pretty(scrubbed_data(json.loads(written)), indent=2)
        self.emit(written)

    def emit(self, data: bytes) -> None:
        try:
            self._stdout.buffer.write(data)
            self._stdout.flush()
        except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stdout.fileno())

    def show(self, text: Iterable[Passage]) -> None:
        self._hide_bar()
        for passage in () if self.as_json else text:
            self.emit(passage if isinstance(passage, bytes) else f"{self._written(passage)}\n".encode())

    def _written(self, passage: str | Line | Table) -> str:
        if isinstance(passage, Table):
            return "\n".join(_rows(passage, shutil.get_terminal_size().columns if self._stdout.isatty() else None))
        line = Line(passage) if isinstance(passage, str) else passage
        if line.tone == "plain" or not self._stdout.isatty() or os.environ.get("NO_COLOR"):
            return printable(line.text)
        return click.style(printable(line.text), fg=COLOURS.get(line.tone), bold=line.tone == "strong" or None)

    def tell(self, message: str | Table) -> None:
        if bar := self._bar:  # Its console prints above it, where the next redraw cannot wipe the message.
            bar.console.out(self._written(message), highlight=False)
        else:
            click.echo(self._written(message), err=True)

    def confirm(self, question: str, *, default: bool = False) -> bool | None:
        self._hide_bar()
        return click.confirm(printable(question), default=default, err=True) if self.is_interactive else None

    def choose(self, keys: Mapping[str, str]) -> str | None:
        if not self.is_interactive:
            return None
        self._hide_bar()
        click.echo("  ".join(f"[{key}] {word}" for key, word in keys.items()), err=True)
        with suppress(EOFError, KeyboardInterrupt):
            while (pressed := click.getchar()) not in keys:
                if not pressed:
                    return None
            return keys[pressed]
        return None

    def edit(self, text: str, suffix: str) -> str | None:
        try:
            return click.edit(text, extension=suffix)
        except click.ClickException as error:
            raise UsageError(error.message, remedy="Check $VISUAL and $EDITOR.") from None

    def piped(self) -> bytes:
        return sys.stdin.buffer.read()

    @cached_property
    def _draws_bars(self) -> bool:
        return sys.stderr.isatty()

    def progress(self, label: str, done: int, total: int | None) -> None:
        if self._bar is None and self._draws_bars:
            self._bar = _started_bar()
        if self._bar is not None:
            self._bar.tasks[0].total = total  # `update` takes None to mean that it stays.
            self._bar.update(self._bar.task_ids[0], description=label, completed=done, total=total)

    def _hide_bar(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._bar = None


def _started_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("", total=None)
    bar.start()
    return bar


def _rows(table: Table, room: int | None) -> Iterator[str]:
    """A line for each row, so that it can be piped; columns of numbers are aligned right.

    On a screen, the columns for which there is no `room` go below their row, each after its heading.
    """
    from rich.cells import cell_len

    body = list(table.rows)
    numeric = [all(isinstance(row[column], int | float) for row in body) for column in range(len(table.header))]
    cells = [[printable(one_line("" if one is None else str(one))) for one in row] for row in (table.header, *body)]
    widths = [min(MAX_CELL_WIDTH, max(map(cell_len, column))) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, right: bool) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if right else cell + space

    def line(row: list[str]) -> str:
        return "  ".join(map(padded, row, widths, numeric)).rstrip()

    kept = len(widths)
    while room and body and kept > 1 and any(cell_len(line(row[:kept])) > room for row in cells):
        kept -= 1
    yield line(cells[0][:kept])
    for row in cells[1:]:
        yield line(row[:kept])
        rest = [
            f"{name}: {cell}" if name else cell for name, cell in zip(cells[0][kept:], row[kept:], strict=True) if cell
        ]
        if room and rest:
            below = textwrap.wrap(" · ".join(rest), max(1, room - 4), break_long_words=False, break_on_hyphens=False)
            yield from (f"    {part}" for part in below)
