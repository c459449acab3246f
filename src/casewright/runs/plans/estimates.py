"""How many calls some trials would take, given what the cache holds."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from casewright.base.project import ProjectFolder
from casewright.base.settings import load_settings
from casewright.dataset.case import Case
from casewright.runs.engine.cache import ReplyCache
from casewright.runs.engine.jobs import remaining_jobs
from casewright.runs.store.records import Header
from casewright.runs.store.requests import request_for
from casewright.runs.store.results import Results


@dataclass(frozen=True)
class Estimate:
    target_calls: int
    judge_calls: int
    """At most, unless an answer is unreadable and the judge is asked again."""
    cached: int

    @property
    def calls(self) -> int:
        return self.target_calls + self.judge_calls

    def __str__(self) -> str:
        judge = f" and up to {self.judge_calls:,} to the judge" if self.judge_calls else ""
        cached = f"; {self.cached:,} more are in the cache" if self.cached else ""
        return f"{self.target_calls:,} call{'s' * (self.target_calls != 1)} to the target{judge}{cached}"


def estimate_calls(
    project: ProjectFolder, header: Header, trials: Sequence[tuple[Case, int]], *, use_cache: bool
) -> Estimate:
    settings, cached = load_settings(project).targets.get(header.arm.target), 0
    if use_cache and settings and settings.cache:
        with closing(ReplyCache(header.arm, project.root)) as cache:
            keys = (cache.key(request_for(case, header.arm, number)) for case, number in trials)
            cached = sum(cache.get(key) is not None for key in keys)
    judged = sum(bool(case.rubric) for case, _ in trials) if header.judge else 0
    return Estimate(len(trials) - cached, judged, cached)


def estimate_remaining(results: Results, *, regrade: bool = False, use_cache: bool = True) -> Estimate:
    jobs = remaining_jobs(results, regrade=regrade)
    trials = [(job.case, job.trial) for job in jobs if not job.graders]
    made = estimate_calls(results.run.project, results.run.header, trials, use_cache=use_cache)
    return replace(made, judge_calls=made.judge_calls + sum("judge" in job.graders for job in jobs))
