"""A run's trials with their grades, worked out afresh from the stored rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from casewright.base.errors import DataError
from casewright.batches.files import PinnedCase, pinned_in
from casewright.batches.records import MESSAGES
from casewright.checks.check import LineGrade
from casewright.checks.programs import Score
from casewright.conversations.conversation import Conversation, Usage, transcript
from casewright.conversations.inputs import messages_of
from casewright.conversations.metrics import Measured, joined
from casewright.conversations.skill_loads import skills_loaded
from casewright.dataset.case import Case
from casewright.dataset.store.history import Mark, Note, NoteVerdict
from casewright.files.formats.documents import as_text, digest
from casewright.files.formats.jsonl import read_appended
from casewright.runs.notes import VERDICT, grader_of, read_notes
from casewright.runs.offsets import Offsets
from casewright.runs.records import (
    CASES,
    GRADES,
    TRIALS,
    USED,
    CallCost,
    Grading,
    StoredRun,
    TrialRow,
    UsedGrade,
)
from casewright.runs.scores import FULL_MARKS, Outcome, Weights, outcome_of, partial_credit, skill_rule

OUTCOMES: dict[NoteVerdict, Outcome] = {"right": "passed", "wrong": "failed", "void": "void"}
VERDICTS: dict[Outcome, NoteVerdict] = {outcome: verdict for verdict, outcome in OUTCOMES.items()}
PREVIEW_LENGTH = 120
LONG_RUN_BYTES = 16 * 2**20
PAGE = 250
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


def load_results(run: StoredRun, cases: dict[str, Case] | None = None) -> Results:
    stamps = run.stamps
    if batch := run.batch:  # It may be growing, so its cases and its trials are those of one moment.
        openers, offsets = batch.contents(None if cases is None else list(cases))
        cases = {case.id: case for case in batch.cases(openers, pinned_in(run.folder))} if cases is None else cases
        results = _joined(run, cases, run.trials_at(offsets), run.gradings())
    else:
        results = _joined(run, run.cases() if cases is None else cases, run.trials(), run.gradings())
    return replace(results, stamps=stamps)


def load_cases(run: StoredRun, case_ids: Sequence[str]) -> Results:
    """The results of some cases, without reading the rest. An id that the run lacks is passed over."""
    if batch := run.batch:
        openers, offsets = batch.contents(case_ids)
        graded = Offsets(run.folder / CASES, "id").rows(openers, PinnedCase.model_validate_json)
        pinned, trials = list(batch.cases(openers, (one for _, one in graded))), list(run.trials_at(offsets))
    else:
        pinned = [case for _, case in Offsets(run.folder / CASES, "id").rows(case_ids, Case.model_validate_json)]
        trials = Offsets(run.folder / TRIALS, "case").rows(case_ids, TrialRow.model_validate_json)
    attempts = [trial.attempt for _, trial in trials]
    gradings = Offsets(run.folder / GRADES, "attempt").rows(attempts, Grading.model_validate_json)
    return _joined(run, {case.id: case for case in pinned}, trials, (grading for _, grading in gradings))


def load_page(run: StoredRun, start: int, count: int) -> Results:
    """That many cases, from that position on."""
    keys = run.batch.case_ids if run.batch else Offsets(run.folder / CASES, "id").keys
    return load_cases(run, keys(start, count))


def is_long(run: StoredRun) -> bool:
    """It came with its own cases, as traces do, which are then too many or too large to hold at once."""
    is_batch = run.header.arm.is_imported and run.header.origin.has_own_cases
    files = [run.trials_file, *([run.batch.folder / MESSAGES] if run.batch else [])]
    return is_batch and sum(file.stat().st_size for file in files) > LONG_RUN_BYTES


def pages_of(run: StoredRun) -> Iterator[Results]:
    return (load_page(run, start, PAGE) for start in range(0, count_cases(run), PAGE))


def count_cases(run: StoredRun) -> int:
    return run.batch.count_cases() if run.batch else Offsets(run.folder / CASES, "id").count()


def _joined(
    run: StoredRun, cases: dict[str, Case], trials: Iterable[tuple[int, TrialRow]], graded: Iterable[Grading]
) -> Results:
    fingerprints = {case_id: case.fingerprint for case_id, case in cases.items()}
    gradings: dict[tuple[str, str], dict[str, Grading]] = {}
    judge = run.header.judge.fingerprint if run.header.judge else None
    for grading in graded:
        if grading.judge in (None, judge):
            own = gradings.setdefault((grading.attempt, grading.fingerprint), {})
            paid = own[grading.grader].cost if grading.grader in own else None  # For the grade that this one replaces.
            own[grading.grader] = grading.replace(cost=paid + (grading.cost or 0)) if paid else grading
    notes: dict[str | None, list[Note]] = {}
    for note in read_notes(run, cases):
        notes.setdefault(note.attempt, []).append(note)
    used = {row.attempt for _, row in read_appended(run.folder / USED, UsedGrade.model_validate_json)}
    regraded = cache(lambda: {case.fingerprint: case for case in run.pinned()})
    latest, skill, usual = {}, run.header.skill_under_test, Weights()
    weights = (run.header.origin.weights or {}) if run.header.origin.kind == "prompt" else {}
    for offset, trial in trials:
        if trial.case not in cases:
            cause = f"lacks the case {trial.case}, of which the run has a trial"
            raise DataError(
                cause, place=run.folder / CASES, remedy="Restore it from version control, or remove the run."
            )
        reply, seen = trial.reply, (trial.attempt, fingerprints[trial.case])
        said = [_standing(run, one, cases[trial.case], regraded) for one in notes.get(trial.attempt, ())]
        latest[trial.case, trial.trial] = Result(
            case=cases[trial.case],
            trial=trial.trial,
            attempt=trial.attempt,
            offset=offset,
            preview=reply.output[: PREVIEW_LENGTH * 2].strip()[:PREVIEW_LENGTH] if reply else "",
            void=trial.void,
            truncated=bool(reply and reply.truncated),
            cached=trial.cached,
            latency=trial.latency,
            first_token=reply.first_token if reply else None,
            usage=reply.usage if reply else trial.usage,
            cost=trial.cost,
            gradings=gradings.get(seen, {}),
            note=said[-1] if said else None,
            notes=tuple(filter(None, said)),
            is_used=trial.attempt in used,
            skill_missed=bool(skill and reply and skill not in skills_loaded(reply)),
            recorded=trial.score,
            scores=trial.scores or None,
            stopped=reply.stopped if reply else None,
            crashed=bool(reply and reply.crashed),
            user=trial.user,
            wasted=trial.wasted,
            of_target=Measured(metrics=reply.metrics, left_out=reply.left_out)
            if reply and (reply.metrics or reply.left_out)
            else None,
            weights=weights.get(trial.case, usual),
            reply_hash=_hash_of(reply) if reply and run.header.trials > 1 else "",
        )
    positions = {case_id: position for position, case_id in enumerate(cases)}
    planned = (one for one in latest.values() if 1 <= one.trial <= run.header.trials)
    return Results(run, cases, sorted(planned, key=lambda one: (positions[one.case.id], one.trial)))


def _hash_of(reply: Conversation) -> str:
    """Without what differs between any two calls and is not graded: ids, times, tokens and reasoning."""
    said: list[object] = [reply.output, reply.truncated, reply.refused, reply.diff, reply.state]
    if reply.steps or reply.tool_calls or reply.passages or reply.own_opening:
        said += [one.text for one in reply.retrieved]
        for one in (*(reply.own_opening or ()), *reply.replies):
            calls = [[call.name, call.input, call.failed, call.denied] for call in one.tool_calls]
            said.append([one.role, one.agent, one.handoff, one.failed, repr((one.parts, one.unread)), calls])
    return digest(said)


def distinct(trials: Iterable[Result]) -> list[Result]:
    """The first of each set of identical replies."""
    first: dict[object, Result] = {}
    for one in trials:
        first.setdefault(one.reply_key, one)
    return list(first.values())


def _standing(run: StoredRun, note: Note, case: Case, pinned: Callable[[], dict[str, Case]]) -> Note | None:
    """What holds of a note for the case as it is graded now."""
    if note.fingerprint == case.fingerprint:
        return note
    # A trace's case changes when more of it is masked, and the attempt is still the conversation that was noted.
    unlined = case.replace(rubric=(), checks=()) if run.batch else None
    kept = carried_over(note, pinned().get(note.fingerprint or "", unlined), case)
    # A verdict on a trace is about the conversation, whichever checks it is given later.
    is_lasting = note.overall and run.header.arm.is_traces
    return kept.replace(verdict=note.verdict, overall=True) if kept and is_lasting else kept


def conversation_of(run: StoredRun, result: Result) -> Conversation | None:
    """None for a void trial."""
    reply = run.trial_at(result.offset).reply
    return reply and run.opened(result.case, reply)


def input_of(case: Case) -> str:
    """As a person reads it, with the variables that fill the prompt."""
    variables = (f"{name}: {as_text(value)}" for name, value in case.vars.items())
    return "\n".join([transcript(messages_of(case.input)), *variables]).strip()


def carried_over(note: Note, seen: Case | None, case: Case) -> Note | None:
    """What still holds of a person's grade after a regrade: the lines that read as they did."""
    if seen is None:
        return None
    same = {line for line, _ in seen.lines.items() & case.lines.items()} if seen.expected == case.expected else set()
    is_void = note.verdict == "void"
    return note.replace(
        rubric={line: mark for line, mark in note.rubric.items() if line in same},
        checks={line: mark for line, mark in note.checks.items() if line in same},
        verdict="void" if is_void else None,
        overall=is_void,
    )
