"""Improving a judge's instructions against people's grades, through the gate that any prompt must pass."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.text import counted
from casewright.calls.options import CallOptions
from casewright.files.authors import now
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import Appender, read_appended
from casewright.files.formats.models import Record
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import rewrite
from casewright.files.storage.locks import locked
from casewright.gate.evidence import Scores, Split
from casewright.gate.moves import Moves
from casewright.gate.tuning import MOST_TRIALS, ErrorBudget, TuningGate, likely_trials
from casewright.grading.asking import OpenJudge, judge_each
from casewright.grading.guidance import GradedExample, Guidance
from casewright.grading.identity import load_judge
from casewright.grading.judge import judge_request
from casewright.grids.forecast import Calls, judge_calls, rewriter_call
from casewright.judges.labels import Label, labels_in, set_aside, teachable
from casewright.judges.proposals import proposal_request
from casewright.judges.splits import TENTHS, Accuracy, Part, part_of
from casewright.prompts.leaks import Wording, find_leaks
from casewright.prompts.tuning.edits import PendingAnswer, PromptEdit, ask_rewriter, read_edit, run_rounds
from casewright.review.queues import is_drawn
from casewright.runs.results import Results
from casewright.runs.rows import Grading
from casewright.targets.protocol import Request

SPLITS: tuple[Split, ...] = ("train", "test")


class TuningRound(Record):
    at: str
    hypothesis: str
    decision: str
    reason: str
    parent: str
    candidate: str
    """These two are whole instructions."""
    trials: dict[Split, int] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Of the gate's last look at each split. A refused edit has none."""


def _first_trial(*comparison: object) -> int:
    """Grades are cached by their trial's number. A comparison has its own, so neither side is an earlier judge's."""
    return (int(digest(comparison)[:6], 16) + 1) * MOST_TRIALS


