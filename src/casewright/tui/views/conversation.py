"""The one view of a conversation, or of two side by side, and the keys that go with it."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.content import Content
from textual.widget import Widget

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.review.steps import Step, StepPair, parting, with_summaries
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.display import (
    ACCENT,
    BAD,
    BLANK,
    LONGEST_CELL,
    MUTED,
    WARN,
    Block,
    Clipped,
    Indented,
    SideBySide,
    line,
    safe,
    wrapped,
)
from casewright.tui.keys import key
from casewright.tui.session import Session
from casewright.tui.views.rendering import rendered
from casewright.tui.widgets.text_view import TextView

LONGEST_FOLDED_ARGUMENTS = 60
FEW_STEPS = 8
SPEAKERS = {"user": "bold $text-accent", "assistant": f"bold {ACCENT}"}

StepCells = Sequence[Step | None]
"""One step, or a pair."""


def step_block(step: Step, digits: int, *, unfolded: bool, raw: bool) -> Block:
    label = line((f"{step.number or '':>{digits}}", MUTED), ("✗", f"bold {BAD}") if step.faults else " ")
    faults = [safe(f"✗ {one_line(fault, LONGEST_CELL)}", BAD) for fault in step.faults]
    body = [*_body(step, unfolded=unfolded or raw, raw=raw), *faults]
    return Indented(label, [Indented(safe("│ ", MUTED), body, repeats=True)] if step.work else body)


def step_blocks(steps: Sequence[Step]) -> Iterator[Block]:
    """For a view that has no cursor to unfold them with: a few steps are shown whole."""
    return (step_block(one, len(str(2 * len(steps))), unfolded=len(steps) <= FEW_STEPS, raw=False) for one in steps)


def _body(step: Step, *, unfolded: bool, raw: bool) -> Iterator[Block]:
    def shown(text: str) -> list[Block]:
        return [safe(text)] if raw else rendered(text.rstrip())

    title, colour = one_line(step.heading), WARN if step.kind == "unread" else ACCENT
    if step.kind == "agent":
        yield Clipped(line((f"{'▾' if unfolded else '▸'} {title} ", f"bold {ACCENT}"), (one_line(step.text), MUTED)))
    elif step.kind == "handoff":
        yield safe(f"{title} {step.text}", f"bold {ACCENT}")
    elif not step.folds:
        yield safe(title, SPEAKERS.get(step.title, "bold"))
        if not step.text.strip():
            yield safe("The output is empty." if step.title == "assistant" else "Nothing was said.", MUTED)
        else:  # Only a model writes Markdown on purpose.
            yield from shown(step.text) if step.title == "assistant" else [safe(step.text.rstrip())]
    elif unfolded:
        yield safe(f"▾ {title}", colour)
        yield Indented(safe("  "), shown(step.text))
        if step.result is not None:
            yield Indented(safe("→ ", ACCENT), [safe(f"step {step.result_number}", MUTED), *shown(step.result)])
    else:
        text = one_line(step.text[:LONGEST_CELL], None if step.result is None else LONGEST_FOLDED_ARGUMENTS)
        result = "" if step.result is None else line((" → ", ACCENT), (one_line(step.result[:LONGEST_CELL]), MUTED))
        yield Clipped(line((f"▸ {title} ", colour), (text, MUTED), result))


def _height(blocks: Sequence[Block], width: int, most: int) -> int:
    """Counted no further than one row past `most`, so that length costs nothing."""
    return sum(1 for _ in islice((row for block in blocks for row in wrapped(block, width)), most + 1))


class ConversationView(TextView):
    DEFAULT_CSS = "ConversationView { padding-left: 0; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("conversation.fold", "enter", "Unfold or fold the step under the cursor", "unfold"),
    ]

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._steps: Sequence[StepCells] = ()
        self._before: Sequence[Block] = ()
        self._after: Sequence[Block] = ()
        self._unfolded: set[int] = set()
        self._summaries: dict[int, int] = {}
        """For each row of a sub-agent's work, the row that it folds into."""
        self._shown: list[int] = []
        self._drawn: dict[tuple[int, bool], Block] = {}
        self._cursor = 0
        self._sought: re.Pattern[str] | None = None
        self._raw = self._all_unfolded = False
        self._fitted: set[int] | None = None
        """What was unfolded because there was room. None once the user has folded or unfolded anything."""

    @property
    def step(self) -> Step | None:
        """The one under the cursor."""
        return next(filter(None, self._steps[self._cursor])) if self._steps else None

    @property
    def _place(self) -> int:
        """The cursor's, among the rows that are shown."""
        return self._shown.index(self._cursor) if self._shown else 0

    def show_steps(
        self,
        steps: Sequence[Step],
        subject: object,
        *,
        before: Sequence[Block] = (),
        after: Sequence[Block] = (),
        raw: bool = False,
    ) -> None:
        """A new subject opens at its first failure, or else at its last message. The same one keeps its place."""
        steps = list(with_summaries(steps))
        starts = {step.number: index for index, step in enumerate(steps) if step.kind == "agent"}
        self._summaries = {index: starts[step.work] for index, step in enumerate(steps) if step.work and not raw}
        failed = (index for index, step in enumerate(steps) if step.faults)
        said = (index for index in reversed(range(len(steps))) if not (steps[index].folds or steps[index].work))
        self._before, self._after, self._raw = before, after, raw
        self._open([(step,) for step in steps], subject, next(failed, next(said, 0)))

    def show_pairs(self, pairs: Sequence[StepPair], subject: object, *, raw: bool = False) -> None:
        """Opens where they part."""
        self._before, self._after, self._raw, self._summaries = (), (), raw, {}
        self._open(pairs, subject, parting(pairs) or 0)

    def show_message(self, blocks: Sequence[Block]) -> None:
        """In place of a conversation."""
        self.show_steps((), None, before=blocks)

    def _open(self, rows: Sequence[StepCells], subject: object, start: int) -> None:
        is_new = subject != self._subject or len(rows) != len(self._steps)
        self._steps, self._drawn = rows, {}
        if is_new:
            self._sought = None
            self._cursor, self._unfolded = start, set(range(len(rows)) if self._all_unfolded else ())
            self._fitted = None if self._all_unfolded else set()
        self._fit()
        self._draw(subject, reveal=is_new)

    def room_for(self, rows: int) -> int:
        """How many rows a conversation may unfold to, if it takes these when folded."""
        return self.size.height

    def _fit(self) -> bool:
        """Unfold what there is room for, the system prompt last. Returns whether that changed anything."""
        if (before := self._fitted) is None:
            return False
        self._unfolded -= before
        self._fitted, width, most = set(), self.row_width - 1, self.screen.size.height
        rows = {index: next(filter(None, row)) for index, row in enumerate(self._steps) if index not in self._summaries}
        folded = [index for index, step in rows.items() if step.folds and step.kind != "agent"]
        if folded and width > 0 and len(rows) < most:
            used = _height([*self._before, *map(self._row, rows), *self._after], width, most)
            spare = self.room_for(used) - used
            for index in sorted(folded, key=lambda index: rows[index].title == "system"):
                if len(rows[index].text) + len(rows[index].result or "") < spare * width:
                    more = _height([self._row(index, unfolded=True)], width, most)
                    more -= _height([self._row(index)], width, most)
                    if more <= spare:
                        spare -= more
                        self._fitted.add(index)
        self._unfolded |= self._fitted
        return self._fitted != before

    def on_resize(self) -> None:
        if self._fit():
            self._move_to(self._cursor)

    def _draw(self, subject: object, *, reveal: bool) -> None:
        if self._cursor in self._summaries:
            self._unfolded.add(self._summaries[self._cursor])
        hidden = {index for index, summary in self._summaries.items() if summary not in self._unfolded}
        self._shown = [index for index in range(len(self._steps)) if index not in hidden]
        rows = [
            Indented(safe("▌", ACCENT) if index == self._cursor else safe(" "), [self._row(index)], repeats=True)
            for index in self._shown
        ]
        here = len(self._before) + self._place
        before, after = ([Indented(safe(" "), [block]) for block in part] for part in (self._before, self._after))
        self.show([*before, *rows, *after], subject, range(here, here + 1) if reveal and rows else None)

    def _wrap(self, width: int) -> Iterator[Content]:
        for row in super()._wrap(width):
            yield row.highlight_regex(self._sought, style="reverse") if self._sought else row

    def _row(self, index: int, *, unfolded: bool = False) -> Block:
        """Kept, since rendering Markdown at each move of the cursor would make it lag."""
        unfolded |= index in self._unfolded
        if (index, unfolded) not in self._drawn:
            row, digits = self._steps[index], len(str(2 * len(self._steps)))
            sides = [step_block(one, digits, unfolded=unfolded, raw=self._raw) if one else BLANK for one in row]
            mark = Content.styled("≠", f"bold {WARN}") if row[0] != row[-1] else safe(" ")
            self._drawn[index, unfolded] = Indented(mark, [SideBySide(*sides)]) if sides[1:] else sides[0]
        return self._drawn[index, unfolded]

    def _move_to(self, index: int, *, reveal: bool = True) -> None:
        self._cursor = index
        self._draw(self._subject, reveal=reveal)

    def _move_to_place(self, place: int, *, reveal: bool = False) -> None:
        self._move_to(self._shown[max(0, min(place, len(self._shown) - 1))] if self._shown else 0, reveal=reveal)

    def _next(self, wanted: Callable[[Step], object]) -> int | None:
        """From the cursor on, coming round to the start."""
        order = (*range(self._cursor + 1, len(self._steps)), *range(min(self._cursor + 1, len(self._steps))))
        steps = ((index, one) for index in order for one in self._steps[index] if one and one.kind != "agent")
        return next((index for index, one in steps if wanted(one)), None)

    def go_to_step(self, number: int) -> None:
        if (index := self._next(lambda step: number in (step.number, step.result_number))) is not None:
            self._move_to(index)

    def go_to_failure(self) -> bool:
        if (index := self._next(lambda step: step.faults)) is not None:
            self._move_to(index)
        return index is not None

    def find(self, words: str) -> bool:
        """Go to the next step that has all the words, and unfold it. They are marked wherever they occur."""
        self._sought = re.compile("|".join(map(re.escape, words.split())), re.IGNORECASE)
        if (index := self._next(lambda step: step.mentions(words))) is not None:
            self._unfolded, self._fitted = self._unfolded | {index}, None
            self._move_to(index)
        return index is not None

    def fold_all(self) -> None:
        """Unfolding holds for the conversations that follow, too."""
        folds = {index for index, row in enumerate(self._steps) if any(one and one.folds for one in row)}
        is_open = bool(folds) and folds <= self._unfolded
        self._all_unfolded, self._fitted = not (self._all_unfolded or is_open), None
        self._unfolded = set(range(len(self._steps)) if self._all_unfolded else ())
        self._move_to(self._cursor if self._all_unfolded else self._summaries.get(self._cursor, self._cursor))

    def action_fold(self) -> None:
        self._unfolded, self._fitted = self._unfolded ^ {self._cursor}, None
        self._move_to(self._cursor)

    def action_move(self, rows: int) -> None:
        """A step that is taller than the view is scrolled through before the cursor leaves it."""
        edge = self.block_at(self.size.height - 1 if rows > 0 else 0)
        beyond = self.block_at(self.size.height if rows > 0 else -1)
        can_scroll = self.scroll_offset.y < self.max_scroll_y if rows > 0 else self.scroll_offset.y > 0
        is_in_step = edge == beyond == len(self._before) + self._place
        if can_scroll and (is_in_step or not 0 <= self._place + rows < len(self._shown)):
            self.scroll_rows(rows)
        elif 0 <= self._place + rows < len(self._shown):
            self._move_to_place(self._place + rows, reveal=True)

    def action_page(self, pages: int) -> None:
        self.scroll_rows(pages * max(1, self.size.height - 1))
        self._move_to_place(self.block_at(0 if pages < 0 else self.size.height - 1) - len(self._before))

    def action_first(self) -> None:
        self._move_to(0, reveal=False)
        super().action_first()

    def action_last(self) -> None:
        self._move_to_place(len(self._shown))
        super().action_last()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self._move_to_place(self.block_at(offset.y) - len(self._before))
            if event.chain == 1 and self.step and self.step.folds and self._is_first_row(offset.y):
                self.action_fold()

    def _is_first_row(self, y: int) -> bool:
        return self.block_at(y - 1) < self.block_at(y) == len(self._before) + self._place


