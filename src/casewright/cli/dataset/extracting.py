"""`dataset extract`."""

from typing import Any

import click

from casewright.base.text import counted
from casewright.cli.console import Exit, progress_bar, say
from casewright.cli.invocation import Command, Invocation, dry_run_option, pass_invocation, spending_options


@click.command(cls=Command)
@click.argument("file")
@click.option("--with", "target", metavar="TARGET", help="The model that reads it.")
@click.option("-o", "--out", metavar="FILE", help="[default: proposals/NAME.json]")
@click.option(
    "--part-size", type=click.IntRange(200), default=12_000, metavar="CHARS", help="The most to send at once."
)
@spending_options
@dry_run_option
@pass_invocation
def extract(here: Invocation, /, file: str, target: str | None, out: str | None, part_size: int, **flags: Any) -> Exit:
    """Have a model draft a proposal from a source of any shape, for you to review and apply."""
    from casewright.runs.engine.budget import Budget
    from casewright.runs.extraction import plan_extraction

    extraction = plan_extraction(here.dataset, here.path(file), target, here.path(out) if out else None, part_size)
    if flags["dry_run"]:
        calls = len(extraction.parts)
        here.answer({"dry_run": True, "calls": calls}, lambda: say(f"This would make {counted(calls, 'call')}."))
        return Exit.DONE
    budget = Budget(flags["max_calls"], flags["max_cost"])
    with progress_bar("Reading") as progress:
        found = extraction.run(
            concurrency=flags["concurrency"], use_cache=not flags["no_cache"], budget=budget, progress=progress
        )
    here.answer(found, lambda: _describe(found))
    return Exit.UNFINISHED if found["unread"] else Exit.DONE


def _describe(found: dict[str, Any]) -> None:
    for one in found["rejected"]:
        what = f"the line {one['line']!r} of" if one["line"] else "the case"
        say(f"Rejected {what} {one['input']!r}: {one['why']}", colour="yellow")
    for one in found["unread"]:
        say(f"Part {one['part']} of {found['parts']} was not read: {one['why']}", colour="red")
    if found["proposal"]:
        say(f"Drafted {counted(found['cases'], 'case')} from {counted(found['parts'], 'part')}. Read them, then:")
        say(f"casewright dataset apply {found['proposal']} --partial --dry-run")
