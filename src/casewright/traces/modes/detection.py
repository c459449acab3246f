"""Applying a failure mode's detector to traces, or to the trials of any run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.calls.options import CallOptions
from casewright.calls.parallel import call_each
from casewright.checks.check import LineGrade
from casewright.checks.evidence import NOT_SEEN
from casewright.conversations.conversation import Conversation, main_thread
from casewright.dataset.case import Case, RubricLine
from casewright.files import authors
from casewright.files.formats.jsonl import Appender
from casewright.grading.asking import OpenJudge
from casewright.grading.checks import run_checks, why_unanswered
from casewright.grading.guidance import Guidance
from casewright.grading.identity import load_judge, pinned_judge
from casewright.grading.judge import judge_request
from casewright.grids.forecast import Calls, judge_calls, weighed
from casewright.runs.arms import Arm
from casewright.runs.modes.definitions import FailureMode
from casewright.runs.modes.findings import FINDINGS, LINE, Finding, Findings, read_findings, writing_findings
from casewright.runs.records import StoredRun
from casewright.runs.redaction.grading import as_far_as_seen
from casewright.runs.rows import Grading
from casewright.targets.protocol import Request
from casewright.traces.reading.rows import Row
from casewright.traces.reading.trace import PAGE, Trace, named_traces

MAX_OPENING_ERRORS = 25


def as_judged(trace: Trace, mode: FailureMode) -> Case:
    """Its case, graded by the detector alone."""
    mode, case = mode.in_run(trace.run.name), trace.result.case
    rubric = (RubricLine(id=LINE, text=mode.line),) if mode.line else ()
    case = case.replace(vars={}) if trace.run.header.arm.is_traces else case
    checks = (mode.check,) if mode.check else ()
    return case.replace(rubric=rubric, checks=checks, turns=case.dialogue.asked.turns, verbatim=True)


def detect(
    mode: FailureMode,
    runs: Sequence[StoredRun],
    rows: Iterable[Row],
    judge: Arm | None,
    call_options: CallOptions,
    *,
    share: float = 1,
    retry: bool = True,
) -> list[Finding]:
    """Look for the mode in a random `share` of the rows, which are of these runs. Gives what was newly said.

    It goes in the random order and records the chance that it reached, so rates stay unbiased wherever it stops.
    What is decided is not asked again, nor, without `retry`, what could not be. A check needs no judge.
    """
    if not mode.fingerprint:
        remedy = "Give it one with `casewright traces define MODE --line TEXT`, or with --check."
        raise UsageError(f"the failure mode {mode.name!r} has no detector", remedy=remedy)
    if not (mode.check or judge):
        raise UsageError("there is no judge to count it", remedy="Name one with --judge.")
    if not (pool := sorted(rows, key=attrgetter("chance"))):
        return []
    judge = None if mode.check else judge
    held = {row.batch for row in pool}
    by_name = {run.name: run for run in runs if run.name in held}
    findings = {name: read_findings(run, mode, judge.fingerprint if judge else None) for name, run in by_name.items()}
    waiting = [row for row in pool if row.chance < share and is_waiting(findings[row.batch], row, retry)]
    search = _Search(mode, by_name, findings, judge)
    try:
        search.look(waiting, call_options)
    finally:
        search.record_draw(pool, waiting, share)
    if call_options.budget.is_spent and len(search.said) < len(waiting):
        call_options.warn("The count stopped at its limit on calls or cost. An unreadable verdict takes a second call.")
    if unknown := [one for one in search.said if one.found is None]:
        who, first = unknown[0].by, unknown[0].reason
        call_options.warn(f"The {who} could not grade {counted(len(unknown), 'trace')}. The first time, {first}")
    return search.said


def detection_calls(mode: FailureMode, runs: Sequence[StoredRun], waiting: Sequence[Row], judge: Arm | None) -> Calls:
    """What `detect` would take for these rows."""

    def request(trace: Trace, guidance: Guidance) -> Request:
        return judge_request(as_judged(trace, mode), trace.conversation, trace.row.trial, guidance)

    if not (judge and waiting):
        return Calls()
    project, some = runs[0].project, weighed(waiting)
    traces = [one for run in runs for one in named_traces(run, [row.name for row in some if row.batch == run.name])]
    calls = judge_calls(project, load_judge(project, judge.target), traces, request)
    return calls.scaled_to(len(waiting) * judge.votes)


def is_waiting(findings: Findings, row: Row, retry: bool = True) -> bool:
    return findings.found(row.attempt) is None if retry else row.attempt not in findings.said


def draw_made(
    pool: Sequence[Row], waiting: Sequence[Row], findings: Mapping[str, Findings], share: float
) -> tuple[float, dict[str, list[str]]]:
    """The chance that the pool's rows had, and by batch the attempts for which that is news.

    It is the random number of the first row that was not reached. Both lists are in the random order.
    """

    def is_said(row: Row) -> bool:
        return row.attempt in findings[row.batch].said

    chance = next((row.chance for row in waiting if not is_said(row)), min(share, 1))
    raised: dict[str, list[str]] = {}
    for row in pool:
        own = findings[row.batch]
        is_stray = row.chance < chance and is_said(row) and row.attempt not in own.sampled
        if own.chances.get(row.attempt, 0) < chance or is_stray:
            raised.setdefault(row.batch, []).append(row.attempt)
    return chance, raised


async def _first_failing_answer(
    case: Case, conversation: Conversation, folder: Path
) -> tuple[dict[str, LineGrade], str | None] | None:
    """Of those before the last, which is all that a case's text check reads."""
    own = {id(one) for one in main_thread(conversation.steps) if one.role == "assistant" and not one.is_hosted}
    for step, message in enumerate(conversation.steps, len(conversation.opening) + 1):
        if id(message) in own and message.text.strip() and message.text != conversation.output:
            lines, error = await run_checks(case, conversation.replace(output=message.text), folder)
            if error or not all(one.passed for one in lines.values()):
                return {line: one.replace(step=step) for line, one in lines.items()}, error
    return None