class JudgeTuning:
    """A `Tunable`, whose rounds go to a log beside the judge."""

    def __init__(self, project: ProjectFolder, name: str, graded: Sequence[Results], call_options: CallOptions) -> None:
        own, self._judge = teachable(project, name), load_judge(project, name)
        [self._voter] = self._judge.voters
        if not (own.instructions and (instructions := self._voter.guidance.instructions)):
            raise UsageError(f"the judge {name} has no instructions to tune", remedy='Give it `instructions = "FILE"`.')
        self._project, self._call_options, self._graded = project, call_options, graded
        self.file, self._log = project.root / own.instructions, project.root / "judges" / f"{name}.tuning.jsonl"
        self._pending_file = self._log.with_name(f".{name}.proposed.md")
        self._rewriter = self._voter.arm.target
        self.first = self.best = instructions
        shown = {one.input for one in self._voter.guidance.examples}
        every = (one for run in graded for one in labels_in(run.run, run.trials))
        labels = [one for one in every if shown.isdisjoint((one.question, one.opening))]
        self.parts = {
            part: Part(one for one in labels if part_of(one.opening) == part) for part in dict.fromkeys(TENTHS)
        }
        for split in (split for split in SPLITS if len(self.parts[split].counts) < 2):
            counts = self.parts[split].counts
            cause = (
                f"a tuning needs both passes and fails by people, and the {split} part of their grades has "
                f"{counted(counts[True], 'pass', 'passes')} and {counted(counts[False], 'fail')}"
            )
            raise UsageError(cause, remedy="Grade the rubric lines of more cases: about 100, with 20 that fail.")
        self._made: dict[tuple[str, str, int], list[Grading]] = {}

    @property
    def drawn_grades(self) -> int:
        """How many grades that count towards a corrected rate will stop counting, once the rewriter has answered."""
        used = (one.result for split in SPLITS for one in self.parts[split].labels)
        return sum(is_drawn(one) and not one.is_used for one in used)

    def most_calls(self, rounds: int) -> int:
        """Unless an answer is unreadable, and is asked for again."""
        gated = sum(len(self.parts[split].labels) for split in SPLITS)
        passes = rounds * (2 * (1 if self._judge.is_deterministic else MOST_TRIALS) + 1)
        return rounds + passes * gated + 2 * len(self.parts["unseen"].labels)

    def likely_calls(self, rewriter: str | None, rounds: int) -> Calls:
        """There is no round if the runs' own grades show that this judge makes no mistake on train."""

        def request(label: Label, guidance: Guidance) -> Request:
            return judge_request(label.result.case, label.reply, 1, guidance)

        def is_right(label: Label) -> bool:
            grading = label.result.gradings.get("judge")
            said = grading.lines if grading and grading.judge == fingerprint else {}
            return all(line in said and said[line].passed == passed for line, passed in label.marks.items())

        train, test, unseen = (self.parts[name].labels for name in (*SPLITS, "unseen"))
        fingerprint, asking = self._judge.arm.fingerprint, partial(judge_calls, self._project, self._judge)
        first, once = asking(train, request, use_cache=self._call_options.use_cache), asking(train, request)
        if all(map(is_right, train)):
            return first + once.scaled_to(len(unseen))
        trials = likely_trials(len(self.parts["train"].weights))
        gated = len(train) + len(test) if self._judge.is_deterministic else len(train) * trials
        model = rewriter or self._voter.arm.target
        written = rewriter_call(self._project, model, self.best, [one.question for one in train])
        return first + (written + once.scaled_to(2 * gated)) * rounds + once.scaled_to(2 * len(unseen))

    def rounds(self, rewriter: str | None, count: int) -> Iterator[TuningRound]:
        """Each is stored before it is given. They end early when the judge makes no mistake on train."""
        self._rewriter = rewriter or self._voter.arm.target
        self._log.parent.mkdir(exist_ok=True)
        with locked(self._project.root / "judges" / f".{self._judge.name}.lock", wait=0.5):
            if count and (last := self._unapplied()):
                self._apply(last)
                self.pending.drop()
                yield last
                count -= 1
            yield from run_rounds(self, count)

    @property
    def pending(self) -> PendingAnswer:
        return PendingAnswer(self._pending_file, f"{digest(self.best)}\n")

    def is_finished(self) -> bool:
        return not self._mistakes()

    def propose(self) -> str:
        # The gate's reasons hold test scores, so only a refusal's is passed on.
        past = self._past()
        tried = [f"- {row.hypothesis} → {row.decision}{'' if row.trials else f'. {row.reason}'}" for row in past]
        request = proposal_request(self.best, self._mistakes(), tried)
        return ask_rewriter(self._project, self._rewriter, request, self._call_options)

    def tidied(self, text: str) -> str:
        return "\n".join(text.splitlines())

    def fault(self, text: str) -> str | None:
        if not text:
            return "The rewriter's answer was not in the form that was asked for."
        lost = (row for row in self._past() if row.trials and row.decision != "KEEP")
        if text == self.best or any((row.parent, row.candidate) == (self.best, text) for row in lost):
            return "Those instructions have been tried."
        train = self.parts["train"].labels
        cases = (
            Wording(one.result.case.id, "train", part) for one in train for part in (one.question, one.reply.output)
        )
        return "It copied a case's wording." if find_leaks(text, cases, parent=self.best) else None

    def refuse(self, edit: PromptEdit, reason: str) -> TuningRound:
        self._set_grades_aside()
        return self._record(edit, "REFUSED", reason, {})

    def gate(self, edit: PromptEdit) -> TuningRound:
        self._set_grades_aside()
        past = self._past()
        error_budget = ErrorBudget(sum(bool(one.trials) for one in past))
        weights = {case: weight for split in SPLITS for case, weight in self.parts[split].weights.items()}
        names = {one.question: one.result.case.id for one in self.parts["train"].labels}
        agreed: dict[Split, Scores] = {}

        def measure(split: Split, trials: int) -> Scores:
            scores = self._measure(edit.text, len(past), split, trials)
            agreed[split] = {
                case: ([one == 1 for one in old], [one == 1 for one in new]) for case, (old, new) in scores.items()
            }
            return scores

        def moves() -> Moves:
            """A case passes when the judge agrees with people on all of its lines."""
            found = Moves.of(agreed["train"], agreed.get("test"))
            return found.replace(fixed=[names[one] for one in found.fixed], broken=[names[one] for one in found.broken])

        gate = TuningGate(measure, error_budget, self._judge.is_deterministic, weights=weights, moves=moves)
        verdict = gate.decide()
        trials = {look.split: look.trials for look in (verdict.train, verdict.test) if look}
        return self._record(edit, verdict.decision, verdict.reason, trials)

    def unseen(self) -> dict[str, Accuracy]:
        """The first instructions and the best, graded side by side."""
        trial, part = _first_trial(self.first, self.best), self.parts["unseen"]
        arms = {"before": self.first, "after": self.best}
        return {when: part.accuracy(self._gradings(text, "unseen", trial)) for when, text in arms.items()}

    def _past(self) -> list[TuningRound]:
        return [row for _, row in read_appended(self._log, TuningRound.model_validate_json)]

    def _record(self, edit: PromptEdit, decision: str, reason: str, trials: dict[Split, int]) -> TuningRound:
        row = TuningRound(
            at=now(),
            hypothesis=edit.hypothesis,
            decision=decision,
            reason=reason,
            parent=self.best,
            candidate=edit.text,
            trials=trials,
        )
        with Appender(self._log) as log:
            log.add(row.to_line())
        self._apply(row)
        return row

    def _unapplied(self) -> TuningRound | None:
        """The last round, if it was stored and no more."""
        if (answer := self.pending.load()) is None or not (past := self._past()):
            return None
        return past[-1] if (past[-1].parent, past[-1].candidate) == (self.best, read_edit(answer, self).text) else None

    def _set_grades_aside(self) -> None:
        """Only once the rewriter has answered, so that one which cannot be reached costs no grades."""
        used = {one.result.attempt for split in SPLITS for one in self.parts[split].labels}
        for results in self._graded:
            set_aside(results.run, (one for one in results.trials if one.attempt in used), self._judge.name, "tuning")
        self._graded = ()

    def _apply(self, row: TuningRound) -> None:
        if row.decision != "KEEP":
            return
        if load_judge(self._project, self._judge.name).voters[0].guidance.instructions != self.best:
            remedy = f"It is left as it is. The instructions that won are the last `candidate` of {self._log.name}."
            raise UnfinishedError("was edited during the tuning", place=self.file, remedy=remedy)
        rewrite(self.file, f"{row.candidate}\n")
        self.best = row.candidate

    def _mistakes(self) -> list[tuple[GradedExample, str]]:
        return [
            (one.example(line), grade.reason if grade else f"(none: {grading.error})")
            for one, grading in zip(self.parts["train"].labels, self._gradings(self.best, "train", 1), strict=True)
            for line, passed in one.marks.items()
            if not (grade := grading.lines.get(line)) or grade.passed != passed
        ]

    def _measure(self, candidate: str, round_: int, split: Split, trials: int) -> Scores:
        part, first = self.parts[split], _first_trial(round_, self.best, candidate)
        old, new = list[dict[str, float]](), list[dict[str, float]]()
        for trial in range(first, first + trials):
            old.append(part.scores(self._gradings(self.best, split, trial)))
            new.append(part.scores(self._gradings(candidate, split, trial)))
        return {case: ([one[case] for one in old], [one[case] for one in new]) for case in part.weights}

    def _gradings(self, instructions: str, part: str, trial: int) -> list[Grading]:
        async def put(judge: OpenJudge, label: Label) -> Grading:
            return await judge.grade(label.result.case, label.reply, trial, must_answer=True)

        if (key := (instructions, part, trial)) not in self._made:
            voter = replace(self._voter, guidance=replace(self._voter.guidance, instructions=instructions))
            judge = replace(self._judge, voters=(voter,))
            self._made[key] = judge_each(self._project, judge, self.parts[part].labels, put, self._call_options)
        return self._made[key]
