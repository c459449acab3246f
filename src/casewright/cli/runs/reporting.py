"""`runs report`."""

import click

from casewright.cli.console import emit, say
from casewright.cli.invocation import Command, Invocation, pass_invocation
from casewright.dataset.store.outputs import write_output
from casewright.runs.reports import FORMATS, RunReport, format_of
from casewright.runs.store.records import open_run


@click.command(cls=Command)
@click.argument("name", metavar="RUN")
@click.option("--format", "format_", type=click.Choice([*FORMATS, "md"]), help="[default: by -o, else markdown]")
@click.option("-o", "--out", metavar="FILE", help="Write here instead of to stdout.")
@click.option("--against", metavar="RUN", help="Add a comparison with this earlier run.")
@pass_invocation
def report(here: Invocation, name: str, format_: str | None, out: str | None, against: str | None) -> None:
    """Write a run as Markdown, JUnit XML, CSV, or one HTML page with charts and a filter."""
    path = here.path(out) if out else None
    chosen = format_of(path) if path and not format_ else format_ if format_ in FORMATS else "markdown"
    text = FORMATS[chosen](RunReport.of(open_run(here.project, name), against))
    if path:
        write_output(here.dataset, path, text)
        here.answer({"run": name, "format": chosen, "file": str(path)}, lambda: say(f"Wrote {path}."))
    else:
        here.answer({"run": name, "format": chosen, "report": text}, lambda: emit(text.encode()))
