"""Measuring a version of the prompt on a split, and what it gets wrong. A measurement is a run that grows as needed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from statistics import fmean
from typing import Any

from casewright.base.text import slug
from casewright.calls.options import CallOptions
from casewright.checks.programs import Score
from casewright.conversations.conversation import transcript
from casewright.conversations.inputs import messages_of
from casewright.dataset.case import Case
from casewright.engine.growth import GrowingRuns, TrialKey, first_trials
from casewright.engine.plans.plan import new_header
from casewright.engine.worker import RunJob
from casewright.files.formats.documents import digest, read_document
from casewright.gate.evidence import Split
from casewright.gate.stored import require_whole
from casewright.programs.processes import shell_command
from casewright.prompts.suites.folder import SuiteFolder
from casewright.prompts.suites.freeze import Freeze
from casewright.prompts.suites.registry import RegistryRow
from casewright.runs.loading import load_results
from casewright.runs.migrations import with_weights
from casewright.runs.origins import FromPromptSuite
from casewright.runs.records import Header, StoredRun, create_run, open_run, run_folder
from casewright.runs.results import Result, Results, conversation_of
from casewright.runs.scores import Weights, by_case


@dataclass(frozen=True)
class Version:
    name: str
    text: str


@dataclass(frozen=True)
class Measurement:
    version: Version
    split: Split
    results: Results

    @cached_property
    def trials(self) -> dict[str, list[Result]]:
        """By case, the trials that every case has had. What an interrupted look left would favour some cases."""
        decided = [one for one in self.results.trials if one.is_decided and not one.grading_error]
        cases = Counter(one.trial for one in decided)
        counting = [one for one in decided if cases[one.trial] == len(self.results.cases)]
        return {key: own for key, own in replace(self.results, trials=counting).by_case().items() if own}

    @cached_property
    def case_scores(self) -> dict[str, float]:
        return {key: round(by_case([[one.score for one in own]]), 4) for key, own in self.trials.items()}

    @property
    def score(self) -> float:
        """From the cases' scores as they are stored, so that Prompt Rail comes to the same figure."""
        weights = [own[0].weights.case for own in self.trials.values()]
        return round(by_case(([score] for score in self.case_scores.values()), weights), 4)

    def case_result(self, case_id: str) -> dict[str, Any]:
        """A case's scores and the details of its worst trial, as a run file has them."""
        worst = min(self.trials[case_id], key=lambda one: one.score)
        reply, checks = conversation_of(self.results.run, worst), worst.case.numbered_checks
        judged = [line for line in worst.case.lines if line not in checks or isinstance(checks[line], Score)]
        failed = [line for line in worst.case.lines if worst.marks.get(line) == "fail"]
        faults = [f"{checks[line]}: {worst.reason(line)}" for line in failed if line not in judged]
        assert_score, judge_score = (fmean(part) if part else None for part in worst.credit)
        steps = reply.replies if reply and (reply.steps or reply.tool_calls) else ()
        return {
            "case": worst.case.name,
            "split": self.split,
            "trials": [one.score for one in self.trials[case_id]],
            "assert_score": assert_score,
            "judge_score": judge_score,
            "judge_reasons": " ".join(filter(None, map(worst.reason, judged))) or None,
            "failed_asserts": [worst.cut_short, *faults] if worst.crashed else faults,
            "output": reply.output if reply else "",
            **({"steps": [step.as_chat() for step in steps]} if steps else {}),
            "score": self.case_scores[case_id],
        }


