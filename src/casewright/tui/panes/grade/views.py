"""What the Grade pane draws: a trial's conversation, its lines, its source, and how far the grading has come."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from casewright.base.text import one_line, percent
from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case, Provenance
from casewright.files.formats.documents import as_text
from casewright.judges.disputes import between_people
from casewright.review.grades import Grade, grades_by_person
from casewright.review.opinions import Opinions
from casewright.review.queues import SECOND
from casewright.review.steps import steps_of, trial_steps
from casewright.runs.notes import UNNAMED, VERDICT
from casewright.runs.records import StoredRun
from casewright.runs.results import VERDICTS, Result, conversation_of
from casewright.tui.display import (
    BAD,
    GOOD,
    KEY,
    MUTED,
    WARN,
    Block,
    HangingIndent,
    bar,
    dotted,
    heading,
    line,
    safe,
    symbol,
)
from casewright.tui.panes.grade.cursor import GradingCursor, lines_of, open_lines
from casewright.tui.panes.grade.queue import ConversationAboveQueue, QueueView, unjudged
from casewright.tui.views.case import case_title, source_title
from casewright.tui.views.rendering import highlighted
from casewright.tui.widgets.text_view import TextView


def _setting(case: Case) -> Iterator[Block]:
    """What the conversation itself does not show of its case."""
    yield from (line((f"{name} = ", MUTED), as_text(value)) for name, value in case.vars.items())
    if user := case.dialogue.user:
        persona = f"\nPersona: {user.persona}" if user.persona else ""
        yield safe(f"The user is simulated. Goal: {user.goal}{persona}", f"italic {MUTED}")


def _ending(result: Result, reply: Conversation | None, *, raw: bool) -> Iterator[Block]:
    if reply is None:
        yield safe(f"∅ This trial is void: {result.void}", WARN)
        return
    if result.skill_missed:
        yield safe("✗ The skill under test never loaded, so this cannot pass.", BAD)
    if reply.refused:
        yield safe("! The model, or its filter, refused.", WARN)
    if reply.diff is not None:
        yield from heading("Diff", "" if reply.diff else "no file was changed")
        yield safe(reply.diff) if raw else highlighted(reply.diff, "diff")


def progress_line(grading: GradingCursor, width: int, *, blind: bool) -> Content:
    counts, total = grading.counts, grading.counts.total()
    done = total - counts["waiting"]
    names = {"passed": "right", "failed": "wrong", "void": "void", "ungraded": "suspect"}
    tally = ", ".join(f"{counts[outcome]:,} {name}" for outcome, name in names.items() if counts[outcome])
    compared = 0 if blind else grading.disputes.total()
    words = dotted(
        f"you graded {done - counts['others']:,} of {total:,}" + (" distinct" if total < len(grading.queue) else ""),
        tally,
        f"others graded {counts['others']:,}" if counts["others"] else None,
        f"agrees with judge {percent(grading.disputes[False] / compared)}" if compared else None,
        grading.queue_name,
        "blind" if blind else None,
        f"{grading.unmade:,} not run yet" if grading.unmade else None,
    )
    finished = safe("  ✓ all graded", GOOD) if total and done == total else safe("")
    return line(bar(done, total, min(40, width // 5)), f" {words}", finished)


class RubricView(TextView):
    """The lines of one trial. Here the keys that scroll other text move the cursor."""

    @dataclass
    class LineClicked(Message):
        line: str

    def __init__(self, move: Callable[[int], None], jump: Callable[[int], None]) -> None:
        super().__init__(classes="home")
        self._move, self._jump = move, jump
        self._owners: list[str] = []

    def show_trial(self, result: Result, cursor: str, found: Sequence[str], comment: str, *, blind: bool) -> None:
        blocks: list[Block] = []
        self._owners = []
        differing = [] if blind else Opinions.of(result).differing
        for line_id in lines_of(result):
            added = list(_line_blocks(result, line_id, here=line_id == cursor))
            if line_id in differing:
                grader_marks = between_people(result, line_id).grader_marks
                added += (HangingIndent(safe("    "), safe(str(one), WARN)) for one in grader_marks)
            blocks += added
            self._owners += [line_id] * len(added)
        first = self._owners.index(cursor)
        blocks += [*heading("Failure modes found"), *(safe(one, WARN) for one in found)] if found else []
        self.show(
            [*blocks, *_context(result, comment)], result.attempt, range(first, first + self._owners.count(cursor))
        )
        standing = "" if open_lines(result) else VERDICTS.get(result.outcome, "suspect")
        self.entitle("Rubric" if result.case.rubric else "Verdict", standing)

    def show_message(self, blocks: Sequence[Block]) -> None:
        """In place of a trial."""
        self._owners = []
        self.entitle("Grade")
        self.show(blocks)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and 0 <= (index := self.block_at(offset.y)) < len(self._owners):
            self.post_message(self.LineClicked(self._owners[index]))

    def action_move(self, rows: int) -> None:
        self._move(rows)

    def action_page(self, pages: int) -> None:
        super().action_move(pages * max(1, self.size.height - 1))

    def action_first(self) -> None:
        self._jump(0)

    def action_last(self) -> None:
        self._jump(sys.maxsize)


def _line_blocks(result: Result, line_id: str, *, here: bool) -> Iterator[Block]:
    pointer, style = safe("▶ " if here else "  ", KEY), "bold" if here else ""
    if line_id == VERDICT:
        verdict = result.note.verdict if result.note and result.note.overall else None
        yield HangingIndent(line(pointer, symbol(verdict), " "), safe("The output is right", style))
        return
    automatic = result.automatic.get(line_id)
    body = safe(result.case.lines[line_id], style)
    if automatic:
        grader = "check" if line_id in result.case.numbered_checks else "judge"
        body = line(body, (f"  {grader}\u00a0", MUTED), symbol("pass" if automatic.passed else "fail"))
    label = line(pointer, symbol(result.marks.get(line_id)), (f" {line_id} ", MUTED))
    yield HangingIndent(label, body)
    if automatic and automatic.reason and (here or not automatic.passed):
        yield HangingIndent(safe(" " * label.cell_length), safe(one_line(automatic.reason, 300), f"italic {MUTED}"))


def withheld_modes(grading: GradingCursor, result: Result) -> list[str]:
    """Other people's, until a second opinion has been given."""
    if grading.source.name != SECOND or not open_lines(result):
        return []
    others = (theirs for person, theirs in grades_by_person(result).items() if person != grading.user)
    named = {mode for theirs in others for mode in theirs.modes}
    return [mode for mode in Grade.of(result).modes if mode in named]


