"""A run's trials with their grades, and what follows from those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from casewright.checks.check import LineGrade
from casewright.checks.programs import Score
from casewright.conversations.conversation import Conversation, Usage, transcript
from casewright.conversations.inputs import messages_of
from casewright.conversations.metrics import Measured, joined
from casewright.dataset.case import Case
from casewright.dataset.store.history import Mark, Note, NoteVerdict
from casewright.files.formats.documents import as_text
from casewright.runs.notes import VERDICT, grader_of
from casewright.runs.records import StoredRun
from casewright.runs.rows import CallCost, Grading
from casewright.runs.scores import FULL_MARKS, Outcome, Weights, outcome_of, partial_credit, skill_rule

OUTCOMES: dict[NoteVerdict, Outcome] = {"right": "passed", "wrong": "failed", "void": "void"}
VERDICTS: dict[Outcome, NoteVerdict] = {outcome: verdict for verdict, outcome in OUTCOMES.items()}
SKILL_MISSED = "the skill under test never loaded"


@dataclass(frozen=True, slots=True)
class Result:
    """One trial. Its output stays on disk, at `offset`, so that a run of any size fits in memory."""

    case: Case
    trial: int
    attempt: str
    offset: int
    preview: str
    void: str | None
    truncated: bool
    cached: bool
    latency: float | None
    usage: Usage | None
    cost: float | None
    gradings: dict[str, Grading] = field(default_factory=dict)
    """By grader."""
    note: Note | None = None
    """What a person made of it."""
    notes: Sequence[Note] = ()
    """All that people have said of it, oldest first."""
    is_used: bool = False
    """Its grade has gone into shaping a judge, and so cannot test one."""
    skill_missed: bool = False
    """The skill under test never loaded, so the trial cannot pass for it, however it is graded."""
    recorded: float | None = None
    """The score that it came with."""
    scores: dict[str, LineGrade] | None = None
    """What each scorer of another tool said."""
    weights: Weights = Weights()
    stopped: str | None = None
    crashed: bool = False
    user: CallCost | None = None
    wasted: CallCost | None = None
    first_token: float | None = None
    of_target: Measured | None = None
    reply_hash: str = ""
    """Of all that the target said and did. Only a run with several trials of each case has it."""
    _outcome: Outcome | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def reply_key(self) -> tuple[object, ...]:
        """The same for identical replies to one case. A check that tells two apart, as on time, keeps them apart."""
        if not self.reply_hash:
            return self.key
        checked = self.gradings["checks"].lines if "checks" in self.gradings else {}
        return self.case.id, self.reply_hash, *sorted(line for line, grade in checked.items() if grade.passed)

    @property
    def measured(self) -> Measured:
        """The target's own numbers and then each check's, with what they gave that was left out."""
        parts = {"target": self.of_target} if self.of_target else {}
        return joined(
            parts | {line: one.measured for line, one in self.automatic.items() if one.metrics or one.left_out}
        )

    @property
    def metrics(self) -> dict[str, float]:
        return self.measured["metrics"]

    @property
    def key(self) -> tuple[str, int]:
        return self.case.id, self.trial

    @property
    def automatic(self) -> dict[str, LineGrade]:
        return {line: grade for grading in self.gradings.values() for line, grade in grading.lines.items()}

    @property
    def disputes(self) -> dict[str, bool]:
        """For each line that both a person and the judge graded: whether they disagree."""
        judged = self.gradings["judge"].lines if "judge" in self.gradings else {}
        marks = {line: mark for line, mark in self.personal.items() if line in judged and mark != "invalid"}
        return {line: (mark == "pass") != judged[line].passed for line, mark in marks.items()}

    @property
    def split(self) -> tuple[str, ...]:
        """The lines on which a panel of judges differs."""
        return self.gradings["judge"].split if "judge" in self.gradings else ()

    @property
    def personal(self) -> dict[str, Mark]:
        return self.note.rubric | self.note.checks if self.note else {}

    @property
    def marks(self) -> dict[str, Mark]:
        """The grade that counts for each line that has one. A person's outranks the others."""
        return self._automatic_marks | self.personal

    @property
    def _automatic_marks(self) -> dict[str, Mark]:
        return {line: "pass" if grade.passed else "fail" for line, grade in self.automatic.items()}

    def reason(self, line: str) -> str:
        """Why a line has the grade that counts."""
        if line in self.personal:
            return f"by {grader_of(self.notes, line)}"
        grade = self.automatic.get(line)
        return grade.explained if grade else ""

    @property
    def grading_error(self) -> str | None:
        """Why a check or the judge could not grade it, unless a person has made up for that."""
        if self.is_graded_by_person and all(line in self.marks for line in self.case.lines):
            return None
        return next((grading.error for grading in self.gradings.values() if grading.error), None)

    @property
    def error(self) -> str | None:
        """Why it is void, or could not be graded."""
        return self.void or self.grading_error

    @property
    def cut_short(self) -> str | None:
        """Why it ended before its answer did, which fails it."""
        return (self.stopped or "the reply was cut short") if self.truncated else None

    @property
    def shown(self) -> str:
        """The start of its output, for a table. A fault that the output cannot show comes first."""
        return self.void or (f"({SKILL_MISSED}) " if self.passed_without_skill else "") + self.preview

    @property
    def faults(self) -> list[str]:
        """Why it did not pass, a line each."""
        if self.outcome == "passed":
            return []
        failed = {line: text for line, text in self.case.lines.items() if self.marks.get(line) == "fail"}
        faults = [
            f"{line} {text}" + (f": {why}" if (why := self.reason(line)) else "") for line, text in failed.items()
        ]
        others = [self.void, self.cut_short, self.grading_error, SKILL_MISSED if self.skill_missed else None]
        if self.recorded is not None and self.recorded < FULL_MARKS:
            others.append(f"its recorded score is {self.recorded:g}")
            said = ((name, one) for name, one in (self.scores or {}).items() if not one.passed)
            others += [f"{name} failed it" + (f": {one.reason[:200]}" if one.reason else "") for name, one in said]
        if self.note and self.note.overall:
            others.append(f"{grader_of(self.notes, VERDICT)} called it {self.note.verdict}")
        return faults + [str(other) for other in others if other]

    @property
    def is_decided(self) -> bool:
        return self.outcome in ("passed", "failed")

    @property
    def is_graded_by_person(self) -> bool:
        if self.note is None:
            return False
        marked = self.personal
        return self.note.overall or (bool(marked) and all(line.id in marked for line in self.case.rubric))

    @property
    def is_overruled(self) -> bool:
        """A person turned an automatic pass into a fail, or the reverse."""
        return self.note is not None and {self.outcome, self.automatic_outcome} == {"passed", "failed"}

    @property
    def outcome(self) -> Outcome:
        """Kept, since every figure asks for it. `cached_property` does not work with slots."""
        if (outcome := self._outcome) is None:
            outcome = skill_rule(self.graded_outcome, skill_missed=self.skill_missed)
            object.__setattr__(self, "_outcome", outcome)
        return outcome

    @property
    def passed_without_skill(self) -> bool:
        return self.skill_missed and self.graded_outcome == "passed"

    @property
    def graded_outcome(self) -> Outcome:
        """By its grades alone."""
        if self.note and self.note.overall and self.note.verdict and not self.void:
            return OUTCOMES[self.note.verdict]
        return self._outcome_of(self.marks)

    @property
    def automatic_outcome(self) -> Outcome:
        return skill_rule(self._outcome_of(self._automatic_marks), skill_missed=self.skill_missed)

    def _outcome_of(self, marks: dict[str, Mark]) -> Outcome:
        if self.void:
            return "void"
        lines = len(self.case.rubric) + len(self.case.numbered_checks)
        return "failed" if self.truncated else outcome_of(marks.values(), lines, self.recorded)

    @property
    def credit(self) -> tuple[list[float], list[float]]:
        """What each graded check earned, and what each line that was judged or recorded did."""
        marks, checks = self.marks, self.case.numbered_checks
        checked, judged = list[float](), [] if self.recorded is None else [self.recorded]
        for line in (line for line, mark in marks.items() if mark != "invalid"):
            is_scored = isinstance(checks.get(line), Score)
            earned = self.automatic[line].score if is_scored and line not in self.personal else marks[line] == "pass"
            (checked if line in checks and not is_scored else judged).append(float(earned or 0))
        return checked, judged

    @property
    def score(self) -> float:
        """With partial credit, unless it was failed or passed as a whole."""
        if self.truncated or self.skill_missed or (self.note and self.note.overall):
            return float(self.outcome == "passed")
        return partial_credit(*self.credit, self.weights)