class SuiteRuns:
    """The runs of a workdir, as it now is."""

    def __init__(self, workdir: SuiteFolder) -> None:
        self.workdir, self.freeze = workdir, Freeze.of(workdir)
        self.weights = {key: workdir.suite.weights_of(own) for key, (own, _) in workdir.cases.items()}

    def measure(
        self, trials: Mapping[Version, int], splits: Sequence[Split], call_options: CallOptions
    ) -> list[Measurement]:
        """At least that many whole trials of every case, for each version on each split."""
        wanted = list(product(trials, splits))
        jobs = [self._job_of_at_least(trials[version], version, split) for version, split in wanted]
        label = f"{' and '.join(version.name for version in trials)} on {' and '.join(splits)}"
        arms = list(zip(wanted, self._growing(call_options).grow(jobs, label), strict=True))
        for (version, _), results in arms:
            require_whole(results, trials[version])
        return [Measurement(*pair, results) for pair, results in arms]

    def planned(self, version: Version, split: Split) -> int:
        """How many trials of each case have been asked for so far."""
        return run.header.trials if (run := self._find(version, split)) else 0

    def graded(self, version: Version, split: Split) -> set[TrialKey]:
        """The trials that need no further call."""
        trials = load_results(run).trials if (run := self._find(version, split)) else []
        return {one.key for one in trials if one.is_decided and not one.grading_error}

    def complete(self, runs: Sequence[StoredRun], call_options: CallOptions, label: str) -> list[Results]:
        return self._growing(call_options).grow([self._job(run) for run in runs], label)

    def header(self, text: str, split: str, weights: Mapping[str, Weights]) -> Header:
        """For a run of a prompt on cases that have these weights."""
        workdir, project = self.workdir, self.workdir.project
        # Without a judge, all the weight on the checks comes to the same as the usual weights.
        usual = Weights(), Weights(*(() if workdir.suite.judge else (1, 0)))
        unusual = {key: own for key, own in weights.items() if own not in usual}
        origin = FromPromptSuite(folder=project.relative(workdir.folder), split=split, weights=unusual)
        header = new_header(project, workdir.arm(text), workdir.judge, origin)
        return header.replace(user=workdir.user, holdout=split == "test")

    def stored(self, row: RegistryRow, split: Split) -> Measurement | None:
        run = self._find(version := Version(row.version, self.workdir.text_of(row)), split)
        measured = run and Measurement(version, split, load_results(run))
        return measured if measured and measured.trials else None

    def _run_name(self, version: Version, split: Split) -> str:
        place = self.workdir.project.relative(self.workdir.folder)
        mark = digest([place, self.freeze.fingerprint, version.text])[:6]
        return f"{slug(self.workdir.name, 40) or 'suite'}-{slug(version.name, 20)}-{split}-{mark}"

    def _find(self, version: Version, split: Split) -> StoredRun | None:
        project, name = self.workdir.project, self._run_name(version, split)
        if not run_folder(project, name).exists():
            return None
        run = open_run(project, name, holdout=True)
        if (origin := run.header.origin).kind == "prompt" and origin.weights is None:
            return run.with_header(origin=with_weights(origin, run.cases(), self.weights))
        return run

    def _growing(self, call_options: CallOptions) -> GrowingRuns:
        concurrency = call_options.concurrency or self.workdir.suite.concurrency
        return GrowingRuns(replace(call_options, concurrency=concurrency))

    def _job(self, run: StoredRun, only: set[TrialKey] | None = None) -> RunJob:
        judge = shell_command(command) if (command := self.workdir.suite.judge.command) else ()
        return RunJob(run, self.workdir.target, only=only, suite_judge=judge)

    def _job_of_at_least(self, trials: int, version: Version, split: Split) -> RunJob:
        run = self._find(version, split) or self._create(version, split)
        return self._job(run, first_trials(dict.fromkeys(run.cases(), trials)) if trials > run.header.trials else None)

    def _create(self, version: Version, split: Split) -> StoredRun:
        cases = self.workdir.cases_in(split)
        header = self.header(version.text, split, {case.id: self.weights[case.id] for case in cases})
        return create_run(self.workdir.project, self._run_name(version, split), header, cases)


@dataclass(frozen=True)
class FailedCase:
    case: str
    score: float
    trials: list[float]
    input: str
    asked: str
    """For a row. `input` has the whole conversation."""
    expected: str | None
    output: str
    faults: list[str]
    steps: list[dict[str, Any]]
    """The messages after the opening, where there was more to them than one answer."""

    @classmethod
    def of(cls, case: Case, result: dict[str, Any]) -> "FailedCase":
        """From a case's entry in a run file."""
        said = *result.get("failed_asserts", ()), result.get("judge_reasons"), result.get("error")
        whole, output, score = transcript(messages_of(case.input)), result.get("output") or "", result["score"]
        trials, faults = result.get("trials", [score]), [str(one) for one in said if one]
        return cls(case.name, score, trials, whole, case.asked, case.expected, output, faults, result.get("steps", []))

    @property
    def flips(self) -> bool:
        return len(set(self.trials)) > 1


def failed_cases(workdir: SuiteFolder, row: RegistryRow, split: Split = "train") -> list[FailedCase]:
    """Lowest first. From the run, or where there is none, from the run file that it or Prompt Rail left."""
    if measured := SuiteRuns(workdir).stored(row, split):
        results = [measured.case_result(key) for key, score in measured.case_scores.items() if score < 1]
    else:
        results = read_document(workdir.folder / row.run_file_of(split)).get("results", [])
    cases = {case.name: case for case in workdir.cases_in(split)}
    short = (one for one in results if one.get("case") in cases and one.get("score", 1) < 1)
    found = (FailedCase.of(cases[one["case"]], one) for one in short)
    return sorted(found, key=lambda failed_case: failed_case.score)
