"""`casewright schema`."""

from pkgutil import resolve_name

import click
from pydantic import TypeAdapter

from casewright.base.formats.documents import pretty
from casewright.cli.console import emit
from casewright.cli.invocation import Command

MODELS = {
    "settings": "casewright.base.settings:Settings",
    "proposal": "casewright.dataset.revisions.proposals:Proposal",
    "prompt-suite": "casewright.prompts.suite:PromptSuite",
    "task-suite": "casewright.tasks.manifests:SuiteManifest",
    "task": "casewright.tasks.manifests:TaskManifest",
}


@click.command("schema", cls=Command)
@click.argument("name", type=click.Choice(list(MODELS)))
def schema_command(name: str) -> None:
    """Print the JSON Schema of casewright.toml, a proposal, suite.yaml, suite.toml or task.toml."""
    schema = TypeAdapter(resolve_name(MODELS[name])).json_schema()
    emit(pretty({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2))
