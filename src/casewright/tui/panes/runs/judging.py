"""Opening the dialogs in which a person checks a judge."""

from casewright.files.authors import current_author
from casewright.judges.pairs import OrderedPair, PairwiseComparison
from casewright.operations.judges import alignment
from casewright.operations.runs import preferences
from casewright.runs.records import StoredRun
from casewright.settings import NO_JUDGE
from casewright.tui.dialogs.notice import Notice
from casewright.tui.operations import WorkbenchContext
from casewright.tui.pane import Pane
from casewright.tui.panes.runs.dispute_dialog import DisputeDialog
from casewright.tui.panes.runs.pair_dialog import PairDialog


def review_disputes(pane: Pane, run: StoredRun) -> None:
    pane.read(
        "disputes",
        lambda: alignment.disputes(WorkbenchContext(pane.session), run.name).value,
        lambda found: pane.session.ask(DisputeDialog(pane.session, run, found)),
    )


def choose_blind(pane: Pane, a: str, b: str) -> None:
    session, here = pane.session, WorkbenchContext.quiet(pane.session)

    def look() -> tuple[PairwiseComparison, list[OrderedPair]]:
        pairwise = preferences.pairwise_comparison_of(here, a, b)
        return pairwise, pairwise.blind(current_author(here.project.root).user)

    def count() -> None:
        """As a write, so that it follows the last choice."""
        session.work.write(
            lambda: here.told(preferences.prefer(here, a, b, judge=NO_JUDGE)),
            lambda told: session.ask(Notice(f"{a} against {b}", told)),
        )

    pane.read("pairs", look, lambda found: session.ask(PairDialog(session, *found, count)) if found[1] else count())
