"""What a workdir shows of its versions, and handing over the best."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.base.text import percent as as_percent
from casewright.dataset.samples.filters import Filters
from casewright.files.formats.diffs import diff_text
from casewright.files.storage.files import read_text, rewrite
from casewright.gate.evidence import Split
from casewright.gate.tuning import ERROR_BUDGET
from casewright.operations.answers import Answer, Line, Passage, Status, Table, diff_lines, some, strong
from casewright.operations.arguments import DryRun, TrialCount
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.pages import Page, write_page
from casewright.operations.prompts.files import ColumnMap, cases_in
from casewright.operations.prompts.forecast import likely_calls, suite_calls
from casewright.operations.spending import Limits, exactly, likely
from casewright.prompts.leaks import Leak
from casewright.prompts.suites.folder import SuiteFolder, keep_aside, workdir_folder
from casewright.prompts.suites.freeze import cautions, require_frozen
from casewright.prompts.suites.live_prompt import note_delivery, text_to_deliver, unmeasured_text
from casewright.prompts.suites.registry import BASELINE_TRIALS, RegistryRow
from casewright.prompts.suites.suite import SPLITS
from casewright.prompts.tuning.final_gain import UNSEEN_CASES, Audit, Gain
from casewright.prompts.tuning.journal import open_holdout
from casewright.prompts.tuning.measurements import FailedCase, SuiteRuns, failed_cases
from casewright.prompts.tuning.new_failures import newly_failing
from casewright.prompts.tuning.rounds import most_calls

Folder = Annotated[str, Flag(metavar="DIR")]


def workdir_at(here: Context, folder: str, *, cautioned: bool = False) -> SuiteFolder:
    workdir = SuiteFolder(workdir_folder(here.project, folder, here.directory), here.project)
    for caution in cautions(workdir) if cautioned else ():
        here.warn(caution)
    return workdir


def estimate(workdir: SuiteFolder, most: int, usual: int | None = None) -> Answer[None]:
    """The answer to a dry run. `most` is a call for each trial, and its judge's. A gate needs fewer."""
    calls = suite_calls(workdir, most if usual is None else usual)
    return likely(calls, most)


def estimate_fixed(workdir: SuiteFolder, calls: int) -> Answer[None]:
    """Of work that no gate cuts short."""
    return exactly(suite_calls(workdir, calls))


def estimate_round(workdir: SuiteFolder) -> Answer[None]:
    """Of one edit sent to the gate."""
    return estimate(workdir, most_calls(workdir), likely_calls(workdir))


def percent(score: float | None) -> str:
    return "–" if score is None else as_percent(score, 1)


def _totals(row: RegistryRow) -> dict[str, Any]:
    return {"version": row.version, "train": row.train, "test": row.test_score}


def _describe_failures(failures: list[FailedCase], most: int) -> Iterator[Passage]:
    for failed_case in failures[:most]:
        trials = f" (trials: {' '.join(f'{score:g}' for score in failed_case.trials)})" if failed_case.flips else ""
        yield Line(f"\n{failed_case.score:.2f}  {failed_case.case}{trials}", "bad")
        fields = [("input", failed_case.asked), ("output", failed_case.output), ("expected", failed_case.expected)]
        fields += [("failed", fault) for fault in failed_case.faults]
        yield from (f"  {name:<10}{one_line(text, 300)}" for name, text in fields if text)
    if failures[most:]:
        yield f"\nand {len(failures) - most:,} more"


@operation("prompt diagnose")
def diagnose(
    here: Context,
    folder: Folder,
    *,
    version: Annotated[str | None, Flag("[default: the best]", "vN")] = None,
    count: Annotated[int, Flag("How many cases.", names="-n --count", least=1)] = 10,
) -> Answer[str | None]:
    """Show the lowest train cases, and those that flip between trials. Of test, only the total."""
    workdir = workdir_at(here, folder, cautioned=True)
    if not (row := {one.version: one for one in workdir.registry.versions}.get(version) if version else workdir.best()):
        remedy = f"`casewright prompt log {workdir.label}` lists those that have."
        raise UsageError(f"{version} has not been measured", remedy=remedy)
    failures, measured = failed_cases(workdir, row), SuiteRuns(workdir).stored(row, "train")
    run, flipping = measured.results.run.name if measured else None, [one.case for one in failures if one.flips]
    scores = f"train {percent(row.train)}, test {percent(row.test_score)}"
    headline = strong(f"{row.version}: {scores}; {counted(len(failures), 'train case')} short of full marks")
    flips = [f"\n{len(flipping):,} flip between trials: {some(flipping)}"] if flipping else []
    data = _totals(row) | {"run": run, "lowest": list(map(asdict, failures[:count])), "flipping": flipping}
    return Answer(run, data, [headline, *_describe_failures(failures, count), *flips])


