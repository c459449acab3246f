"""The `casewright` command: its verbs, loaded on demand, and how errors become exit codes."""

import gc
import os
import signal
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import takewhile

import click

from casewright.base.errors import CasewrightError, DataError, UnfinishedError, UsageError, as_ours
from casewright.base.version import VERSION
from casewright.cli.child_output import real_descriptors
from casewright.cli.commands import Topic, command_for
from casewright.cli.sections import FIRST_COMMANDS
from casewright.cli.terminal import Terminal, scrubbed_stderr
from casewright.operations.answers import Status
from casewright.operations.catalog import TOPICS, all_operations

OBJECTS_BETWEEN_COLLECTIONS = 20_000
# What only a terminal can do, with the module that holds it.
OWN = {
    "open": ("workbench", "Open the workbench."),
    "playground": ("workbench", "Edit a prompt beside its replies, and send the edit to the gate."),
    "completion": ("completion", "Print the script that completes commands in your shell."),
    "demo": ("demo", TOPICS["demo"][1]),
    "init": ("init", "Start a project, and go from your own file to a graded run."),
}


class Root(Topic):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys(["open", *TOPICS, *OWN]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in OWN:
            command: click.Command = getattr(import_module(f"casewright.cli.{OWN[cmd_name][0]}"), f"{cmd_name}_command")
            return command
        return command_for(cmd_name) if cmd_name in TOPICS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """A verb that is given without its topic is told the whole command."""
        word = args[0]
        if word not in self.list_commands(ctx) and not ctx.resilient_parsing:
            meant = [f"`casewright {one.name}`" for one in all_operations() if one.name.split()[1:] == [word]]
            if meant:
                ctx.fail(f"No such command {word!r}. Did you mean {' or '.join(meant)}?")
        return super().resolve_command(ctx, args)

    def summary_of(self, name: str) -> str:
        return (TOPICS | OWN)[name][1]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("What most people need"):
            formatter.write_dl(list(FIRST_COMMANDS.items()))
        super().format_commands(ctx, formatter)


@click.group(
    "casewright", cls=Root, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(VERSION, prog_name="casewright")
@click.pass_context
def root(ctx: click.Context) -> None:
    """Test LLM prompts, agents and skills, and test the tests.

    With no command, opens the workbench; without a terminal, prints the status.
    """
    here = ctx.ensure_object(Terminal)
    here.topic = ctx.invoked_subcommand
    if here.topic is None and here.is_interactive and not here.as_json:
        from casewright.cli.workbench import show_workbench

        show_workbench(here)
    elif here.topic is None:
        root.main(["dataset", "status"], "casewright", standalone_mode=False, obj=here)


def run_command(words: Sequence[str], *, owns_process: bool = False) -> int:
    with scrubbed_stderr():
        return _exit_code(words, Terminal(owns_process=owns_process))


def _exit_code(words: Sequence[str], here: Terminal) -> int:
    try:
        return int(root.main(list(words), "casewright", standalone_mode=False, obj=here) or Status.DONE)
    except click.ClickException as error:
        error.show()
        here.as_json |= "--json" in takewhile("--".__ne__, words)  # Parsing may have stopped before it.
        context = getattr(error, "ctx", None)
        remedy = f"`{context.command_path if context else 'casewright'} --help` lists what it takes."
        here.fail(UsageError(error.format_message(), remedy=remedy))
        return Status.BAD_INPUT
    except (click.Abort, KeyboardInterrupt):
        interrupted = UnfinishedError("interrupted", remedy="Run the same command again; what was finished is kept.")
        here.warn(f"Interrupted. {interrupted.remedy}")
        here.fail(interrupted)
        return Status.UNFINISHED
    except (CasewrightError, OSError) as error:
        here.warn(f"error: {as_ours(error)}")
        here.fail(as_ours(error))
        return _status_of(as_ours(error), here.topic)
    except Exception as error:  # noqa: BLE001 (a crash must not exit with 1, which is a verdict)
        if os.environ.get("CASEWRIGHT_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        remedy = "Please report it; CASEWRIGHT_DEBUG=1 shows the traceback."
        bug = CasewrightError(f"This is a bug in Casewright: {error!r}", remedy=remedy)
        here.warn(str(bug))
        here.fail(bug, "bug")
        return Status.BUG


def _status_of(error: CasewrightError, topic: str | None) -> Status:
    if error.is_verdict:
        return Status.NO
    if isinstance(error, UnfinishedError):
        return Status.UNFINISHED
    return Status.INVALID_DATA if isinstance(error, DataError) and topic == "dataset" else Status.BAD_INPUT


def _hang_up(number: int, _: object) -> None:
    """The terminal has gone. Writing to it would fail, and a second signal would cut the tidying short."""
    signal.signal(number, lambda *_: None)
    for stream in (0, 1, 2, *real_descriptors):
        with suppress(OSError):
            if stat.S_ISCHR(os.fstat(stream).st_mode):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    signal.raise_signal(signal.SIGINT)


def main() -> None:
    # Being told to end is handled like Ctrl-C, so that targets' processes end too.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        signal.signal(signal.SIGHUP, _hang_up)
    if "_CASEWRIGHT_COMPLETE" in os.environ:  # A shell is asking, and click answers with the classes registered there.
        import_module("casewright.cli.completion")
    # Little of what a command makes is garbage in a cycle, and Python's searches for it took a tenth of the time.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    sys.exit(run_command(sys.argv[1:], owns_process=True))
