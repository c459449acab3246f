"""Two trials of one case, side by side."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Static

from casewright.review.steps import aligned, describe_parting, trial_steps
from casewright.runs.records import StoredRun
from casewright.runs.results import Result
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import WARN, line, safe, symbol
from casewright.tui.keys import key
from casewright.tui.session import Session
from casewright.tui.views.conversation import ConversationKeys, ConversationView


class TrialPair(Dialog, ConversationKeys):
    DEFAULT_CSS = """
    TrialPair > #box { width: 100%; height: 100%; }
    TrialPair Horizontal { height: 1; }
    TrialPair Horizontal Static { width: 1fr; padding-left: 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("conversation.other-trial", "s", "Side by side: take the case's next trial", "other trial"),
    ]

    def __init__(self, session: Session, run: StoredRun, result: Result, others: Sequence[Result]) -> None:
        super().__init__(f"{result.case.id} · run {run.name}")
        self.session, self._run, self._result, self._others = session, run, result, list(others)
        self._parting, self._titles, self._view = Static(), (Static(), Static()), ConversationView()

    def contents(self) -> Iterable[Widget]:
        return self._parting, Horizontal(*self._titles), self._view

    def on_mount(self) -> None:
        self._draw()

    def action_other_trial(self) -> None:
        self._others.append(self._others.pop(0))
        self._draw()

    def _draw(self) -> None:
        both = self._result, self._others[0]
        pairs = aligned(*(trial_steps(self._run, one) for one in both))
        self._parting.update(safe(describe_parting(pairs), WARN))
        for title, one in zip(self._titles, both, strict=True):
            title.update(line(symbol(one.outcome), (f" Trial {one.trial}, {one.outcome}", "bold")))
        self._view.show_pairs(pairs, both[1].attempt)
