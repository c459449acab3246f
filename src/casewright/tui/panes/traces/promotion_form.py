"""Making cases of traces. They go into git, so everything is shown first."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

from textual.binding import BindingType

from casewright.dataset.revisions.revision import RevisionReport
from casewright.operations.catalog import operation_of
from casewright.operations.traces.cases import promote
from casewright.tui.dialogs.form import Answers, Form
from casewright.tui.display import Block
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext
from casewright.tui.session import Session


class PromotionForm(Form[RevisionReport]):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("promotion.add-and-run", "r", "Add the case, and run", "add and run", action="run"),
    ]

    def __init__(self, session: Session, title: str, chosen: dict[str, Any], added: Callable[[bool], object]) -> None:
        """`chosen` has the parameters of `traces promote`. `added` is told whether the cases are to be run now."""
        promoted, given, self._runs = operation_of(promote), chosen | {"yes": True}, False

        def preview(_: Answers) -> Iterator[Sequence[Block]]:
            here = WorkbenchContext.quiet(session)
            yield here.told(promoted(here, given | {"dry_run": True}))

        def submit(_: Answers) -> RevisionReport:
            report: RevisionReport = promoted(WorkbenchContext(session), given).value
            return report

        def done(report: RevisionReport) -> None:
            session.revised(report)
            added(self._runs)

        super().__init__(session, title, [], submit, done, preview=preview, long_preview=True)

    def action_run(self) -> None:
        self._runs = True
        self.action_submit()
