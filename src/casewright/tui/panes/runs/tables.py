"""Reading the trials of the runs under the cursor, once for all that shows them."""

import threading
from collections.abc import Sequence

from casewright.operations.runs.trials import table_of
from casewright.results.table.table import TrialTable
from casewright.runs.records import StoredRun, open_run


class LastTable:
    """The totals, the preview and the opened table ask for the same runs, each from its own thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: TrialTable | None = None

    def of(self, runs: Sequence[StoredRun]) -> TrialTable:
        with self._lock:
            kept = self._kept
            names = [one.run.name for one in kept.columns] if kept else []
            if not (kept and names == [run.name for run in runs] and is_current(kept)):
                kept = self._kept = table_of([open_run(run.project, run.name, holdout=True) for run in runs])
            return kept


def is_current(table: TrialTable) -> bool:
    return all(column.results.stamps == column.run.stamps for column in table.columns)