@dataclass(frozen=True)
class Results:
    run: StoredRun
    # Out of the repr, which `asyncio.run` works out for whatever it returns.
    cases: dict[str, Case] = field(repr=False)
    trials: list[Result] = field(repr=False)
    """In the order of the cases, then of the trials."""
    stopped: str | None = None
    """Why the work that led to these results ended early."""
    stamps: Sequence[str] = ()
    """The run's, from before it was read."""

    @property
    def planned(self) -> int:
        return len(self.trials) if self.run.header.arm.is_imported else len(self.cases) * self.run.header.trials

    def graders_for(self, case: Case, *, truncated: bool) -> set[str]:
        """A reply that was cut short fails whatever it says, so no judge is paid to read it."""
        judged = self.run.header.judge and case.rubric and not truncated
        return ({"checks"} if case.numbered_checks else set()) | ({"judge"} if judged else set())

    def awaited(self, result: Result) -> set[str]:
        """The graders that have yet to see a trial."""
        if result.void:
            return set()
        return self.graders_for(result.case, truncated=result.truncated) - result.gradings.keys()

    def by_case(self) -> dict[str, list[Result]]:
        grouped: dict[str, list[Result]] = {case_id: [] for case_id in self.cases}
        for result in self.trials:
            grouped[result.case.id].append(result)
        return grouped


def distinct(trials: Iterable[Result]) -> list[Result]:
    """The first of each set of identical replies."""
    first: dict[object, Result] = {}
    for one in trials:
        first.setdefault(one.reply_key, one)
    return list(first.values())


def conversation_of(run: StoredRun, result: Result) -> Conversation | None:
    """None for a void trial."""
    reply = run.trial_at(result.offset).reply
    return reply and run.opened(result.case, reply)


def input_of(case: Case) -> str:
    """As a person reads it, with the variables that fill the prompt."""
    variables = (f"{name}: {as_text(value)}" for name, value in case.vars.items())
    return "\n".join([transcript(messages_of(case.input)), *variables]).strip()
