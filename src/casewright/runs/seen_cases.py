"""Which cases a run has answered. That outlives the run, since removing it does not unsee its results."""

from collections.abc import Iterator

from pydantic import BaseModel

from casewright.base.text import tokens
from casewright.conversations.inputs import text_of
from casewright.dataset.case import Case
from casewright.dataset.dialogue import described
from casewright.files.formats.documents import digest, pretty
from casewright.files.formats.jsonl import read_appended
from casewright.files.formats.models import Record, read_versioned
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic
from casewright.runs.records import StoredRun

FOLDER = "runs/.seen"


class _Trial(BaseModel):
    case: str
    void: str | None = None


class Answered(Record):
    version: int
    marks: tuple[str, ...]
    ids: tuple[str, ...]
    """Of the dataset's cases, which stay seen when they are reworded."""


def mark_of(case: Case) -> str:
    """The same for a case wherever it was copied to, whatever its id and its checks are there.

    Marks are stored, so what goes into one must not change.
    """
    values = (str(value) for value in case.vars.values() if value != case.input)
    text = "\n".join([text_of(case.input), *values, *described(case.dialogue).values()])
    return digest([tokens(text) or text.strip(), sorted(case.media.values())])


def answered_in(run: StoredRun) -> Answered:
    ids = {row.case for _, row in read_appended(run.trials_file, _Trial.model_validate_json) if not row.void}
    marks = {mark_of(case) for case in run.pinned() if case.id in ids}
    of_dataset = () if run.header.origin.has_own_cases else tuple(sorted(ids))
    return Answered(version=1, marks=tuple(sorted(marks)), ids=of_dataset)


def keep_answered(run: StoredRun) -> None:
    """A file for each run, so that two branches never conflict. A holdout's run has shown nothing."""
    if not run.header.holdout and (answered := answered_in(run)).marks:
        write_atomic(run.project.root / FOLDER / f"{digest(answered.to_json())[:16]}.json", pretty(answered.to_json()))


def answered_in_removed(project: ProjectFolder) -> Iterator[Answered]:
    return (read_versioned(path, Answered, 1) for path in (project.root / FOLDER).glob("*.json"))
