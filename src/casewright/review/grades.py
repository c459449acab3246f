"""A person's grades, and a run's automatic verdicts, saved as notes on the cases."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from casewright.base.errors import UsageError, choices
from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Comment, Mark, Note, NoteKind, NoteVerdict, trial_notes
from casewright.dataset.store.lock import SECONDS_TO_WAIT
from casewright.dataset.store.notes import add_notes
from casewright.files import authors
from casewright.files.authors import Author, current_author
from casewright.files.formats.jsonl import Appender
from casewright.files.storage.locks import locked
from casewright.review.queues import CONTESTED, is_drawn
from casewright.runs.loading import load_results
from casewright.runs.notes import UNNAMED, VERDICT, without_comments
from casewright.runs.records import NOTES, StoredRun, open_run, run_names
from casewright.runs.results import VERDICTS, Result, Results


@dataclass(frozen=True)
class Grade:
    """All that a person has said of one trial. An empty one leaves the automatic grades to count."""

    marks: Mapping[str, Mark] = field(default_factory=dict)
    verdict: NoteVerdict | None = None
    """Given outright; it outranks the lines."""
    comment: str = ""
    modes: Sequence[str] = ()
    step: int | None = None
    """Where the comment is pinned."""
    more: tuple[Comment, ...] = ()
    """What was said of other steps."""
    given: Collection[str] = field(default=(), compare=False, kw_only=True)
    """The lines, and the verdict, that were given just now, even if as they were before."""

    @classmethod
    def of(cls, result: Result) -> "Grade":
        return cls.in_note(result.note) if result.note else cls()

    @classmethod
    def in_note(cls, note: Note) -> "Grade":
        verdict = note.verdict if note.overall else None
        return cls(note.rubric | note.checks, verdict, note.text, note.modes, note.step, note.more)

    @property
    def comments(self) -> list[Comment]:
        return [Comment(step=self.step, text=self.comment), *self.more] if self.step or self.comment else [*self.more]

    @property
    def text(self) -> str:
        return "; ".join(one.text for one in self.comments if one.text)

    def with_comments(self, comments: Iterable[Comment]) -> "Grade":
        """The earliest step leads, since it is the first that went wrong. Of two on one step, the later stays."""
        by_step = {one.step: one for one in comments}
        first, *more = sorted(by_step.values(), key=lambda one: (not one.step, one.step)) or [Comment()]
        return replace(self, comment=first.text, step=first.step, more=tuple(more))

    def plus(self, more: "Grade") -> "Grade":
        """New marks take back an earlier outright verdict, which would otherwise hide them."""
        return Grade(
            {**self.marks, **more.marks},
            more.verdict or (None if more.marks else self.verdict),
            modes=tuple(dict.fromkeys([*self.modes, *more.modes])),
            given=(*more.marks, *[VERDICT] * bool(more.verdict)),
        ).with_comments(self._comments_with(more))

    def _comments_with(self, more: "Grade") -> list[Comment]:
        """A comment alone rewords the first, and a step alone moves it. With both, it is another step's."""
        said = {one.step: one.text for one in self.comments}
        if more.step and (more.comment or (self.step and more.modes) or more.step in said):
            return [*self.comments, Comment(step=more.step, text=more.comment or said.get(more.step, ""))]
        return replace(self, comment=more.comment or self.comment, step=more.step or self.step).comments


def note_on(case: Case, grade: Grade, kind: NoteKind | None = None, **about: Any) -> Note:
    """The grade as it is stored, not yet signed. `about` has more of the note's fields, such as its run and trial."""
    case.require_lines(grade.marks, case.lines)
    checks = case.numbered_checks
    usual: NoteKind = "graded" if grade.verdict or grade.marks else "observation"
    return Note(
        type="note",
        at=authors.now(),
        by=Author(),
        kind=kind or ("rubric-suspect" if "invalid" in grade.marks.values() else usual),
        case_rev=case.rev,
        fingerprint=case.fingerprint,
        verdict=grade.verdict,
        rubric={line_id: mark for line_id, mark in grade.marks.items() if line_id not in checks},
        checks={line_id: mark for line_id, mark in grade.marks.items() if line_id in checks},
        text=grade.comment,
        modes=tuple(grade.modes),
        step=grade.step,
        more=grade.more,
        **about,
    )


