"""Measuring a version of the prompt on a split. Each measurement is an ordinary run, which grows as needed."""

from dataclasses import dataclass, field, replace
from statistics import fmean

from casewright.base.formats.documents import digest
from casewright.base.text import slug
from casewright.prompts.cases import trial_score
from casewright.prompts.workdir import Workdir
from casewright.runs.engine.controls import Controls
from casewright.runs.gate.evidence import Split
from casewright.runs.gate.stored import require_whole
from casewright.runs.plans.admission import admit_cases
from casewright.runs.plans.experiments import complete_run
from casewright.runs.plans.plan import new_header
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
        return trial_score(result, self.workdir.suite.weights_of(self.workdir.cases[result.case.id][0]))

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

    def measure(self, version: Version, split: Split, trials: int) -> Measurement:
        """At least that many whole trials of every case. Void ones are tried once more before giving up."""
        run, controls = self._find(version, split) or self._create(version, split), self.controls
        if run.header.trials < trials:
            with run.writing():
                run = run.amended(trials=trials)
        controls = replace(controls, concurrency=controls.concurrency or self.workdir.suite.concurrency)
        results = complete_run(run, self.workdir.target, controls, f"{version.name} on {split}")
        require_whole(results, trials)
        return Measurement(self.workdir, version, split, results)

    def _create(self, version: Version, split: Split) -> StoredRun:
        workdir, project = self.workdir, self.workdir.project
        header = new_header(project, workdir.arm(version.text), workdir.judge).replace(
            suite=project.relative(workdir.folder), split=split, holdout=split == "test"
        )
        return create_run(project, self._run_name(version, split), header, workdir.cases_in(split))
