"""What a person should hear before a run's calls are made. None of it stops the run."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from casewright.base.errors import DataError
from casewright.base.project import ProjectFolder
from casewright.base.text import counted
from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.runs.store.records import Header, list_runs


def cautions(project: ProjectFolder, header: Header, cases: Sequence[Case]) -> Iterator[str]:
    is_graded = any(case.checks or (case.rubric and header.judge) for case in cases)
    lead = "" if is_graded else "Nothing will be graded. "
    if bare := [case for case in cases if not case.lines]:
        yield (
            f"{lead}There is no check and no rubric in {len(bare):,} of {counted(len(cases), 'case')}. "
            f"To compare each output with an expected answer:\n  {_adding_checks(project, bare[0])}\n"
            "After that, `casewright runs regrade` grades stored outputs without calling the target."
        )
    if not is_graded and len(bare) < len(cases):
        yield f"{'' if bare else lead}Rubric lines need a judge (--judge NAME), or your own grades afterwards."
    if header.arm.prompt is None and not header.arm.is_imported:
        yield from _forgotten_prompt(project, header.arm.target)


def _adding_checks(project: ProjectFolder, case: Case) -> str:
    dataset, file = Dataset(project), case.source.file if case.source and case.source.imported else ""
    mapping = dataset.read(dataset.manifest).imports.get(file)
    if mapping and not mapping.dialect:
        expected = [] if case.expected else ["--expected", mapping.class_ or "COLUMN"]
        words = ["import", file, *expected, "--check", "equals"]
    else:
        words = ["update", case.id, *([] if case.expected else ["--set", "expected=ANSWER"]), "--check-add", "equals"]
    return shlex.join(["casewright", "dataset", *words, "--why", "Add a check"])


def _forgotten_prompt(project: ProjectFolder, target: str) -> Iterator[str]:
    with suppress(DataError):  # A damaged run must not keep a new one from starting; `doctor` names it.
        last = next(
            (run for run in list_runs(project) if run.header.arm.target == target and not run.header.origin.suite), None
        )
        if last and (file := last.header.arm.prompt_file):
            flag = shlex.join(["--prompt", file])
            yield f"This run has no prompt, but the last run of {target}, {last.name}, had one: {flag}"
