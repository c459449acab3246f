"""A project, as a program works with it."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from casewright.api import results, threads
from casewright.api.commands import Commands
from casewright.api.results import Comparison, Revision, Run, Verdict
from casewright.base.errors import UsageError
from casewright.calls.budget import Budget
from casewright.calls.options import CallOptions
from casewright.dataset.case import Case
from casewright.dataset.revisions.edits import Edit, set_status, update_cases
from casewright.dataset.revisions.proposals import apply_cases, parse_proposal
from casewright.dataset.samples.draw import Design, parse_names
from casewright.dataset.samples.filters import parse_query
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.plan import RunOptions, plan_cases
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.gate.stored import gate_runs
from casewright.results.figures.comparison import compare
from casewright.runs.names import remove_runs, rename_run
from casewright.runs.origins import FromDataset
from casewright.runs.records import open_run, run_names
from casewright.runs.results import Results, load_results
from casewright.targets.python.functions import GivenFunction

TargetOrFunction = str | Callable[..., Any]


def open_project(folder: str | PathLike[str] = ".") -> "Project":
    """The nearest project at or above a folder. A folder that has none becomes one when cases are first added."""
    return Project(folder)


# Not `warnings.warn`, which a caller's filter may turn into an error.
_log = logging.getLogger("casewright")


class _DrawnCases(list[Case]):
    origin: FromDataset


class Project:
    def __init__(self, folder: str | PathLike[str] = ".") -> None:
        if not (path := Path(folder).expanduser()).is_dir():
            raise UsageError("is not a folder", place=path, remedy="Create it, or correct the path.")
        self._dataset = Dataset.at(path)

    def __repr__(self) -> str:
        return f"Project({str(self.root)!r})"

    @property
    def root(self) -> Path:
        return self._dataset.project.root

    @property
    def commands(self) -> Commands:
        """Every command, as in `project.commands.dataset.drift(check=True)`. Paths start at the project's root."""
        return Commands(self.root)

    def case(self, reference: str) -> Case:
        """By `id`, or as it once was by `id@revision`."""
        return self._dataset.read(lambda: self._dataset.version(reference))

    def cases(self, where: str = "") -> list[Case]:
        """In id order. `where` is a filter as the workbench takes it: `late class:billing verdict:wrong`."""
        return draw_sample(self._dataset, parse_query(where), Design(by=(), order=("id",))).cases(self._dataset)

    def sample(self, count: int, where: str = "", *, seed: int = 1, by: str | Sequence[str] = "class") -> list[Case]:
        """The cases that `casewright dataset sample` draws. A run of this list also gives the weighted rate."""
        design = Design(count, seed, parse_names(by if isinstance(by, str) else ",".join(by)))
        sample = draw_sample(self._dataset, parse_query(where), design)
        drawn = _DrawnCases(sample.cases(self._dataset))
        drawn.origin = FromDataset.of(sample)
        return drawn

    def apply(self, cases: Iterable[Mapping[str, Any]], *, why: str) -> Revision:
        """Add cases, or replace them whole, each given as in a proposal. Other cases stay as they are."""
        given = [dict(one) if isinstance(one, Mapping) else one for one in cases]
        proposed = parse_proposal(given, "apply", self._dataset)
        return results.revision_from(apply_cases(self._dataset, proposed, self.root / "apply", why=why))

    def update(self, case: Case | str, fields: Mapping[str, Any], *, why: str) -> Revision:
        """Set whole fields; None clears one. Given a `Case`, it is refused if that has been revised since."""
        seen = [case] if isinstance(case, Case) else []
        return results.revision_from(update_cases(self._dataset, [_id(case)], Edit(fields), why=why, seen=seen))

    def retire(self, *cases: Case | str, why: str) -> Revision:
        return results.revision_from(set_status(self._dataset, list(map(_id, cases)), "retired", why=why))

    def restore(self, *cases: Case | str, why: str) -> Revision:
        return results.revision_from(set_status(self._dataset, list(map(_id, cases)), "active", why=why))

    def run(
        self,
        target: TargetOrFunction,
        cases: Sequence[Case | str] | None = None,
        *,
        name: str | None = None,
        prompt: str | PathLike[str] | None = None,
        judge: str | None = None,
        trials: int | None = None,
        concurrency: int | None = None,
        max_calls: int | None = None,
    ) -> Run:
        """Run a function, or a target named in casewright.toml, on these cases or on every active one."""
        options = RunOptions(prompt=self._path(prompt), judge=judge, trials=trials, name=name)
        return threads.wait_for(self._start(_given(target), cases, options, concurrency, max_calls))

    async def run_async(
        self,
        target: TargetOrFunction,
        cases: Sequence[Case | str] | None = None,
        *,
        name: str | None = None,
        prompt: str | PathLike[str] | None = None,
        judge: str | None = None,
        trials: int | None = None,
        concurrency: int | None = None,
        max_calls: int | None = None,
    ) -> Run:
        """As `run`, but the caller's event loop goes on, and an async target runs on it."""
        options, given = RunOptions(prompt=self._path(prompt), judge=judge, trials=trials, name=name), _given(target)
        if isinstance(given, GivenFunction):
            given = given.replace(call=threads.on_this_loop(given.call))
        return await threads.await_work(self._start(given, cases, options, concurrency, max_calls))

    def resume(self, run: Run | str, function: Callable[..., Any] | None = None) -> Run:
        """Make a run's missing and void trials. A run of a function needs that function again."""
        stored, given = open_run(self._dataset.project, _name(run)), function and GivenFunction.of(function)
        wanted = GivenFunction.named_in(stored.header.arm.settings)
        if wanted != (given and given.function):
            cause = f"{stored.name} is a run of {wanted or stored.header.arm.target}"
            raise UsageError(cause, remedy="Pass that function." if wanted else "Leave the function out.")
        return results.run_from(
            threads.wait_for(
                lambda stop: execute([RunJob(stored, given)], CallOptions(stop=stop, warn=_log.warning))[0]
            )
        )

    def _start(
        self,
        target: GivenFunction | str,
        cases: Sequence[Case | str] | None,
        options: RunOptions,
        concurrency: int | None,
        max_calls: int | None,
    ) -> threads.Stoppable[Run]:
        dataset, call_options = self._dataset, CallOptions(Budget(max_calls), concurrency, warn=_log.warning)
        for what, number in (("trials", options.trials), ("concurrency", concurrency)):
            if number is not None and number < 1:
                raise UsageError(f"{what} cannot be {number}", remedy="Use 1 or more.")
        # The stored versions are run, so that every grade is about a question that the dataset has held.
        given_cases = (case if isinstance(case, Case) else self.case(_id(case)) for case in cases or ())
        pinned = {case.id: dataset.at_revision(case.id, case.rev) for case in given_cases}
        chosen = self.cases() if cases is None else list(pinned.values())
        origin = FromDataset(revision=dataset.read(dataset.manifest).revision)
        origin = cases.origin if isinstance(cases, _DrawnCases) else origin
        plan = plan_cases(dataset.project, chosen, target, options, origin, call_options)
        for warning in plan.warnings:
            _log.warning(warning)
        given = None if isinstance(target, str) else target
        return lambda stop: results.run_from(
            execute([RunJob(plan.start(), given)], replace(call_options, stop=stop))[0]
        )

    def _path(self, given: str | PathLike[str] | None) -> Path | None:
        return None if given is None else self.root / given

    def runs(self) -> list[str]:
        return run_names(self._dataset.project)

    def load_run(self, name: str) -> Run:
        """With every grade that it has now."""
        return results.run_from(self._results(name))

    def rename_run(self, run: Run | str, name: str) -> None:
        """The notes that name it follow."""
        rename_run(self._dataset, _name(run), name)

    def remove_runs(self, *runs: Run | str, force: bool = False) -> None:
        """Without `force`, it is refused if people have graded one of them, or a suite rests on it."""
        remove_runs(self._dataset, list(map(_name, runs)), force=force)

    def compare(self, base: Run | str, candidate: Run | str) -> Comparison:
        """The paired difference, on the questions that both runs saw."""
        return results.comparison_from(compare(self._results(base), self._results(candidate)))

    def gate(self, base: Run | str, candidate: Run | str) -> Verdict:
        """Whether the stored trials show the candidate to be better."""
        return results.verdict_from(gate_runs((self._results(base), self._results(candidate))))

    def _results(self, run: Run | str) -> Results:
        return load_results(open_run(self._dataset.project, _name(run)))


def _given(target: TargetOrFunction) -> GivenFunction | str:
    return target if isinstance(target, str) else GivenFunction.of(target)


def _id(case: Case | str) -> str:
    if not isinstance(case, Case | str):
        raise UsageError(f"a {type(case).__name__} is not a case", remedy="Give each as a Case, or by its id.")
    return case if isinstance(case, str) else case.id


def _name(run: Run | str) -> str:
    return run if isinstance(run, str) else run.name
