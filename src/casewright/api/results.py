"""What the API returns: plain frozen values, so that the engine's own types stay free to change."""

from dataclasses import dataclass, field
from typing import Any

from casewright.dataset.case import Case
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.history import Mark
from casewright.gate import evidence
from casewright.gate.evidence import Decision
from casewright.results.figures import comparison
from casewright.results.figures.summary import summary_of
from casewright.results.figures.tally import is_unreadable
from casewright.runs.results import Result, Results, conversation_of
from casewright.runs.scores import Outcome


@dataclass(frozen=True, kw_only=True)
class Output:
    data: Any
    """What the command prints under `--json`. A document in another format, such as CSV, is text."""
    exit_code: int
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Revision:
    """The ids that a write affected. When it changed nothing, `number` is the dataset's present revision."""

    number: int
    added: list[str]
    updated: list[str]
    retired: list[str]
    restored: list[str]
    restarted: list[str]


@dataclass(frozen=True, kw_only=True)
class Trial:
    case: Case
    number: int
    outcome: Outcome
    output: str | None
    tool_calls: list[dict[str, Any]]
    grades: dict[str, Mark]
    """By the ids in `case.lines`."""
    error: str | None
    """Why it crashed, is void, or could not be graded."""
    messages: list[dict[str, Any]] = field(default_factory=list)
    """The whole conversation, as `runs show --trials --json` gives it."""
    score: float | None = None
    """From 0 to 1, with partial credit. None unless it passed or failed."""
    crashed: bool = False
    unreadable: bool = False


@dataclass(frozen=True, kw_only=True)
class Run:
    name: str
    passed: int
    failed: int
    ungraded: int
    void: int
    pass_rate: float | None
    interval: tuple[float, float] | None
    complete: bool
    trials: list[Trial] = field(repr=False)
    mean_score: float | None = None
    crashed: int = 0
    """How many of the failed trials were the application's own crashes."""
    unreadable: int = 0
    """How many of the failed trials had no readable answer."""
    least: float = 0
    most: float = 1
    """What the pass rate can still become, while trials are void, missing or ungraded."""
    balanced: bool = False
    weighted_rate: float | None = None
    """A balanced sample's rate, weighted back to the dataset."""
    weighted_interval: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    cases: int
    base_rate: float
    candidate_rate: float
    difference: float
    interval: tuple[float, float]
    fixed: list[str]
    broken: list[str]
    left_out: list[str]
    classes: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The base's and the candidate's rate in each class, the greatest fall first."""
    prompt_diff: str = ""
    bounds: tuple[float, float] | None = None
    """The least and the most that the difference can become, while trials are void, missing or ungraded."""
    weighted_difference: float | None = None
    """A balanced sample's difference, weighted back to the dataset."""
    weighted_interval: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict:
    decision: Decision
    reason: str
    regressed: bool
    """The candidate is shown to be worse, where REVERT may only mean that it is no better."""


def revision_from(report: RevisionReport) -> Revision:
    return Revision(number=report.revision, **report.lists)


def run_from(results: Results) -> Run:
    summary = summary_of(results.run, results)
    return Run(
        name=summary.run,
        passed=summary.tally.passed,
        failed=summary.tally.failed,
        ungraded=summary.tally.ungraded,
        void=summary.tally.void,
        pass_rate=summary.tally.pass_rate,
        interval=summary.tally.interval,
        complete=summary.complete,
        trials=[_trial_from(results, result) for result in results.trials],
        mean_score=summary.tally.mean_score,
        crashed=summary.tally.crashed,
        unreadable=summary.tally.unreadable,
        least=summary.tally.bounds[0],
        most=summary.tally.bounds[1],
        balanced=summary.balanced,
        weighted_rate=summary.weighted.pass_rate if summary.weighted else None,
        weighted_interval=summary.weighted.interval if summary.weighted else None,
    )


def _trial_from(results: Results, result: Result) -> Trial:
    reply = conversation_of(results.run, result)
    return Trial(
        case=result.case,
        number=result.trial,
        outcome=result.outcome,
        output=reply.output if reply else None,
        tool_calls=reply.flat_calls() if reply else [],
        grades=result.marks,
        error=result.stopped if result.crashed else result.error,
        messages=[message.as_shown() for message in reply.messages] if reply else [],
        score=result.score if result.is_decided else None,
        crashed=result.crashed,
        unreadable=is_unreadable(result),
    )


def comparison_from(found: comparison.RunComparison) -> Comparison:
    return Comparison(
        cases=len(found.pairs),
        base_rate=found.rates[0],
        candidate_rate=found.rates[1],
        difference=found.difference,
        interval=found.interval,
        fixed=[pair.case_id for pair in found.fixed],
        broken=[pair.case_id for pair in found.broken],
        left_out=[*found.changed, *found.unmatched, *found.undecided],
        classes={name: one.rates for name, one in found.classes.items()},
        prompt_diff=found.prompt_diff,
        bounds=found.bounds,
        weighted_difference=found.weighted.difference if found.weighted else None,
        weighted_interval=found.weighted.interval if found.weighted else None,
    )


def verdict_from(found: evidence.GateVerdict) -> Verdict:
    return Verdict(decision=found.decision, reason=found.reason, regressed=found.regressed)