def _contributions(notes: Iterable[Note]) -> list[tuple[str, Grade]]:
    """Who gave what, oldest first. Each note holds all that counted then, of which only the new is its writer's."""
    found, before = list[tuple[str, Grade]](), Grade()
    for note in notes:
        person, now = note.by.user or UNNAMED, Grade.in_note(note)
        found = [(who, _still(one, before, now) if who == person else one) for who, one in found]
        if note.withdraws:
            found = [(who, one) for who, one in found if who != person]
        else:
            marks = {line: mark for line, mark in now.marks.items() if line not in note.kept}
            modes = tuple(mode for mode in now.modes if mode not in before.modes)
            new = Grade(marks, None if VERDICT in note.kept else now.verdict, modes=modes)
            theirs = _words(one for who, one in found if who != person)
            said = (one for one in now.comments if one not in before.comments and one.text not in theirs)
            found.append((person, new.with_comments(said)))
        before = now
    return found


def _still(earlier: Grade, before: Grade, now: Grade) -> Grade:
    """What its writer has not taken back since. A comment that another's had replaced was not theirs to take."""
    marks = {line: mark for line, mark in earlier.marks.items() if line in now.marks}
    modes = tuple(mode for mode in earlier.modes if mode in now.modes)
    kept = Grade(marks, now.verdict and earlier.verdict, modes=modes)
    return kept.with_comments(one for one in earlier.comments if one in now.comments or one not in before.comments)


def _words(grades: Iterable[Grade]) -> set[str]:
    return {one.text for grade in grades for one in grade.comments if one.text}


def grades_by_person(result: Result) -> dict[str, Grade]:
    people = dict.fromkeys(note.by.user or UNNAMED for note in result.notes)
    return {person: grade for person in people if (grade := given_by(result, person)) != Grade()}


def comments_on(result: Result) -> list[str]:
    """Each person's, after their name."""
    if not result.notes:
        return list(filter(None, [Grade.of(result).text]))
    said = ((person, grade.text) for person, grade in grades_by_person(result).items() if grade.text)
    return [text if person == UNNAMED else f"{person}: {text}" for person, text in said]


def overruled_on(result: Result) -> list[str]:
    """Each person's grades that do not count, since another's came later."""
    counting = Grade.of(result)
    outright = counting.verdict or VERDICTS.get(result.outcome)
    found = []
    for person, own in grades_by_person(result).items():
        said = [f"{line}={mark}" for line, mark in own.marks.items() if counting.marks.get(line, mark) != mark]
        said += [own.verdict] if own.verdict and own.verdict != outright else []
        found += [f"{person}: {', '.join(said)}"] if said else []
    return found


def words_of_others(result: Result, person: str | None) -> set[str]:
    return _words(one for who, one in _contributions(result.notes) if who != (person or UNNAMED))


def graders_of(result: Result) -> set[str]:
    return {person for person, one in _contributions(result.notes) if one.marks or one.verdict}


def given_by(result: Result, person: str) -> Grade:
    """What this person has said, even if another has since overruled it."""
    return _together(one for who, one in _contributions(result.notes) if who == person)


def _of_others(result: Result, person: str) -> Grade:
    return _together(one for who, one in _contributions(result.notes) if who != person)


def _together(grades: Iterable[Grade]) -> Grade:
    whole = Grade()
    for one in grades:
        whole = whole.plus(one).with_comments([*whole.comments, *one.comments])
    return replace(whole, given=())


