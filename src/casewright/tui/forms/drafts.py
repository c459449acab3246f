"""Drafting cases, and deciding about each draft with one key."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from casewright.dataset.revisions.proposals import ProposedCase
from casewright.drafting.proposal import Proposal, editable, find_proposals
from casewright.operations.answers import Answer
from casewright.operations.dataset import drafts, edits
from casewright.operations.dataset.review import describe, review
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.dialogs.notice import Notice
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask, drawn
from casewright.tui.session import Session
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import Failure

Done = Callable[[], object]
Waiting = tuple[Proposal, ProposedCase]


def draft_cases(
    session: Session, file: Path | None, line: int | None = None, done: Done | None = None, **given: Any
) -> None:
    """Ask how, draft in the background, and open the review. `given` holds further parameters of `dataset draft`."""

    def drafted(answer: Answer[Path | None]) -> None:
        if answer.value:
            review_drafts(session, answer.value, done)
        if not answer.value or answer.status:
            session.ask(Notice("Drafting", list(drawn(answer.text, whole=True))))

    given |= {
        name: [value] for name, value in given.items() if name in ("instruction", "tag") and isinstance(value, str)
    }
    lines = [line] if line and not given.get("instruction") else []
    proving = ["target", "judge"] if lines or given.get("instruction") or not file else []
    asked = [*([] if file else ["file", "traffic"]), "with_", *proving, "count", "max_calls"]
    ask(session, drafts.draft, "Draft cases", asked, drafted, opens=True, file=file, line=lines, **given)


def review_drafts(session: Session, path: Path | None = None, done: Done | None = None) -> None:
    """Those of one proposal, or all that wait. With none, it offers to draft some. `done` follows the last write."""

    def read() -> list[Waiting]:
        proposals = [Proposal(session.dataset, Path(path))] if path else find_proposals(session.dataset)
        return [(one, draft) for one in proposals for draft in one.waiting()]

    def begin(waiting: list[Waiting]) -> None:
        if waiting:
            session.ask(DraftReview(session, waiting, done))
        else:
            draft_cases(session, None, done=done)

    session.work.write(read, begin)


class DraftReview(Dialog):
    DEFAULT_CSS = "DraftReview #box TextView { height: auto; min-height: 12; max-height: 80vh; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("drafts.accept", "a", "Accept the draft into the dataset", "accept"),
        key("drafts.edit", "e", "Edit the draft, and accept it", "edit"),
        key("drafts.reject", "x", "Reject the draft", "reject"),
        key("drafts.skip", "s", "Leave the draft for later", "skip"),
        key("drafts.undo", "u", "Take back the last decision", "undo"),
    ]

    def __init__(self, session: Session, waiting: Sequence[Waiting], done: Done | None) -> None:
        super().__init__("Drafts")
        self._session, self._waiting, self._done = session, waiting, done
        self._here = WorkbenchContext.quiet(session)
        self._passed: list[Callable[[], object]] = []
        """What takes back each decision so far."""

    def contents(self) -> Iterable[Widget]:
        yield TextView()

    def on_mount(self) -> None:
        self._show()

    def on_unmount(self) -> None:
        if self._done and self._session.app.is_running:
            self._session.work.write(lambda: None, lambda _: self._done and self._done())

    @property
    def _current(self) -> Waiting | None:
        return next(iter(self._waiting[len(self._passed) :]), None)

    def _show(self) -> None:
        if current := self._current:
            self.query_one("#box").border_title = f"Draft {len(self._passed) + 1:,} of {len(self._waiting):,}"
            self.query_one(TextView).show(list(drawn(describe(self._here, current[1]))), current[1].id)
        else:
            self.action_close()

    def _decision(self, verb: str, changes: dict[str, Any] | None = None) -> tuple[Done, Done]:
        """What makes it, and what takes it back."""
        proposal, draft = self._waiting[len(self._passed)]
        revisions: list[int] = []

        def decide() -> None:
            report = review(self._here, proposal.path, **{verb: [draft.id]}, set_=changes).value  # type: ignore[arg-type]
            revisions.extend([report.revision] if report and report.changes else [])

        def take_back() -> None:
            while revisions:
                edits.undo(self._here, revisions[-1], why=f"Undo revision {revisions[-1]}")
                revisions.pop()
            proposal.add([draft.to_json()])

        return decide, take_back

    def _settle(self, verb: str) -> None:
        """The next draft is shown at once, so that the next key meets it."""
        if self._current:
            decide, take_back = self._decision(verb)
            self._session.work.write(decide, lambda _: self._session.look(), self._refused)
            self._pass(take_back, f"{verb.capitalize()}ed")

    def _refused(self, error: Failure) -> None:
        self.notify(f"{self._session.explain(error)}\nThe draft is still waiting.", severity="error", timeout=15)

    def _pass(self, take_back: Done, what: str = "") -> None:
        self._passed.append(take_back)
        if what and not self._current:  # The dialog closes, so the pane's key takes this one back.
            self._session.changed(f"{what} the last draft", take_back)
        self._show()

    def action_accept(self) -> None:
        self._settle("accept")

    def action_reject(self) -> None:
        self._settle("reject")

    def action_skip(self) -> None:
        self._pass(lambda: None)

    def action_undo(self) -> None:
        if self._passed:
            self._session.work.write(self._passed.pop(), lambda _: self._session.look())
            self._show()

    def action_edit(self) -> None:
        def accept(answers: Answers) -> Done:
            changes: dict[str, Any] = {name: text for name, text in answers.items() if text != texts[name]}
            if any(name.startswith("{{") for name in changes):
                changes = {name: text for name, text in changes.items() if not name.startswith("{{")}
                changes["vars"] = draft.vars | {name[2:-2]: text for name, text in answers.items() if name[:2] == "{{"}
            decide, take_back = self._decision("accept", changes)
            decide()
            return take_back

        if not self._current:
            return
        fields = editable(draft := self._current[1])
        fields |= {"rubric": "\n".join(fields["rubric"])} | {f"{{{{{name}}}}}": one for name, one in draft.vars.items()}
        texts = {name: value for name, value in fields.items() if isinstance(value, str)}
        questions = [Question(name, text, rows=4 if name in ("input", "rubric") else 1) for name, text in texts.items()]
        title = f"Edit and accept · {self._session.key('form.submit')} goes ahead"
        done = partial(self._pass, what="Accepted")
        self._session.ask(Form(self._session, title, questions, accept, done, precious=True))
