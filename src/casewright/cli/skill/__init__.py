"""`casewright skill`: its verbs, gathered from the modules of this package."""

from casewright.cli.invocation import Group, commands_in
from casewright.cli.skill import helping, mining, routing, writing

skill_command = Group(
    "skill",
    help="Write a skill's case set, and measure whether it triggers and whether it helps.",
    commands=commands_in(writing, mining, routing, helping),
)
