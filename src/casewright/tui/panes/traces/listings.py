"""What the Traces pane's list can hold, and reading it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from casewright.operations.catalog import OperationFunction, operation_of
from casewright.operations.traces import cases, modes, reading
from casewright.runs.records import StoredRun
from casewright.traces.reading.filters import filters_in
from casewright.tui.operations import WorkbenchContext
from casewright.tui.panes.traces.trends import scope_in


@dataclass(frozen=True)
class ListedTraces:
    title: str = ""
    operation: OperationFunction = reading.ls
    random: bool = False
    names: Sequence[str] = ()
    """Just these traces, in this order."""
    mode: str | None = None
    """Those of all batches that have this failure mode, the newest first."""
    like: tuple[str, str] | None = None
    """The batch and the name of the trace that the others are like."""

    def read(self, here: WorkbenchContext, run: StoredRun, query: str, most: int) -> Any:
        given = {"run": run.name} | (scope_in(query) if self is MODES else filters_in(query))
        if self.like:
            given |= {"run": self.like[0], "trace": self.like[1]}
        elif self.mode:
            given |= {"run": None, "limit": most, "newest": True, "mode": [*given.get("mode", ()), self.mode]}
        elif self.operation is reading.ls:
            given |= {"limit": most, "random": self.random, "traces": self.names}
        return operation_of(self.operation)(here, given).value


MODES, GAPS = ListedTraces("failure modes", modes.modes), ListedTraces("gaps in the dataset", cases.coverage)
RANDOM = ListedTraces("random order", random=True)
