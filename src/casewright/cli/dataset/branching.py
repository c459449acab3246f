"""The verbs about git branches: merge and diff."""

import shutil
import textwrap
from itertools import zip_longest
from typing import TYPE_CHECKING

import click

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.cli.console import Exit, emit, say, table
from casewright.cli.invocation import Command, Invocation, dry_run_option, pairs, pass_invocation

if TYPE_CHECKING:
    from casewright.dataset.merge.cases import Choice
    from casewright.dataset.merge.result import MergeReport

SIDES: "dict[str, Choice]" = {"ours": "ours", "theirs": "theirs"}


@click.command(cls=Command)
@click.option(
    "--ours", is_flag=True, help="Settle conflicts for the branch that is checked out; in a rebase, upstream."
)
@click.option("--theirs", is_flag=True, help="Settle them for the other.")
@click.option("--take", multiple=True, metavar="KEY=SIDE", help="Settle one, as in refund-late:rubric/r2=theirs.")
@dry_run_option
@pass_invocation
def merge(here: Invocation, ours: bool, theirs: bool, take: tuple[str, ...], dry_run: bool) -> Exit:
    """Finish a git merge, rebase, cherry-pick, revert or stash pop. Exits with 1 while a conflict is unsettled."""
    from casewright.runs.store.namesakes import merge_project

    taken = pairs(take, "--take", "KEY=ours or KEY=theirs")
    if (ours and theirs) or set(taken.values()) - set(SIDES):
        raise UsageError(
            "a conflict goes to one side", remedy="Give --ours or --theirs, and --take KEY=ours or =theirs."
        )
    prefer = SIDES.get("ours" if ours else "theirs" if theirs else "")
    report = merge_project(
        here.dataset, prefer=prefer, take={key: SIDES[one] for key, one in taken.items()}, dry_run=dry_run
    )
    here.answer(report.to_json(), lambda: _describe(report, dry_run))
    return Exit.NO if report.conflicts else Exit.DONE


def _describe(report: "MergeReport", dry_run: bool) -> None:
    width = min(56, shutil.get_terminal_size().columns // 2 - 3)
    for conflict in report.conflicts:
        columns = [
            [*textwrap.wrap(one.text, width), *textwrap.wrap(f"({one.change.why} · {one.change.by})", width)]
            for one in (conflict.ours, conflict.theirs)
        ]
        say(conflict.key, bold=True)
        say(table(["ours", "│", "theirs"], ([left, "│", right] for left, right in zip_longest(*columns))) + "\n")
    brought = f"{counted(len(report.replayed), 'revision')} and {counted(report.notes, 'note')}"
    for remark in report.remarks:
        say(remark)
    if report.conflicts:
        say(f"{counted(len(report.conflicts), 'conflict')}; nothing was written. Add --ours, --theirs or --take.")
    elif dry_run:
        say(f"Would replay {brought}. Nothing was written.")
    elif report.merged:
        numbers = "".join(
            f"\n  their revision {old} is now {new}" for old, new in report.replayed.items() if old != new
        )
        say(f"Replayed {brought}.{numbers}\n{report.next_step}")
    else:
        say("The dataset needs no merging." + (f" It is staged. {report.next_step}" if report.stopped else ""))


@click.command(cls=Command)
@click.argument("reference", metavar="REF")
@pass_invocation
def diff(here: Invocation, reference: str) -> None:
    """Describe, in Markdown, what has changed since this branch left REF."""
    from casewright.dataset.merge.branch_diff import diff_since

    found = diff_since(here.dataset, reference)
    here.answer(found.to_json(), lambda: emit(found.markdown().encode()))
