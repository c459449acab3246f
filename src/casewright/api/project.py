"""A project, as a program works with it."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from casewright.api import results, threads
from casewright.api.commands import Commands
from casewright.api.results import Comparison, Revision, Run, Verdict
from casewright.base.errors import UsageError
from casewright.dataset.case import Case
from casewright.dataset.revisions.edits import CaseEdit
from casewright.dataset.samples.draw import Design, parse_names
from casewright.dataset.samples.filters import parse_query
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.store.dataset import Dataset
from casewright.gate.stored import gate_runs
from casewright.operations.answers import Table
from casewright.operations.context import Context
from casewright.operations.dataset import edits, imports
from casewright.operations.runs import execution, records
from casewright.results.figures.comparison import compare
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


class _LoggingContext(Context):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset.project.root)
        self.project, self.dataset = dataset.project, dataset

    def warn(self, message: str | Table) -> None:
        if isinstance(message, str):
            _log.warning(message)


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
        return results.revision_from(imports.apply_given(self._here(), given, why=why).value)

    def update(self, case: Case | str, fields: Mapping[str, Any], *, why: str) -> Revision:
        """Set whole fields; None clears one. Given a `Case`, it is refused if that has been revised since."""
        seen = [case] if isinstance(case, Case) else []
        answer = edits.update_fields(self._here(), [_id(case)], CaseEdit(fields), why=why, seen=seen)
        return results.revision_from(answer.value)

    def retire(self, *cases: Case | str, why: str) -> Revision:
        return results.revision_from(edits.retire(self._here(), *map(_id, cases), why=why).value)

    def restore(self, *cases: Case | str, why: str) -> Revision:
        return results.revision_from(edits.restore(self._here(), *map(_id, cases), why=why).value)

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
        here, limits = self._here(), {"concurrency": concurrency, "max_calls": max_calls}
        work = self._runner(here, _given(target), cases, name=name, prompt=prompt, judge=judge, trials=trials, **limits)
        return _run_from(threads.wait_for(work, here.stop))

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
        here, limits, given = self._here(), {"concurrency": concurrency, "max_calls": max_calls}, _given(target)
        if isinstance(given, GivenFunction):
            given = given.replace(call=threads.on_this_loop(given.call))
        work = self._runner(here, given, cases, name=name, prompt=prompt, judge=judge, trials=trials, **limits)
        return _run_from(await threads.await_work(work, here.stop))

    def resume(self, run: Run | str, function: Callable[..., Any] | None = None) -> Run:
        """Make a run's missing and void trials. A run of a function needs that function again."""
        here, given = self._here(), None if function is None else GivenFunction.of(function)
        return _run_from(threads.wait_for(partial(execution.resume_run, here, _name(run), given), here.stop))

    def _runner(
        self, here: Context, target: GivenFunction | str, cases: Sequence[Case | str] | None, **flags: Any
    ) -> Callable[[], execution.Ran]:
        dataset = self._dataset
        # The stored versions are run, so that every grade is about a question that the dataset has held.
        given_cases = (case if isinstance(case, Case) else self.case(_id(case)) for case in cases or ())
        pinned = {case.id: dataset.at_revision(case.id, case.rev) for case in given_cases}
        chosen = self.cases() if cases is None else list(pinned.values())
        origin = FromDataset(revision=dataset.read(dataset.manifest).revision)
        origin = cases.origin if isinstance(cases, _DrawnCases) else origin
        return partial(execution.run_cases, here, target, chosen, origin, **flags)

    def _here(self) -> Context:
        return _LoggingContext(self._dataset)

    def runs(self) -> list[str]:
        return run_names(self._dataset.project)

    def load_run(self, name: str) -> Run:
        """With every grade that it has now."""
        return results.run_from(self._results(name))

    def rename_run(self, run: Run | str, name: str) -> None:
        """The notes that name it follow."""
        records.rename(self._here(), _name(run), name)

    def remove_runs(self, *runs: Run | str, force: bool = False) -> None:
        """Without `force`, it is refused if people have graded one of them, or a suite rests on it."""
        records.remove(self._here(), *map(_name, runs), force=force)

    def compare(self, base: Run | str, candidate: Run | str) -> Comparison:
        """The paired difference, on the questions that both runs saw."""
        return results.comparison_from(compare(self._results(base), self._results(candidate)))

    def gate(self, base: Run | str, candidate: Run | str) -> Verdict:
        """Whether the stored trials show the candidate to be better."""
        return results.verdict_from(gate_runs((self._results(base), self._results(candidate))))

    def _results(self, run: Run | str) -> Results:
        return load_results(open_run(self._dataset.project, _name(run)))


def _run_from(answer: execution.Ran) -> Run:
    assert answer.value, "only a dry run has no report"
    return results.run_from(answer.value.results)


def _given(target: TargetOrFunction) -> GivenFunction | str:
    return target if isinstance(target, str) else GivenFunction.of(target)


def _id(case: Case | str) -> str:
    if not isinstance(case, Case | str):
        raise UsageError(f"a {type(case).__name__} is not a case", remedy="Give each as a Case, or by its id.")
    return case if isinstance(case, str) else case.id


def _name(run: Run | str) -> str:
    return run if isinstance(run, str) else run.name
