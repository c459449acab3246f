"""What the API returns: plain frozen values, so that the engine's own types stay free to change."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from casewright.api import display
from casewright.api.rows import Row, case_columns, joined, prefixed
from casewright.base.text import counted, percent
from casewright.dataset.case import Case
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.history import Mark
from casewright.gate import evidence
from casewright.gate.evidence import Decision
from casewright.results.figures import comparison
from casewright.results.figures.metrics import (
    CHANGE_HEADER,
    METRIC_HEADER,
    Mean,
    MeanChange,
    Metrics,
    change_rows,
    left_out_lines,
    metric_rows,
    number,
)
from casewright.results.figures.summary import summary_of
from casewright.results.figures.tally import Tally, is_unreadable
from casewright.results.table.table import TrialTable
from casewright.runs.results import Result, Results, conversation_of
from casewright.runs.scores import Outcome, by_case
from casewright.statistics.weighting import bounds, rate_span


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
    latency: float | None = None
    """In seconds."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    tokens: int | None = None
    cost: float | None = None
    """Of the target's calls. None without prices."""
    cached: bool = False
    metrics: dict[str, float] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    """Why it did not pass."""

    def _row(self) -> Row:
        passed = self.outcome == "passed" if self.outcome in ("passed", "failed") else None
        own = {"trial": self.number, "output": self.output, "outcome": self.outcome, "passed": passed}
        same = ("score", "latency", "input_tokens", "output_tokens", "tokens", "cost", "cached")
        own |= {name: getattr(self, name) for name in same} | {"faults": "; ".join(self.faults)}
        return case_columns(self.case) | own

    def _repr_html_(self) -> str:
        row = self._row()
        texts = (name for name in ("input", "expected", "output") if row[name])
        return display.page(
            display.heading(f"{self.case.id} · trial {self.number} · {self.outcome}"),
            *(display.paragraphs([name.capitalize()]) + display.preformatted(row[name]) for name in texts),
            display.paragraphs([*self.faults, *(f"{name}: {number(one)}" for name, one in self.metrics.items())]),
        )


@dataclass(frozen=True, kw_only=True)
class ClassFigures:
    """A run's figures, within one class."""

    passed: int
    failed: int
    ungraded: int
    void: int
    pass_rate: float | None
    interval: tuple[float, float] | None
    least: float
    most: float

    def _cells(self) -> list[object]:
        if self.least != self.most or self.pass_rate is None or not self.interval:
            return [bounds((self.least, self.most)), "", self.passed, self.failed]
        return [percent(self.pass_rate), rate_span(self.interval), self.passed, self.failed]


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
    id: str = field(default="", repr=False)
    """Tells it from a later run that has taken its name."""
    date: datetime | None = None
    target: str = ""
    prompt: str | None = field(default=None, repr=False)
    note: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    cost: float | None = None
    """With the judge and the simulated user. None without prices."""
    classes: dict[str, ClassFigures] = field(default_factory=dict, repr=False)
    """The worst first."""
    metrics: dict[str, Mean] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    """What the target or a check returned and was not kept, with how many trials did so."""
    summary: str = field(default="", repr=False)
    """Its totals in words."""

    def rows(self) -> list[dict[str, Any]]:
        """One for each trial, all with the same keys."""
        run, labels = {"run": self.name, "target": self.target}, prefixed("label_", self.labels)
        return joined([run | one._row() | labels for one in self.trials], [one.metrics for one in self.trials])

    def _repr_html_(self) -> str:
        header = ("case", "trial", "input", "expected", "output", "faults")
        rows = (one._row() for one in self.trials if one.outcome != "passed")
        classes = [[name, *one._cells()] for name, one in self.classes.items() if len(self.classes) > 1]
        labels = " ".join(f"{key}={value}" for key, value in self.labels.items())
        return display.page(
            display.heading(f"Run {self.name} of {self.target}: {counted(len(self.trials), 'trial')}"),
            display.paragraphs([*self.summary.split("\n"), self.note, labels, *left_out_lines(self.left_out)]),
            display.table("Metrics", METRIC_HEADER, metric_rows(self.metrics, len(self.trials)), len(self.metrics)),
            display.table("Classes", ("class", "pass rate", "95% interval", "passed", "failed"), classes),
            display.table("Trials that did not pass", header, [[row[key] for key in header] for row in rows]),
        )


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
    base: str = ""
    candidate: str = ""
    metrics: dict[str, MeanChange] = field(default_factory=dict)
    summary: str = field(default="", repr=False)
    """The difference in words, with what may qualify it."""
    _rows: list[Row] = field(default_factory=list, repr=False)

    def rows(self) -> list[dict[str, Any]]:
        """One for each compared case, with an output of each run that went as most of its trials did."""
        return [dict(row) for row in self._rows]

    def _repr_html_(self) -> str:
        keys = ("case", "input", "expected", "base_output", "candidate_output")
        flips = (
            display.table(
                change.capitalize(),
                comparison.FLIP_HEADER,
                [[row[key] for key in keys] for row in self._rows if row["change"] == change],
            )
            for change in ("broken", "fixed")
        )
        classes = [[name, *map(percent, rates)] for name, rates in self.classes.items() if len(self.classes) > 1]
        return display.page(
            display.heading(f"From {self.base} to {self.candidate}"),
            display.paragraphs(self.summary.split("\n")),
            display.table("Metrics", CHANGE_HEADER, change_rows(self.metrics), len(self.metrics)),
            display.table("Pass rate by class", ("class", "before", "after"), classes),
            *flips,
            display.preformatted(self.prompt_diff),
        )


