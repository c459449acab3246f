"""What a curator should fix, with what the runs show of the cases."""

from collections import Counter, defaultdict
from functools import partial

from casewright.base.cache import remembered
from casewright.dataset.drift.survey import Drift
from casewright.dataset.health import CASE_FINDINGS, HealthFinding, examine_cases, findings_about
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.runs.store.records import StoredRun, list_runs
from casewright.runs.store.results import load_results

RUNS_CONSULTED = 20
FINDINGS = (*CASE_FINDINGS, "flaky", "always-fails", "always-passes")


def examine(dataset: Dataset, active: list[Entry], drift: Drift | None) -> list[HealthFinding]:
    return examine_cases(dataset, active, drift) + _examine_runs(dataset, active)


def _examine_runs(dataset: Dataset, active: list[Entry]) -> list[HealthFinding]:
    """Only trials of a case's present question count. A case is flaky when one arm both passes and fails it."""
    runs = [run for run in list_runs(dataset.project) if not run.header.origin.has_own_cases][:RUNS_CONSULTED]
    questions = {entry.id: entry.fingerprint for entry in active} if runs else {}
    seen_in: Counter[str] = Counter()
    by_arm: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for run in runs:
        arm = run.header.arm.fingerprint
        for key, fingerprint, outcomes in remembered(
            ["outcomes", str(run.folder)], run.stamps, partial(_outcomes, run)
        ):
            if outcomes and questions.get(key) == fingerprint:
                seen_in[key] += 1
                by_arm[key][arm].update(outcomes)
    flaky = {
        key: f"one arm passed it in {arm['passed']} of {arm.total()} trials"
        for key, arms in by_arm.items()
        for arm in arms.values()
        if len(arm) > 1
    }

    def always(outcome: str) -> dict[str, str]:
        same = (key for key, arms in by_arm.items() if all(set(arm) == {outcome} for arm in arms.values()))
        return {key: f"{outcome} in all {seen_in[key]} runs" for key in same if seen_in[key] > 1}

    return findings_about(
        {
            "flaky": ("that one arm both passes and fails", flaky),
            "always-fails": ("that every run fails", always("failed")),
            "always-passes": ("that every run passes", always("passed")),
        }
    )


def _outcomes(run: StoredRun) -> list[tuple[str, str, list[str]]]:
    results = load_results(run)
    return [
        (key, results.cases[key].fingerprint, [one.outcome for one in trials if one.is_decided])
        for key, trials in results.by_case().items()
    ]
