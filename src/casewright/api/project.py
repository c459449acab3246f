"""A project, as a program works with it."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakValueDictionary

from casewright.api import results, threads
from casewright.api.cases import AnyCheck, Checks, cases_from, items_in, with_checks
from casewright.api.commands import Commands
from casewright.api.history import History, history_from
from casewright.api.results import Comparison, Revision, Run, Verdict
from casewright.base.errors import UsageError
from casewright.base.text import counted, one_line
from casewright.checks.given import GivenCheck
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
from casewright.operations.runs import execution, given, history, records
from casewright.results.figures.comparison import compare
from casewright.results.history.cases import CaseHistory
from casewright.runs.filters import RunFilters
from casewright.runs.loading import load_results
from casewright.runs.origins import FromDataset, FromProgram
from casewright.runs.records import list_runs, open_run, run_names
from casewright.runs.results import Results
from casewright.targets.python.functions import GivenFunction

TargetOrFunction = str | Callable[..., Any]
# A slip in a file's name must not be sent to a model as the prompt.
_FILE_NAME = re.compile(r"[\w.~:/\\-]*(?:[/\\][\w.-]+|\.\w+)|[\w .~:/\\-]+\.(?:md|txt|njk|j2|prompt)")
_HELD: WeakValueDictionary[tuple[Path, int], Run] = WeakValueDictionary()
"""The runs that the program still holds, by project. A cell that is run again may also open its project again."""
MAX_CAUSES_SAID = 3


class DataFrame(Protocol):
    """Of pandas or Polars."""

    @property
    def columns(self) -> Any: ...


Cases = Iterable[Case | str] | Iterable[Mapping[str, Any]] | DataFrame


def open_project(folder: str | PathLike[str] = ".") -> "Project":
    """The nearest project at or above a folder. A folder that has none becomes one when cases are first added."""
    return Project(folder)


# Not `warnings.warn`, which a caller's filter may turn into an error.
_log = logging.getLogger("casewright")


class _LoggingContext(Context):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset.project.root)
        self.project, self.dataset = dataset.project, dataset

    def tell(self, message: str | Table) -> None:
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
        cases: Cases | None = None,
        *,
        name: str | None = None,
        prompt: str | PathLike[str] | None = None,
        judge: str | None = None,
        trials: int | None = None,
        concurrency: int | None = None,
        max_calls: int | None = None,
        checks: AnyCheck | Sequence[AnyCheck] | None = None,
        labels: Mapping[str, object] | None = None,
        note: str | None = None,
    ) -> Run:
        """Run a function, or a target named in casewright.toml, on these cases or on every active one."""
        flags = {"name": name, "judge": judge, "trials": trials, "concurrency": concurrency, "max_calls": max_calls}
        here, chosen = self._here(), self._chosen(cases, checks, Checks())
        work = self._runner(here, _given(target), chosen, prompt, label=_labels(labels), note=note, **flags)
        return self._ran(threads.wait_for(work, here.stop))

    async def run_async(
        self,
        target: TargetOrFunction,
        cases: Cases | None = None,
        *,
        name: str | None = None,
        prompt: str | PathLike[str] | None = None,
        judge: str | None = None,
        trials: int | None = None,
        concurrency: int | None = None,
        max_calls: int | None = None,
        checks: AnyCheck | Sequence[AnyCheck] | None = None,
        labels: Mapping[str, object] | None = None,
        note: str | None = None,
    ) -> Run:
        """As `run`, but the caller's event loop goes on, and an async target or check runs on it."""
        flags = {"name": name, "judge": judge, "trials": trials, "concurrency": concurrency, "max_calls": max_calls}
        here, chosen, called = self._here(), self._chosen(cases, checks, Checks(threads.on_this_loop)), _given(target)
        if isinstance(called, GivenFunction):
            called = called.replace(call=threads.on_this_loop(called.call))
        work = self._runner(here, called, chosen, prompt, label=_labels(labels), note=note, **flags)
        return self._ran(await threads.await_work(work, here.stop))

    def resume(
        self,
        run: Run | str,
        function: Callable[..., Any] | None = None,
        *,
        checks: AnyCheck | Sequence[AnyCheck] | None = None,
    ) -> Run:
        """Make a run's missing and void trials. It needs again the functions that it was given."""
        here, called = self._here(), None if function is None else GivenFunction.of(function)
        functions = [one for one in Checks().of(checks) if isinstance(one, GivenCheck)]
        work = partial(given.resume_run, here, self._name(run), called, functions)
        return self._ran(threads.wait_for(work, here.stop))

    def _runner(
        self,
        here: Context,
        target: GivenFunction | str,
        chosen: tuple[list[Case], FromDataset],
        prompt: str | PathLike[str] | None,
        **flags: Any,
    ) -> Callable[[], execution.Ran]:
        flags["prompt_text" if isinstance(prompt, str) and not _names_file(prompt, self.root) else "prompt"] = prompt

        def work() -> execution.Ran:
            try:
                return given.run_cases(here, target, *chosen, **flags)
            finally:  # An interrupted run has taken the name too.
                self._follow_rename(flags["name"])

        return work

    def _ran(self, answer: execution.Ran) -> Run:
        assert answer.value, "only a dry run has no report"
        run = self._held(answer.value.results)
        for line in [*answer.value.summary.left_out_lines, *_why_ungraded(run)]:
            _log.warning(line)
        return run

    def _held(self, found: Results) -> Run:
        run = results.run_from(found)
        _HELD[self.root, id(run)] = run
        return run

    def _follow_rename(self, old: str | None) -> None:
        """Otherwise the rows of two runs would carry one name, and a data frame would pool them."""
        for (root, _), run in list(_HELD.items()):
            if (root, run.name) == (self.root, old):
                with suppress(UsageError):  # It was removed.
                    object.__setattr__(run, "name", self._name(run))

    def _chosen(self, cases: Cases | None, checks: object, reader: Checks) -> tuple[list[Case], FromDataset]:
        dataset, shared = self._dataset, reader.of(checks)
        items: list[Any] = self.cases() if cases is None else items_in(cases)
        if cases is not None and not items:
            raise UsageError("`cases` is empty, so there is nothing to run", remedy="Give at least one case.")
        if items and all(isinstance(one, Mapping) for one in items):
            return cases_from(items, shared, reader, dataset.project), FromProgram()
        if cases is not None:
            # The stored versions are run, so that every grade is about a question that the dataset has held.
            named = (case if isinstance(case, Case) else self.case(_id(case)) for case in items)
            items = list({case.id: dataset.at_revision(case.id, case.rev) for case in named}.values())
        origin = FromDataset(revision=dataset.read(dataset.manifest).revision if items else None)
        origin = cases.origin if isinstance(cases, _DrawnCases) else origin
        if not shared:
            return items, origin
        return [with_checks(case, shared) for case in items], FromProgram(**dict(origin) | {"kind": "program"})

    def _here(self) -> Context:
        return _LoggingContext(self._dataset)

    def runs(self) -> list[str]:
        return run_names(self._dataset.project)

    def load_run(self, name: str) -> Run:
        """With every grade that it has now."""
        return self._held(self._results(name))

    def rename_run(self, run: Run | str, name: str) -> None:
        """The notes that name it follow."""
        records.rename(self._here(), old := self._name(run), name)
        self._follow_rename(old)

    def remove_runs(self, *runs: Run | str, force: bool = False) -> None:
        """Without `force`, it is refused if people have graded one of them, or a suite rests on it."""
        records.remove(self._here(), *map(self._name, runs), force=force)

    def compare(self, base: Run | str, candidate: Run | str) -> Comparison:
        """The paired difference, on the questions that both runs saw."""
        return results.comparison_from(compare(self._results(base), self._results(candidate)))

    def gate(self, base: Run | str, candidate: Run | str) -> Verdict:
        """Whether the stored trials show the candidate to be better."""
        return results.verdict_from(gate_runs((self._results(base), self._results(candidate))))

    def history(
        self,
        *runs: Run | str,
        eval: str | None = None,
        target: str | None = None,
        sample: str | None = None,
        labels: Mapping[str, object] | None = None,
    ) -> History:
        """The runs that `casewright runs history` takes, oldest first."""
        filters = RunFilters(eval, target, sample, _labels(labels))
        found = history.history(self._here(), *map(self._name, runs), filters=filters).value
        assert not isinstance(found, CaseHistory), "no case was named"
        return history_from(found)

    def _name(self, run: Run | str) -> str:
        """A `Run` stays the run that it was, also when another has taken its name."""
        if isinstance(run, str):
            return run
        project = self._dataset.project
        if not run.id or (run.name in self.runs() and open_run(project, run.name, holdout=True).header.id == run.id):
            return run.name
        for stored in (one for one in list_runs(project) if one.header.id == run.id):
            return stored.name
        raise UsageError(f"there is no run {run.name!r} of {run.date:%Y-%m-%d %H:%M}", remedy="Run it again.")

    def _results(self, run: Run | str) -> Results:
        return load_results(open_run(self._dataset.project, self._name(run)))