def clear_grade(run: StoredRun, result: Result) -> Result:
    return _stored(run, result, withdrawal(run, result, current_author(run.project.root).user or UNNAMED))


def withdrawal(run: StoredRun, result: Result, person: str) -> Note:
    """Takes back all that this person has said of a trial. What others have said counts again."""
    others = _of_others(result, person)
    return graded(run, result, others)[1].replace(withdraws=True, kept=tuple(others.marks))


def graded(run: StoredRun, result: Result, grade: Grade, queue: str | None = None) -> tuple[Result, Note]:
    """The result with this grade, and the note that stores it. Nothing is written."""
    if result.void and (grade.marks or grade.verdict not in (None, "void")):
        remedy = f"Try it again with `casewright run --resume {run.name}`."
        raise UsageError(
            f"trial {result.trial} is void, so it has no output to grade", place=result.case.id, remedy=remedy
        )
    earlier = Grade.of(result)
    same = [line for line, mark in grade.marks.items() if earlier.marks.get(line) == mark]
    same += [VERDICT] if grade.verdict and grade.verdict == earlier.verdict else []
    note_of = partial(
        note_on,
        result.case,
        run=run.name,
        trial=result.trial,
        attempt=result.attempt,
        queue=result.note.queue if result.note and is_drawn(result) else queue,
        kept=tuple(line for line in same if line not in grade.given),
        settles=queue == CONTESTED,
        overall=grade.verdict is not None,
    )
    note = note_of(grade)
    after = replace(result, note=note, notes=(*result.notes, note) if note.settles else result.notes)
    if not grade.verdict and (after.is_graded_by_person or "fail" in grade.marks.values()):
        note = note_of(replace(grade, verdict=VERDICTS.get(after.outcome)))
    return after, note


def save_grade(
    run: StoredRun, result: Result, grade: Grade, *, queue: str | None = None, kind: NoteKind | None = None
) -> Result:
    """Replace what the person has said of this trial. It is on disk when this returns."""
    _, note = graded(run, result, grade, queue)
    if result.notes and not grade.given and grade != Grade():
        person = current_author(run.project.root).user or UNNAMED
        if grade == _of_others(result, person):  # An undo has gone back to what others had said.
            note = note.replace(withdraws=True, kept=tuple(grade.marks))
    return _stored(run, result, note.replace(kind=kind or note.kind))


def shares_grade(other: Result, result: Result) -> bool:
    """Whether a grade of `result` goes to `other` too: an identical reply, which nobody has graded differently."""
    is_repeat = other.case.id == result.case.id and other.trial != result.trial and other.reply_key == result.reply_key
    return is_repeat and Grade.of(other) == Grade.of(result)


def _stored(run: StoredRun, result: Result, note: Note) -> Result:
    note = note.replace(by=current_author(run.project.root))
    store_notes(run, [(result, note)], note.by)
    return replace(result, note=note, notes=(*result.notes, note))


def _in_own_words(result: Result, note: Note, by: Author) -> Note:
    return without_comments(note, words_of_others(result, by.user))


def store_notes(run: StoredRun, notes: Sequence[tuple[Result, Note]], by: Author) -> None:
    """The one place that writes trials' grades: to the run if its cases are its own, or else to the cases' logs."""
    signed = [(result.case, _in_own_words(result, note, by).replace(by=by)) for result, note in notes]
    if not run.header.origin.has_own_cases:
        add_notes(Dataset(run.project), signed, by=by)
        return
    with locked(run.folder / ".notes.lock", wait=SECONDS_TO_WAIT), Appender(run.folder / NOTES) as file:
        file.add(b"".join(note.to_line() for _, note in signed))


