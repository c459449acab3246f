"""`casewright doctor`."""

import click

from casewright.base.text import counted
from casewright.cli.console import Exit, say
from casewright.cli.invocation import Command, Invocation, pass_invocation
from casewright.doctor.checkup import Checkup, check_up
from casewright.doctor.problems import KEPT

MAX_LISTED = 50


@click.command("doctor", cls=Command)
@click.option("--repair", is_flag=True, help=f"Adopt or mend what it finds. What is replaced is kept in {KEPT}/.")
@pass_invocation
def doctor_command(here: Invocation, repair: bool) -> Exit:
    """Verify every stored file, and the targets' settings. Calls no target. Exits with 1 while a problem remains."""
    found = check_up(here.project, repair=repair)
    here.answer(found.to_json(), lambda: _describe(here, found, repair))
    return Exit.NO if found.problems else Exit.DONE


def _describe(here: Invocation, found: Checkup, repair: bool) -> None:
    kinds = ("✓ mended", "Done: ", found.repaired, "green"), ("✗", "", found.problems, "red")
    for mark, done, problems, colour in kinds:
        for one in problems[:MAX_LISTED]:
            say(f"{mark} {one.place.removeprefix(f'{here.project.root}/')}: {one.cause}", colour=colour)
            say(f"    {done}{one.remedy}")
    mendable = 0 if repair else sum(one.mend is not None for one in found.problems)
    offer = f"; --repair mends {mendable:,}, and then looks further" if mendable else ""
    say(f"{counted(len(found.problems), 'problem')}{offer}." if found.problems else "No problem found.", bold=True)
