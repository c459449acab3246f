"""The verbs that read a workdir: diagnose, log, diff, best, reveal and deliver."""

import click

from casewright.base.errors import UsageError
from casewright.base.formats.diffs import diff_text
from casewright.base.storage.files import read_text
from casewright.base.text import counted, one_line
from casewright.cli.console import Exit, has_terminal, say, say_diff, some, table, warn
from casewright.cli.invocation import Command, Invocation, pass_invocation
from casewright.cli.prompt.shared import folder_argument, open_workdir, percent
from casewright.prompts.delivery import Delivery, live_prompt, reveal, update_live_prompt
from casewright.prompts.diagnosis import Shortfall, diagnose
from casewright.prompts.freeze import dataset_moves
from casewright.prompts.standing import Standing

MAX_FAILURES_LISTED = 10


def _say_failures(shortfalls: list[Shortfall], most: int = MAX_FAILURES_LISTED) -> None:
    for shortfall in shortfalls[:most]:
        trials = f" (trials: {' '.join(f'{score:g}' for score in shortfall.trials)})" if shortfall.flips else ""
        say(f"\n{shortfall.score:.2f}  {shortfall.case}{trials}", colour="red")
        fields = [("input", shortfall.input), ("output", shortfall.output), ("expected", shortfall.expected)]
        for name, text in [*fields, *(("failed", fault) for fault in shortfall.faults)]:
            if text:
                say(f"  {name:<10}{one_line(text, 300)}")
    if shortfalls[most:]:
        say(f"\nand {len(shortfalls) - most:,} more")


@click.command("diagnose", cls=Command)
@folder_argument
@click.option("--version", metavar="vN", help="[default: the best]")
@click.option("-n", "--count", type=click.IntRange(1), default=MAX_FAILURES_LISTED, show_default=True)
@pass_invocation
def diagnose_(here: Invocation, folder: str, version: str | None, count: int) -> None:
    """Show the lowest train cases, and those that flip between trials. Of test, only the total."""
    found = diagnose(workdir := open_workdir(here, folder), version)
    for warning in dataset_moves(workdir):
        warn(warning)

    def describe() -> None:
        scores = f"train {percent(found.row.train)}, test {percent(found.row.test_score)}"
        say(
            f"{found.row.version}: {scores}; {counted(len(found.failures), 'train case')} short of full marks",
            bold=True,
        )
        _say_failures(found.failures, count)
        if flipping := [shortfall.case for shortfall in found.failures if shortfall.flips]:
            say(f"\n{len(flipping):,} flip between trials: {some(flipping)}")

    here.answer(found.to_json(count), describe)


@click.command(cls=Command)
@folder_argument
@pass_invocation
def log(here: Invocation, folder: str) -> None:
    """List the versions with their scores and decisions, and say where the loop stands."""
    workdir = open_workdir(here, folder)
    registry, standing = workdir.registry, Standing.of(workdir)
    for warning in (*registry.warnings, *dataset_moves(workdir)):
        warn(warning)

    def describe() -> None:
        rows = (
            [
                row.version + " *" * (row is registry.best),
                (row.event or row.decision).upper(),
                percent(row.train),
                percent(row.test_score),
                one_line(row.hypothesis or "", 70),
            ]
            for row in registry.rows
        )
        say(table(["version", "decision", "train", "test", "hypothesis"], rows))
        say("\n".join([f"The holdout has been consulted {counted(registry.holdout_looks, 'time')}.", *standing.advice]))

    here.answer({"versions": [row.to_json() for row in registry.rows]} | standing.to_json(), describe)


@click.command(cls=Command)
@folder_argument
@click.argument("versions", metavar="[[OLD] NEW]", nargs=-1)
@pass_invocation
def diff(here: Invocation, folder: str, versions: tuple[str, ...]) -> None:
    """Show what changed between two versions; by default, from the latest one's parent to it."""
    workdir = open_workdir(here, folder)
    if len(versions) > 2:
        raise UsageError("a diff is between two versions", remedy="Name one or two.")
    best, parents = workdir.best(), {row.version: row.parent for row in workdir.registry.versions}
    new = versions[-1] if versions else workdir.registry.era[-1].version
    old = versions[0] if versions[1:] else parents.get(new, best.version) or new
    text = diff_text(*(read_text(workdir.path_of(version)).rstrip("\n") for version in (old, new)))
    here.answer({"from": old, "to": new, "diff": text}, lambda: say_diff(f"{old} → {new}\n{text or 'No difference.'}"))


@click.command(cls=Command)
@folder_argument
@pass_invocation
def best(here: Invocation, folder: str) -> None:
    """Name the best version: the last that the gate kept."""
    workdir = open_workdir(here, folder)
    row = workdir.best()
    path = workdir.path_of(row.version)
    data = {"version": row.version, "prompt": str(path), "train": row.train, "test": row.test_score}
    here.answer(data, lambda: say(f"{row.version}  train {percent(row.train)}  test {percent(row.test_score)}  {path}"))


@click.command("reveal", cls=Command)
@folder_argument
@pass_invocation
def reveal_(here: Invocation, folder: str) -> None:
    """Open the holdout's outputs and results. The registry records it, and the holdout is then spent."""
    delivery = reveal(open_workdir(here, folder))

    def describe() -> None:
        say(
            f"Revealed: {delivery.best.version} fails {counted(len(delivery.failures['test']), 'test case')}.",
            bold=True,
        )
        _say_failures(delivery.failures["test"], most=len(delivery.failures["test"]))

    here.answer(delivery.to_json(), describe)


@click.command(cls=Command)
@folder_argument
@click.option("--to", metavar="FILE", help="The live prompt to update. [default: the one given to `init`]")
@click.option("--yes", is_flag=True, help="Update it without being asked.")
@pass_invocation
def deliver(here: Invocation, folder: str, to: str | None, yes: bool) -> Exit:
    """Hand over the best prompt with its scores, its remaining failures and the log. This reveals the holdout.

    Exits with 1 if the prompt contains a case's wording.
    """
    workdir = open_workdir(here, folder)
    delivery = reveal(workdir, "deliver")
    if not here.as_json:
        _describe_delivery(delivery)
    live = here.path(to) if to else live_prompt(workdir)
    updated = live is not None and (yes or (has_terminal() and click.confirm(f"Replace {live}?", err=True)))
    if live:
        warn(update_live_prompt(workdir, live) if updated else f"{live} is as it was; --yes replaces it.")
    here.answer(delivery.to_json() | {"updated": str(live) if updated else None}, lambda: None)
    return Exit.NO if delivery.leaks else Exit.DONE


def _describe_delivery(delivery: Delivery) -> None:
    facts = delivery.to_json()
    looks = counted(facts["holdout_looks"], "look")
    say(f"1. The winning prompt is {facts['version']}: {facts['prompt']}", bold=True)
    say(
        f"2. Train {percent(facts['train'])}, test {percent(facts['test'])} ({looks} at the holdout).",
        bold=True,
    )
    for split, shortfalls in delivery.failures.items():
        say(f"   Still failing on {split}: {some([shortfall.case for shortfall in shortfalls]) or 'none'}")
    say(f"3. It contains {'the wording of these cases:' if delivery.leaks else 'no train or test case.'}", bold=True)
    for leak in delivery.leaks:
        say(f"   {leak}", colour="red")
    say(f"4. The record: {facts['log']} and {facts['registry']}", bold=True)