@dataclass
class _Search:
    mode: FailureMode
    runs: Mapping[str, StoredRun]
    findings: Mapping[str, Findings]
    judge: Arm | None
    said: list[Finding] = field(default_factory=list)
    unsaved: dict[str, list[Finding]] = field(default_factory=dict)

    def look(self, waiting: Sequence[Row], call_options: CallOptions) -> None:
        project, decided = next(iter(self.runs.values())).project, False
        pinned = self.judge and pinned_judge(project, self.judge, "Try again.")
        if self.mode.check:
            self.mode.check.admit(project.root)

        async def open_judge(stack: AsyncExitStack) -> OpenJudge | None:
            return await OpenJudge.open(pinned, project.root, call_options, stack) if pinned else None

        async def grade(opened: OpenJudge | None, trace: Trace) -> None:
            nonlocal decided
            finding = await self._finding(opened, trace)
            decided |= finding.found is not None
            self.said.append(finding)
            self._add(trace.run.name, finding)
            if opened or len(self.said) % PAGE == 0:  # What was paid for is saved at once.
                self._save()

        call_each(
            project,
            open_judge,
            grade,
            self._traces(waiting),
            call_options,
            total=len(waiting),
            label=f"Counting {self.mode.name}",
            give_up=lambda: bool(pinned) and not decided and len(self.said) >= MAX_OPENING_ERRORS,
        )

    def record_draw(self, pool: Sequence[Row], waiting: Sequence[Row], share: float) -> None:
        chance, raised = draw_made(pool, waiting, self.findings, share)
        for name, attempts in raised.items():
            draw = {
                "judge": self.judge.fingerprint if self.judge else None,
                "chance": chance,
                "attempts": tuple(attempts),
            }
            self._add(name, Finding(fingerprint=self._detector(name)).replace(at=authors.now(), **draw))
        self._save()

    def _detector(self, run: str) -> str:
        return self.mode.in_run(run).fingerprint or ""

    async def _finding(self, opened: OpenJudge | None, trace: Trace) -> Finding:
        case, row = as_judged(trace, self.mode), trace.row
        if opened:
            grading = await opened.grade(case, trace.conversation, row.trial, row.attempt)
        else:
            spent = trace.conversation.replace(latency=row.latency, cost=row.cost)
            lines, error = await run_checks(case, spent, trace.run.project.root)
            unanswered = why_unanswered(spent)
            if any(one.reason == unanswered for one in lines.values()):  # No answer is no evidence of this mode.
                lines, error = {}, f"{NOT_SEEN}: {unanswered}"
            if self.mode.check and self.mode.check.forbids:
                earlier = await _first_failing_answer(case, spent, trace.run.project.root)
                lines, error = earlier or (lines, error)
            grading = as_far_as_seen(Grading.of_checks(case, row, lines, error), trace.run, case, spent)
        return Finding.of(grading, fingerprint=self._detector(trace.run.name), at=authors.now() if opened else None)

    def _traces(self, rows: Sequence[Row]) -> Iterator[Trace]:
        """In the order given. One that has grown since it was listed is another attempt, for a later draw."""
        for page in (rows[start : start + PAGE] for start in range(0, len(rows), PAGE)):
            read = {
                (name, trace.row.attempt): trace
                for name, run in self.runs.items()
                for trace in named_traces(run, [row.name for row in page if row.batch == name], may_be_gone=True)
            }
            yield from filter(None, (read.get((row.batch, row.attempt)) for row in page))

    def _add(self, run: str, finding: Finding) -> None:
        self.findings[run].add(finding)
        self.unsaved.setdefault(run, []).append(finding)

    def _save(self) -> None:
        """The lock is held only to write, so that a count and a watcher can work side by side."""
        while self.unsaved:
            name, rows = self.unsaved.popitem()
            with writing_findings(run := self.runs[name]), Appender(run.folder / FINDINGS) as file:
                file.add(b"".join(row.to_line() for row in rows))
