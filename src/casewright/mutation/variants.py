"""Whether a case passes under some other text of the prompt: the one way to ask, for many texts at once.

Each text has a run, which is made by the engine like any other, but is kept out of the list of runs and out of git.
"""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from casewright.base.errors import UnfinishedError
from casewright.calls.options import CallOptions
from casewright.calls.setup import TargetSetup
from casewright.dataset.case import Case
from casewright.engine.growth import GrowingRuns, is_down
from casewright.engine.plans.plan import Estimate, Plan, estimate_calls
from casewright.engine.plans.preflight import admit_cases
from casewright.engine.worker import RunJob
from casewright.files.formats.documents import digest, pretty
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import new_folder, write_atomic, write_file
from casewright.grids.forecast import Calls, run_calls
from casewright.mutation.seen_cases import note_as_seen
from casewright.runs.arms import Arm, settings_of
from casewright.runs.origins import FromPromptSuite
from casewright.runs.provenance.code_hashes import CODE, CodeHashes, code_of
from casewright.runs.records import CASES, HEADER, TRIALS, Header, StoredRun
from casewright.runs.results import Result, Results
from casewright.targets.protocol import TargetSettings

T = TypeVar("T")

FOLDER = "runs/.variants"
FRESH_SECONDS = 24 * 3600
"""A hosted model may change under its name, so trials that are further apart are not compared."""
WITHOUT_NO_CACHE = "Leave out --no-cache, or it starts afresh."
TEXTS_AT_ONCE = 16
"""Each has open files, and may have a process."""


class Trial(NamedTuple):
    text: str
    case: str
    number: int = 1


Outcomes = Mapping[Trial, bool | None]
"""None is a trial that was void or could not be graded, which is neither a pass nor a failure."""


@dataclass(frozen=True)
class Subject:
    """What stays the same under every text."""

    project: ProjectFolder
    header: Header
    target: TargetSettings
    cases: Sequence[Case]
    install: Callable[[str], TargetSetup] | None = None
    """For a text that reaches the target as a file, as a skill does, and not as its prompt."""
    are_drafts: bool = False
    """The cases are in no dataset, so tuning need not know that they were seen."""

    @classmethod
    def of(cls, project: ProjectFolder, header: Header, cases: Sequence[Case]) -> "Subject":
        """Refuses a target that has changed since `header` was made, or that would not be sent the prompt."""
        target = settings_of(project, header.arm.replace(prompt_file=None), "Put it back as it was.")
        admit_cases(project, target, header.arm, cases, outside_media=header.outside_media)
        return cls(project, header, target, cases)

    @classmethod
    def of_plan(cls, plan: Plan) -> "Subject":
        return cls.of(plan.project, plan.header, plan.cases)

    @property
    def identity(self) -> str:
        """The hash of the target, the judge and the simulated user, with their code."""
        return digest([self.target_hash, self._hash(self.header.judge), self._hash(self.header.user)])[:16]

    @property
    def target_hash(self) -> str:
        arm = self.header.arm.as_stored().replace(prompt=None)
        return digest([self._hash(arm), arm.is_template, arm.replaces_system])[:16]

    def case_hashes(self) -> dict[str, str]:
        """By id. The judge and the simulated user count only for the cases that have them."""
        judge, user = self._hash(self.header.judge), self._hash(self.header.user)
        return {
            case.id: digest(
                [case.id, case.fingerprint, bool(case.rubric) and judge, bool(case.dialogue.user) and user]
            )[:16]
            for case in self.cases
        }

    def _hash(self, arm: Arm | None) -> str | None:
        return digest([arm.fingerprint, code_of(self.project, arm)]) if arm else None

    def arm_for(self, text: str) -> Arm:
        return self.header.arm if self.install else self.header.arm.replace(prompt=text)

    def estimate(self, ids: Collection[str] | None = None) -> Estimate:
        """Of one trial of those cases, or of every case."""
        trials = [(case, 1) for case in self.cases if ids is None or case.id in ids]
        return estimate_calls(self.project, self.header, trials, reuse_replies=False)

    def calls(self) -> Calls:
        """Of one trial of every case."""
        return run_calls(self.project, self.header, self.cases)

    @property
    def has_fresh_trials(self) -> bool:
        begun = self.project.root / FOLDER / self.identity / "begun"
        return begun.exists() and _is_fresh(begun)


