"""Making a case of a trace. It goes into git, so all of it is shown first."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from casewright.dataset.revisions.revision import RevisionReport
from casewright.operations.traces.cases import promote
from casewright.traces.reading.trace import Trace
from casewright.tui.dialogs.form import Answers, Form
from casewright.tui.display import Block
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext
from casewright.tui.session import Session


class PromotionForm(Form[RevisionReport]):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("promotion.add-and-run", "r", "Add the case, and run", "add and run", action="run"),
    ]

    def __init__(self, session: Session, trace: Trace, step: int | None, run: Callable[[], object]) -> None:
        promoted, self._runs = partial(promote, step=step, yes=True), False

        def preview(_: Answers) -> Iterator[Sequence[Block]]:
            here = WorkbenchContext.quiet(session)
            yield here.told(promoted(here, trace.run.name, trace.name, dry_run=True))

        def submit(_: Answers) -> RevisionReport:
            return promoted(WorkbenchContext(session), trace.run.name, trace.name).value

        def done(report: RevisionReport) -> None:
            session.revised(report)
            if self._runs:
                run()

        super().__init__(session, f"Make a case of {trace.name}", [], submit, done, preview=preview, long_preview=True)

    def action_run(self) -> None:
        self._runs = True
        self.action_submit()
