"""The `casewright` command: its verbs, loaded on demand, and how errors become exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile

import click

from casewright.base.errors import CasewrightError, DataError, UnfinishedError, UsageError, as_ours
from casewright.base.version import VERSION
from casewright.cli.console import Exit, warn
from casewright.cli.invocation import Group, Invocation, pass_invocation

# Each verb's module and summary, so that `--help` imports none of them.
VERBS = {
    "open": ("workbench", "Open the workbench."),
    "demo": ("demo", "Create the example project and open it."),
    "init": ("setup", "Write casewright.toml."),
    "doctor": ("doctor", "Verify every stored file, and mend what can be."),
    "targets": ("setup", "List, add and remove what is evaluated."),
    "dataset": ("dataset", "Import, revise, follow and sample cases."),
    "run": ("run", "Run cases against a target."),
    "runs": ("runs", "Read and grade stored runs."),
    "prompt": ("prompt", "Iterate a prompt, and keep only what the evidence supports."),
    "skill": ("skill", "Write a skill's case set, and measure whether it triggers and helps."),
    "task": ("task", "Prepare time-safe repositories, and compare agents on them."),
    "schema": ("schemas", "Print the JSON Schema of a file that you write."),
    "completion": ("completion", "Print the script that completes commands in your shell."),
}


class Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        command: click.Command = getattr(import_module(f"casewright.cli.{VERBS[cmd_name][0]}"), f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in VERBS.items()])


@click.group(
    "casewright", cls=Root, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(VERSION, prog_name="casewright")
@pass_invocation
def root(here: Invocation) -> None:
    """Keep evaluation cases true to their sources, run them, and grade them line by line.

    With no command, opens the workbench; without a terminal, prints the status.
    """
    here.verb = click.get_current_context().invoked_subcommand
    if here.verb is None:
        from casewright.cli.workbench import open_or_describe

        open_or_describe(here)


def run_command(words: Sequence[str]) -> int:
    here = Invocation()
    try:
        return int(root.main(list(words), "casewright", standalone_mode=False, obj=here) or Exit.DONE)
    except click.ClickException as error:
        error.show()
        here.as_json |= "--json" in takewhile("--".__ne__, words)  # Parsing may have stopped before it.
        context = getattr(error, "ctx", None)
        remedy = f"`{context.command_path if context else 'casewright'} --help` lists what it takes."
        here.fail(UsageError(error.format_message(), remedy=remedy))
        return Exit.BAD_INPUT
    except (click.Abort, KeyboardInterrupt):
        warn("Interrupted.")
        here.fail(UnfinishedError("interrupted", remedy="Run the command again."))
        return Exit.UNFINISHED
    except (CasewrightError, OSError) as error:
        warn(f"error: {as_ours(error)}")
        here.fail(as_ours(error))
        if isinstance(error, UnfinishedError | OSError):
            return Exit.UNFINISHED
        return Exit.INVALID_DATA if isinstance(error, DataError) and here.verb == "dataset" else Exit.BAD_INPUT
    except Exception as error:  # noqa: BLE001 (a crash must not exit with 1, which is a verdict)
        if os.environ.get("CASEWRIGHT_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        remedy = "Please report it; CASEWRIGHT_DEBUG=1 shows the traceback."
        bug = CasewrightError(f"This is a bug in Casewright: {error!r}", remedy=remedy)
        warn(str(bug))
        here.fail(bug, "bug")
        return Exit.BUG


def main() -> None:
    # Being told to end is handled like Ctrl-C, so that targets' processes end too.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Cases and results are many and long-lived, so the usual pace of collection would mostly find nothing.
    gc.set_threshold(500_000, 50, 100)
    if "_CASEWRIGHT_COMPLETE" in os.environ:  # A shell is asking, and click answers with the classes registered there.
        import_module("casewright.cli.completion")
    status = run_command(sys.argv[1:])
    gc.freeze()  # Spares the interpreter a last collection as it ends.
    sys.exit(status)
