"""The Sample pane."""

import asyncio
from operator import attrgetter
from pathlib import Path
from typing import ClassVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from casewright.base.errors import UsageError, explain
from casewright.base.text import counted
from casewright.dataset.samples.draw import ORDERS, STRATA, Design, Stratum
from casewright.dataset.samples.filters import parse_query
from casewright.dataset.samples.sample import FORMATS, Sample, draw_sample
from casewright.dataset.store.outputs import require_unused
from casewright.dataset.store.sources import sources_of
from casewright.operations.dataset import samples
from casewright.operations.selection import SamplingFlags
from casewright.runs.records import StoredRun
from casewright.tui.dialogs.form import Answers, Form, Question, listed, whole_number
from casewright.tui.display import MUTED, WARN, Block, bar, cell, line, safe
from casewright.tui.forms.case import edit_in_form
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext
from casewright.tui.pane import Pane
from casewright.tui.panes.cases.detail import Description, describe
from casewright.tui.panes.runs.forms import ask_to_run
from casewright.tui.session import Payload, Session, ShowFilter, ShowRun
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.case_list import CaseList
from casewright.tui.widgets.field import Field
from casewright.tui.widgets.row_list import RowList
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import Failure

CONTROLS = {
    "filter": ("", "all active cases", "Words, class:NAME, tag:NAME, verdict:wrong and the other filters."),
    "size": ("", "all", "A larger sample keeps a smaller one's cases."),
    "strata": (",".join(Design.by), "none", f"Any of: {', '.join(STRATA)}."),
    "weights": ("", "STRATUM=2, …", "A stratum's share of the turns. 0 leaves it out."),
    "order": (",".join(Design.order), "none", f"What comes first in a stratum. Any of: {', '.join(ORDERS)}."),
    "seed": (str(Design.seed), str(Design.seed), "The same seed draws the same cases."),
}
"""Each field's first value, what it means when empty, and its explanation."""


def drawing_of(typed: Answers) -> SamplingFlags:
    size, seed = whole_number(typed["size"], "size"), whole_number(typed["seed"], "seed")
    seed = Design.seed if seed is None else seed
    return SamplingFlags(size, seed, typed["strata"], listed(typed["weights"]), typed["order"])