class Variants:
    """One of these lasts for one piece of work, under the one budget of its `call_options`.

    A trial that was paid for in the last day is not made again, so work is resumed by asking for the same trials.
    Ask for the baseline here too, and never take it from a stored run, or a change in the target passes for an effect.
    """

    def __init__(self, subject: Subject, call_options: CallOptions, label: str = "variants") -> None:
        self.subject, self._label = subject, label
        self._call_options = replace(call_options, reuse_replies=False)
        self._cases = {case.id: case for case in subject.cases}
        self._folder: Path | None = None
        self._made: dict[Trial, tuple[StoredRun, Result]] = {}

    def ask(self, trials: Iterable[Trial]) -> dict[Trial, bool | None]:
        """Raises `UnfinishedError` if the budget is spent, the user stops it or the target is down."""
        wanted = list(dict.fromkeys(trials))
        by_text = defaultdict[str, list[Trial]](list)
        for trial in wanted:
            if trial not in self._made:
                by_text[trial.text].append(trial)
        texts = list(by_text)
        try:
            for first in range(0, len(texts), TEXTS_AT_ONCE):
                self._make([(text, job) for text in texts[first:][:TEXTS_AT_ONCE] for job in self._jobs(by_text[text])])
        except UnfinishedError as error:
            if self._call_options.use_cache:
                raise
            raise type(error)(error.cause, remedy=f"{error.remedy} {WITHOUT_NO_CACHE}".strip()) from None
        return {trial: self.outcome(trial) for trial in wanted}

    def answer(self, search: Generator[Sequence[Trial], Outcomes, T]) -> T:
        """Make the trials that a search yields, and send it their outcomes, until it returns."""
        try:
            wanted = next(search)
            while True:
                wanted = search.send(self.ask(wanted))
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    def outcome(self, trial: Trial) -> bool | None:
        made = self._made.get(trial)
        return made[1].outcome == "passed" if made and made[1].is_decided and not made[1].error else None

    def result(self, trial: Trial) -> tuple[StoredRun, Result]:
        """Of a trial that was asked for, with the run that holds its conversation."""
        return self._made[trial]

    @property
    def errors(self) -> list[str]:
        """Why trials have no outcome."""
        return [one.error for _, one in self._made.values() if one.error]

    def _make(self, jobs: Sequence[tuple[str, RunJob]]) -> None:
        options = self._call_options.open_ended()
        arms = GrowingRuns(options).grow([job for _, job in jobs], self._label)
        if any(one.stopped and not is_down(one) for one in arms):  # Crashing may be just what this text does to it.
            arms = GrowingRuns(options).grow([job for _, job in jobs], self._label)
        for (text, job), results in zip(jobs, arms, strict=True):
            asked = [one for one in results.trials if one.key in (job.only or ())]
            self._made |= {Trial(text, *one.key): (results.run, one) for one in asked}
            _require_answers(results)

    def _jobs(self, trials: Sequence[Trial]) -> Iterator[RunJob]:
        """Of one text. A run holds one version of a case, so a case that was edited goes to a further run."""
        text, subject = trials[0].text, self.subject
        for number in count(1):
            run = self._run(text, number)
            pinned, asked = run.cases(), {one.case: self._cases[one.case] for one in trials}
            fit = {name for name, case in asked.items() if pinned.get(name, case).fingerprint == case.fingerprint}
            with run.writing():
                run.pin([case for name, case in asked.items() if name not in pinned])
            if fit:
                setup = subject.install(text) if subject.install else TargetSetup()
                only = {(one.case, one.number) for one in trials if one.case in fit}
                yield RunJob(run, subject.target, setup, only=only)
            if not (trials := [one for one in trials if one.case not in fit]):
                return

    def _run(self, text: str, number: int) -> StoredRun:
        # As a suite's, it keeps its own cases and grades, and is given its target.
        own = self.subject.header.origin
        origin = own if own.kind == "skill" else FromPromptSuite(folder=FOLDER, split="variants")
        fields = {"arm": self.subject.arm_for(text), "origin": origin, "trials": 1, "holdout": False}
        header = self.subject.header.replace(**fields, no_cache=False)
        folder = self._opened() / f"{digest(text)[:16]}-{number}"
        if not folder.exists():
            with new_folder(folder) as staging:
                files = {HEADER: pretty(header.to_json()), CODE: pretty(self._code.to_json()), CASES: b"", TRIALS: b""}
                for name, data in files.items():
                    write_file(staging / name, data, sync=False)
        return StoredRun(self.subject.project, folder, header)

    @cached_property
    def _code(self) -> CodeHashes:
        """Found once, and every text is held to it."""
        arms = {role: getattr(self.subject.header, role) for role in CodeHashes.model_fields}
        return CodeHashes(**{role: code_of(self.subject.project, arm) for role, arm in arms.items() if arm})

    def _opened(self) -> Path:
        if not self._folder:
            root = self.subject.project.root / FOLDER
            write_atomic(root / ".gitignore", "*\n")
            self._folder = root / self.subject.identity
            for begun in root.glob("*/begun"):
                is_unwanted = begun.parent == self._folder and not self._call_options.use_cache
                if is_unwanted or not _is_fresh(begun):
                    shutil.rmtree(begun.parent)
            if not (self._folder / "begun").exists():
                write_atomic(self._folder / "begun", "")
            if not (self.subject.install or self.subject.are_drafts):
                note_as_seen(self.subject.project, self.subject.cases, self._call_options.warn)
        return self._folder


def _is_fresh(begun: Path) -> bool:
    return time.time() - begun.stat().st_mtime <= FRESH_SECONDS


def _require_answers(results: Results) -> None:
    if results.stopped or is_down(results):
        faults = (one.error or one.cut_short for one in results.trials)
        cause = f"the target or its judge does not answer: {next(filter(None, faults), results.stopped)}"
        raise UnfinishedError(cause, remedy="Mend that, and run the same command again.")
