"""Choosing between two runs' replies, without knowing which is whose."""

from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from casewright.grading.judge import work_of
from casewright.grading.pairwise import Winner
from casewright.judges.pairs import OrderedPair, PairwiseComparison
from casewright.operations.runs.preferences import choose_in_pair
from casewright.runs.results import input_of
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import ACCENT, BLANK, MUTED, Block, HangingIndent, SideBySide, safe
from casewright.tui.keys import key
from casewright.tui.session import Session
from casewright.tui.widgets.text_view import TextView


class PairDialog(Dialog):
    DEFAULT_CSS = "PairDialog > #box { width: 100%; height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("pair.first", "left,less_than_sign", "The left reply is better", "left wins", action="choose('1')"),
        key("pair.second", "right,greater_than_sign", "The right reply is better", "right wins", action="choose('2')"),
        key("pair.tie", "equals_sign", "Neither is better", "tie", action="choose('tie')"),
        key("pair.back", "left_square_bracket", "Go back a pair, to choose again", "back"),
    ]

    def __init__(
        self, session: Session, pairwise: PairwiseComparison, waiting: list[OrderedPair], done: Callable[[], object]
    ) -> None:
        super().__init__("Which reply is better?")
        self._session, self._pairwise, self._waiting, self._done = session, pairwise, waiting, done
        self._place, self._view = 0, TextView()

    def contents(self) -> Iterable[Widget]:
        yield self._view

    def on_mount(self) -> None:
        self._draw()

    def _draw(self) -> None:
        with self._session.work.guarded():
            self._view.show(list(self._blocks(self._waiting[self._place])), self._place)

    def _blocks(self, pair: OrderedPair) -> Iterator[Block]:
        case, replies = self._pairwise.shown(pair)
        yield safe(f"{self._place + 1:,} of {len(self._waiting):,} · {case.id}", MUTED)
        yield safe(input_of(case))
        yield from (safe(f"{line.id} {line.text}", MUTED) for line in case.rubric)
        left, right = (
            HangingIndent(safe(f"{number} ", f"bold {ACCENT}"), safe(work_of(reply)))
            for number, reply in enumerate(replies, 1)
        )
        yield from (BLANK, SideBySide(left, right))

    def action_choose(self, winner: Winner) -> None:
        if self._place == len(self._waiting):
            return
        pair, self._place = self._waiting[self._place], self._place + 1
        self._session.work.write(lambda: choose_in_pair(self._pairwise, pair, winner))
        if self._place < len(self._waiting):
            self._draw()
        else:
            self.dismiss()
            self._done()

    def action_back(self) -> None:
        self._place = max(0, self._place - 1)
        self._draw()
