"""What a tuning really gained: its first prompt against its best, on cases that had no say in the choice.

The test split will not do for that, since an edit is kept only if it does well there.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from casewright.base.errors import CasewrightError, UsageError
from casewright.base.text import counted, percent, slug
from casewright.calls.options import CallOptions
from casewright.dataset.case import Case
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.similarity import near_duplicates
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.preflight import admit_cases
from casewright.files.formats.documents import digest
from casewright.gate.stored import paired_scores
from casewright.prompts.leaks import Wording, find_leaks
from casewright.prompts.suites.folder import SuiteFolder, exposure_for
from casewright.prompts.suites.plan import made_scorable
from casewright.prompts.suites.seen_cases import wording_of
from casewright.prompts.suites.suite import SPLITS, SuiteCase, from_suite, to_suite
from casewright.prompts.tuning.journal import log_gain
from casewright.prompts.tuning.measurements import SuiteRuns, Version
from casewright.runs.loading import load_results
from casewright.runs.origins import Membership
from casewright.runs.records import StoredRun, create_run, list_runs, open_run, run_folder
from casewright.statistics.intervals import Interval, gain_interval, points, span

UNSEEN_CASES = 100
SPARE = 3
"""This many cases are looked at for each that is wanted, since some will not qualify."""
NONE_UNSEEN = (
    "No case is known that never steered the search, so the gain is not stated, and those scores flatter it. "
    "To measure it, you need cases that no run has shown. Deliver again with --from FILE, or add them to the dataset "
    "and deliver again with filters that find them."
)


@dataclass(frozen=True)
class Gain:
    first: str
    best: str
    before: float
    after: float
    interval: Interval
    cases: int
    trials: int
    runs: list[str]

    def __str__(self) -> str:
        return (
            f"On {counted(self.cases, 'unseen case')} that never steered the search, {self.best} gains "
            f"{points(self.after - self.before)} points over {self.first} (95% interval {span(self.interval)}, for "
            f"cases like them): {percent(self.before, 1)} → {percent(self.after, 1)}, in "
            f"{counted(self.trials, 'fresh trial')} of each.{'' if self.interval[0] > 0 else ' No gain is shown.'}"
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"gain": round(self.after - self.before, 9)}


class Audit:
    def __init__(self, workdir: SuiteFolder, count: int, trials: int) -> None:
        self._workdir, self._count, self._from_dataset = workdir, count, False
        self._trials = 1 if workdir.is_deterministic else trials
        self._best = workdir.best()
        self._first = workdir.registry.root_of(self._best)
        self._is_edited = self._first.version != self._best.version
        self._identity = digest([[row.version, row.prompt_hash] for row in (self._first, self._best)])

    def in_dataset(self, filters: Filters, warn: Callable[[str], None]) -> list[Case]:
        """Those that match the filters, or without any the suite's own, less the cases that have steered."""
        dataset, chosen = Dataset(self._workdir.project), filters if filters.given() else self._workdir.suite.filters
        if chosen is None or not (dataset.exists or filters.given()):
            return []
        used = {case.id for case in self._steering}
        try:
            drawn = draw_sample(dataset, chosen, Design(by=(), order=()))
        except UsageError as error:
            if filters.given():
                raise
            warn(f"The filters that chose the suite's cases no longer work: {error.cause}.")
            return []
        self._from_dataset = True
        return [case for case in drawn.cases(dataset) if case.id not in used]

    def calls_left(self, offered: Sequence[Case]) -> int:
        cases = self._unseen(offered) if self._is_edited else []
        runs = filter(self._is_own, list_runs(self._workdir.project, holdout=True) if cases else ())
        made = (one for run in runs for one in load_results(run).trials if one.trial <= self._trials)
        done = Counter(one.case.id for one in made if one.is_decided and not one.grading_error)
        rubric_of = self._workdir.suite.rubric_of
        return sum(max(0, 2 * self._trials - done[case.id]) * (1 + bool(rubric_of(own))) for own, case in cases)

    def gain(self, offered: Sequence[Case], call_options: CallOptions) -> Gain | str:
        """Or why there is none to state. A target that is down does not keep a prompt from being delivered."""
        if not self._is_edited:
            return "No edit was kept, so there is no gain to state."
        if not self._count:
            return "The gain was not measured, since no cases were asked for."
        if not (cases := self._unseen(offered)):
            seen = len(self._seen(offered))
            return NONE_UNSEEN + (f" {counted(seen, 'other case has', 'other cases have')} been seen." if seen else "")
        try:
            gain = self._measured(cases, call_options)
        except CasewrightError as error:
            if call_options.stop.is_set():
                raise
            return f"The gain could not be measured: {error.message} {error.remedy}".strip()
        if call_options.budget.calls:
            log_gain(self._workdir, str(gain))
        return gain

    @cached_property
    def _steering(self) -> list[Case]:
        """The suite's cases, past and present, and those on which another version was delivered."""
        project, found = self._workdir.project, self._workdir.cases_in(*SPLITS)
        runs = [run for run in list_runs(project, holdout=True) if run.header.origin.suite == self._place]
        others = (run for run in runs if not self._is_own(run))
        found += [case for run in others for case in run.pinned()]
        return list({(case.id, wording_of(case)): case for case in found}.values())

    def _is_own(self, run: StoredRun) -> bool:
        """It measured these same two versions, which were chosen before it."""
        part = run.header.experiment
        return run.header.origin.suite == self._place and part is not None and part.id == self._identity

    def _seen(self, offered: Sequence[Case]) -> set[str]:
        exposure = exposure_for(self._workdir.project, self._workdir.folder, self._is_own)
        return exposure.among(offered, from_dataset=self._from_dataset)

    @property
    def _place(self) -> str:
        return self._workdir.project.relative(self._workdir.folder)

    def _unseen(self, offered: Sequence[Case]) -> list[tuple[SuiteCase, Case]]:
        """A near-duplicate of a case that steered is no new case, nor is one that the prompt quotes."""
        workdir, suite = self._workdir, self._workdir.suite
        shown = self._seen(offered)
        scorable = (made_scorable(case, has_judge=bool(suite.judge)) for case in offered if case.id not in shown)
        cases = list(filter(None, scorable))
        cases = sorted(cases, key=lambda case: digest(case.id))[: SPARE * self._count]
        texts = [wording_of(case) for case in (*cases, *self._steering)]
        seen = {position for group in near_duplicates(texts) if max(group) >= len(cases) for position in group}
        wordings = [Wording(case.id, "unseen", text) for case, text in zip(cases, texts, strict=False)]
        quoted = {leak.case for leak in find_leaks(workdir.text_of(self._best), wordings, labels=workdir.labels)}
        fresh = [case for position, case in enumerate(cases) if position not in seen and case.id not in quoted]
        written = (SuiteCase.model_validate(to_suite(case, "test")) for case in fresh[: self._count])
        folder = workdir.project.relative(workdir.runner_folder)
        return [(own, from_suite(suite, own, workdir.project, folder)) for own in written]

    def _measured(self, cases: list[tuple[SuiteCase, Case]], call_options: CallOptions) -> Gain:
        workdir, suite_runs = self._workdir, SuiteRuns(self._workdir)
        versions = [Version(row.version, workdir.text_of(row)) for row in (self._first, self._best)]
        for version in versions:
            arm = workdir.arm(version.text)
            admit_cases(workdir.project, workdir.target, arm, [case for _, case in cases], outside_media=False)
        runs = [self._run(suite_runs, version, cases) for version in versions]
        # A cached reply could be the very one for which somebody chose a case or a prompt.
        first, best = suite_runs.complete(runs, replace(call_options, use_cache=False), "The gain on unseen cases")
        scores = list(paired_scores(first, best, lambda result: result.score).values())
        before, after = ([fmean(pair[side]) for pair in scores] for side in (0, 1))
        interval = gain_interval(scores)
        names, sizes = (self._first.version, self._best.version), (len(cases), self._trials)
        return Gain(*names, fmean(before), fmean(after), interval, *sizes, [run.name for run in runs])

    def _run(self, suite_runs: SuiteRuns, version: Version, cases: list[tuple[SuiteCase, Case]]) -> StoredRun:
        workdir, questions = self._workdir, [[case.id, case.fingerprint] for _, case in cases]
        mark = digest([self._place, suite_runs.freeze.fingerprint, self._identity, questions, self._trials])[:6]
        name = f"{slug(workdir.name, 40) or 'suite'}-{slug(version.name, 20)}-unseen-{mark}"
        if run_folder(workdir.project, name).exists():
            return open_run(workdir.project, name)
        header = suite_runs.header(
            version.text, "unseen", {case.id: workdir.suite.weights_of(own) for own, case in cases}
        )
        header = header.replace(trials=self._trials, experiment=Membership(id=self._identity, arm=version.name))
        asked = [case for _, case in cases]
        return create_run(workdir.project, name, header.replace(user=workdir.user_for(asked)), asked)