def _why_ungraded(run: Run) -> list[str]:
    """The commonest causes. A trial that only waits for a person's grade has none."""
    causes = Counter(one_line(one.error, 300) for one in run.trials if one.outcome == "ungraded" and one.error)
    return [
        f"{counted(count, 'trial')} could not be graded: {why}" for why, count in causes.most_common(MAX_CAUSES_SAID)
    ]


def _given(target: TargetOrFunction) -> GivenFunction | str:
    return target if isinstance(target, str) else GivenFunction.of(target)


def _id(case: Case | str) -> str:
    if not isinstance(case, Case | str):
        raise UsageError(
            f"a {type(case).__name__} is not a case",
            remedy="Give each as a Case, or by its id. `run` also takes a list of dictionaries alone.",
        )
    return case if isinstance(case, str) else case.id


def _names_file(text: str, root: Path) -> bool:
    with suppress(OSError):  # It is too long for a name.
        return (root / text).is_file() or bool(_FILE_NAME.fullmatch(text))
    return False


def _labels(labels: Mapping[str, object] | None) -> dict[str, str] | None:
    if not isinstance(labels, Mapping | None):
        raise UsageError("labels should be a dictionary", remedy='Write them as {"model": "small"}.')
    return None if labels is None else {str(key): str(value) for key, value in labels.items()}