@operation("prompt log")
def log(here: Context, folder: Folder, *, out: Page = None) -> Answer[None]:
    """List the versions with their scores and decisions, and say where the loop stands."""
    workdir = workdir_at(here, folder, cautioned=True)
    registry, standing = workdir.registry, workdir.standing()

    def cells(row: RegistryRow) -> list[str]:
        name, decision = row.version + " *" * (row is registry.best), (row.event or row.verdict).upper()
        moved = [f"{len(one):,}" for one in (row.moves.fixed, row.moves.broken)] if row.moves else ["–", "–"]
        return [name, decision, percent(row.train), *moved, percent(row.test_score), one_line(row.hypothesis or "", 70)]

    table = Table(["version", "decision", "train", "fixed", "broke", "test", "hypothesis"], map(cells, registry.rows))
    harm = [Line(one, "caution") for one in registry.kept_harm()]
    looks = f"Test has been measured for {registry.test_use}."
    budget = f"This tuning has spent {registry.error_budget.spent:.1%} of its error budget of {ERROR_BUDGET:.0%}."
    data = {"versions": [row.to_json() for row in registry.rows]} | standing.to_json()
    if out:
        from casewright.prompts.tuning.report import tuning_page

        return Answer(None, data | {"file": str(out)}, [write_page(here, out, lambda: tuning_page(workdir))])
    return Answer(None, data, [table, *harm, looks, budget, *standing.advice()])


@operation("prompt diff")
def diff(here: Context, folder: Folder, *versions: Annotated[str, Flag(metavar="[OLD] NEW")]) -> Answer[None]:
    """Show what changed between two versions; by default, from the latest one's parent to it."""
    workdir = workdir_at(here, folder)
    if len(versions) > 2:
        raise UsageError("a diff is between two versions", remedy="Name one or two.")
    best, parents = workdir.best(), {row.version: row.parent for row in workdir.registry.versions}
    new = versions[-1] if versions else workdir.registry.era[-1].version
    old = versions[0] if versions[1:] else parents.get(new, best.version) or new
    text = diff_text(*(read_text(workdir.path_of(version)).rstrip("\n") for version in (old, new)))
    shown = diff_lines(f"{old} → {new}\n{text or 'No difference.'}")
    return Answer(None, {"from": old, "to": new, "diff": text}, shown)


@operation("prompt best")
def best(here: Context, folder: Folder) -> Answer[None]:
    """Name the best version: the last that the gate kept."""
    row = (workdir := workdir_at(here, folder)).best()
    path = workdir.path_of(row.version)
    text = f"{row.version}  train {percent(row.train)}  test {percent(row.test_score)}  {path}"
    return Answer(None, _totals(row) | {"prompt": str(path)}, [text])


def _handover(workdir: SuiteFolder, row: RegistryRow) -> tuple[dict[str, Any], dict[str, list[FailedCase]], list[Leak]]:
    failures: dict[str, list[FailedCase]] = {split: failed_cases(workdir, row, split) for split in SPLITS}
    leaks = workdir.leaks(workdir.text_of(row))
    facts = _totals(row) | {
        "prompt": str(workdir.path_of(row.version)),
        "failures": {split: list(map(asdict, own)) for split, own in failures.items()},
        "leak_free": not leaks,
        "leaks": list(map(asdict, leaks)),
        "log": str(workdir.folder / "LOG.md"),
        "registry": str(workdir.registry.path),
        "holdout_looks": workdir.registry.holdout_looks,
    }
    return facts, failures, leaks


@operation("prompt reveal")
def reveal(here: Context, folder: Folder) -> Answer[None]:
    """Show the test cases' outputs and results. The registry records it, and they can then confirm no edit."""
    facts, failures, _ = _handover(workdir := workdir_at(here, folder), open_holdout(workdir, "reveal"))
    headline = strong(f"Revealed: {facts['version']} fails {counted(len(failures['test']), 'test case')}.")
    return Answer(None, facts, [headline, *_describe_failures(failures["test"], len(failures["test"]))])


