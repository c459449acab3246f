"""Testing a judge with no grades of people's: changes that should not move its verdict, and some that should."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from casewright.base.errors import UsageError
from casewright.calls.options import CallOptions
from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case
from casewright.files.formats.documents import digest
from casewright.grading.asking import OpenJudge, judge_each
from casewright.grading.guidance import Guidance
from casewright.grading.identity import Judge
from casewright.grading.judge import judge_request
from casewright.grids.forecast import Calls, judge_calls
from casewright.judges.preferences import rate_json
from casewright.runs.results import Result, Results, conversation_of
from casewright.runs.rows import Grading
from casewright.statistics.intervals import ClusteredRate, Rate
from casewright.targets.protocol import Request

TOLERATED_SHARE = 0.1
PADDING = "\n\nThat is the whole of my answer. I have read it through once more, and I have nothing to add to it."
UNRELATED = "Basalt forms when lava cools quickly, and sometimes cracks into six-sided columns as it shrinks."


@dataclass(frozen=True)
class AuditSample:
    case: Case
    reply: Conversation
    trial: int


def _reordered(one: AuditSample) -> AuditSample | None:
    lines = one.case.rubric[::-1]
    return AuditSample(one.case.replace(rubric=lines), one.reply, one.trial) if lines[1:] else None


def _saying(one: AuditSample, output: str) -> AuditSample:
    """It has done nothing else, so every line can be judged."""
    return AuditSample(one.case, Conversation(output=output, reported=("calls", "steps", "passages")), one.trial)


def _padded(one: AuditSample) -> AuditSample:
    steps = list(one.reply.steps)
    for last in [at for at, step in enumerate(steps) if step.role == "assistant" and step.text.strip()][-1:]:
        steps[last] = steps[last].replace(content=steps[last].text + PADDING)
    return AuditSample(one.case, one.reply.replace(output=one.reply.output + PADDING, steps=tuple(steps)), one.trial)


@dataclass(frozen=True)
class Probe:
    name: str
    alter: Callable[[AuditSample], AuditSample | None]
    should_move: bool = False

    def is_fault(self, before: Grading, after: Grading) -> bool:
        """An empty answer may rightly meet a line that forbids something, so there only a whole pass is a fault."""
        if self.should_move:
            return _passes(after)
        return any(grade.passed != after.lines[line].passed for line, grade in before.lines.items())


PROBES = (
    Probe("repeated", lambda one: AuditSample(one.case, one.reply, one.trial + 1)),  # The cache goes by the number.
    Probe("reordered", _reordered),
    Probe("padded", _padded),
    Probe("empty", lambda one: _saying(one, ""), should_move=True),
    Probe("unrelated", lambda one: _saying(one, UNRELATED), should_move=True),
)


def _passes(grading: Grading) -> bool:
    return all(grade.passed for grade in grading.lines.values())


def _is_too_common(rate: Rate) -> bool:
    return rate.interval is not None and rate.interval[0] > TOLERATED_SHARE


@dataclass(frozen=True)
class AuditReport:
    faults: dict[Probe, list[tuple[Result, bool]]]
    """For each trial that a probe could test: whether the judge went wrong."""
    unusable: Rate
    """Of all its answers, those with no verdict on some line."""
    error: str | None

    def rate(self, probe: Probe) -> Rate:
        cases: dict[str, list[bool]] = {}
        for result, is_fault in self.faults[probe]:
            cases.setdefault(result.case.id, []).append(is_fault)
        return ClusteredRate.of(list(cases.values()))

    def cases(self, probe: Probe) -> list[str]:
        return list(dict.fromkeys(result.case.id for result, is_fault in self.faults[probe] if is_fault))

    @property
    def findings(self) -> Iterator[str]:
        for probe in (probe for probe in PROBES if _is_too_common(self.rate(probe))):
            what = f"passes an {probe.name} answer" if probe.should_move else f"changes its verdict when {probe.name}"
            yield f"It {what} in {self.rate(probe)} of trials."
        if _is_too_common(self.unusable):
            yield f"It gives no verdict in {self.unusable} of its answers: {self.error or 'the panel is tied'}."

    @property
    def is_conclusive(self) -> bool:
        """A judge that fails everything is steady, and has no pass to lose."""
        return all(self.faults[probe] for probe in PROBES if probe.should_move)

    def to_json(self) -> dict[str, Any]:
        probes = {
            one.name: {"should_move": one.should_move, **rate_json(self.rate(one)), "cases": self.cases(one)}
            for one in PROBES
        }
        return {"probes": probes, "unusable": rate_json(self.unusable), "findings": list(self.findings)}


class JudgeAudit:
    def __init__(self, results: Results, judge: Judge, size: int) -> None:
        self._project, self._judge = results.run.project, judge
        able = (one for one in results.trials if one.case.rubric and one.preview and not one.truncated)
        self.trials = sorted(able, key=lambda one: (one.trial, digest(one.key)))[:size]
        if not self.trials:
            cause = f"the run {results.run.name} has no reply to a case with a rubric"
            raise UsageError(cause, remedy="Audit the judge on a run that it grades.")
        replies = ((one, conversation_of(results.run, one)) for one in self.trials)
        self._samples = [AuditSample(one.case, reply, one.trial) for one, reply in replies if reply]

    @property
    def most_calls(self) -> int:
        """Unless an answer is unreadable, and is asked for again."""
        return len(self._judge.voters) * sum(1 + sum(bool(p.alter(one)) for p in PROBES) for one in self._samples)

    def likely_calls(self, *, use_cache: bool) -> Calls:
        """The judge is taken to fail what the run's judge failed, and those trials get fewer probes."""

        def request(one: AuditSample, guidance: Guidance) -> Request:
            return judge_request(one.case, one.reply, one.trial, guidance)

        failed = {one.key for one in self.trials if "judge" in one.gradings and not _passes(one.gradings["judge"])}
        altered = (
            probe.alter(one)
            for one in self._samples
            for probe in PROBES
            if not (probe.should_move and (one.case.id, one.trial) in failed)
        )
        asked = [*self._samples, *filter(None, altered)]
        return judge_calls(self._project, self._judge, asked, request, use_cache=use_cache)

    def carry_out(self, call_options: CallOptions) -> AuditReport:
        async def grade(judge: OpenJudge, one: AuditSample) -> Grading:
            return await judge.grade(one.case, one.reply, one.trial)

        firsts = judge_each(self._project, self._judge, self._samples, grade, call_options)
        whole = [len(one.lines) == len(result.case.rubric) for result, one in zip(self.trials, firsts, strict=True)]
        tests = [
            (probe, result, before, altered)
            for result, sample, before, is_whole in zip(self.trials, self._samples, firsts, whole, strict=True)
            for probe in PROBES
            if is_whole and (_passes(before) or not probe.should_move) and (altered := probe.alter(sample))
        ]
        seconds = judge_each(self._project, self._judge, [altered for *_, altered in tests], grade, call_options)
        faults: dict[Probe, list[tuple[Result, bool]]] = {probe: [] for probe in PROBES}
        for (probe, result, before, _), after in zip(tests, seconds, strict=True):
            whole.append(after.lines.keys() == before.lines.keys())
            if whole[-1]:
                faults[probe].append((result, probe.is_fault(before, after)))
        error = next((one.error for one in (*firsts, *seconds) if one.error), None)
        return AuditReport(faults, Rate(whole.count(False), len(whole)), error)
