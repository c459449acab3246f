"""Which cases people have been shown the results of, and so can no longer serve as unseen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from casewright.base.text import counted
from casewright.conversations.inputs import asked_in
from casewright.dataset.case import Case
from casewright.dataset.dialogue import described
from casewright.dataset.store.history import trial_notes
from casewright.files.formats.documents import read_document
from casewright.files.formats.models import validated
from casewright.files.project import ProjectFolder
from casewright.prompts.suites.suite import PromptSuite, from_suite, suite_file
from casewright.runs.records import StoredRun, list_runs
from casewright.runs.seen_cases import answered_in, answered_in_removed, mark_of


def wording_of(case: Case) -> str:
    """What tells a case from its near-duplicates. Many cases may share a system prompt, so that is left out."""
    values = (str(value) for value in case.vars.values() if value != case.input)
    return "\n".join([asked_in(case.input), *values, *described(case.dialogue).values()])


@dataclass(frozen=True)
class SeenCases:
    """The cases of every run, also a removed one, of every suite's train split, and of holdouts that were opened."""

    project: ProjectFolder
    marks: set[str]
    ids: set[str]
    """Of the dataset's cases, which stay seen when they are reworded."""

    @classmethod
    def of(
        cls, project: ProjectFolder, own: Path, suites: Iterable[Path], ignored: Callable[[StoredRun], bool]
    ) -> "SeenCases":
        """`own` is the suite that asks."""
        marks, ids = set[str](), set[str]()
        present = (answered_in(run) for run in list_runs(project) if not ignored(run))
        for answered in (*present, *answered_in_removed(project)):
            marks.update(answered.marks)
            ids.update(answered.ids)
        for folder in {own, *suites}:
            marks.update(map(mark_of, _shown_by_suite(project, folder, with_train=folder != own)))
        return cls(project, marks, ids)

    def among(self, cases: Iterable[Case], *, from_dataset: bool) -> set[str]:
        """The ids of those that have been seen. A grade outlives its run, in the dataset's log."""
        folder = self.project.root / "dataset"
        return {
            case.id
            for case in cases
            if mark_of(case) in self.marks or (from_dataset and (case.id in self.ids or trial_notes(folder, case.id)))
        }


def _shown_by_suite(project: ProjectFolder, folder: Path, *, with_train: bool) -> Iterator[Case]:
    """A run file lists its cases once the holdout is open, and Prompt Rail's always does."""
    files = map(read_document, folder.glob("runs/*.test.json"))
    opened = {one.get("case") for file in files for one in file.get("results", ())}
    if (opened or with_train) and (path := suite_file(folder)):
        suite = validated(PromptSuite.model_validate, read_document(path), path)
        shown = (own for own in suite.cases if own.name in opened or (with_train and own.split == "train"))
        yield from (from_suite(suite, own, project, ".") for own in shown)


def seen_note(seen: int, cases: int) -> str:
    return (
        f"{seen:,} of the {counted(cases, 'test case')} {'has' if seen == 1 else 'have'} been seen, in a run or a "
        "suite, so a gain on test is not a gain on unseen cases. Add cases that have never been run."
    )
