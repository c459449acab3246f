"""Finishing a git merge: each conflict side by side, settled by one key."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from casewright.merge.cases import ChosenSide, MergeConflict
from casewright.operations.answers import Answer
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import BLANK, MUTED, HangingIndent, SideBySide, line, safe
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext
from casewright.tui.session import Session
from casewright.tui.views.diff import diff_blocks
from casewright.tui.widgets.text_view import TextView

if TYPE_CHECKING:
    from casewright.merge.result import MergeReport


def finish_merge(session: Session, take: dict[str, ChosenSide] | None = None) -> None:
    from casewright.operations.dataset.branches import merge  # Only a merge needs pygit2.

    def done(answer: "Answer[MergeReport]") -> None:
        if conflicts := answer.value.conflicts:
            session.ask(Conflicts(session, conflicts, take or {}))
        else:
            session.app.notify("\n".join(map(str, answer.text)), timeout=10)
            session.look()

    session.work.write(lambda: merge(WorkbenchContext(session), take=take), done)


class Conflicts(Dialog):
    """Nothing is written until the last is settled."""

    DEFAULT_CSS = "Conflicts #box TextView { height: 16; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("merge.ours", "less_than_sign", "Keep ours", "ours", action="take('ours')"),
        key("merge.theirs", "greater_than_sign", "Take theirs", "theirs", action="take('theirs')"),
        key("merge.back", "u", "Go back to the last conflict", "back"),
    ]

    def __init__(self, session: Session, conflicts: list[MergeConflict], settled: dict[str, ChosenSide]) -> None:
        super().__init__("Both branches changed this")
        self._session, self._conflicts, self._settled = session, conflicts, settled
        self._choices: list[ChosenSide] = []
        self._view = TextView()

    def contents(self) -> Iterable[Widget]:
        return [self._view]

    def on_mount(self) -> None:
        self._show()

    def _show(self) -> None:
        conflict = self._conflicts[len(self._choices)]
        ours, theirs = (
            HangingIndent(safe(f"{side}  ", "bold"), safe(f"{claim.change.why} · {claim.change.by}", MUTED))
            for side, claim in (("Ours", conflict.ours), ("Theirs", conflict.theirs))
        )
        title = line((conflict.key, "bold"), (f"  {len(self._choices) + 1} of {len(self._conflicts)}", MUTED))
        texts = diff_blocks(conflict.ours.text, conflict.theirs.text, side_by_side=True)
        self._view.show([title, BLANK, SideBySide(ours, theirs), BLANK, *texts], conflict.key)

    def action_take(self, side: ChosenSide) -> None:
        self._choices.append(side)
        if len(self._choices) < len(self._conflicts):
            self._show()
        elif self.is_active:
            self.action_close()
            chosen = {conflict.key: one for conflict, one in zip(self._conflicts, self._choices, strict=False)}
            finish_merge(self._session, self._settled | chosen)

    def action_back(self) -> None:
        del self._choices[-1:]
        self._show()
