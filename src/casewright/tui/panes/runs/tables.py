"""Reading the runs under the cursor, once for all that shows them."""

import threading
from collections.abc import Sequence

from casewright.operations.runs.trials import table_of
from casewright.results.table.table import TrialTable
from casewright.runs.loading import load_results
from casewright.runs.records import StoredRun, open_run
from casewright.runs.results import Results

MOST_KEPT = 2
"""A run and its baseline."""


class KeptRuns:
    """The totals, the preview and the opened table ask for the same runs, each from its own thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[str, Results] = {}
        self._table: TrialTable | None = None

    def results(self, runs: Sequence[StoredRun]) -> list[Results]:
        with self._lock:
            for run in runs:
                kept = self._kept.pop(run.name, None)
                if kept is None or kept.stamps != run.stamps:
                    kept = load_results(open_run(run.project, run.name, holdout=True))
                self._kept[run.name] = kept
            self._kept = dict(list(self._kept.items())[-max(len(runs), MOST_KEPT) :])
            return [self._kept[run.name] for run in runs]

    def table(self, runs: Sequence[StoredRun]) -> TrialTable:
        results, table = self.results(runs), self._table
        if table is None or [id(column.results) for column in table.columns] != list(map(id, results)):
            table = self._table = table_of(results)
        return table


def is_current(table: TrialTable) -> bool:
    return all(column.results.stamps == column.run.stamps for column in table.columns)
