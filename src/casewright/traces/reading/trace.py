"""One trace of a batch, and the ways to read many without holding them all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.progress import unwatched
from casewright.conversations.conversation import Conversation, Message
from casewright.review.grades import Grade, clear_grade, save_grade
from casewright.runs.loading import load_cases
from casewright.runs.modes.definitions import read_modes
from casewright.runs.modes.findings import COUNTS, FINDINGS, Finding
from casewright.runs.records import StoredRun
from casewright.runs.results import Result, Results
from casewright.runs.rows import TrialRow
from casewright.traces.reading.index.finding_tables import hits_in
from casewright.traces.reading.index.upkeep import with_index
from casewright.traces.reading.rows import trace_name as trace_name

PAGE = 100
VERDICTS = {"right": "pass", "wrong": "fail", "void": "void", None: None}


def request_in(messages: Sequence[Message]) -> str:
    """What the user came for."""
    return next((one.text for one in messages if one.role == "user"), "")


@dataclass(frozen=True)
class Trace:
    run: StoredRun
    result: Result
    row: TrialRow
    conversation: Conversation
    findings: Mapping[str, Finding] = field(default_factory=dict)
    """By name, the failure modes that a judge or a check found in it."""

    @property
    def name(self) -> str:
        return trace_name(*self.result.key)

    @property
    def time(self) -> str | None:
        """In UTC, if it was recorded."""
        return self.row.at if self.row.trace and self.row.trace.is_timed else None

    @property
    def messages(self) -> list[Message]:
        return self.conversation.messages

    @property
    def request(self) -> str:
        return request_in(self.messages)

    @property
    def answers(self) -> list[int]:
        """The assistant's steps, or the last one if it has none."""
        own = [number for number, one in enumerate(self.messages, 1) if one.role == "assistant"]
        return own or [len(self.messages)]

    @property
    def last_step(self) -> int:
        """The last answer, or the message that an error left without one."""
        is_broken_off = self.row.trace and self.row.trace.error and self.messages[-1].role == "user"
        return len(self.messages) if is_broken_off else self.answers[-1]

    @property
    def tools(self) -> list[str]:
        return sorted({call.name for call in self.conversation.tool_calls})

    @property
    def metadata(self) -> dict[str, Any]:
        return self.row.trace.metadata if self.row.trace else {}

    @property
    def error(self) -> str | None:
        failed = (f"{call.name} failed" for call in self.conversation.tool_calls if call.failed)
        return (self.row.trace and self.row.trace.error) or next(failed, None)

    @property
    def grade(self) -> Grade:
        return Grade.of(self.result)

    @property
    def verdict(self) -> str | None:
        """A person's."""
        return VERDICTS[self.grade.verdict]

    @property
    def modes(self) -> list[str]:
        """Those that a person named, and then a detector's, marked as such. A person's pass overrules a detector."""
        named, found = self.grade.modes, {} if self.verdict == "pass" else self.findings
        return [*named, *(f"{name} ({one.by})" for name, one in found.items() if name not in named)]

    def require_step(self, step: int) -> None:
        if step > len(self.messages):
            raise UsageError(f"has no step {step}", place=self.name, remedy=f"Choose from 1 to {len(self.messages)}.")

    def graded(self, grade: Grade) -> "Trace":
        """It is on disk when this returns."""
        return replace(self, result=save_grade(self.run, self.result, grade))

    def cleared(self) -> "Trace":
        """Without what this person has said of it."""
        return replace(self, result=clear_grade(self.run, self.result))

    def to_json(self) -> dict[str, Any]:
        grade, row = self.grade, self.row
        return {
            "trace": self.name,
            "batch": self.run.name,
            "case": row.case,
            "trial": row.trial,
            "at": row.at,
            "time": self.time,
            "request": self.request,
            "steps": len(self.messages),
            "tools": self.tools,
            "error": self.error,
            "metadata": self.metadata,
            "score": row.score,
            "cost": row.cost,
            "latency": row.latency,
            "verdict": self.verdict,
            "note": grade.comment,
            "step": grade.step,
            "notes": [{"step": one.step, "note": one.text} for one in grade.comments],
            "modes": list(grade.modes),
            "findings": [
                {"mode": name, "by": one.by, "step": one.step, "reason": one.reason}
                for name, one in self.findings.items()
            ],
        }


def _traces_of(results: Results) -> Iterator[Trace]:
    run, hits = results.run, dict[str, dict[str, Finding]]()
    if any((run.folder / name).exists() for name in (FINDINGS, COUNTS)):
        attempts = [one.attempt for one in results.trials]
        hits = with_index(run, unwatched, partial(hits_in, run, read_modes(run.project), attempts))
    for result, (_, row) in zip(results.trials, run.trials_at([one.offset for one in results.trials]), strict=True):
        conversation = run.opened(result.case, row.reply or Conversation(output=""))
        yield Trace(run, result, row, conversation, hits.get(result.attempt, {}))


def named_traces(run: StoredRun, names: Iterable[str], *, may_be_gone: bool = False) -> Iterator[Trace]:
    """In the order given. A name is a case's id, with `:N` for any trial but the first."""
    waiting = iter(names)
    while page := [name.removesuffix(":1") for name in islice(waiting, PAGE)]:
        cases = list(dict.fromkeys(name.partition(":")[0] for name in page))
        found = {trace.name: trace for trace in _traces_of(load_cases(run, cases))}
        for name in page:
            if name in found:
                yield found[name]
            elif not may_be_gone:
                remedy = f"`casewright traces ls {run.name}` lists them."
                raise UsageError(f"the batch {run.name} has no trace {name!r}", remedy=remedy)


def find_trace(run: StoredRun, name: str) -> Trace:
    return next(named_traces(run, [name]))
