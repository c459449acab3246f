"""The table of trials, in the terminal."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Annotated

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.queries import named_by
from casewright.base.text import counted, one_line
from casewright.files.project import ProjectFolder
from casewright.grids.grid import grid_runs
from casewright.operations.answers import Answer, Passage, Table, strong
from casewright.operations.arguments import RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.results.table.narrowing import Narrowing, Show
from casewright.results.table.rows import MARKS, Row
from casewright.results.table.table import TrialTable
from casewright.runs.loading import load_results
from casewright.runs.records import StoredRun, open_run
from casewright.runs.results import Results

ROWS_OF_A_GROUP = 5
MAX_GROUPS_LISTED = 20
LONGEST_CELL = 48


def table_of(runs: Sequence[Results]) -> TrialTable:
    """The arms of one experiment go by their labels, and other runs by their names."""
    parts = [part for one in runs if (part := one.run.header.experiment)]
    is_one = len(parts) == len(runs) > 1 and len({part.id for part in parts}) == 1
    labels = [part.arm for part in parts] if is_one and len({part.arm for part in parts}) == len(parts) else []
    return TrialTable.of(*runs, names=labels)


def _named(project: ProjectFolder, names: Sequence[str]) -> list[StoredRun]:
    return [run for name in dict.fromkeys(names) for run in grid_runs(project, name) or [open_run(project, name)]]


@operation("runs trials")
def trials(
    here: Context,
    *runs: Annotated[RunName, Flag(least=1)],
    show: Annotated[Show, Flag("`failures` is every trial that did not pass.")] = "failures",
    class_: Annotated[str | None, Flag("Only the cases of this class. Takes * and ?.", "NAME")] = None,
    pair: Annotated[str | None, Flag("Only where this label was taken for that.", "EXPECTED=GIVEN")] = None,
    check: Annotated[str | None, Flag("Only where this failed: a check's type, or a line's id or text.")] = None,
    mode: Annotated[str | None, Flag("Only the trials with this failure mode.", "NAME")] = None,
    words: Annotated[str, Flag("Only the rows that this finds: 'late class:card*'.")] = "",
    limit: Annotated[
        int | None,
        Flag(
            f"Rows of each group. [default: {ROWS_OF_A_GROUP}; all under --json]",
            names="-n --limit",
            least=0,
            most=10**15,
        ),
    ] = None,
) -> Answer[TrialTable]:
    """List a run's failures, with those that are alike together. Several runs, or a grid, get a column each."""
    whole = table_of(list(map(load_results, _named(here.project, runs))))
    if show == "differences" and len(whole.arms) < 2:
        raise UsageError("one run has no differences", remedy="Name a second run, or a grid.")
    if class_ is not None and not named_by([class_], known := dict(whole.classes)):
        raise UsageError(f"no trial is of the class {class_!r}", remedy=choices(class_, known, most=20))
    if mode is not None and mode not in (known := dict(whole.modes)):
        raise UsageError(f"no trial has the failure mode {mode!r}", remedy=choices(mode, known, most=20))
    if check is not None and not whole.narrowed(Narrowing(check=check)).rows:
        raise UsageError(f"no trial failed {check!r}", remedy=choices(check, dict(whole.checks), most=20))
    narrowing = Narrowing(show, class_, None if pair is None else _pair(whole, pair), check, mode, words)
    table = whole.narrowed(narrowing)
    return Answer(table, lambda: table.to_json(limit), _describe(table, narrowing, limit))


def _pair(table: TrialTable, typed: str) -> tuple[str, str]:
    """An answer that is no label is listed in quotes, which a shell takes away."""
    pairs = {"=".join(pair): pair for pair, _ in table.pairs}
    unquoted = {f"{wanted}={given[1:-1]}": (wanted, given) for wanted, given in pairs.values() if given[:1] == '"'}
    if found := pairs.get(typed) or unquoted.get(typed):
        return found
    raise UsageError(f"no trial has the confusion {typed!r}", remedy=choices(typed, pairs, most=20))


def _describe(table: TrialTable, narrowing: Narrowing, limit: int | None) -> Iterator[Passage]:
    yield strong(f"{' · '.join(table.arms)}: {len(table.rows):,} of {counted(table.total, 'row')} ({narrowing})")
    header = ["case", "input", "expected", *(table.arms if table.arms[1:] else ["reply"]), "why"]
    groups = table.groups if limit is not None else table.groups[:MAX_GROUPS_LISTED]
    listed = [(group, group.rows[: ROWS_OF_A_GROUP if limit is None else limit]) for group in groups]
    for group, rows in listed:
        yield strong(f"\n{len(group.rows):,} × {group.title}")
        yield from [_without_empty_columns(header, list(map(_cells, rows)))] if rows else []
    if rest := len(table.rows) - sum(len(rows) for _, rows in listed):
        yield f"\nAnd {counted(rest, 'more row')}. --limit N lists that many of every group, and --json lists them all."


def _without_empty_columns(header: list[str], rows: list[list[str]]) -> Table:
    used = [any(column) for column in zip(*rows, strict=True)]
    return Table(list(compress(header, used)), [list(compress(row, used)) for row in rows])


def _cells(row: Row) -> list[str]:
    replies = [f"{MARKS[cell.outcome]} {cell.preview}" if cell else "not run" for cell in row.cells]
    why = "" if row.cells[1:] or row.worst.pair or row.worst.outcome == "void" else "; ".join(row.worst.faults)
    texts = [row.input, row.expected, *replies, why]
    name = row.case.id + " ≠" * row.differs + " (edited)" * (not row.is_same_question)
    return [name, *(one_line(text, LONGEST_CELL) for text in texts)]
