"""The Skills pane."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import ClassVar

from textual.binding import BindingType
from textual.widgets import Input

from casewright.base.errors import UsageError
from casewright.base.text import counted, has_words
from casewright.dataset.exchange.dialects.dialect import Row
from casewright.files.formats.documents import pretty
from casewright.operations.answers import Answer
from casewright.operations.skills import measurements
from casewright.operations.skills.cases import query_mask, read_sessions, review_suggestions
from casewright.runs.records import list_runs
from casewright.settings import load_settings
from casewright.skills.drafts import Suggestion
from casewright.skills.lint.findings import load_config
from casewright.skills.measuring.installation import is_agent
from casewright.skills.measuring.runtime import Runtime
from casewright.skills.measuring.triggers import Routing
from casewright.skills.skill import FILE, find_skills
from casewright.skills.usage import MinedQueries
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.display import BLANK, MUTED, Block, Columns, safe
from casewright.tui.forms.target import ask_for_target
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask
from casewright.tui.panes.overview_pane import OverviewPane
from casewright.tui.panes.skills import views
from casewright.tui.panes.skills.views import SkillItem, item_row, items_in
from casewright.tui.session import Session, ShowRun
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.row_list import RowList
from casewright.tui.work import BackgroundTask

HINTS = {
    "expectations": "sentences for the judge, one on each line",
    "assertions": "words that the reply must hold, or re:PATTERN or not:WORD",
    "outputs": "files that must be made",
}


class SkillsPane(OverviewPane[SkillItem]):
    FILTER_HINT = "words of a skill's name, a finding, a draft or a query"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("skills.accept", "a", "Accept the draft or query into the skill's case set", "accept"),
        key("skills.drop", "x", "Drop the draft or query", "drop"),
        key("skills.history", "i", "Import queries from your agents' transcripts", "import"),
        key("skills.trigger", "t", "Measure whether the skill triggers", "test triggers"),
        key("skills.runtime", "r", "Run its cases without the skill and with it", "run"),
        key("skills.mark-all", "asterisk", "Mark every listed row, or none"),
        key("skills.grade", "enter", "Read the skill's latest run in Grade", typing=True),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, RowList(item_row, attrgetter("identity")))
        self._mined: dict[Path, list[Row]] = {}
        self._items: list[SkillItem] = []
        self._measured = ""
        """What was last measured here. Its results come first, where a small screen shows them."""

    def on_mount(self) -> None:
        self.follow(self._files)

    def _files(self) -> Iterator[Path]:
        for skill in find_skills(self.session.project.root, misnamed_too=True):
            yield from (*skill.folder.glob("*"), *skill.folder.glob("*/*"))

    def project_changed(self, before: Snapshot) -> None:
        self.on_cursor_moved()

    def refill(self, *, keep_place: bool = True) -> None:
        def show(items: list[SkillItem]) -> None:
            is_first, self._items = not (self._items or self.filter_box.value), items
            self.fit_list(len(items))
            self._narrow(keep_place=keep_place)
            if is_first:  # A skill without cases has nothing to show but its file.
                self.list.move_to(next((at for at, item in enumerate(items) if item.examples), 0))

        self.read("list", lambda: list(items_in(self.session.project.root, self._mined)), show, self.refused)

    def on_input_changed(self, event: Input.Changed) -> None:  # type: ignore[override]
        event.prevent_default()  # Typing narrows the rows without reading the skills again.
        self._narrow(keep_place=False)

    def _narrow(self, *, keep_place: bool) -> None:
        def matches(item: SkillItem) -> bool:
            return has_words(f"{item.skill.folder.name} {item.cells[0]} {item.cells[2]}", self.filter_box.value)

        empty = self.no_match("Nothing")
        if not self._items:
            empty = [safe("There is no skill in this project."), safe(f"Add a folder with a {FILE}.", MUTED)]
        self.list.show(list(filter(matches, self._items)), empty, keep_place=keep_place)

    def on_cursor_moved(self) -> None:
        self.list.entitle("Skills", self.position())
        item = self.list.current
        self.show_detail(item.skill.folder.name if item else "", lambda: [self._columns(item)] if item else [])
        self.leave_out(*self._needless_keys(item))

    def _needless_keys(self, item: SkillItem | None) -> Iterator[str]:
        if not item:
            yield from ("skills.history", "skills.trigger", "skills.runtime")
        if not (item and item.suggestion):
            yield from ("skills.accept", "skills.drop", "pane.edit")

    def _columns(self, item: SkillItem) -> Columns:
        """What there is to say of the row, and the file that it is about."""
        project, finding = self.session.project, item.finding
        files = list(views.file_blocks(project, finding.file, finding.line)) if finding else []
        if not finding or finding.file != item.skill.file:
            files += views.file_blocks(project, item.skill.file)
        return Columns(list(self._describe(item)), files)

    def _describe(self, item: SkillItem) -> Iterator[Block]:
        project, skill = self.session.project, item.skill
        if item.finding:
            yield from views.finding_blocks(project, item.finding)
        elif item.suggestion:
            yield from [*views.suggestion_blocks(item.suggestion), BLANK]
            yield self.offer("skills.accept", "accept it")
            yield self.offer("pane.edit", "edit it first")
            yield self.offer("skills.drop", "drop it")
        else:
            routing, runtime = Routing.latest(project, skill), Runtime.latest(project, skill)
            triggers = views.routing_blocks(routing) if routing else self._invite("skills.trigger", "triggers")
            helps = views.runtime_blocks(runtime) if runtime else self._invite("skills.runtime", "helps")
            yield safe(skill.description)
            yield from chain(helps, triggers) if self._measured == "help" else chain(triggers, helps)
            yield from views.case_blocks(skill)

    def _invite(self, binding: str, verb: str) -> list[Block]:
        return [BLANK, self.offer(binding, f"see if it {verb}")]

    def _take_suggestions(self) -> list[Suggestion]:
        if found := [item.suggestion for item in self.take_chosen() if item.suggestion]:
            return found
        raise UsageError("Only a draft or a mined query, marked +, is accepted, edited or dropped.")

    def _settled(self, what: str, accepted: list[Suggestion], undo: Callable[[], None]) -> None:
        def undo_and_show() -> None:
            undo()
            self.session.soon(self.refill)

        self.session.changed(what, undo_and_show)
        if gaps := [one.unchecked for one in accepted if one.unchecked]:
            told = f"{what}. {self.session.key('pane.undo')} undoes it."
            self.notify("\n".join([told, *gaps]), severity="warning", timeout=15)
        self.refill()

    def _settle(self, verb: str, chosen: list[Suggestion], accepted: list[Suggestion]) -> None:
        self._items = [item for item in self._items if item.suggestion not in chosen]
        self._narrow(keep_place=True)  # At once, so that the next key meets the next row.
        here = WorkbenchContext.quiet(self.session)
        done = partial(self._settled, f"{verb} {counted(len(chosen), 'suggestion')}", accepted)
        self.session.work.write(lambda: review_suggestions(here, accepted, [] if accepted else chosen), done)

    def action_accept(self) -> None:
        chosen = self._take_suggestions()
        ready = [one.edited({}) for one in chosen]
        if len(chosen) == 1 and ready[0].lacks:
            self._edit(chosen[0])
        elif lacking := sum(bool(one.lacks) for one in ready):
            raise UsageError(f"{counted(lacking, 'marked draft')} must be edited first, so none was accepted.")
        else:
            self._settle("Accepted", chosen, ready)

    def action_drop(self) -> None:
        self._settle("Dropped", self._take_suggestions(), accepted=[])

    def action_edit(self) -> None:
        self._edit(self._take_suggestions()[0])

    def _edit(self, suggestion: Suggestion) -> None:
        def accept(given: Answers) -> tuple[list[Suggestion], Callable[[], None]]:
            accepted = [suggestion.edited(given)]
            return accepted, review_suggestions(WorkbenchContext.quiet(self.session), accepted)

        def done(settled: tuple[list[Suggestion], Callable[[], None]]) -> None:
            self._settled("Accepted 1 suggestion", *settled)

        questions = [
            Question(name, text, HINTS.get(name, ""), 3, options=["yes", "no"] if name == "trigger" else ())
            for name, text in suggestion.fields.items()
        ]
        title = f"Edit and accept · {self.session.key('form.submit')} goes ahead"
        self.session.ask(Form(self.session, title, questions, accept, done, precious=True))

    def action_history(self) -> None:
        job, folder = BackgroundTask("Reading sessions", total=1), self.require_current().skill.folder

        def read() -> None:
            context = WorkbenchContext(self.session, job, self.notify)
            miners = [MinedQueries(skill, query_mask(context)) for skill in find_skills(self.session.project.root)]
            read_sessions(context, (), load_config(folder), *miners)
            self._mined = {miner.skill.file: miner.queries() for miner in miners}

        self.session.work.background(job, read, lambda _: self.refill())

    def action_trigger(self) -> None:
        self._measure(measurements.trigger, "trigger", "agent", "profile")

    def action_runtime(self) -> None:
        self._measure(measurements.runtime, "help", "judge")

    def _measure(self, function: Callable[..., Answer[None]], verb: str, *asked: str) -> None:
        def done(_: Answer[None]) -> None:
            self._measured = verb
            self.notify(f"The results are on the row of {skill.name}, and in Runs.")
            self.list.move_to(next((at for at, row in enumerate(self.list.rows) if row.skill == skill), 0))

        skill, settings = self.require_current().skill, load_settings(self.session.project)
        if not settings.target_names:
            ask_for_target(self.session, lambda: self._measure(function, verb, *asked))
            return
        first = max(settings.target_names, key=lambda name: is_agent(settings.targets[name]))
        questions = ["target", *asked, "trials", "trust", "max_calls"]
        ask(self.session, function, f"Does {skill.name} {verb}?", questions, done, skill=skill.folder, target=first)

    def action_grade(self) -> None:
        suite = self.require_current().skill.suite
        if not (run := next((run for run in list_runs(self.session.project) if run.header.origin == suite), None)):
            raise UsageError("This skill has no run yet.")
        self.go_to("grade", ShowRun(run.name))

    def action_copy(self) -> None:
        item = self.require_current()
        text = pretty(item.suggestion.row, indent=2).decode() if item.suggestion else item.cells[2]
        self.copy(text or item.skill.description, "the row")