def _comment(grading: GradingCursor) -> str:
    """Other people's words follow their names. A second opinion is given without them."""
    result = grading.current
    grade, others = Grade.of(result), grades_by_person(result)
    others.pop(grading.user, None)
    authors = {one.text: person for person, theirs in others.items() for one in theirs.comments}
    texts = [one.text for one in grade.comments if one.text]
    withheld = withheld_modes(grading, result)
    modes = [mode for mode in grade.modes if mode not in withheld]
    if grading.source.name == SECOND and open_lines(result):
        texts = [text for text in texts if text not in authors]
    signed = (text if authors.get(text, UNNAMED) == UNNAMED else f"{authors[text]}: {text}" for text in texts)
    return dotted(*signed, *modes)


def _context(result: Result, comment: str) -> Iterator[Block]:
    if result.grading_error:
        yield from [*heading("Not graded"), safe(f"! {result.grading_error}", WARN)]
    for title, text in (("Expected", result.case.expected), ("Comment", comment), ("Notes", result.case.notes)):
        if text:
            yield from [*heading(title), safe(text)]


class TrialView(Widget):
    BLANK = True
    DEFAULT_CSS = """
    TrialView { height: 1fr; layout: vertical; }
    TrialView #trial { width: 11fr; }
    TrialView #lines { width: 9fr; }
    TrialView.-empty #trial, TrialView.-empty #progress { display: none; }
    TrialView.-with-source RubricView { height: auto; min-height: 40%; max-height: 70%; }
    TrialView #source { display: none; }
    TrialView.-with-source #source { display: block; }
    TrialView #progress { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(self, move_line: Callable[[int], None], visit: Callable[[int], None]) -> None:
        super().__init__()
        self._queue = QueueView(visit)
        self._conversation = ConversationAboveQueue(self._queue)
        self._rubric, self._source = RubricView(move_line, visit), TextView(id="source")
        self._progress = Static(id="progress")
        self._drawn: object = None
        self.blind = self.raw = False
        self.last_graded: Result | None = None

    def compose(self) -> ComposeResult:
        yield Horizontal(
            Vertical(self._conversation, self._queue, id="trial"), Vertical(self._rubric, self._source, id="lines")
        )
        yield self._progress

    def show_nothing(self, why: list[Block]) -> None:
        self._drawn = None
        self.remove_class("-with-source")
        self.add_class("-empty")
        if self._conversation.has_focus:
            self.screen.minimize()
            self.screen.set_focus(self._rubric)
        self._conversation.show_message([])
        self._rubric.show_message(why)

    def show(self, grading: GradingCursor, width: int) -> None:
        self.remove_class("-empty")
        blind = self.blind or grading.source.is_blind
        result = unjudged(grading.current) if blind else grading.current
        failed = [line_id for line_id, mark in result.marks.items() if mark == "fail" and line_id in result.automatic]
        if (wanted := (result.attempt, self.raw, failed)) != self._drawn:
            self._show_conversation(grading.run, result)
            self._drawn = wanted
        place = f"{grading.place + 1:,} of {len(grading.queue):,}"
        about = dotted("raw" if self.raw else None, f"run {grading.run.name}", f"trial {result.trial}", place)
        self._conversation.entitle(case_title(result.case), about)
        self._queue.show_queue(grading, blind=blind)
        found = [] if blind else list(grading.modes.described(result))
        self._rubric.show_trial(result, grading.line, found, _comment(grading), blind=blind)
        self.set_class(result.case.source is not None, "-with-source")
        last = line(("  last ", MUTED), symbol(self.last_graded.outcome)) if self.last_graded else safe("")
        self._progress.update(progress_line(grading, width, blind=blind) + last, layout=False)

    def show_source(self, origin: Provenance, blocks: list[Block]) -> None:
        self._source.entitle("Source", source_title(origin))
        self._source.show(blocks, origin)

    def _show_conversation(self, run: StoredRun, result: Result) -> None:
        # One row, read by its offset: an output must be on the screen before the next key can grade it.
        reply = conversation_of(run, result)
        steps = steps_of(reply, result) if reply else trial_steps(run, result)
        before, after = list(_setting(result.case)), list(_ending(result, reply, raw=self.raw))
        self._conversation.show_steps(steps, result.attempt, before=before, after=after, raw=self.raw)