class ConversationKeys(Widget):
    """A second base for a pane that holds conversations. Its keys work wherever in the pane the focus is."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("conversation.next-failure", "exclamation_mark", "Go to the next step that failed", "failure"),
        key("conversation.unfold", "z", "Unfold or fold all the calls, passages and reasoning", "unfold all"),
        key("conversation.find", "ctrl+f", "Find words in the conversation", "find"),
        key("conversation.find-next", "ctrl+n", "Go to the next step with those words"),
    ]

    session: Session
    _sought = ""

    @property
    def _conversations(self) -> list[ConversationView]:
        return list(self.query(ConversationView))

    def action_next_failure(self) -> None:
        if not sum(view.go_to_failure() for view in self._conversations):
            raise UsageError("No step of this conversation is marked as failed.")

    def action_unfold(self) -> None:
        for view in self._conversations:
            view.fold_all()

    def action_find(self) -> None:
        def done(answers: Answers) -> None:
            self._sought = answers["words"].strip()
            if self._sought:
                self._find()

        words = Question("words", "", f"{self.session.key('conversation.find-next')} then goes to the next match")
        self.session.ask(Form(self.session, "Find in the conversation", [words], dict, done))

    def action_find_next(self) -> None:
        if self._sought:
            self._find()
        else:
            self.action_find()

    def _find(self) -> None:
        if not sum(view.find(self._sought) for view in self._conversations):
            self.notify(f"No step has “{self._sought}”.", severity="warning")
