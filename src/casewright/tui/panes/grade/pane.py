"""The Grade pane's keys."""

import asyncio
from collections import Counter
from dataclasses import replace
from typing import ClassVar

from textual.binding import BindingType

from casewright.base.errors import UsageError
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.history import Mark, trial_notes
from casewright.files.authors import current_author
from casewright.operations.runs.execution import regrade_case
from casewright.results.figures.health import count_modes
from casewright.results.figures.summary import summary_of
from casewright.review.grades import Grade, words_of_others
from casewright.review.queues import QUEUES
from casewright.review.steps import counterparts
from casewright.runs.loading import load_cases, load_results
from casewright.runs.records import list_runs
from casewright.runs.results import conversation_of
from casewright.tui.dialogs.form import Answers, Form, Question, listed, unlisted
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import dotted
from casewright.tui.forms.case import edit_in_form
from casewright.tui.keys import key
from casewright.tui.panes.grade.cursor import earlier_grade, open_lines
from casewright.tui.panes.grade.open_run import OpenRun
from casewright.tui.panes.grade.queue import unjudged
from casewright.tui.panes.grade.views import RubricView, withheld_modes
from casewright.tui.session import Session, ShowFilter
from casewright.tui.viewer import open_media
from casewright.tui.views.conversation import ConversationKeys
from casewright.tui.views.trial_pair import TrialPair


