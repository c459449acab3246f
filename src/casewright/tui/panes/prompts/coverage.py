"""The Prompts pane's view of a prompt or a skill, with which of its instructions the cases guard."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical
from textual.widgets import Static

from casewright.base.errors import UsageError, explain
from casewright.base.text import has_words
from casewright.files.storage.files import read_text, stamp
from casewright.mutation.coverage.report import Coverage
from casewright.mutation.coverage.stored import FOLDER
from casewright.mutation.prompt_files import prompt_files
from casewright.operations.answers import Answer
from casewright.operations.prompts.coverage import coverage
from casewright.settings import load_settings
from casewright.skills.skill import FILE as SKILL_FILE
from casewright.tui.dialogs.editor import edit_file
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import BAD, BLANK, Block, safe
from casewright.tui.forms.drafts import draft_cases
from casewright.tui.forms.target import ask_for_target
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask
from casewright.tui.pane import Pane
from casewright.tui.panes.list_pane import SECONDS_BETWEEN_LOOKS
from casewright.tui.panes.prompts.coverage_views import (
    case_blocks,
    cautions,
    guard_blocks,
    instruction_blocks,
    provenance,
    totals,
)
from casewright.tui.panes.prompts.files import PromptFile
from casewright.tui.panes.prompts.gutter import Gutter, Marked
from casewright.tui.session import Session, ShowFilter
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.field import FilterBox
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import Failure

FEWEST_SPARE_ROWS = 8


class CoverageView(Pane):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    CoverageView > #totals { height: 1; padding: 0 2; text-wrap: nowrap; }
    CoverageView > Container { layout: vertical; }
    CoverageView #prompt { height: 2fr; }
    CoverageView #guards { display: none; }
    CoverageView .detail { height: 1fr; min-height: 7; }
    .-wide CoverageView > #totals { margin-top: 1; height: 2; }
    .-wide CoverageView > Container { layout: horizontal; }
    .-wide CoverageView #prompt { width: 13fr; height: 1fr; }
    .-wide CoverageView .detail { width: 7fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("coverage.measure", "r", "Measure which instructions the cases guard", "measure"),
        key("coverage.choose", "enter", "Draft cases for this line, or list its guards", "draft", typing=True),
        key("coverage.next", "exclamation_mark", "Go to the next instruction that is not guarded", "next gap"),
        key("coverage.switch", "O", "Open another prompt or skill", "file"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.prompt, self.detail = Gutter(), TextView(classes="detail")
        self._totals, self._search = Static(id="totals"), FilterBox("words of an instruction")
        self._guards = TextView(id="guards")
        self._chosen: str | None = None
        self._file: PromptFile | None = None
        self._stamps: list[str] = []

    def compose(self) -> ComposeResult:
        yield self._totals
        yield Container(Vertical(self.prompt, self._guards, id="prompt"), self.detail)
        yield self._search

    def on_mount(self) -> None:
        self.set_interval(SECONDS_BETWEEN_LOOKS, self._follow)

    def _follow(self) -> None:
        """The file may be edited, or measured, in another window."""
        root = self.session.project.root
        if self.region and (stamps := [stamp(root / name) for name in (FOLDER, self._chosen) if name]) != self._stamps:
            self._stamps = stamps
            self.refill()

    def project_changed(self, before: Snapshot) -> None:
        self.refill()

    def refill(self) -> None:
        project, chosen, entries = self.session.project, self._chosen, self.snapshot.entries

        def look() -> PromptFile | None:
            name = chosen or next(prompt_files(project), None)
            return PromptFile.read(project, name, entries) if name else None

        def refused(error: Failure) -> None:
            self._show(None, f"✗ {explain(error)}", BAD)

        self.read("file", look, self._show, refused)

    def _show(self, file: PromptFile | None, otherwise: str = "No prompt is in use yet.", style: str = "") -> None:
        self._file, self._chosen = file, file.name if file else self._chosen
        offers = [self.offer("prompts.playground", "try a prompt in the playground")]
        offers += [self.offer("coverage.switch", "open a prompt"), self.offer("prompts.view", "tune one in a suite")]
        empty = [safe("The file is empty." if file else otherwise, style), BLANK, *offers]
        self.detail.display = self._totals.display = bool(file)
        self.prompt.entitle(self._chosen or "Prompts", provenance(file.coverage) if file and file.coverage else "")
        self.prompt.show(file.text if file else "", file.marked if file else (), empty)
        self.on_resize()

    def on_resize(self) -> None:
        self._totals.update(totals(self._file, self.size.width - 4) if self._file else BLANK)
        self.call_after_refresh(self._fill_spare_rows)

    def _fill_spare_rows(self) -> None:
        spare = self.query_one("#prompt").size.height - self.prompt.row_count - self.prompt.gutter.height
        rows = list(guard_blocks(self._file)) if self._file and spare >= FEWEST_SPARE_ROWS else []
        self._guards.display = bool(rows)
        if rows:
            self._guards.styles.height = spare
            self._guards.entitle("The lines that each case guards")
            self._guards.show(rows, self._chosen)

    def on_cursor_moved(self) -> None:
        one = self.prompt.current
        self.detail.entitle(f"Line {one.instruction.line}" if one else "")
        self.detail.show(list(self._blocks(self._file, one)) if self._file and one else [], one)

    def _blocks(self, file: PromptFile, one: Marked) -> Iterator[Block]:
        yield from cautions(file.coverage) if file.coverage else ()
        yield from instruction_blocks(file, one)
        if one.state == "unguarded" and not one.is_backed_up:
            yield from (BLANK, self.offer("coverage.choose", "draft cases that guard it"))
        elif one.state not in ("guarded", "unguarded"):
            yield from (BLANK, self.offer("coverage.measure", "measure, with a forecast first"))
        yield from case_blocks(file, file.coverage) if file.coverage else ()

    def _require_file(self) -> PromptFile:
        if self._file is None:
            raise UsageError("No prompt is open.", remedy=f"{self.session.key('coverage.switch')} opens one.")
        return self._file

    def _require_current(self) -> Marked:
        self._require_file()
        if self.prompt.current is None:
            raise UsageError("This file has no instruction.")
        return self.prompt.current

    def action_measure(self) -> None:
        file, settings = self._require_file(), load_settings(self.session.project)
        if not (settings.target_names or file.flags.get("target")):
            ask_for_target(self.session, self.action_measure)
            return

        def done(_: Answer[Coverage | None]) -> None:
            self.refill()

        path = self.session.project.root / file.name
        usual = ["trust"] if path.name == SKILL_FILE else ["class_", "tag"]
        asked = list(dict.fromkeys(["target", "judge", *usual, *file.flags, "with_", "max_calls"]))
        given = {**file.flags, "target": file.flags.get("target") or settings.defaults.target}
        ask(self.session, coverage, f"Measure {file.name}", asked, done, file=path, **given)

    def on_row_chosen(self) -> None:
        with self.session.work.guarded():
            self.action_choose()

    def action_choose(self) -> None:
        one, file = self._require_current(), self._require_file()
        if one.state != "guarded":
            self._draft(file, one)
        elif cases := [case for case in one.cases if case in file.inputs]:
            self.go_to("cases", ShowFilter(" ".join(f"id:{case}" for case in cases)))
        else:
            raise UsageError("Its cases are not in the dataset.")

    def _draft(self, file: PromptFile, one: Marked) -> None:
        """The judge is offered as the writer, since it is usually the strongest model at hand."""
        flags = file.flags
        given = {"target": flags.get("target"), "judge": flags.get("judge"), "with_": flags.get("judge")}
        path = self.session.project.root / file.name
        draft_cases(self.session, path, done=self.session.look, instruction=one.instruction.text, **given)

    def action_next(self) -> None:
        marked, after = self.prompt.marked, self.prompt.cursor + 1
        self._require_current()
        gaps = (place for place in chain(range(after, len(marked)), range(after)) if marked[place].state != "guarded")
        if (place := next(gaps, None)) is None:
            raise UsageError("Every instruction is guarded.")
        self.prompt.move_to(place)

    def on_input_changed(self) -> None:
        """The prompt stays whole, and the cursor goes to the words."""
        if words := self._search.value.strip():
            found = (at for at, one in enumerate(self.prompt.marked) if has_words(one.instruction.text, words))
            self.prompt.move_to(next(found, self.prompt.cursor))

    @property
    def path(self) -> str | None:
        return str(self.session.project.root / self._chosen) if self._chosen else None

    def action_switch(self) -> None:
        self.pick(self._open)

    def pick(self, chosen: Callable[[str], object]) -> None:
        def check(answers: Answers) -> str:
            read_text(path := WorkbenchContext(self.session).path(answers["file"].strip()))
            return self.session.project.relative(path)

        def take(name: str | None) -> None:
            if name is None:
                self.session.ask(
                    Form(self.session, "Open a prompt", [Question("file", hint="required")], check, chosen)
                )
            else:
                chosen(name)

        def offer(names: list[str]) -> None:
            options: list[tuple[str, str | None]] = [*((name, name) for name in names), ("Another file…", None)]
            self.session.ask(Picker(self.session, "Which prompt or skill?", options, take))

        self.read("prompts", lambda: list(prompt_files(self.session.project)), offer)

    def _open(self, name: str) -> None:
        self._chosen = name
        self.prompt.show("", ())
        self.refill()

    def action_edit(self) -> None:
        edit_file(self.app, self.session.project.root / self._require_file().name)
        self.refill()

    def action_copy(self) -> None:
        self.copy(self._require_current().instruction.text, "the instruction")
