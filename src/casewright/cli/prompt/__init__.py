"""`casewright prompt`: its verbs, gathered from the modules of this package."""

from casewright.cli.invocation import Group, commands_in
from casewright.cli.prompt import iterating, rail, reading, starting

prompt_command = Group(
    "prompt",
    help="Iterate a prompt, and keep only what the evidence supports. DIR is a folder, or a name under prompts/.",
    commands=commands_in(starting, iterating, reading, rail),
)