@operation("prompt deliver")
def deliver(
    here: Context,
    folder: Folder,
    *,
    to: Annotated[Path | None, Flag("The live prompt to update. [default: the one given to `init`]")] = None,
    yes: Annotated[bool, Flag("Update it without being asked.")] = False,
    from_: Annotated[Path | None, Flag("Measure the gain on this file's cases.")] = None,
    column: ColumnMap = None,
    count: Annotated[int, Flag("The most cases to measure it on.", names="-n --count", least=0)] = UNSEEN_CASES,
    trials: TrialCount = BASELINE_TRIALS,
    dry_run: DryRun = False,
    filters: Filters = Filters(),
    limits: Limits = Limits(),
) -> Answer[list[FailedCase]]:
    """Hand over the best prompt with its gain, its remaining failures and the log. This reveals the test cases.

    The gain is measured afresh, on cases whose results nobody was shown: by default, those of the dataset that
    match the filters given to `init`. Exits with 1 if the prompt contains a case's wording.
    """
    if (from_ and filters.given()) or (column and not from_):
        raise UsageError("filters choose from the dataset, and --column maps a file", remedy="Use one or the other.")
    require_frozen(workdir := workdir_at(here, folder))
    if (live := to or workdir.live_prompt) and yes:
        text_to_deliver(workdir, live)  # A clash is refused before the holdout is opened.
    audit = Audit(workdir, count, trials)
    offered = cases_in(here, from_, column or {}) if from_ else audit.in_dataset(filters, here.warn)
    if dry_run:
        most = estimate_fixed(workdir, audit.calls_left(offered))
        new = newly_failing(workdir, failed_cases(workdir, workdir.best()), "train")
        return Answer([], most.data, [*most.text, *_describe_new(workdir, "train", new)])
    gain = audit.gain(offered, limits.call_options(here))
    seen = workdir.seen  # Before the holdout is opened.
    facts, failures, leaks = _handover(workdir, row := open_holdout(workdir, "deliver"))
    newly = {split: newly_failing(workdir, failures[split], split) for split in SPLITS}
    facts |= {
        "newly_failing": newly,
        "gain": gain.to_json() if isinstance(gain, Gain) else None,
        "gain_note": str(gain),
        "test_seen": len(seen),
    }
    text: list[Passage] = [
        strong(f"1. The winning prompt is {row.version}: {facts['prompt']}"),
        strong(
            f"2. Train {percent(row.train)}, test {percent(row.test_score)} (measured for {workdir.registry.test_use})."
        ),
        *([f"   {workdir.seen_note}"] if seen else []),
        *(line for split in SPLITS for line in _describe_new(workdir, split, newly[split], "   ")),
        *(line for split in SPLITS for line in _describe_rest(split, failures[split], newly[split])),
        f"   {gain}",
        strong(f"3. It contains {'the wording of these cases:' if leaks else 'no train or test case.'}"),
        *(Line(f"   {leak}", "bad") for leak in leaks),
        strong(f"4. The record: {facts['log']} and {facts['registry']}"),
    ]
    here.show(text)
    updated = live and (yes or here.confirm(f"Replace {live}?"))
    if live:
        here.warn(_update(workdir, live) if updated else f"{live} is as it was; --yes replaces it.")
    facts["updated"] = str(live) if updated else None
    return Answer(failures["test"], facts, status=Status.NO if leaks else Status.DONE)


def _describe_new(workdir: SuiteFolder, split: Split, new: list[str] | None, indent: str = "") -> Iterator[Line]:
    if new:
        yield Line(f"{indent}Newly failing on {split}, since {workdir.registry.era[0].version}: {some(new)}", "bad")


def _describe_rest(split: Split, failures: list[FailedCase], new: list[str] | None) -> Iterator[str]:
    rest = [one.case for one in failures if one.case not in (new or ())]
    if rest or not new:
        yield f"   {'Failing' if new is None else 'Still failing'} on {split}: {some(rest) or 'none'}"


def _update(workdir: SuiteFolder, path: Path) -> str:
    """Text that no version holds is kept aside. Returns what to tell the user."""
    told, text = f"Updated {workdir.project.relative(path)}.", text_to_deliver(workdir, path)
    if present := unmeasured_text(workdir, path):
        told += f" What it held is kept in {workdir.project.relative(keep_aside(workdir.folder, present))}."
    if text != workdir.text_of(best := workdir.best()):
        told += f" It is {best.version} with the file's own later edits, and the two were never measured together."
    rewrite(path, text)
    note_delivery(workdir, path)
    return told
