"""A series of runs, as the API returns it."""

from dataclasses import dataclass, field
from typing import Any

from casewright.api import display
from casewright.operations.runs.history import remarks_on
from casewright.results.history import series


@dataclass(frozen=True, kw_only=True)
class History:
    runs: list[str]
    """Their names, oldest first."""
    conclusion: str
    _rows: list[dict[str, Any]] = field(default_factory=list, repr=False)
    _html: str = field(default="", repr=False)

    def rows(self) -> list[dict[str, Any]]:
        """One for each run, all with the same keys."""
        columns = dict.fromkeys(key for row in self._rows for key in row)
        return [columns | row for row in self._rows]

    def _repr_html_(self) -> str:
        return self._html


def history_from(found: series.History) -> History:
    from casewright.results.reports.pages.charts import chart  # Only a history draws.
    from casewright.results.reports.pages.history import history_figure

    runs = [one.run for one in found.entries]
    parts = [display.heading(found.conclusion)]
    for figure in (history_figure(one, found) for one in found.charts if runs):
        parts += [display.heading(figure.title), display.drawing(chart(figure)), display.paragraphs([figure.legend])]
    parts.append(display.table("Runs", series.HISTORY_HEADER, found.cells, len(runs)))
    parts.append(display.paragraphs(line.text for line in remarks_on(found) if runs))
    return History(runs=runs, conclusion=found.conclusion, _rows=found.rows(), _html=display.page(*parts))
