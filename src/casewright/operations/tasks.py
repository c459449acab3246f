"""Repository tasks: proposing and approving them, preparing their repositories, and running agents on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.calls.workspaces.repositories import OWN_ORIGIN
from casewright.files import git
from casewright.files.storage.files import rewrite
from casewright.operations.answers import Answer, Line, Passage, Status, Table, decided, strong
from casewright.operations.arguments import DryRun
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.spending import Cluster, Limits, experiment_forecast
from casewright.tasks import proposals, repository, safety
from casewright.tasks.results import TaskResults
from casewright.tasks.suites import SessionKind, SuiteStore, Task, touched
from casewright.tasks.trials import TaskOptions, TaskRun

Suites = Annotated[Path | None, Flag("[default: the setting, or your private data folder]", "DIR")]


@operation("task ls")
def ls(here: Context, suite: str | None = None, *, suites: Suites = None) -> Answer[None]:
    """List the suites and their tasks, proposed ones included."""
    store = SuiteStore.of(here.project, suites)
    found = [store.suite(suite)] if suite else store.suites()
    rows = [[one.name, *task.to_json().values()] for one in found for task in one.tasks]
    nothing = f"No task in {store.own}. `casewright task propose REPO COMMIT` drafts one."
    text = Table(["suite", "task", "state", "session"], rows) if rows else nothing
    return Answer(None, [one.to_json() for one in found], [text])


@operation("task propose")
def propose(
    here: Context,
    repo: Path,
    commit: str,
    *,
    suite: Annotated[str, Flag("Created if there is none.")] = proposals.DEFAULT_SUITE,
    session: SessionKind = "code-review",
    name: Annotated[str | None, Flag("[default: from the commit]", "TASK")] = None,
    suites: Suites = None,
) -> Answer[Task]:
    """Draft a task from a commit. It is listed, and never prepared or run until it is approved."""
    task = proposals.propose(SuiteStore.of(here.project, suites), repo, commit, suite=suite, session=session, name=name)
    told = f"Wrote {task.file}.\nEdit its criteria, then run `casewright task approve {suite} {task.name}`."
    return Answer(task, task.to_json() | {"suite": suite, "file": str(task.file)}, [told])


@operation("task approve")
def approve(
    here: Context,
    suite: str,
    task: str,
    *,
    undo: Annotated[bool, Flag("Make it a proposal again.")] = False,
    suites: Suites = None,
) -> Answer[None]:
    """Let a task be prepared and run. The rest of its file stays as it is."""
    changed = proposals.set_approval(SuiteStore.of(here.project, suites).suite(suite).task(task), approved=not undo)
    data = {"suite": suite, "name": task, "state": "proposed" if undo else "approved", "changed": changed}
    return Answer(None, data, [f"{task} is {'now' if changed else 'already'} {data['state']}."])


@operation("task touched")
def touched_by(
    here: Context,
    *paths: Annotated[str, Flag(metavar="PATH", is_path=True)],
    since: Annotated[str | None, Flag("Add what has changed since this branch left that commit.", "REF")] = None,
    suites: Suites = None,
) -> Answer[None]:
    """Name the suites that a change touches. Paths start at the top of the repository."""
    for path in filter(lambda path: Path(path).is_absolute(), paths):
        raise UsageError("is absolute", place=path, remedy="Give it from the top of the repository, as suites do.")
    changed = [*paths, *(git.paths_changed_since(here.directory, since) if since else ())]
    matches = touched(SuiteStore.of(here.project, suites).suites(), changed)
    text = Table(list(matches[0]), [list(one.values()) for one in matches]) if matches else "No suite is touched."
    return Answer(None, {"suites": sorted({one["suite"] for one in matches}), "matches": matches}, [text])


@operation("task prepare")
def prepare(
    here: Context, suite: str, task: str, folder: Annotated[Path, Flag(metavar="DEST")], *, suites: Suites = None
) -> Answer[Path]:
    """Build a verified repository with only the base's history, the staged change and the inputs."""
    repository.prepare(found := SuiteStore.of(here.project, suites).suite(suite).task(task), folder)
    origin = folder / OWN_ORIGIN
    data = {"repository": str(folder), "origin": str(origin) if origin.is_dir() else None}
    return Answer(folder, data, [f"Prepared and verified {folder}, at {found.manifest.base[:12]}."])


@operation("task verify")
def verify(here: Context, folder: Annotated[Path, Flag(metavar="DIR")], base: str) -> Answer[None]:
    """Compare every stored object with what BASE and the staged change reach. Exits with 1 on any finding."""
    findings = safety.verify(folder, base)
    verdict = strong(f"Not time-safe: {counted(len(findings), 'finding')}." if findings else "Time-safe.")
    data = {"safe": not findings, "findings": list(map(vars, findings))}
    text: list[Passage] = [verdict, *(Line(f"{one.kind}: {one}", "bad") for one in findings)]
    return Answer(None, data, text, Status.NO if findings else Status.DONE)


@operation("task run")
def run(
    here: Context,
    suite: str,
    *,
    options: TaskOptions,
    suites: Suites = None,
    cluster: Cluster = None,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[TaskResults | None]:
    """Run two agents on a suite's approved tasks. The exit code is the gate's decision."""
    plan = TaskRun.plan(here.project, SuiteStore.of(here.project, suites).suite(suite), options)
    if dry_run:
        return experiment_forecast(plan.experiment)
    task_results = TaskResults(*plan.carry_out(limits.call_options(here, cluster)))
    status = Status.of_decision(task_results.verdict.decision) if task_results.verdict else Status.UNFINISHED
    return Answer(task_results, task_results.to_json(), describe_results(task_results), status)


def describe_results(task_results: TaskResults) -> Iterator[Passage]:
    for summary, results in zip(task_results.summaries, (task_results.baseline, task_results.candidate), strict=True):
        yield f"{summary.run}: {summary.tally}. {results.run.header.arm.confinement}"
    yield from ("", Table(TaskResults.HEADER, (one.cells for one in task_results.tasks)), "")
    trials = [*task_results.baseline.trials, *task_results.candidate.trials]
    if task_results.verdict:
        yield decided(task_results.verdict.decision, task_results.verdict.reason)
    elif fault := next((one.error for one in trials if one.error), None):
        yield f"No verdict, since trials broke: {fault}\nThe same command tries them again."
    else:
        yield "No verdict yet. Grade the criteria in the workbench, then repeat this command."


def save_edited(file: Path, text: str) -> None:
    """Keep what the user wrote in their editor. It may be unreadable, which `task ls` then says."""
    rewrite(file, text)
