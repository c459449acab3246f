"""`casewright task`."""

from pathlib import Path
from typing import Any, get_args

import click

from casewright.base import git
from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.cli.console import Exit, exit_for, say, say_decision, table, warn
from casewright.cli.executing import controls_from, print_most_calls
from casewright.cli.invocation import (
    Group,
    Invocation,
    cluster_option,
    dry_run_option,
    pass_invocation,
    spending_options,
)
from casewright.runs.engine.repositories import OWN_ORIGIN
from casewright.tasks import proposals, repository, safety
from casewright.tasks.manifests import SessionKind
from casewright.tasks.standings import Standings
from casewright.tasks.suites import Shelf, touched
from casewright.tasks.trials import TaskOptions, TaskRun

suites_option = click.option("--suites", metavar="DIR", help="[default: the setting, or your private data folder]")


def _shelf(here: Invocation, given: str | None) -> Shelf:
    return Shelf.of(here.project, here.path(given) if given else None)


@click.group("task", cls=Group)
def task_command() -> None:
    """Prepare time-safe repositories, and compare agents on them."""


@task_command.command()
@click.argument("name", metavar="[SUITE]", required=False)
@suites_option
@pass_invocation
def ls(here: Invocation, name: str | None, suites: str | None) -> None:
    """List the suites and their tasks, proposed ones included."""
    shelf = _shelf(here, suites)
    found = [shelf.suite(name)] if name else shelf.suites()
    rows = [[suite.name, *task.to_json().values()] for suite in found for task in suite.tasks]
    nothing = f"No task in {shelf.own}. `casewright task propose REPO COMMIT` drafts one."
    data = [suite.to_json() for suite in found]
    here.answer(data, lambda: say(table(["suite", "task", "state", "session"], rows) if rows else nothing))


@task_command.command()
@click.argument("repository", metavar="REPO")
@click.argument("commit")
@click.option("--suite", default=proposals.DEFAULT_SUITE, show_default=True, help="Created if there is none.")
@click.option("--session", type=click.Choice(get_args(SessionKind)), default="code-review", show_default=True)
@click.option("--name", metavar="TASK", help="[default: from the commit]")
@suites_option
@pass_invocation
def propose(here: Invocation, /, repository: str, commit: str, suites: str | None, **flags: Any) -> None:
    """Draft a task from a commit. It is listed, and never prepared or run until it is approved."""
    task = proposals.propose(_shelf(here, suites), here.path(repository), commit, **flags)
    told = f"Wrote {task.file}.\nEdit its criteria, then run `casewright task approve {flags['suite']} {task.name}`."
    here.answer(task.to_json() | {"suite": flags["suite"], "file": str(task.file)}, lambda: say(told))


@task_command.command()
@click.argument("suite")
@click.argument("name", metavar="TASK")
@click.option("--undo", is_flag=True, help="Make it a proposal again.")
@suites_option
@pass_invocation
def approve(here: Invocation, suite: str, name: str, undo: bool, suites: str | None) -> None:
    """Let a task be prepared and run. The rest of its file stays as it is."""
    changed = proposals.set_approval(_shelf(here, suites).suite(suite).task(name), approved=not undo)
    data = {"suite": suite, "name": name, "state": "proposed" if undo else "approved", "changed": changed}
    here.answer(data, lambda: say(f"{name} is {'now' if changed else 'already'} {data['state']}."))


@task_command.command("touched")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--since", metavar="REF", help="Add what has changed since this branch left that commit.")
@suites_option
@pass_invocation
def touched_(here: Invocation, paths: tuple[str, ...], since: str | None, suites: str | None) -> None:
    """Name the suites that a change touches. Paths start at the top of the repository."""
    for path in filter(lambda path: Path(path).is_absolute(), paths):
        raise UsageError("is absolute", place=path, remedy="Give it from the top of the repository, as suites do.")
    changed = [*paths, *(git.paths_changed_since(here.directory, since) if since else ())]
    matches = [vars(one) for one in touched(_shelf(here, suites).suites(), changed)]
    shown = table(list(matches[0]), [list(one.values()) for one in matches]) if matches else "No suite is touched."
    here.answer({"suites": sorted({one["suite"] for one in matches}), "matches": matches}, lambda: say(shown))


