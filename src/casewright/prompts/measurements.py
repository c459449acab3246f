"""Measuring a version of the prompt on a split. Each measurement is an ordinary run, which grows as needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from casewright.base.formats.documents import digest
from casewright.base.text import slug
from casewright.grading.scores import Weights
from casewright.prompts.workdir import Workdir
from casewright.runs.engine.controls import Controls
from casewright.runs.engine.lanes import Lane
from casewright.runs.gate.evidence import Split
from casewright.runs.gate.stored import require_whole
from casewright.runs.plans.admission import admit_cases
from casewright.runs.plans.experiments import complete_runs
from casewright.runs.plans.plan import new_header
from casewright.runs.store.origins import FromPromptSuite
from casewright.runs.store.records import StoredRun, create_run, open_run, run_folder
from casewright.runs.store.results import Result, Results, load_results


@dataclass(frozen=True)
class Version:
    name: str
    text: str


@dataclass(frozen=True)
class Measurement:
    workdir: Workdir
    version: Version
    split: Split
    results: Results

    def score_of(self, result: Result) -> float:
        return replace(result, weights=self.workdir.weights_of(result.case.id)).score

    @property
    def trials(self) -> dict[str, list[Result]]:
        """Those that count, by case. A look that was interrupted may have left some void or ungraded."""
        counting = {
            key: [one for one in results if one.is_decided and not one.grading_error]
            for key, results in self.results.by_case().items()
        }
        return {key: results for key, results in counting.items() if results}

    @property
    def case_scores(self) -> dict[str, float]:
        return {key: round(fmean(map(self.score_of, results)), 4) for key, results in self.trials.items()}

    @property
    def score(self) -> float:
        scores = self.case_scores
        return round(fmean(scores.values(), [self.workdir.cases[key][0].weight for key in scores]), 4)


@dataclass(frozen=True)
class Bench:
    workdir: Workdir
    freeze: str
    controls: Controls = field(default_factory=Controls)

    def _run_name(self, version: Version, split: Split) -> str:
        place = self.workdir.project.relative(self.workdir.folder)
        mark = digest([place, self.freeze, version.text])[:6]
        return f"{slug(self.workdir.name, 40) or 'suite'}-{slug(version.name, 20)}-{split}-{mark}"

    def _find(self, version: Version, split: Split) -> StoredRun | None:
        project, name = self.workdir.project, self._run_name(version, split)
        return open_run(project, name, holdout=True) if run_folder(project, name).exists() else None

    def stored(self, version: Version, split: Split) -> Measurement | None:
        run = self._find(version, split)
        measured = Measurement(self.workdir, version, split, load_results(run)) if run else None
        return measured if measured and measured.trials else None

    def admit(self, version: Version) -> None:
        """Refuse a prompt that some case cannot fill, before anything is paid for."""
        workdir, cases = self.workdir, [case for _, case in self.workdir.cases.values()]
        admit_cases(workdir.project, workdir.target, workdir.arm(version.text), cases, outside_media=False)

    def measure(self, versions: Sequence[Version], split: Split, trials: int) -> list[Measurement]:
        """At least that many whole trials of every case. Void ones are tried once more before giving up."""
        lanes = [Lane(self._grown(version, split, trials), self.workdir.target) for version in versions]
        controls = replace(self.controls, concurrency=self.controls.concurrency or self.workdir.suite.concurrency)
        arms = complete_runs(lanes, controls, f"{' and '.join(version.name for version in versions)} on {split}")
        for results in arms:
            require_whole(results, trials)
        return [Measurement(self.workdir, one, split, results) for one, results in zip(versions, arms, strict=True)]

    def _grown(self, version: Version, split: Split, trials: int) -> StoredRun:
        run = self._find(version, split) or self._create(version, split)
        with run.writing():
            return run.amended(trials=trials) if run.header.trials < trials else run

    def _create(self, version: Version, split: Split) -> StoredRun:
        workdir, project, cases = self.workdir, self.workdir.project, self.workdir.cases_in(split)
        # Without a judge, all the weight on the checks comes to the same as the usual weights.
        usual = Weights(), Weights(*(() if workdir.suite.judge.command or workdir.suite.judge.target else (1, 0)))
        weights = {case.id: own for case in cases if (own := workdir.weights_of(case.id)) not in usual}
        origin = FromPromptSuite(folder=project.relative(workdir.folder), split=split, weights=weights)
        header = new_header(project, workdir.arm(version.text), workdir.judge, origin).replace(holdout=split == "test")
        return create_run(project, self._run_name(version, split), header, cases)
