"""The whole project: its dataset, runs, samples, prompt suites, baselines and targets."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from casewright.base.errors import CasewrightError
from casewright.batches import records as batches
from casewright.batches.files import Piece, PinnedCase
from casewright.checks.kinds import CHECKS
from casewright.ci.baselines import read_baseline
from casewright.dataset.case import Case
from casewright.dataset.exchange.dialects import DIALECTS
from casewright.dataset.samples.saved import saved_ids, saved_samples
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Note
from casewright.doctor.dataset import examine_dataset
from casewright.doctor.problems import Parser, Problem, examine_lines
from casewright.doctor.sandboxes import examine_sandboxes
from casewright.files.project import ProjectFolder
from casewright.files.registry import PluginError
from casewright.prompts.suites import registry
from casewright.prompts.suites.folder import SuiteFolder, workdir_folders
from casewright.results.figures.summary import summary_of
from casewright.runs import records, rows
from casewright.runs.modes.definitions import read_modes
from casewright.runs.modes.findings import FINDINGS, Finding, writing_findings
from casewright.settings import load_settings

RUN_FILES: dict[str, Parser] = {
    records.CASES: Case.model_validate_json,
    records.TRIALS: rows.TrialRow.model_validate_json,
    records.GRADES: rows.Grading.model_validate_json,
    records.CHOICES: rows.PairChoice.model_validate_json,
    records.USED: rows.UsedGrade.model_validate_json,
    records.NOTES: Note.model_validate_json,
}
BATCH_FILES: dict[str, Parser] = {
    batches.CASES: PinnedCase.model_validate_json,
    batches.TRACES: batches.TraceRow.model_validate_json,
    batches.MESSAGES: Piece.model_validate_json,
    batches.SPANS: batches.SpanLine.model_validate_json,
}


@dataclass
class Checkup:
    problems: list[Problem]
    repaired: list[Problem] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        found = {"problems": self.problems, "repaired": self.repaired}
        return {"clean": not self.problems} | {name: [one.to_json() for one in own] for name, own in found.items()}


def check_up(project: ProjectFolder, *, repair: bool = False) -> Checkup:
    """Mending one thing can bring the next to light, so it goes on while that gets anywhere."""
    found, tried = Checkup(list(_examine(project))), list[Problem]()
    while repair:
        seen = set(map(_key, tried))
        if not (due := [one for one in found.problems if one.mend and _key(one) not in seen]):
            break
        for mend in dict.fromkeys(one.mend for one in due if one.mend):
            mend()
        tried += due
        found.problems = list(_examine(project))
    left = set(map(_key, found.problems))
    return Checkup(found.problems, [one for one in tried if _key(one) not in left])


def _key(problem: Problem) -> tuple[str, str]:
    return problem.place, problem.cause


def _attempt(kind: str, place: str, look: Callable[[], object]) -> list[Problem]:
    try:
        look()
    except CasewrightError as error:
        return [Problem.of("plugin" if isinstance(error, PluginError) else kind, error, place)]
    return []


def _examine(project: ProjectFolder) -> Iterator[Problem]:
    yield from examine_dataset(Dataset(project, mending=True))
    with suppress(CasewrightError):  # A dataset that cannot be read has just been reported.
        yield from _plugins(Dataset(project))
    for name in records.run_names(project):
        yield from _run(project, name)
    for name in saved_samples(project):
        yield from _attempt("damaged", name, partial(saved_ids, project, name))
    for folder in workdir_folders(project):
        workdir = SuiteFolder(folder, project)
        yield from _attempt("damaged", str(folder), partial(getattr, workdir, "suite"))
        yield from examine_lines(
            project, folder / registry.FILE, registry.RegistryRow.model_validate_json, workdir.writing
        )
    yield from _attempt("damaged", "the failure modes", partial(read_modes, project))
    yield from examine_sandboxes(project)
    if unreadable := _attempt("settings", str(project.settings_file), partial(load_settings, project)):
        yield from unreadable
        return
    known = load_settings(project)
    for name in known.evals:
        yield from _attempt("damaged", f"the baseline of {name}", partial(read_baseline, project, name))
    for name, settings in known.targets.items():
        yield from _attempt("target", f"the target {name}", partial(settings.open, project.root))


def _plugins(dataset: Dataset) -> Iterator[Problem]:
    for file, mapping in dataset.manifest().imports.items():
        if mapping.dialect:
            yield from _attempt("plugin", file, partial(DIALECTS.__getitem__, mapping.dialect))
    cases = (dataset.case_of(entry) for entry in dataset.entries() if entry.checks)
    for kind, case_id in {check.type: case.id for case in cases for check in case.checks}.items():
        yield from _attempt("plugin", f"the case {case_id}", partial(CHECKS.__getitem__, kind))


def _run(project: ProjectFolder, name: str) -> Iterator[Problem]:
    try:
        run = records.open_run(project, name, holdout=True)
    except CasewrightError as error:
        yield Problem.of("damaged", error)
        return
    found = [
        one
        for file, parse in (RUN_FILES | BATCH_FILES if run.is_in_batch_format else RUN_FILES).items()
        for one in examine_lines(project, run.folder / file, parse, run.writing)
    ]
    for hidden in (one for one in batches.batch_folders(project, name) if one != run.folder):
        remedy = f"Give the run another name with `casewright runs rename {name} NEW`."
        found.append(Problem("conflict", str(hidden), f"is hidden by the run {name}", remedy))
    found += examine_lines(project, run.folder / FINDINGS, Finding.model_validate_json, partial(writing_findings, run))
    yield from found or _attempt("damaged", name, partial(summary_of, run))
