"""The trial being graded: its input, its output, its lines, and how far the sitting has come."""

from collections.abc import Callable
from dataclasses import replace

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget
from textual.widgets import Static

from casewright.runs.store.results import Result, conversation_of
from casewright.tui.case_view import case_title, input_blocks
from casewright.tui.display import MUTED, Block, dotted, line, safe, symbol
from casewright.tui.panes.grade.sitting import Sitting
from casewright.tui.panes.grade.views import RubricView, output_blocks, progress_line
from casewright.tui.widgets.text_view import TextView


class TrialView(Widget):
    BLANK = True
    DEFAULT_CSS = """
    TrialView { height: 1fr; layout: vertical; }
    TrialView Vertical { width: 11fr; }
    TrialView RubricView { width: 9fr; }
    TrialView #input { height: 2fr; }
    TrialView #output { height: 3fr; }
    TrialView #progress { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self, move_line: Callable[[int], None], visit: Callable[[int], None]) -> None:
        super().__init__()
        self._input, self._output = TextView(id="input"), TextView(id="output", classes="detail")
        self._rubric = RubricView(move_line, visit)
        self._progress = Static(id="progress")
        self._drawn: object = None
        self.blind = self.raw = self.unfolded = False
        self.last_graded: Result | None = None

    def compose(self) -> ComposeResult:
        yield Horizontal(Vertical(self._input, self._output), self._rubric)
        yield self._progress

    def show_nothing(self, why: list[Block]) -> None:
        self._drawn = None
        for view, title in ((self._input, "Input"), (self._output, "Output"), (self._rubric, "Rubric")):
            view.entitle(title)
            view.show(why if view is self._output else [])
        self._progress.update("")

    def show(self, sitting: Sitting, width: int) -> None:
        result = sitting.current
        if (wanted := (result.attempt, self.raw, self.unfolded)) != self._drawn:
            self._show_texts(sitting)
            self._drawn = wanted
        title = dotted("Raw output" if self.raw else "Output", f"run {sitting.run.name}", f"trial {result.trial}")
        self._output.entitle(title, f"{sitting.place + 1:,} of {len(sitting.queue):,}")
        blind = self.blind or sitting.source.is_blind
        unjudged = {grader: grading for grader, grading in result.gradings.items() if grader != "judge"}
        self._rubric.show_trial(replace(result, gradings=unjudged) if blind else result, sitting.line)
        last = line(("  last ", MUTED), symbol(self.last_graded.outcome)) if self.last_graded else safe("")
        self._progress.update(progress_line(sitting, width, blind=blind) + last, layout=False)

    def _show_texts(self, sitting: Sitting) -> None:
        result = sitting.current
        # One row, read by its offset: an output must be on the screen before the next key can grade it.
        reply = conversation_of(sitting.run, result)
        self._input.entitle(case_title(result.case))
        self._input.show(list(input_blocks(result.case)), result.attempt)
        self._output.show(list(output_blocks(result, reply, raw=self.raw, unfolded=self.unfolded)), result.attempt)
