"""The dataset on git's branches: finishing a merge, and describing a branch for its reviewer."""

import shutil
import textwrap
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.merge.branch_diff import diff_since
from casewright.merge.cases import ChosenSide
from casewright.merge.result import MergeReport
from casewright.merge.run_conflicts import merge_project
from casewright.operations.answers import Answer, Passage, Status, Table, strong
from casewright.operations.arguments import DryRun
from casewright.operations.catalog import operation
from casewright.operations.context import Context


@operation("dataset merge")
def merge(
    here: Context,
    *,
    ours: Annotated[bool, Flag("Settle conflicts for the branch that is checked out; in a rebase, upstream.")] = False,
    theirs: Annotated[bool, Flag("Settle them for the other.")] = False,
    take: Annotated[
        Mapping[str, ChosenSide] | None, Flag("Settle one, as in refund-late:rubric/r2=theirs.", "KEY=SIDE")
    ] = None,
    dry_run: DryRun = False,
) -> Answer[MergeReport]:
    """Finish a git merge, rebase, cherry-pick, revert or stash pop. Exits with 1 while a conflict is unsettled."""
    if ours and theirs:
        raise UsageError("a conflict goes to one side", remedy="Give --ours or --theirs.")
    prefer: ChosenSide | None = "ours" if ours else "theirs" if theirs else None
    report = merge_project(here.dataset, prefer=prefer, take=take, dry_run=dry_run)
    status = Status.NO if report.conflicts else Status.DONE
    return Answer(report, report.to_json(), [*_side_by_side(report), _outcome(report, dry_run)], status)


def _side_by_side(report: MergeReport) -> Iterator[Passage]:
    width = min(56, shutil.get_terminal_size().columns // 2 - 3)
    for conflict in report.conflicts:
        columns = [
            [*textwrap.wrap(one.text, width), *textwrap.wrap(f"({one.change.why} · {one.change.by})", width)]
            for one in (conflict.ours, conflict.theirs)
        ]
        rows = [[left, "│", right] for left, right in zip_longest(*columns)]
        yield from (strong(conflict.key), Table(["ours", "│", "theirs"], rows), "")


def _outcome(report: MergeReport, dry_run: bool) -> str:
    lines = [f"The history needed mending: {report.mended}."] if report.mended else []
    lines += [f"Both sides have {old}, so theirs is {new}." for old, new in report.renamed.items()]
    brought = f"{counted(len(report.replayed), 'revision')} and {counted(report.notes, 'note')}"
    if conflicts := len(report.conflicts):
        lines += [f"{counted(conflicts, 'conflict')}; nothing was written. Add --ours, --theirs or --take."]
    elif dry_run:
        lines += [f"Would replay {brought}. Nothing was written."]
    elif report.merged:
        moved = (f"  their revision {old} is now {new}" for old, new in report.replayed.items() if old != new)
        lines += [f"Replayed {brought}.", *moved, report.next_step]
    else:
        lines += ["The dataset needs no merging." + (f" It is staged. {report.next_step}" if report.stopped else "")]
    return "\n".join(lines)


@operation("dataset diff")
def diff(here: Context, reference: Annotated[str, Flag(metavar="REF")]) -> Answer[None]:
    """Describe, in Markdown, what has changed since this branch left REF."""
    found = diff_since(here.dataset, reference)
    return Answer(None, found.to_json(), [found.markdown().encode()])