@task_command.command()
@click.argument("suite")
@click.argument("name", metavar="TASK")
@click.argument("destination", metavar="DEST")
@suites_option
@pass_invocation
def prepare(here: Invocation, suite: str, name: str, destination: str, suites: str | None) -> Exit:
    """Build a verified repository with only the base's history, the staged change and the inputs."""
    task, folder = _shelf(here, suites).suite(suite).task(name), here.path(destination)
    try:
        repository.prepare(task, folder)
    except repository.UnsafeRepositoryError as error:
        warn(f"error: {error}")
        here.fail(error)
        return Exit.NO
    origin = folder / OWN_ORIGIN
    data = {"repository": str(folder), "origin": str(origin) if origin.is_dir() else None}
    here.answer(data, lambda: say(f"Prepared and verified {folder}, at {task.manifest.base[:12]}."))
    return Exit.DONE


@task_command.command()
@click.argument("folder", metavar="DIR")
@click.argument("base")
@pass_invocation
def verify(here: Invocation, folder: str, base: str) -> Exit:
    """Compare every stored object with what BASE and the staged change reach. Exits with 1 on any finding."""
    findings = safety.verify(here.path(folder), base)

    def describe() -> None:
        for finding in findings:
            say(f"{finding.kind}: {finding}")
        say(f"Not time-safe: {counted(len(findings), 'finding')}." if findings else "Time-safe.", bold=True)

    here.answer({"safe": not findings, "findings": list(map(vars, findings))}, describe)
    return Exit.NO if findings else Exit.DONE


@task_command.command()
@click.argument("suite")
@click.option("--baseline", required=True, metavar="ARM", help="A command target, or TARGET:PROMPT_FILE.")
@click.option("--candidate", required=True, metavar="ARM")
@click.option("--judge", metavar="NAME", help="Grades the written criteria. Without one, a person does.")
@click.option("--trials", type=click.IntRange(1), metavar="K", help="[default: the suite's trials_per_arm]")
@click.option("--task", "only", multiple=True, metavar="TASK", help="[default: every approved task]")
@click.option("--name", metavar="RUN", help="The runs are RUN-baseline and RUN-candidate.")
@suites_option
@spending_options
@cluster_option
@dry_run_option
@pass_invocation
def run(here: Invocation, /, suite: str, **flags: Any) -> Exit:
    """Run two agents on a suite's approved tasks. They are not sandboxed. The exit code is the gate's decision."""
    options = TaskOptions(*(flags[name] for name in ("baseline", "candidate", "judge", "trials", "only", "name")))
    plan = TaskRun.plan(here.project, _shelf(here, flags["suites"]).suite(suite), options)
    if flags["dry_run"]:
        return print_most_calls(here, plan.experiment.calls)
    with controls_from(flags) as controls:
        standings = Standings(*plan.carry_out(controls))
    here.answer(standings.to_json(), lambda: _describe(standings))
    return exit_for(standings.verdict.decision) if standings.verdict else Exit.UNFINISHED


def _describe(standings: Standings) -> None:
    for summary in standings.summaries:
        say(f"{summary.run}: {summary.tally}")
    say("\n" + table(Standings.HEADER, (one.cells for one in standings.tasks)) + "\n")
    trials = [*standings.baseline.trials, *standings.candidate.trials]
    if standings.verdict:
        say_decision(standings.verdict.decision, standings.verdict.reason)
    elif fault := next((one.error for one in trials if one.error), None):
        say(f"No verdict, since trials broke: {fault}\nThe same command tries them again.")
    else:
        say("No verdict yet. Grade the criteria in the workbench, then repeat this command.")
