"""The playground: a prompt's edit on the left, and what it does on the right."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from casewright.base.errors import CasewrightError, UsageError
from casewright.base.text import counted, one_line, without_controls
from casewright.dataset.case import Case
from casewright.files.storage.files import read_text
from casewright.mutation.playground.edits import CARRIED, CLASH
from casewright.mutation.playground.playground import MOST_PINNED, Playground
from casewright.mutation.playground.skills import SkillPlayground
from casewright.mutation.playground.trials import Comparison, Pair, Remembered
from casewright.settings import load_settings
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.dialogs.editor import edit_file
from casewright.tui.dialogs.help import key_help
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import BAD, BLANK, KEY, MUTED, WARN, Block, dotted, line, safe
from casewright.tui.forms.target import ask_for_target
from casewright.tui.keys import available, key
from casewright.tui.operations import WorkbenchContext
from casewright.tui.panes.prompts.playground_forms import Gating, ask_for_settings, ask_to_gate, ask_to_write
from casewright.tui.panes.prompts.playground_prompt import OpenPrompt
from casewright.tui.panes.prompts.playground_talk import Redraw, TalkView
from casewright.tui.panes.prompts.playground_views import grades_line, pair_blocks
from casewright.tui.session import Session
from casewright.tui.views.diff import diff_blocks
from casewright.tui.widgets.editor import Editor
from casewright.tui.widgets.key_bar import KeyBar
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import BackgroundTask, Failure


class PlaygroundScreen(Dialog):
    SCOPED_CSS = False
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]  # noqa: RUF012 (declared by Textual)
    DEFAULT_CSS = """
    PlaygroundScreen { background: $background; }
    PlaygroundScreen > Horizontal > TextArea {
        width: 5fr; height: 1fr; padding: 0; background: $background; scrollbar-size-vertical: 1;
        border: round $foreground 25%; border-title-color: $foreground 80%; border-subtitle-color: $foreground 62%;
    }
    PlaygroundScreen TextArea { scrollbar-color: $foreground 30%; scrollbar-background: $background; }
    PlaygroundScreen > Horizontal > TextArea:focus {
        border: round $primary; border-title-color: $text-primary; border-title-style: bold;
    }
    PlaygroundScreen > Horizontal > Vertical { width: 6fr; }
    PlaygroundScreen.-tall TalkView > TextView { max-height: 26; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("playground.run", "ctrl+r", "Run the pinned cases again", "run", typing=True),
        key("playground.talk", "ctrl+t", "Type a new input, or start another conversation", "talk", typing=True),
        key("playground.gate", "ctrl+l", "Send the edit to the gate, after a forecast", "gate", typing=True),
        key("playground.back", "escape", "Stop the calls, or go back; the edit is kept", "back", typing=True),
        key("playground.help", "f1", "Keys of the playground", "help", typing=True),
        key("playground.pin", "f4", "Pin or unpin a case", "pin a case", typing=True),
        key("playground.write", "ctrl+s", "Write the edit to the prompt's file", "save to file", typing=True),
        key("playground.settings", "f3", "Choose the target, the judge and the cases", "settings", typing=True),
        key("playground.editor", "ctrl+o", "Make the edit in $EDITOR", "$EDITOR", typing=True),
        key("playground.reset", "f8", "Start again from the previous version", "reset", typing=True),
    ]

    def __init__(
        self, session: Session, opened: OpenPrompt, playground: Playground, gate: Callable[[Gating], object]
    ) -> None:
        super().__init__("Playground")
        self._session, self._opened, self._stored, self._gate = session, opened, opened.stored, gate
        self._playground, self._cases = playground, list[Case]()
        self._given = self._playground.start if self._stored.edit.text is None else self._stored.edit.text
        self.editor = Editor(without_controls(self._given), show_line_numbers=True, highlight_cursor_line=False)
        self.editor.cursor_blink = False
        self._shown = self.editor.text
        self._results, self._talk = TextView(), TalkView(session, opened, self._pin_kept)
        self._remembered: Remembered = {}
        self._pairs: dict[str, Pair] = {}
        self._tried: str | None = None
        self._job: BackgroundTask | None = None
        self._problem = self._spent = ""
        self._redraw = Redraw(session, self._draw)

    def compose(self) -> ComposeResult:
        yield Horizontal(self.editor, Vertical(self._results, self._talk))
        yield KeyBar()

    def on_mount(self) -> None:
        self._reread()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_unmount(self) -> None:
        self._stop()
        self._note()
        with self._session.work.guarded():
            self._stored.save()

    @property
    def text(self) -> str:
        """Control characters are edited as their symbols, and stored as themselves."""
        if (typed := self.editor.text) == self._shown:
            return self._given
        symbols = {one: without_controls(one) for one in set(self._given)}
        return typed.translate({ord(shown): one for one, shown in symbols.items() if shown not in self._given})

    def on_text_area_changed(self) -> None:
        self._store()
        self._draw()
        self._talk.draw(self.text)

    def _note(self, **changes: Any) -> None:
        self._stored.edit = self._stored.edit.with_text(self.text, self._playground.start).replace(**changes)

    def _store(self, **changes: Any) -> None:
        def saved(aside: Path | None) -> None:
            if aside:
                self._session.warn(f"Another window's edit is kept in {self._session.project.relative(aside)}.")

        self._note(**changes)
        self._session.work.write(self._stored.save, saved)

    def _reread(self, then: Callable[[], object] = lambda: None) -> None:
        def show(found: tuple[Playground, list[Case]]) -> None:
            self._problem = ""
            self._take(*found)
            self._draw()
            then()

        def refused(error: Failure) -> None:
            """The edit can still be reached, and the settings mended."""
            self._problem = self._session.explain(error)
            self._draw()

        self._session.work.read(
            self, "playground", lambda: self._opened.read(WorkbenchContext(self._session)), show, refused
        )

    def _take(self, playground: Playground, cases: list[Case]) -> None:
        """The editor follows the file, and an edit is carried over onto it."""
        if self.text == self._playground.start != playground.start:
            self._become(playground.start)
        else:
            self._note()
            if (carried := self._stored.edit.carried_onto(playground.start)) != self._stored.edit:
                self._stored.keep_aside(self.text)
                self._stored.edit = carried
                self._become(playground.start if carried.text is None else carried.text)
                self.notify(CARRIED, timeout=8)
        self._playground, self._cases = playground, cases
        self._store()

    def _draw(self, *, reveals: bool = False) -> None:
        """It `reveals` the first case whose grade the edit changed."""
        if not self.is_attached:
            return
        playground, previous = self._playground, self._playground.previous
        self.editor.border_title = safe(playground.name)
        self.editor.border_subtitle = safe(
            f"as {previous.name}" if self.text == previous.text else "edited · kept as you type"
        )
        target = ""
        with suppress(CasewrightError):  # A run says what is wrong.
            target = playground.target_name
        is_outdated = self._tried not in (None, self.text)
        state = "running" if self._job else "edited since" if is_outdated else self._spent
        self._results.entitle(
            dotted(counted(len(self._cases), "pinned case"), target, state), "a few cases are no evidence"
        )
        blocks, changed = list[Block](), None
        for pair, own in self._sections():
            start, blocks = len(blocks), [*blocks, *own]
            if reveals and pair and pair.edit and pair.edit.outcome != pair.previous.outcome:
                changed = changed or range(start, len(blocks))
        self._results.show(blocks, [case.id for case in self._cases], changed)

    def _sections(self) -> Iterator[tuple[Pair | None, Iterable[Block]]]:
        previous, width = self._playground.previous.name, self._results.row_width
        yield None, self._notes()
        for case in self._cases:
            if pair := self._pairs.get(case.id):
                yield pair, pair_blocks(pair, previous, width, is_running=bool(self._job))
            else:
                yield None, [safe(one_line(case.asked, 300), "bold"), safe("· not run", MUTED), BLANK]
        yield None, self._offers()

    def _notes(self) -> Iterator[Block]:
        yield from [safe(f"✗ {self._problem}", BAD), BLANK] if self._problem else ()
        if self._is_behind:
            yield safe(f"! {CLASH} {self._way_out}", WARN)
            yield from [*diff_blocks(self._stored.edit.base or "", self._playground.start, side_by_side=False), BLANK]
        if self._tried not in (None, self.text) and not self._job:
            yield from [safe("~ These replies are from before your last edit.", WARN), BLANK]
        if len(pairs := [self._pairs[case.id] for case in self._cases if case.id in self._pairs]) > 1:
            yield from [grades_line(pairs, self._playground.previous.name), BLANK]

    def _offers(self) -> Iterator[Block]:
        def offer(name: str, what: str) -> Block:
            return line((f"{self._session.key(f'playground.{name}')}  ", KEY), what)

        if not self._pairs:
            if self._cases or not self._problem:
                yield offer("run", "run these cases") if self._cases else safe("No case is pinned.")
            yield from [offer("pin", "pin or unpin a case"), offer("talk", "type a new input")]
        elif not self._job and isinstance(self._playground, SkillPlayground):
            yield safe(self._playground.what_decides, MUTED)
        elif not self._job:
            yield safe(f"{self._session.key('playground.gate')} sends the edit to the gate, which decides.", MUTED)

    @property
    def _is_behind(self) -> bool:
        return self._stored.edit.is_behind(self._playground.start)

    @property
    def _way_out(self) -> str:
        return f"{self._session.key('playground.reset')} takes the new text; ctrl+z then puts yours in its place."

    def _when_current(self, then: Callable[[], object]) -> None:
        def check() -> None:
            if self._is_behind:
                raise UsageError(CLASH, remedy=self._way_out)
            then()

        self._reread(check)

    def _stop(self) -> None:
        if self._job:
            self._job.stop.set()

    def action_run(self) -> None:
        if not (
            self._playground.workdir
            or self._opened.flags.get("target")
            or load_settings(self._session.project).target_names
        ):
            ask_for_target(self._session, lambda: self._reread(self.action_run))
            return
        self._stop()
        session, text, job = self._session, self.text, BackgroundTask("Trying")
        edit = self._stored.edit.with_text(text, self._playground.start)
        self._job, self._problem = job, ""
        self._talk.make_room()

        def tried(playground: Playground) -> str:
            carried = edit.carried_onto(playground.start).text
            return playground.start if carried is None else carried

        def begun(found: tuple[Playground, list[Case]], comparison: Comparison) -> None:
            if job is self._job:
                self._pairs, self._tried = comparison.pairs, tried(found[0])
                self._take(*found)
                self._store(pins=tuple(comparison.pairs))
                self._draw()

        def work() -> tuple[str, str]:
            here = WorkbenchContext(session, job)
            try:
                playground, cases = found = self._opened.read(here)
                if not cases:
                    raise UsageError("No case is pinned.", remedy="Pin one, or type a new input.")
                comparison, options = (
                    Comparison(playground, tried(playground), cases, self._remembered),
                    self._opened.limits.call_options(here),
                )
                session.soon(begun, found, comparison)
                comparison.make(options, self._redraw)
            except (CasewrightError, OSError) as error:
                return session.explain(error), ""
            return f"Unfinished: {comparison.stopped}." if comparison.stopped else "", counted(
                options.budget.calls, "call"
            )

        def finish(outcome: tuple[str, str]) -> None:
            if job is self._job:
                self._job, (self._problem, self._spent) = None, outcome
                self._draw(reveals=True)

        session.work.background(job, work, lambda outcome: session.soon(finish, outcome))
        self._draw()

    def action_talk(self) -> None:
        if self.focused is self._talk.line:
            self._talk.start_over()
        self.set_focus(self._talk.line)

    def action_say(self) -> None:
        self._talk.say(self.text)

    def action_keep(self) -> None:
        self._talk.keep(self._playground)

    def _pin_kept(self, case: str) -> None:
        if len(self._cases) < MOST_PINNED and self.is_attached:
            self._toggle(case)

    def action_pin(self) -> None:
        def pick(offered: list[Case]) -> None:
            pinned = {case.id for case in self._cases}
            cases = [*self._cases, *(case for case in offered if case.id not in pinned)]
            options = [
                (f"{'●' if one.id in pinned else ' '} {one_line(one.asked, 200)}  {one.id}", one.id) for one in cases
            ]
            self._session.ask(Picker(self._session, "Pin or unpin which case?", options, self._toggle))

        self._session.work.read(self, "offered", lambda: self._playground.offered, pick)

    def _toggle(self, case: str) -> None:
        pins = [one.id for one in self._cases]
        if case not in pins and len(pins) >= MOST_PINNED:
            raise UsageError(f"At most {MOST_PINNED} cases can be pinned.", remedy="Unpin one first.")
        self._store(pins=tuple(one for one in pins if one != case) if case in pins else (case, *pins))
        self._reread()

    def action_settings(self) -> None:
        before = self._stored.edit

        def chosen(settings: dict[str, str]) -> None:
            self._opened.is_trusted = bool(settings.pop("trust", ""))
            is_same = settings.get("filter", "") == before.settings.get("filter", "")
            self._stored.edit = self._stored.edit.replace(settings=settings, pins=before.pins if is_same else None)
            self._session.work.read(
                self, "settings", lambda: self._opened.read(WorkbenchContext(self._session)), take, undo
            )

        def take(_: object) -> None:
            self._stop()
            self._job, self._pairs, self._tried, self._spent = None, {}, None, ""
            self._reread()

        def undo(error: Failure) -> None:
            self._store(settings=before.settings, pins=before.pins)
            self._session.work.complain(error)

        ask_for_settings(self._session, self._opened, self._playground, chosen)

    def action_gate(self) -> None:
        def start(gating: Gating) -> None:
            self.action_close()
            self._gate(gating)

        self._when_current(lambda: ask_to_gate(self._session, self._opened, self._playground, self.text, start))

    def action_write(self) -> None:
        def ask() -> None:
            ask_to_write(self._session, self._opened, self._playground.file, self.text, self._reread)

        if (file := self._playground.file) and file.exists():
            self._when_current(ask)
        else:
            ask()

    def _become(self, text: str) -> None:
        """As one step of the editor's own history."""
        self.editor.history.checkpoint()
        self.editor.replace(without_controls(text), (0, 0), self.editor.document.end)
        self._given, self._shown = text, self.editor.text
        self.set_focus(self.editor)

    def action_editor(self) -> None:
        with self._stored.as_file(self.text) as path:
            edit_file(self.app, path)
            self._become(read_text(path))
            self._note()
            self._stored.save()

    def action_reset(self) -> None:
        if self.text != (text := self._playground.start if self._is_behind else self._playground.previous.text):
            aside = self._session.project.relative(self._stored.keep_aside(self.text))
            self._become(text)
            self._store()
            self.notify(f"Your edit is kept in {aside}, and ctrl+z brings it back.", timeout=8)

    def action_help(self) -> None:
        self.app.push_screen(key_help(self._session, [active.binding for active in available(self)]))

    def action_back(self) -> None:
        if (self._job and not self._job.stop.is_set()) or self._talk.is_busy:
            self._stop()
            if self._talk.is_busy:
                self._talk.stop()
        elif self.focused is self._talk.line:  # Leaving would end the conversation.
            self.set_focus(self.editor)
        else:
            self.action_close()
