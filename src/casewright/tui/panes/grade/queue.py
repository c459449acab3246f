"""The trials before and after the one that is being graded, in the room that its conversation leaves."""

from collections.abc import Callable
from dataclasses import replace

from textual import events
from textual.containers import Vertical

from casewright.runs.results import Result
from casewright.tui.display import ACCENT, MUTED, cell, line, symbol
from casewright.tui.panes.grade.cursor import GradingCursor
from casewright.tui.views.conversation import ConversationView
from casewright.tui.widgets.text_view import TextView

SHARES = 0.35, 0.6
"""How much of the column a conversation gets above the queue: the first that it fits in."""
FEWEST_ROWS = 10
NEIGHBOURS = 2
"""At least so many trials show on either side of the current one."""
BORDERS, CLASS_WIDTH, ROOM_FOR_CLASS = 2, 20, 70


def unjudged(result: Result) -> Result:
    """For a person who must not be swayed."""
    return replace(result, gradings={grader: one for grader, one in result.gradings.items() if grader != "judge"})


class QueueView(TextView, can_focus=False):
    DEFAULT_CSS = "QueueView { padding-left: 0; }"

    def __init__(self, visit: Callable[[int], None]) -> None:
        super().__init__()
        self._visit = visit
        self._grading: GradingCursor | None = None
        self._blind = False
        self._places = range(0)
        self._standing: object = None

    def show_queue(self, grading: GradingCursor, *, blind: bool) -> None:
        """It turns by the page, so that a step repaints two rows. A trial that waits shows no grade of any kind."""
        waits = grading.waits(grading.current)
        standing = grading, grading.queue, grading.place, waits, blind, self.size
        if waits and standing == self._standing:  # A line was graded, and its trial still waits.
            return
        self._grading, self._blind, self._standing = grading, blind, standing
        height, width = self.size.height, self.row_width
        page = max(1, height - 2 * NEIGHBOURS)
        start = max(0, min((grading.place - min(NEIGHBOURS, height // 2)) // page * page, len(grading.queue) - height))
        self._places = range(start, min(start + height, len(grading.queue)))
        trials = [grading.trials[grading.queue[place]] for place in self._places]
        marks = [None if grading.waits(one) else (unjudged(one) if blind else one).outcome for one in trials]
        digits = len(f"{len(grading.queue):,}")
        aside = CLASS_WIDTH if width >= ROOM_FOR_CLASS and any(one.case.class_ for one in trials) else 0
        rows = []
        for place, one, mark in zip(self._places, trials, marks, strict=True):
            here, sign = place == grading.place, symbol("invalid" if mark == "ungraded" else mark)
            label = line(("▌" if here else " ", ACCENT), (f"{place + 1:{digits},} ", MUTED), sign, " ")
            asked = cell(one.case.asked, width - label.cell_length - aside, "bold" if here else MUTED)
            rows.append(line(label, asked, cell(one.case.class_ or "", aside, MUTED)))
        self.entitle("Queue")
        self.show(rows)

    def on_resize(self) -> None:
        if self._grading and self._grading.queue:
            self.show_queue(self._grading, blind=self._blind)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None and offset.y < len(self._places):
            self._visit(self._places[offset.y])


class ConversationAboveQueue(ConversationView):
    """The queue has few heights, since laying the screen out again for each trial would slow the keys."""

    def __init__(self, queue: QueueView) -> None:
        super().__init__(classes="detail")
        self._queue = queue

    def _rooms(self) -> list[int]:
        """The last is without the queue."""
        whole = self.parent.size.height if isinstance(self.parent, Vertical) else 0
        rooms = (int(whole * share) - BORDERS for share in SHARES)
        return [*(room for room in rooms if room >= FEWEST_ROWS), whole - BORDERS]

    def room_for(self, rows: int) -> int:
        *shared, whole = self._rooms()
        return self.size.height if self.is_maximized else shared[-1] if shared and rows <= shared[-1] else whole

    def hold(self, rows: int) -> None:
        super().hold(rows)
        rooms = self._rooms()
        spare = next((rooms[-1] - room for room in rooms if rows <= room), 0)
        self._queue.display, self._queue.styles.height = bool(spare), spare

    def on_resize(self) -> None:
        self.hold(len(self._rows))
