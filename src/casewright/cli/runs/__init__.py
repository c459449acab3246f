"""`casewright runs`: its verbs, gathered from the modules of this package."""

from casewright.cli.invocation import Group, commands_in
from casewright.cli.runs import comparing, grading, keeping, reading, reporting

runs_command = Group(
    "runs",
    help="Read, grade and compare stored runs.",
    commands=commands_in(reading, grading, comparing, reporting, keeping),
)
