"""The tests of casewright.toml: an eval is a collector, and each case of each arm is a test."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from casewright.api.threads import wait_for
from casewright.base.errors import CasewrightError
from casewright.files.formats.documents import digest
from casewright.files.project import cache_folder
from casewright.files.storage.locks import locked
from casewright.grids.grid import grid_runs
from casewright.operations.context import Context
from casewright.operations.runs.descriptions import describe_trial
from casewright.operations.runs.named import NamedEval
from casewright.results.figures.tally import is_crash
from casewright.runs.loading import load_results
from casewright.runs.records import StoredRun, new_token, open_run, run_names
from casewright.runs.results import Result
from casewright.runs.scores import by_majority

SECONDS_TO_WAIT = 24 * 3600


class EvalsFile(pytest.File):
    def collect(self) -> Iterator["EvalTests"]:
        try:
            names = list(Context(self.path.parent).settings.evals)
        except CasewrightError as error:
            raise self.CollectError(str(error)) from None
        return (EvalTests.from_parent(self, name=name) for name in names)


class EvalTests(pytest.Collector):
    def collect(self) -> Iterator["CaseTest"]:
        self.here = Context(self.path.parent)
        try:
            self.named = NamedEval.of(self.here, self.name)
        except CasewrightError as error:
            raise self.CollectError(str(error)) from None
        for case in self.named.cases:
            for arm in self.named.arms:
                test = CaseTest.from_parent(self, name=f"{case.id}[{arm}]" if arm else case.id, case=case.id, arm=arm)
                test.extra_keyword_matches.update(filter(None, [case.class_, *case.tags]))
                if case.holds:
                    test.add_marker(pytest.mark.skip(reason=f"Held back: {'; '.join(case.holds.values())}"))
                yield test

    @cached_property
    def results(self) -> dict[str, tuple[StoredRun, dict[str, list[Result]]]] | str:
        """By arm, or why there are none. The first test makes the trials of all, under one pace and one budget."""
        worker = getattr(self.config, "workerinput", {})
        name = f"pytest-{self.name[:60]}-{worker.get('testrunuid', new_token())[:8]}"
        project, lock = self.here.project, cache_folder() / f"pytest-{digest(str(self.path))[-12:]}.lock"
        lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            with locked(lock, wait=SECONDS_TO_WAIT):  # Of xdist's workers, the first runs it and the others read.
                made = [open_run(project, name)] if name in run_names(project) else grid_runs(project, name)
                runs = made or self._run(name)
        except CasewrightError as error:
            return str(error)
        return {
            run.header.experiment.arm if run.header.experiment else "": (run, load_results(run).by_case())
            for run in runs
        }

    def _run(self, name: str) -> list[StoredRun]:
        """Only what `-k` and the like have left."""
        tests = [one for one in self.session.items if isinstance(one, CaseTest) and one.parent is self]
        cases, labels = {one.case for one in tests}, {one.arm for one in tests}
        return wait_for(lambda: self.named.run_part(self.here, name, cases, labels), self.here.stop)


class CaseTest(pytest.Item):
    def __init__(self, *, case: str, arm: str, **node: Any) -> None:
        super().__init__(**node)
        self.case, self.arm = case, arm

    def setup(self) -> None:
        """A trial that could not be made or graded is an error, not a failure."""
        assert isinstance(self.parent, EvalTests)
        if isinstance(results := self.parent.results, str):
            pytest.fail(results, pytrace=False)
        self._run, cases = results[self.arm]
        self._trials, self._is_required = cases[self.case], self.case in self.parent.named.required
        if error := next((one.error for one in self._trials if one.error), None):
            pytest.fail(error, pytrace=False)
        if len(self._trials) < self._run.header.trials:
            pytest.fail(f"The run {self._run.name} stopped before this case.", pytrace=False)

    def runtest(self) -> None:
        if crashes := [describe_trial(self._run, one) for one in self._trials if is_crash(one)]:
            pytest.fail("\n\n".join(crashes), pytrace=False)  # No majority makes up for a crash.
        may_pass = by_majority([one.outcome != "failed" for one in self._trials])
        if may_pass and not all(one.is_decided for one in self._trials) and not self._is_required:
            pytest.skip("No check and no judge grades this case.")
        passes = [one.outcome == "passed" for one in self._trials]
        if not (all if self._is_required else by_majority)(passes):
            failed = (describe_trial(self._run, one) for one in self._trials if one.outcome != "passed")
            pytest.fail("\n\n".join(failed), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid.partition("::")[2]