@dataclass(frozen=True, kw_only=True)
class Verdict:
    decision: Decision
    reason: str
    regressed: bool
    """The candidate is shown to be worse, where REVERT may only mean that it is no better."""


def revision_from(report: RevisionReport) -> Revision:
    return Revision(number=report.revision, **report.lists)


def run_from(results: Results) -> Run:
    summary, header = summary_of(results.run, results), results.run.header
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
        id=header.id,
        date=datetime.fromisoformat(header.at),
        target=header.arm.target,
        prompt=header.arm.prompt,
        note=header.note,
        labels=dict(header.labels),
        cost=summary.spending.cost,
        classes={name: _class_from(tally) for name, tally in summary.worst_classes},
        metrics=summary.metrics,
        left_out=summary.left_out,
        summary="\n".join(filter(None, [str(summary.tally), summary.balance_note, str(summary.spending)])),
    )


def _class_from(tally: Tally) -> ClassFigures:
    same = {name: getattr(tally, name) for name in ("passed", "failed", "ungraded", "void", "pass_rate", "interval")}
    return ClassFigures(**same, least=tally.bounds[0], most=tally.bounds[1])


def _trial_from(results: Results, result: Result) -> Trial:
    reply, usage = conversation_of(results.run, result), result.usage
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
        latency=result.latency,
        input_tokens=usage.input_tokens if usage else None,
        output_tokens=usage.output_tokens if usage else None,
        tokens=usage.tokens if usage else None,
        cost=result.cost,
        cached=result.cached,
        metrics=result.metrics,
        faults=result.faults,
    )


def comparison_from(found: comparison.RunComparison) -> Comparison:
    left_out = (
        f"{counted(len(ids), 'case')} {title}." for title, ids in found.groups.items() if ids and "left out" in title
    )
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
        base=found.base.run.name,
        candidate=found.candidate.run.name,
        metrics=found.metrics,
        summary="\n".join([str(found), *found.caveats, *left_out]),
        _rows=_pair_rows(found),
    )


def _pair_rows(found: comparison.RunComparison) -> list[Row]:
    sides = {"base": found.base, "candidate": found.candidate}
    changes = {pair.case_id: title for title, pairs in found.flips.items() for pair in pairs}
    cells = {row.key: row.cells for row in TrialTable.of(*sides.values()).rows}
    rows, metrics = [], []
    for pair in found.pairs:
        row, own = case_columns(pair.after[0].case), Row()
        for at, (side, trials) in enumerate(zip(sides, (pair.before, pair.after), strict=True)):
            cell = cells[pair.typical[at].key][at]
            row |= {side: sides[side].run.name, f"{side}_rate": pair.rates[at], f"{side}_output": cell and cell.reply}
            own |= {f"{side}_{name}": by_case(one.values()) for name, one in Metrics().add(trials).values.items()}
        rows.append(row | {"difference": pair.rates[1] - pair.rates[0], "change": changes.get(pair.case_id, "same")})
        metrics.append(own)
    return joined(rows, metrics)


def verdict_from(found: evidence.GateVerdict) -> Verdict:
    return Verdict(decision=found.decision, reason=found.reason, regressed=found.regressed)
