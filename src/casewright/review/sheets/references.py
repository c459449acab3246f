"""What ties a sheet's row to its trial. It is in the row itself, so it outlasts sorting and saving as CSV."""

import re
from contextlib import suppress
from typing import NamedTuple

from casewright.base.errors import UsageError
from casewright.conversations.conversation import transcript
from casewright.conversations.inputs import messages_of
from casewright.files.formats.documents import digest
from casewright.review.queues import QUEUES, Queue
from casewright.runs.notes import VERDICT
from casewright.runs.records import StoredRun
from casewright.runs.results import Result
from casewright.targets.prompts import fill

NUMBER, WHO, TEXT, MARK, COMMENT, REFERENCE = "No.", "Part", "Text", "Pass or fail", "Comment", "Reference"
_WRITTEN = re.compile(r"cw-([0-9a-f]{8})-([0-9a-f]{12})-([0-9a-f]{8})-(\d{1,6})")


class Reference(NamedTuple):
    """Hashes only, since the name of a run or a queue would tell of the arm or the judge."""

    queue: str
    """Of the run, or the grid, and the queue together."""
    trial: str
    question: str
    line: int
    """Its position among the case's lines, from 1, since a merge may change their ids. 0 is the conversation."""

    @classmethod
    def of(cls, subject_id: str, queue: Queue, run: StoredRun, result: Result) -> "Reference":
        return cls(_queue_hash(subject_id, queue), trial_hash(run, result), result.case.fingerprint[:8], 0)

    @classmethod
    def in_cell(cls, text: str) -> "Reference | None":
        found = _WRITTEN.fullmatch(text.strip().lower())
        return cls(found[1], found[2], found[3], int(found[4])) if found else None

    def __str__(self) -> str:
        return f"cw-{self.queue}-{self.trial}-{self.question}-{self.line}"


def lines_of(result: Result) -> dict[str, str]:
    """By id, as a judge reads them. A case with no rubric is graded as a whole."""
    if not (case := result.case).rubric:
        return {VERDICT: "The reply is right."}
    lines, values = dict(case.lines), {"input": transcript(messages_of(case.input)), **case.vars}
    for line in () if case.verbatim else case.rubric:
        with suppress(UsageError):  # A placeholder that nothing fills is shown as it is written.
            lines[line.id] = fill(line.text, values, case.id)
    return lines


def trial_hash(run: StoredRun, result: Result) -> str:
    return digest([run.header.id, result.key, result.attempt])[:12]


def queues_by_hash(subject_id: str) -> dict[str, Queue]:
    return {_queue_hash(subject_id, queue): queue for queue in QUEUES.values()}


def _queue_hash(subject_id: str, queue: Queue) -> str:
    return digest([subject_id, queue.name])[:8]
