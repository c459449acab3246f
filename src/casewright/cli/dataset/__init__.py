"""`casewright dataset`: its verbs, gathered from the modules of this package."""

import click

from casewright.cli.dataset import branching, noting, reading, writing
from casewright.cli.invocation import Group, commands_in

dataset_command = Group(
    "dataset",
    help="Import, revise, follow and sample cases. With no verb, prints the status.",
    invoke_without_command=True,
    callback=click.pass_context(lambda ctx: None if ctx.invoked_subcommand else ctx.invoke(reading.status)),
    commands=commands_in(reading, writing, noting, branching),
)
