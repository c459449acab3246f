"""A failure mode's rate in any group of traces, weighted by each one's chance of being looked at."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from casewright.runs.modes.definitions import FailureMode
from casewright.runs.modes.findings import Findings, strata_in
from casewright.statistics.strata import StratifiedRate, Stratum, stratified_rate
from casewright.traces.reading.rows import Row
from casewright.traces.reading.search import TraceSet


def mode_rate(mode: FailureMode, found: TraceSet) -> StratifiedRate:
    return stratified_rate(found.strata(mode).get("", []))


def mode_rates(mode: FailureMode, found: TraceSet, by: str) -> dict[str, StratifiedRate]:
    """For each period of `found.totals(by)`, in that order."""
    strata = found.strata(mode, by)
    return {one.period: stratified_rate(strata.get(one.period, [])) for one in found.totals(by)}


def strata_of(rows: Iterable[Row], findings: Mapping[str, Findings]) -> list[Stratum]:
    """`findings` is by batch. The rows must not have been chosen by what was found in them."""
    attempts = defaultdict(list)
    for row in rows:
        attempts[row.batch].append(row.attempt)
    return [stratum for batch, own in attempts.items() for stratum in strata_in(findings[batch], own)]