class GradePane(OpenRun, ConversationKeys):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("grade.pass", "p", "Pass this line", "pass", action="mark_line('pass')"),
        key("grade.fail", "f", "Fail this line", "fail", action="mark_line('fail')"),
        key("grade.pass-rest", "a", "Pass the remaining lines; a failed check still counts", "pass rest"),
        key("grade.comment", "c", "Comment, and name failure modes", "comment"),
        key("grade.suspect", "S", "Suspect this line: the case is at fault", "suspect", action="mark_line('invalid')"),
        key("grade.void", "x", "Void the trial: something outside broke it", "void"),
        key("grade.skip", "right_square_bracket,right", "Skip to the next trial", "skip", action="step(1)"),
        key("grade.back", "left_square_bracket,left", "Back to the previous trial", action="step(-1)"),
        key("grade.next-open", "right_curly_bracket", "Next trial that is not graded"),
        key("grade.choose-run", "O", "Choose the run", "choose run"),
        key("grade.choose-queue", "Q", "Choose which trials: ungraded, failed, disputed, random", "queue"),
        key("grade.blind", "B", "Hide or show the judge's grades", "blind"),
        key("grade.raw", "v", "Show the output as raw text, or rendered", "raw text"),
        key("grade.unfold", "z", "Unfold or fold the tool calls and the reasoning", "unfold all"),
        key("grade.side-by-side", "s", "Set another trial of this case beside it", "side by side"),
        key("grade.media", "m", "Open a media part in the system's viewer"),
        key("grade.modes", "M", "Count the failure modes, and sample the cases of one"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._fix: tuple[str, int] | None = None
        """The case last fixed here, and how many grades had been given by then."""

    def on_rubric_view_line_clicked(self, message: RubricView.LineClicked) -> None:
        with self.session.work.guarded():
            self._grading.return_to(self._grading.current.attempt, message.line)
            self._moved()

    def _require_lines_in_view(self) -> None:
        if self.screen.maximized and not isinstance(self.screen.maximized, RubricView):
            self.screen.minimize()
            raise UsageError("Nothing was graded, since the lines were hidden.")

    def action_mark_line(self, mark: Mark) -> None:
        self._require_lines_in_view()
        grading = self._grading
        correcting = not open_lines(grading.current) and grading.current.outcome != "void"
        attempt = grading.current.attempt
        self._give(grading.marking(mark))
        grading.move_on(correcting=correcting)
        self._moved(attempt)

    def action_pass_rest(self) -> None:
        self._finish(self._grading.passing_the_rest())

    def action_void(self) -> None:
        self._finish(Grade.of(self._grading.current).plus(Grade(verdict="void")))

    def _finish(self, grade: Grade) -> None:
        self._require_lines_in_view()
        attempt = self._grading.current.attempt
        self._give(grade)
        self._grading.advance()
        self._moved(attempt)

    def action_step(self, step: int) -> None:
        grading = self._grading
        if not 0 <= grading.place + step < len(grading.queue):
            raise UsageError(f"This is the {'last' if step > 0 else 'first'} trial.")
        self._visit(grading.place + step)

    def action_next_open(self) -> None:
        if not self._grading.advance():
            raise UsageError("Every trial is graded." if self._grading.queue else "There is no trial to grade.")
        self._moved()

    async def action_undo(self) -> None:
        grading, fix, self._fix = self._grading, self._fix, None
        if fix and fix[1] == self._grades_given:
            await self.session.undo()
            self.session.work.write(lambda: regrade_case(grading.run, fix[0]), lambda _: self._load())
            return
        if grading.steps:
            attempt, line_id, grade = grading.steps[-1]
        elif result := grading.last_graded(current_author(self.session.project.root).user):
            await self.session.work.written()
            grading = self._grading
            attempt, line_id = result.attempt, ""
            grade = earlier_grade(result, trial_notes(self.dataset.folder, result.case.id))
        else:
            raise UsageError("No grade has been given in this run that is yours to take back.")
        if not grading.return_to(attempt, line_id):
            raise UsageError("The last grade is of a trial that the filter hides.", remedy="Clear the filter first.")
        del grading.steps[-1:]
        self._give(grade, undoable=False)
        grading.return_to(attempt, line_id)
        self._moved()

    def action_comment(self) -> None:
        """Straight after a trial's last grade, the comment is on that trial, though the next is showing."""
        finished = next((one for one in self._grading.trials if one.attempt == self._just_finished), None)
        result = finished or self._grading.current
        so_far, user = Grade.of(result), current_author(self.session.project.root).user
        # Another person's comment is not this one's to edit, and stays unless they write their own.
        theirs = so_far.comment if so_far.comment in words_of_others(result, user) else ""
        withheld = withheld_modes(self._grading, result)
        named = Counter(mode for one in self._grading.trials if one.note for mode in one.note.modes)
        known = list(dict(named.most_common()) | count_modes(self.snapshot.entries))
        known += [name for name in self._grading.modes.modes if name not in known]
        hint = (
            f"{', '.join(known[:5])}… → completes one" if known and not withheld else "your names for what went wrong"
        )

        def done(answers: Answers) -> None:
            comment, modes = answers["comment"].strip(), tuple(dict.fromkeys([*withheld, *listed(answers["modes"])]))
            grading = self._grading
            place = grading.current.attempt, grading.line
            if not grading.return_to(result.attempt, grading.line):
                raise UsageError(f"The comment was not saved, since {result.case.id} has left the queue.")
            self._give(replace(Grade.of(grading.current), comment=comment or theirs, modes=modes))
            grading.return_to(*place)
            self._draw()

        modes = Question("modes", unlisted(one for one in so_far.modes if one not in withheld), hint, suggestions=known)
        questions = [Question("comment", "" if theirs else so_far.comment), modes]
        title = f"Comment on {result.case.id}" + (", which you just graded" if finished else "")
        self.session.ask(Form(self.session, title, questions, dict, done, precious=True))

    async def action_modes(self) -> None:
        await self.session.work.written()
        if not (modes := (await asyncio.to_thread(summary_of, self._grading.run)).modes):
            remedy = f"{self.session.key('grade.comment')} names one."
            raise UsageError("No failure mode has been named in this run.", remedy=remedy)
        options = [(f"{count:>5,}  {mode}", ShowFilter(f'mode:"{mode}"')) for mode, count in modes.items()]
        title = "Failure modes: choose one to sample its cases"
        self.session.ask(Picker(self.session, title, options, lambda query: self.go_to("sample", query)))

    async def action_choose_run(self) -> None:
        if not (runs := await asyncio.to_thread(list_runs, self.session.project)):
            raise UsageError("There is no run yet.", remedy=f"{self.session.key('app.sample')} goes to Sample.")
        options = [(dotted(run.name, run.header.arm.target, run.header.at[:10]), run.name) for run in runs]
        self.session.ask(Picker(self.session, "Grade which run?", options, self._open))

    async def action_choose_queue(self) -> None:
        await self.session.work.written()
        results = await asyncio.to_thread(load_results, self._grading.run)
        options = [(f"{name:14}{len(one.waiting(results)):>6,}  {one.about}", name) for name, one in QUEUES.items()]
        self.session.ask(
            Picker(self.session, "Which trials?", options, lambda name: self._open(results.run.name, name))
        )

    def action_edit(self) -> None:
        run, case_id = self._grading.run, self._grading.current.case.id
        if run.header.origin.has_own_cases:
            owner = run.header.origin.suite or "the imported file"
            raise UsageError(f"This case belongs to {owner}.", remedy="Edit it there, and run that again.")

        def revised(report: RevisionReport) -> None:
            def done(is_adopted: bool | None) -> None:
                stays = "Its input changed, so this run keeps it as it was asked."
                if is_adopted is not None:
                    self.notify(f"Revision {report.revision}. " + ("It is graded as revised." if is_adopted else stays))
                self._fix = case_id, self._grades_given
                self._load()

            self.session.revised(report)
            if report.changes:
                self.session.work.write(lambda: regrade_case(run, case_id) if report.lists["restarted"] else None, done)

        edit_in_form(self.session, case_id, revised)

    def action_blind(self) -> None:
        if self._grading.source.is_blind:
            raise UsageError("This queue is always blind, so that the judge cannot sway what calibrates it.")
        self._view.blind = not self._view.blind
        self._draw()

    def action_raw(self) -> None:
        self._view.raw = not self._view.raw
        self._draw()

    async def action_side_by_side(self) -> None:
        await self.session.work.written()
        run, result = self._grading.run, self._grading.current
        trials = (await asyncio.to_thread(load_cases, run, [result.case.id])).trials
        if self._view.blind or self._grading.source.is_blind:
            result, trials = unjudged(result), list(map(unjudged, trials))
        if not (others := counterparts(trials, result)):
            raise UsageError("This case has no other trial to set beside it.", remedy="Run it with --trials 2 or more.")
        self.session.ask(TrialPair(self.session, run, result, others))

    def action_media(self) -> None:
        open_media(self.session, self._grading.current.case)

    def action_copy(self) -> None:
        grading = self._grading
        if not (reply := conversation_of(grading.run, grading.current)):
            raise UsageError("This trial is void, so it has no output.")
        self.copy(reply.output, "the output")
