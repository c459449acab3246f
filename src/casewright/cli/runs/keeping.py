"""The verbs that tidy runs: rename and remove."""

from dataclasses import asdict

import click

from casewright.base.text import counted
from casewright.cli.console import say
from casewright.cli.invocation import Command, Invocation, dry_run_option, pass_invocation
from casewright.runs.store.names import REMOVED, plan_removal, remove_runs, rename_run


@click.command(cls=Command)
@click.argument("name", metavar="RUN")
@click.argument("new", metavar="NEW")
@pass_invocation
def rename(here: Invocation, name: str, new: str) -> None:
    """Rename a run, here and in the notes that name it."""
    notes = rename_run(here.dataset, name, new)
    done = f"Renamed {name} to {new}" + (f", also in {counted(notes, 'note')}." if notes else ".")
    here.answer({"run": new, "was": name, "notes": notes}, lambda: say(done))


@click.command(cls=Command)
@click.argument("names", metavar="RUN...", nargs=-1, required=True)
@click.option("--force", is_flag=True, help="Even if people have graded it, or a suite rests on it.")
@dry_run_option
@pass_invocation
def remove(here: Invocation, names: tuple[str, ...], force: bool, dry_run: bool) -> None:
    """Delete runs with their outputs. Notes on the dataset's cases stay."""
    removals = plan_removal(here.dataset, names) if dry_run else remove_runs(here.dataset, names, force=force)

    def describe() -> None:
        for one in removals:
            kept = f" The cases keep {counted(one.notes, 'note')}, under {one.run}{REMOVED}." if one.notes else ""
            say("\n".join([f"{'This would remove' if dry_run else 'Removed'} {one.run}.{kept}", *one.losses]))

    here.answer({"removed": list(map(asdict, removals)), "dry_run": dry_run}, describe)
