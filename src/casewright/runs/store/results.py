"""A run's trials with their grades, worked out afresh from the stored rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from casewright.base.conversation import Usage, transcript
from casewright.base.formats.documents import as_text
from casewright.base.formats.jsonl import read_appended
from casewright.base.inputs import messages_of
from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Mark, Note, Verdict
from casewright.grading.grades import LineGrade
from casewright.runs.store.records import NOTES, Grading, StoredRun
from casewright.runs.store.skill_loads import skills_loaded

Outcome = Literal["passed", "failed", "ungraded", "void"]

OUTCOMES: dict[Verdict, Outcome] = {"right": "passed", "wrong": "failed", "void": "void"}
VERDICTS: dict[Outcome, Verdict] = {outcome: verdict for verdict, outcome in OUTCOMES.items()}
PREVIEW_LENGTH = 120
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
    skill_missed: bool = False
    """The skill under test never loaded, so the trial cannot pass for it, however it is graded."""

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
            return "by a person"
        return grade.reason if (grade := self.automatic.get(line)) else ""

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
        others = [self.void, self.truncated and "the reply was cut short", self.grading_error]
        others.append(self.skill_missed and SKILL_MISSED)
        if self.note and self.note.overall:
            others.append(f"a person called it {self.note.verdict}")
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
    def outcome(self) -> Outcome:
        return self._counted(self.graded_outcome)

    @property
    def passed_without_skill(self) -> bool:
        return self.skill_missed and self.graded_outcome == "passed"

    def _counted(self, outcome: Outcome) -> Outcome:
        return "failed" if self.skill_missed and outcome == "passed" else outcome

    @property
    def graded_outcome(self) -> Outcome:
        """By its grades alone."""
        if self.note and self.note.overall and self.note.verdict and not self.void:
            return OUTCOMES[self.note.verdict]
        return self._outcome_of(self.marks)

    @property
    def automatic_outcome(self) -> Outcome:
        return self._counted(self._outcome_of(self._automatic_marks))

    def _outcome_of(self, marks: dict[str, Mark]) -> Outcome:
        if self.void:
            return "void"
        if self.truncated or "fail" in marks.values():
            return "failed"
        every_line_graded = len(marks) == len(self.case.rubric) + len(self.case.checks)
        return "passed" if every_line_graded and "pass" in marks.values() else "ungraded"


@dataclass(frozen=True)
class Results:
    run: StoredRun
    cases: dict[str, Case]
    trials: list[Result]
    """In the order of the cases, then of the trials."""
    stopped: str | None = None
    """Why the work that led to these results ended early."""

    @property
    def planned(self) -> int:
        return len(self.trials) if self.run.header.arm.is_imported else len(self.cases) * self.run.header.trials

    def graders_for(self, case: Case, *, truncated: bool) -> set[str]:
        """A reply that was cut short fails whatever it says, so no judge is paid to read it."""
        judged = self.run.header.judge and case.rubric and not truncated
        return ({"checks"} if case.checks else set()) | ({"judge"} if judged else set())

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
    cases = run.cases() if cases is None else cases
    fingerprints = {case_id: case.fingerprint for case_id, case in cases.items()}
    gradings: dict[tuple[str, str], dict[str, Grading]] = {}
    judge = run.header.judge.fingerprint if run.header.judge else None
    for grading in run.gradings():
        if grading.judge in (None, judge):
            gradings.setdefault((grading.attempt, grading.fingerprint), {})[grading.grader] = grading
    notes = {note.attempt: note for note in _personal_notes(run, cases)}
    regraded = cache(lambda: {case.fingerprint: case for case in run.pinned()})
    latest, skill = {}, run.header.skill_under_test
    for offset, trial in run.trials():
        reply, seen = trial.reply, (trial.attempt, fingerprints[trial.case])
        if (note := notes.get(trial.attempt)) and note.fingerprint != fingerprints[trial.case]:
            note = carried_over(note, regraded().get(note.fingerprint or ""), cases[trial.case])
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
            usage=reply.usage if reply else None,
            cost=trial.cost,
            gradings=gradings.get(seen, {}),
            note=note,
            skill_missed=bool(skill and reply and skill not in skills_loaded(reply)),
        )
    keys = ((case_id, number) for case_id in cases for number in range(1, run.header.trials + 1))
    return Results(run, cases, [latest[key] for key in keys if key in latest])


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


def result_json(run: StoredRun, result: Result) -> dict[str, Any]:
    """A trial as scripts read it, with its whole reply."""
    reply, automatic, note = run.trial_at(result.offset).reply, result.automatic, result.note
    lines = [
        {
            "id": line_id,
            "text": text,
            "grade": result.marks.get(line_id),
            "person": result.personal.get(line_id),
            "automatic": automatic[line_id].to_json() if line_id in automatic else None,
        }
        for line_id, text in result.case.lines.items()
    ]
    return {
        "case": result.case.id,
        "trial": result.trial,
        "outcome": result.outcome,
        "class": result.case.class_,
        "input": result.case.input,
        "expected": result.case.expected,
        "faults": result.faults,
        **(reply.to_json() if reply else {"output": None}),
        "void": result.void,
        "judge_error": result.grading_error,
        "lines": lines,
        "comment": note.text if note else "",
        "modes": note.modes if note else (),
        "latency": result.latency,
        "cost": result.cost,
        "cached": result.cached,
    }


def _personal_notes(run: StoredRun, case_ids: Iterable[str]) -> Iterable[Note]:
    if run.header.suite:
        return [note for _, note in read_appended(run.folder / NOTES, Note.model_validate_json)]
    if next(run.trials(), None) is None:
        return []
    dataset = Dataset(run.project)
    return dataset.read(lambda: [note for case_id in case_ids for note in dataset.trial_notes(case_id)])
