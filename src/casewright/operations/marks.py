"""The flags that give a grade, shared by `dataset note` and `runs grade`."""

from collections.abc import Sequence
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.dataset.store.history import Mark, NoteVerdict

MARKS: dict[str, Mark] = {"pass": "pass", "fail": "fail", "suspect": "invalid"}

Message = Annotated[str, Flag("A comment.", names="-m --message")]
OverallVerdict = Annotated[NoteVerdict | None, Flag("For the whole output.")]
LineMarks = Annotated[Sequence[str], Flag("Lines: pass, fail or suspect.", "r1=pass,r2=fail")]
Modes = Annotated[Sequence[str], Flag("A failure mode: your name for what went wrong.", "NAME")]
TrialNumber = Annotated[int | None, Flag("Which trial, where the run has several.", least=1)]


def parse_marks(rubric: Sequence[str]) -> dict[str, Mark]:
    marks = {}
    for item in (item for text in rubric for item in text.split(",") if item.strip()):
        line_id, _, word = map(str.strip, item.partition("="))
        if word not in MARKS:
            raise UsageError(f"--rubric cannot read {item!r}", remedy="Write it as r1=pass,r2=fail,r3=suspect.")
        marks[line_id] = MARKS[word]
    return marks
