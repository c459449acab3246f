"""`casewright dataset`: its verbs, gathered from the modules of this package."""

import click

from casewright.cli.dataset import drifting, importing, noting, reading, sampling, writing
from casewright.cli.invocation import Group

dataset_command = Group(
    "dataset",
    help="Import, revise, follow and sample cases. With no verb, prints the status.",
    invoke_without_command=True,
    callback=click.pass_context(lambda ctx: None if ctx.invoked_subcommand else ctx.invoke(reading.status)),
    commands=[
        command
        for module in (reading, importing, writing, drifting, noting, sampling)
        for command in vars(module).values()
        if isinstance(command, click.Command)
    ],
)
