"""Printing. Results go to stdout and everything else to stderr; users' text cannot drive the terminal."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from enum import IntEnum
from functools import partial
from typing import TextIO

import click

MAX_CELL_WIDTH = 60
MAX_IDS_LISTED = 10


class Exit(IntEnum):
    DONE = 0
    NO = 1
    BAD_INPUT = 2
    INVALID_DATA = 3
    OVERFIT = 3
    INCONCLUSIVE = 4
    UNFINISHED = 5
    BUG = 70


_results = ContextVar[TextIO]("results")


@contextmanager
def stdout_for_results() -> Iterator[None]:
    """Whatever a user's own function prints goes to stderr, where it cannot spoil the JSON."""
    token = _results.set(_results.get(sys.stdout))
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _results.reset(token)


def emit(data: bytes) -> None:
    stdout = _results.get(sys.stdout)
    try:
        stdout.buffer.write(data)
        stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stdout.fileno())


def say(text: str = "", *, colour: str | None = None, bold: bool = False) -> None:
    from casewright.base.text import printable

    text = printable(text)
    if (colour or bold) and _results.get(sys.stdout).isatty() and not os.environ.get("NO_COLOR"):
        text = click.style(text, fg=colour, bold=bold or None)
    emit(f"{text}\n".encode())


def warn(text: str) -> None:
    from casewright.base.text import printable

    click.echo(printable(text), err=True)


def some(names: Sequence[str]) -> str:
    rest = len(names) - MAX_IDS_LISTED
    return ", ".join(names[:MAX_IDS_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def exit_for(decision: str) -> Exit:
    return {"REVERT": Exit.NO, "OVERFIT": Exit.OVERFIT, "INCONCLUSIVE": Exit.INCONCLUSIVE}.get(decision, Exit.DONE)


def say_decision(decision: str, reason: str) -> None:
    say(
        f"{decision}  {reason}",
        colour={"KEEP": "green", "REVERT": "red", "OVERFIT": "magenta"}.get(decision),
        bold=True,
    )


def has_terminal() -> bool:
    return sys.stdin.isatty() and _results.get(sys.stdout).isatty()


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A line for each row, so that it can be piped; columns of numbers are aligned right."""
    from rich.cells import cell_len

    from casewright.base.text import one_line, printable

    body = list(rows)
    numeric = [all(isinstance(row[column], int | float) for row in body) for column in range(len(header))]
    cells = [header, *([printable(one_line("" if cell is None else str(cell))) for cell in row] for row in body)]
    widths = [min(MAX_CELL_WIDTH, max(map(cell_len, column))) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, right: bool) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if right else cell + space

    return "\n".join("  ".join(map(padded, row, widths, numeric)).rstrip() for row in cells)


def say_diff(diff: str, indent: str = "") -> None:
    for line in diff.split("\n"):
        say(indent + line, colour={"-": "red", "+": "green"}.get(line[:1]))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    with staged_progress_bar() as report:
        yield partial(report, label)


@contextmanager
def staged_progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """For work whose label changes as it goes."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None, visible=False)
        yield lambda label, done, total: bar.update(task, description=label, completed=done, total=total, visible=True)
