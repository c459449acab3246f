"""Keeping faith with tuning: its test cases stay hidden, and a case whose results are shown counts as seen."""

from collections.abc import Callable, Iterator, Sequence

from casewright.base.text import counted, tokens
from casewright.conversations.inputs import asked_in
from casewright.dataset.case import Case
from casewright.files.formats.documents import digest, pretty, read_document
from casewright.files.formats.models import validated
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic
from casewright.prompts.suites.folder import SuiteFolder, workdir_folders
from casewright.prompts.suites.seen_cases import SeenCases
from casewright.prompts.suites.suite import SPLITS, PromptSuite, from_suite, suite_file
from casewright.runs.seen_cases import FOLDER, Answered, mark_of


def without_hidden(project: ProjectFolder, cases: Sequence[Case], warn: Callable[[str], None]) -> list[Case]:
    """Leaves out those that a suite holds as test cases, unless they have been seen already."""
    marks = set(map(mark_of, _test_cases(project)))
    held = [case for case in cases if marks and mark_of(case) in marks]
    if hidden := {case.id for case in _unseen(project, held)}:
        warn(f"Leaving out {counted(len(hidden), 'case')} that a prompt suite keeps hidden for its test.")
    return [case for case in cases if case.id not in hidden]


def note_as_seen(project: ProjectFolder, cases: Sequence[Case], warn: Callable[[str], None]) -> None:
    if new := _unseen(project, cases):
        record_as_seen(project, new)
        if any(map(suite_file, workdir_folders(project))):
            warn(f"As after a run, prompt suites will count {counted(len(new), 'more case')} as seen.")


def record_as_seen(project: ProjectFolder, cases: Sequence[Case], *, from_dataset: bool = True) -> None:
    marks, ids = sorted(set(map(mark_of, cases))), sorted(case.id for case in cases if from_dataset)
    answered = Answered(version=1, marks=tuple(marks), ids=tuple(ids)).to_json()
    write_atomic(project.root / FOLDER / f"{digest(answered)[:16]}.json", pretty(answered))


def note_as_typed(project: ProjectFolder, typed: Case, warn: Callable[[str], None]) -> None:
    """Whoever types a case has seen its results, as they have those of any test case that it all but repeats."""
    said = [asked_in(typed.input), *(turn.user for turn in typed.turns)]
    alike: list[Case] = []
    for suite in (SuiteFolder(folder, project) for folder in workdir_folders(project)):
        repeated = {leak.case for leak in suite.leaks("\n".join(said))}
        # An opening that several cases share, with other variables or turns, is none of them.
        opened = [case for case in suite.cases_in(*SPLITS) if tokens(asked_in(case.input)) == tokens(said[0])]
        repeated |= {case.name for case in opened if len(opened) == 1 or mark_of(case) == mark_of(typed)}
        alike += [case for case in suite.cases_in("test") if case.name in repeated]
    if new := set(map(mark_of, _unseen(project, alike))):
        warn(f"That repeats {counted(len(new), 'hidden test case')}, which the gate will now report as seen.")
    record_as_seen(project, [typed, *alike], from_dataset=False)


def _unseen(project: ProjectFolder, cases: Sequence[Case]) -> list[Case]:
    if not cases:
        return []
    known = SeenCases.of(project, project.root, workdir_folders(project), lambda _: False)
    seen = known.among(cases, from_dataset=True)
    return [case for case in cases if case.id not in seen]


def _test_cases(project: ProjectFolder) -> Iterator[Case]:
    for path in filter(None, map(suite_file, workdir_folders(project))):
        suite = validated(PromptSuite.model_validate, read_document(path), path)
        yield from (from_suite(suite, own, project, ".") for own in suite.cases if own.split == "test")
