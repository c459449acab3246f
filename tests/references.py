"""`python -m tests.references` writes all that is made from the code. With `code`, it leaves docs/ alone."""

import string
import sys
from importlib import import_module
from itertools import groupby
from pathlib import Path

import click
from textual.keys import format_key

from casewright.cli.main import root
from casewright.tui import app  # noqa: F401 (declares the shell's keys)
from casewright.tui.keys import DECLARED, keys_of, scope
from casewright.tui.panes import PANES
from tests import generated_code

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "Made from the code by `just references`."
SCOPES = {"app": "The workbench", "pane": "Every pane", "move": "Moving"}


def _spelt(keys):
    symbols = (shown if (shown := format_key(one)) in string.punctuation else one for one in keys)
    return " ".join(f"`{one}`".replace("|", r"\|") for one in symbols)


def keys():
    import_module("casewright.tui.forms.drafts")
    for pane in PANES:
        pane.load()
    titles = (
        SCOPES
        | {pane.name: pane.name.title() for pane in PANES}
        | {"pair": "Choosing between two replies", "dispute": "Disagreements", "drafts": "Reviewing drafts"}
        | {
            "coverage": "A prompt's coverage",
            "playground": "The playground",
            "blame": "Blame",
            "document": "A document and its cases",
            "promotion": "A new case's preview",
        }
        | {"conversation": "Conversations", "form": "Forms", "picker": "Lists to pick from", "merge": "Merge conflicts"}
    )
    order = list(titles)
    names = sorted((name for name in DECLARED if scope(name) in titles), key=lambda name: order.index(scope(name)))
    lines = ["# Keys", "", f"{NOTICE} The name is the one to [remap](workbench.md#settings)."]
    for group, members in groupby(names, scope):
        lines += ["", f"## {titles[group]}", "", "| Key | Does | Name |", "|---|---|---|"]
        for name in members:
            lines.append(f"| {_spelt(keys_of(name, {}))} | {DECLARED[name].tooltip} | `{name}` |")
    return "\n".join(lines) + "\n"


def _help_pages(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=110, max_content_width=110, **root.context_settings)
    if parent is None or not isinstance(command, click.Group):
        shared = ("-C,", "--json ", "--help ", "-h,") if parent else ()
        rows = [row for row in command.get_help(context).split("\n") if not row.strip().startswith(shared)]
        yield f"## {context.command_path}\n\n```text\n" + "\n".join(rows).removesuffix("\n\nOptions:") + "\n```"
    for verb in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _help_pages(command.get_command(context, verb), verb, context)


def commands():
    shared = "All take `-C DIR` and `--json`; [scripting](reference/scripting.md) has the exit codes."
    opening = f"# Commands\n\n{NOTICE} {shared}"
    return "\n\n".join([opening, *_help_pages(root, "casewright")]) + "\n"


PAGES = {"keys.md": keys, "commands.md": commands}

if __name__ == "__main__":
    generated_code.write()
    for page, write in PAGES.items() if sys.argv[1:] != ["code"] else ():
        (DOCS / page).write_text(write(), encoding="utf-8")