def note_cases(
    dataset: Dataset,
    references: Sequence[str],
    grade: Grade,
    *,
    kind: NoteKind | None = None,
    run: str | None = None,
    trial: int | None = None,
    dry_run: bool = False,
) -> list[Note]:
    """Note each `id` or `id@revision`, as the run saw it, so that an old output is never held against a new rubric."""
    if not (grade.comment.strip() or grade.verdict or grade.marks or grade.modes):
        raise UsageError("the note says nothing", remedy='Add -m "text", or a --verdict.')
    results = None  # A run that was made elsewhere is only named.
    if run and run in run_names(dataset.project):
        results = load_results(open_run(dataset.project, run))
        _require_dataset_run(results.run)

    def noted(reference: str) -> tuple[Case, Note]:
        seen = results.cases.get(reference) if results else None
        if results and seen and (trial or results.run.header.trials == 1) and grade != Grade(comment=grade.comment):
            result = find_result(results, reference, trial)
            _, tied = graded(results.run, result, Grade.of(result).plus(grade))
            tied = _in_own_words(result, tied, current_author(dataset.project.root))
            return result.case, tied.replace(kind=kind or tied.kind)
        case = seen or dataset.version(reference)
        return case, note_on(case, grade, kind, run=run, trial=trial)

    return add_notes(dataset, dataset.read(lambda: list(map(noted, dict.fromkeys(references)))), dry_run=dry_run)


def find_result(results: Results, case_id: str, trial: int | None) -> Result:
    name = results.run.name
    if case_id not in results.cases:
        raise UsageError(
            f"the run {name} has no case {case_id!r}", remedy=choices(case_id, results.run.cases(), most=5)
        )
    if trial is None and results.run.header.trials > 1:
        raise UsageError(f"the run {name} has several trials of each case", remedy="Say which with --trial N.")
    for result in results.trials:
        if result.key == (case_id, trial or 1):
            return result
    remedy = f"`casewright runs show {name} --trials` lists its trials."
    raise UsageError(f"the run {name} has no trial {trial or 1} of {case_id}", remedy=remedy)


def record_verdicts(results: Results, *, dry_run: bool = False) -> dict[str, NoteVerdict]:
    """Note each case's verdict, so that `--verdict` can draw it. Recording twice adds nothing."""
    run, dataset = results.run, Dataset(results.run.project)
    _require_dataset_run(run)
    attempt, notes = f"run-{run.header.id}", []
    for case_id, trials in results.by_case().items():
        case, grade = results.cases[case_id], _automatic_grade(trials)
        if grade is None or not dataset.find(case_id):
            continue
        earlier = [note for note in trial_notes(dataset.folder, case_id) if note.attempt == attempt]
        said = [(note.fingerprint, note.verdict, note.text) for note in earlier[-1:]]
        if said != [(case.fingerprint, grade.verdict, grade.comment)]:
            notes.append((case, note_on(case, grade, run=run.name, attempt=attempt, automatic=True)))
    add_notes(dataset, notes, dry_run=dry_run)
    return {case.id: note.verdict for case, note in notes if note.verdict}


def _automatic_grade(trials: list[Result]) -> Grade | None:
    """A case is wrong if any of its trials failed. None when it is ungraded, or a person has graded it all."""
    if all(result.is_graded_by_person for result in trials):
        return None
    telling = min(trials, key=lambda result: ("failed", "ungraded", "passed", "void").index(result.outcome))
    if telling.outcome == "ungraded":
        return None
    passed = sum(result.outcome == "passed" for result in trials)
    return Grade(
        comment=telling.void or f"{passed} of {len(trials)} trials passed",
        verdict=VERDICTS[telling.outcome],
        marks={line: mark for line, mark in telling.marks.items() if mark != "invalid"},
    )


def _require_dataset_run(run: StoredRun) -> None:
    if (origin := run.header.origin).has_own_cases:
        whose = f"those of the suite {origin.suite}" if origin.suite else "its own"
        cause = f"the cases of {run.name} are {whose}, not the dataset's"
        raise UsageError(cause, remedy="Grade it with `casewright runs grade`, which keeps the grades in the run.")
