"""A judge's count of one failure mode over a batch, corrected by a person's grades.

Its grades are kept apart, in `counts.jsonl`, so that counting a mode changes no trace's verdict.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

from casewright.base.text import counted, percent
from casewright.calls.options import CallOptions
from casewright.calls.parallel import call_each
from casewright.dataset.case import Case, RubricLine
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import Appender, read_appended
from casewright.files.storage.locks import locked
from casewright.grading.asking import OpenJudge
from casewright.grading.identity import pinned_judge
from casewright.runs.arms import Arm
from casewright.runs.records import Grading
from casewright.statistics.intervals import Interval, Rate, corrected_estimate
from casewright.statistics.weighting import rate_span
from casewright.traces.modes.summary import Mode, ModeSummary
from casewright.traces.reading.trace import Trace, named_traces

COUNTS, LINE = "counts.jsonl", "r1"
MAX_OPENING_ERRORS = 25


@dataclass(frozen=True)
class ModeCount:
    review: ModeSummary
    mode: Mode
    found: dict[str, bool | None]
    """By trace, in the random order: whether the judge sees the mode. None where it could not say."""

    @classmethod
    def of(cls, review: ModeSummary, mode: Mode, judge: Arm | None = None) -> "ModeCount":
        """Without a judge, it is that of the last one to count this line."""
        by_judge: dict[str | None, dict[str, bool | None]] = {}
        line, last = digest(mode.line), None
        for _, row in read_appended(review.run.folder / COUNTS, Grading.model_validate_json):
            if row.fingerprint == line:
                grade = row.lines.get(LINE)
                by_judge.setdefault(last := row.judge, {})[row.attempt] = not grade.passed if grade else None
        said = by_judge.get(judge.fingerprint if judge else last, {})
        return cls(review, mode, {name: said[attempt] for name, attempt in review.order.items() if attempt in said})

    @property
    def waiting(self) -> list[str]:
        return [name for name in self.review.order if self.found.get(name) is None]

    @property
    def rate(self) -> Rate:
        decided = [seen for seen in self.found.values() if seen is not None]
        return Rate(sum(decided), len(decided))

    @property
    def errors(self) -> int:
        return len(self.found) - self.rate.total

    @property
    def checked(self) -> list[tuple[bool, bool]]:
        """What the judge and the person said, over the unbroken start of the random order: to skip is to choose."""
        read = {one.name: self.mode.name in one.grade.modes for one in self.review.read if one.verdict}
        start = takewhile(read.__contains__, self.review.order)
        return [(seen, read[name]) for name in start if (seen := self.found.get(name)) is not None]

    @property
    def corrected(self) -> tuple[float, Interval] | None:
        rate, checked = self.rate, self.checked
        if not checked or rate.value is None or rate.interval is None:
            return None
        flagged, cleared = ([person for judge, person in checked if judge is said] for said in (True, False))
        return corrected_estimate(rate.value, rate.interval, flagged, cleared)

    def to_json(self) -> dict[str, Any]:
        rate, corrected = self.rate, self.corrected
        return {
            "judged": rate.total,
            "errors": self.errors,
            "waiting": len(self.waiting),
            "count": rate.hits,
            "rate": rate.value,
            "interval": rate.interval,
            "corrected": corrected and {"rate": corrected[0], "interval": corrected[1], "graded": len(self.checked)},
            "traces": [name for name, seen in self.found.items() if seen],
        }

    def sentences(self) -> Iterator[str]:
        rate = self.rate
        if rate.total:
            yield f"The judge sees it in {rate.hits:,} of {counted(rate.total, 'trace')}: {rate}, model-labelled."
        if corrected := self.corrected:
            (value, interval), grades = corrected, counted(len(self.checked), "random grade")
            yield f"Corrected by {grades}: {percent(value)} ({rate_span(interval)})."
        elif rate.total:
            yield "To correct that, read some traces in the random order."
        if waiting := self.waiting:
            errors = f", with {counted(self.errors, 'judge error')}" if self.errors else ""
            yield f"Not yet counted: {counted(len(waiting), 'trace')}{errors}."


def as_judged(trace: Trace, line: str) -> Case:
    return trace.result.case.replace(rubric=(RubricLine(id=LINE, text=line),), vars={}, verbatim=True)


def count_mode(mode_count: ModeCount, judge: Arm, call_options: CallOptions) -> None:
    """In the random order, so that a count which stops early is of a fair sample."""
    run, line, waiting = mode_count.review.run, mode_count.mode.line or "", mode_count.waiting
    errors, done = list[str](), 0
    pinned = pinned_judge(run.project, judge, "Try again.")

    async def grade(opened: OpenJudge, trace: Trace) -> None:
        nonlocal done
        grading = await opened.grade(as_judged(trace, line), trace.conversation, trace.row.trial, trace.row.attempt)
        rows.add(grading.replace(fingerprint=digest(line)).to_line())
        errors.extend(filter(None, [grading.error]))
        done += 1

    with locked(run.folder / ".counts.lock", wait=0.5), Appender(run.folder / COUNTS) as rows:
        call_each(
            run.project,
            partial(OpenJudge.open, pinned, run.project.root, call_options),
            grade,
            named_traces(run, waiting),
            call_options,
            total=len(waiting),
            label=f"Counting {mode_count.mode.name}",
            give_up=lambda: len(errors) == done >= MAX_OPENING_ERRORS,
        )
    if call_options.budget.is_spent and done < len(waiting):
        call_options.warn("The count stopped at its limit on calls or cost. An unreadable verdict takes a second call.")
    if errors:
        call_options.warn(f"The judge could not grade {counted(len(errors), 'trace')}. The first time, {errors[0]}")
