"""Failures that are alike, largest group first."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from casewright.base.text import one_line
from casewright.results.table.rows import Row

OTHERS, OTHER_LABELS, PASSED = "other failures", "other wrong labels", "passed"
_CHANGES = {"broken": "broken trial: passed before, fails now", "fixed": "fixed trial: failed before, passes now"}


@dataclass(frozen=True)
class Group:
    title: str
    rows: list[Row]


def _same_fault(row: Row) -> str:
    cell = row.worst
    if cell.outcome != "failed" or cell.trouble:
        # Errors of one kind differ in their numbers, such as a request's id or a time. A status code is kept.
        why = re.sub(r"\d+\.\d+|\b(?=\w*\d)\w{4,}", "…", one_line(cell.trouble or "", 120))
        return f"{cell.outcome}: {why}" if why else cell.outcome
    if cell.modes:
        return "mode " + ", ".join(sorted(cell.modes))
    if cell.pair:
        return " → ".join(cell.pair)
    return "failed: " + one_line("; ".join(list(cell.failed_lines.values()) or cell.faults), 120)


def _same_kind(row: Row) -> str:
    cell = row.worst
    if cell.outcome != "failed":
        return cell.outcome
    if cell.trouble:
        return "failed: ended early, or with an error"
    if cell.pair:
        return OTHER_LABELS
    return "failed: " + one_line("; ".join(cell.checks), 120) if cell.checks else OTHERS


def _by(title_of: Callable[[Row], str], rows: Sequence[Row]) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(title_of(row), []).append(row)
    return found


def _alike(rows: Sequence[Row]) -> list[Group]:
    """By the very same fault. Those that share it with no other case come after, by its kind."""
    same = _by(_same_fault, rows)
    shared = {title: alike for title, alike in same.items() if len({row.case.id for row in alike}) > 1}
    rest: dict[str, list[Row]] = {}
    for title, alike in _by(_same_kind, [row for one in same if one not in shared for row in same[one]]).items():
        if len(alike) == 1 and alike[0].worst.outcome == "failed":
            title = OTHERS
        (shared if title in shared else rest).setdefault(title, []).extend(alike)
    groups = [Group(title, alike) for title, alike in (shared | rest).items()]
    return sorted(groups, key=_rank)


def _rank(group: Group) -> tuple[bool, bool, int]:
    return group.rows[0].worst.outcome != "failed", group.title in (OTHERS, OTHER_LABELS), -len(group.rows)


def grouped(rows: Sequence[Row]) -> list[Group]:
    """Where the arms differ comes first, then what failed, what is undecided, and what passed."""
    differing = _by(lambda row: _CHANGES.get(row.change or "") or _failing_arms(row), [r for r in rows if r.differs])
    first = sorted(differing.items(), key=lambda one: (one[0] != _CHANGES["broken"], -len(one[1])))
    failures = [row for row in rows if not row.differs and row.worst.outcome != "passed"]
    passed = [row for row in rows if row.worst.outcome == "passed"]
    changes = [Group(title, [row for group in _alike(own) for row in group.rows]) for title, own in first]
    return [*changes, *_alike(failures), *([Group(PASSED, passed)] if passed else [])]


def _failing_arms(row: Row) -> str:
    return "fails only in " + ", ".join(cell.column.name for cell in row.made if cell.outcome == "failed")
