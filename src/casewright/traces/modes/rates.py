"""A failure mode's rate in any group of traces, weighted by each one's chance of being looked at."""

from collections import Counter
from collections.abc import Iterable, Mapping

from casewright.runs.modes.definitions import FailureMode
from casewright.runs.modes.findings import Findings, read_findings
from casewright.statistics.strata import StratifiedRate, Stratum, stratified_rate
from casewright.traces.reading.rows import Row
from casewright.traces.reading.search import TraceSet


def mode_rate(mode: FailureMode, found: TraceSet) -> StratifiedRate:
    return stratified_rate(strata_of(found.rows(), findings_in(mode, found)))


def mode_rates(mode: FailureMode, found: TraceSet, by: str) -> dict[str, StratifiedRate]:
    """For each period of `found.totals(by)`, in that order."""
    findings, periods = findings_in(mode, found), [one.period for one in found.totals(by)]
    return {period: stratified_rate(strata_of(found.within(by, period).rows(), findings)) for period in periods}


def findings_in(mode: FailureMode, found: TraceSet) -> dict[str, Findings]:
    return {run.name: read_findings(run, mode) for run in found.batches}


def strata_of(rows: Iterable[Row], findings: Mapping[str, Findings]) -> list[Stratum]:
    """`findings` is by batch. The rows must not have been chosen by what was found in them."""
    members, answers = Counter[float](), Counter[tuple[float, bool | None]]()
    for row in rows:
        own = findings[row.batch]
        members[chance := own.chances.get(row.attempt, 0)] += 1
        if row.attempt in own.sampled:
            answers[chance, own.found(row.attempt)] += 1
    return [
        Stratum(chance, size, *(answers[chance, answer] for answer in (True, False, None)))
        for chance, size in members.items()
    ]