class SamplePane(Pane):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    SamplePane #top { height: 8; layout: horizontal; }
    SamplePane #design {
        width: 2fr; padding: 0 1; border: round $foreground 25%; border-title-color: $foreground 80%;
        &:focus-within { border: round $primary; border-title-color: $text-primary; border-title-style: bold; }
        Horizontal { height: 1; }
        Horizontal Static { width: 8; color: $foreground 62%; }
    }
    SamplePane #top RowList { width: 3fr; }
    SamplePane .detail { display: none; }
    .-wide SamplePane #regions { layout: horizontal; }
    .-wide SamplePane #top { width: 2fr; height: 1fr; layout: vertical; }
    .-wide SamplePane #design { width: 1fr; height: 8; }
    .-wide SamplePane #top RowList { width: 1fr; height: auto; min-height: 3; max-height: 45%; }
    .-wide SamplePane .detail { display: block; }
    .-wide SamplePane .home { width: 3fr; }
    SamplePane #command { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("sample.size", "N", "Set the size", "set size", action="control('size')"),
        key("sample.run", "r", "Run the sample", "run"),
        key("sample.save", "ctrl+s", "Save the sample under a name", "save"),
        key("sample.export", "w", "Export the sample to a file", "export"),
        key("sample.strata", "vertical_line", "Choose the strata", "group by", action="control('strata')"),
        key("sample.weights", "percent_sign", "Weight the strata", action="control('weights')"),
        key("sample.order", "circumflex_accent", "Order the cases within a stratum", action="control('order')"),
        key("sample.redraw", "d", "Draw again with the next seed", "draw again"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._fields = {name: Field(value, blank, id=name) for name, (value, blank, _) in CONTROLS.items()}
        self._fields["filter"].complete_from(self.vocabulary)
        self._strata = RowList[Stratum](self._stratum_row, attrgetter("key"))
        self.list = CaseList(classes="home")
        self._detail = TextView(classes="detail")
        self._command = Static(id="command")
        self._largest = self._longest = 1
        self.sample: Sample | None = None

    def compose(self) -> ComposeResult:
        rows = (Horizontal(Static(name.title()), field) for name, field in self._fields.items())
        design = Vertical(*rows, id="design")
        design.border_title = "Design"
        yield Container(Container(design, self._strata, self._detail, id="top"), self.list, id="regions")
        yield self._command

    def project_changed(self, before: Snapshot) -> None:
        self._redraw()

    def on_input_changed(self) -> None:
        self._redraw()

    def receive(self, payload: Payload) -> None:
        if isinstance(payload, ShowFilter):
            self._fields["filter"].value = payload.query

    def _typed(self) -> Answers:
        return {name: field.value for name, field in self._fields.items()}

    def _redraw(self) -> None:
        typed, entries = self._typed(), self.snapshot.entries
        self.sample = None
        if waiting := self.without_cases():
            self._show_nothing(waiting)
            return

        def look() -> Sample:
            return draw_sample(self.dataset, parse_query(typed["filter"]), drawing_of(typed).design(), entries=entries)

        self.read("draw", look, self._show, self._refused)

    def _show(self, sample: Sample) -> None:
        self.sample, strata = sample, sample.draw.strata
        self._largest = max((stratum.available for stratum in strata), default=1)
        self._longest = max((cell_len(stratum.key) for stratum in strata), default=1)
        self._strata.entitle("Strata", f"drawn from {sum(bool(one.chosen) for one in strata):,} of {len(strata):,}")
        self._strata.show(strata)
        self._strata.refresh(layout=True)
        self.list.entitle("Chosen", f"{len(sample.draw.entries):,} of {sample.draw.matched:,}")
        nothing = [safe("No case is drawn.\n"), self.offer("pane.filter", "change the filter")]
        self.list.show(sample.draw.entries, nothing, keep_place=False)
        self._explain()

    def _refused(self, error: Failure) -> None:
        self._show_nothing([safe(explain(error))])

    def _show_nothing(self, why: list[Block]) -> None:
        self._strata.entitle("Strata")
        self._strata.show([])
        self.list.entitle("Chosen")
        self.list.show([], why)
        self._explain()

    def on_cursor_moved(self) -> None:
        entry = self.list.current

        def show(found: Description | None) -> None:
            self._detail.entitle(found.title if found else "")
            self._detail.show(found.blocks if found else [], found and found.case.id)

        def look() -> Description | None:
            return entry and describe(self.dataset, sources_of(self.dataset), entry.id)

        self.read("detail", look, show, lambda error: self._detail.show([safe(explain(error))]))

    def on_descendant_focus(self) -> None:
        self._explain()

    def _explain(self) -> None:
        """The bottom row explains the field being typed in, or else gives the command that draws this sample."""
        focused = self.screen.focused
        command = f"$ {self.sample.command()}" if self.sample else ""
        self._command.update(safe(CONTROLS[str(focused.id)][-1] if isinstance(focused, Field) else command, MUTED))

    def _stratum_row(self, stratum: Stratum, width: int) -> Content:
        digits = len(f"{self._largest:,}")
        counts = f" {stratum.chosen:>{digits},}/{stratum.available:<{digits},} "
        name_width = min(self._longest + 1, width * 3 // 5)
        room = max(1, width - name_width - len(counts) - 5)
        length = max(1, round(room * stratum.available / self._largest))
        return line(
            cell(stratum.key, name_width, "" if stratum.chosen else MUTED),
            counts,
            bar(stratum.chosen, stratum.available, length),
            ("" if stratum.weight == 1 else f" ×{stratum.weight:g}", WARN),
        )

    async def _drawn(self) -> Sample:
        """The sample for what has been typed, even if it is still being drawn."""
        while any(worker.node is self and not worker.is_finished for worker in self.workers):
            await asyncio.sleep(0.01)
        if not (self.sample and self.sample.draw.entries):
            raise UsageError("No case is drawn, so there is no sample yet.")
        return self.sample

    def action_control(self, name: str) -> None:
        self.screen.minimize()
        self._fields[name].begin()

    def action_filter(self) -> None:
        self.action_control("filter")

    def action_clear(self) -> None:
        self._fields["filter"].clear()

    def action_scroll_detail(self, rows: int) -> None:
        self._strata.action_move(rows)

    def action_redraw(self) -> None:
        seed = self._fields["seed"]
        seed.value = str((whole_number(seed.value, "seed") or 0) + 1)

    def action_edit(self) -> None:
        if not (entry := self.list.current):
            raise UsageError("No case is drawn, so there is none to edit.")
        edit_in_form(self.session, entry.id)

    async def action_copy(self) -> None:
        self.copy((await self._drawn()).command(), "the command that draws this sample")

    async def action_save(self) -> None:
        sample = await self._drawn()

        def save(answers: Answers) -> Path:
            return samples.save_drawn(WorkbenchContext(self.session), answers["name"].strip(), sample)

        question = Question("name", hint="run it later with: casewright run --sample NAME")
        self.session.ask(Form(self.session, "Save the sample", [question], save, self.session.wrote))

    async def action_export(self) -> None:
        filters, drawing = (await self._drawn()).filters, drawing_of(self._typed())

        def export(answers: Answers) -> Path:
            here = WorkbenchContext(self.session)
            path = require_unused(here.path(answers["file"].strip()))
            format_ = answers["format"] or samples.FORMAT_BY_ENDING.get(path.suffix.lower(), "batch")
            samples.sample(here, filters=filters, drawing=drawing, delivery=samples.Delivery(format_, path, quiet=True))
            return path

        usual = "batch, or csv or jsonl by the file's ending"
        questions = [Question("file", "sample.json"), Question("format", hint=usual, options=["", *FORMATS])]
        self.session.ask(Form(self.session, "Export the sample", questions, export, self.session.wrote))

    async def action_run(self) -> None:
        sample = await self._drawn()
        drawing = {name: value for name, value in sample.criteria.items() if name not in sample.filters.given()}
        drawing["by"] = ",".join(sample.design.by) or "none"  # Without it, `run` would draw other cases.
        ask_to_run(
            self.session, f"Run {counted(len(sample.ids), 'case')}", self._ran, **vars(sample.filters), **drawing
        )

    def _ran(self, run: StoredRun) -> bool:
        # Someone who has moved on to other work is not pulled away from it.
        if is_here := self.display and self.screen.is_active and not isinstance(self.screen.focused, Field):
            self.go_to("grade", ShowRun(run.name))
        return is_here
