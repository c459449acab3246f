"""Which of a version's failures the tuning brought about."""

from collections.abc import Sequence

from casewright.files.formats.documents import read_document
from casewright.gate.evidence import Split
from casewright.gate.loop import BROKEN_DROP
from casewright.prompts.suites.folder import SuiteFolder
from casewright.prompts.tuning.measurements import FailedCase, SuiteRuns, failed_cases


def newly_failing(workdir: SuiteFolder, failures: Sequence[FailedCase], split: Split) -> list[str] | None:
    """Those that the baseline did not have. None if its results are gone."""
    first = workdir.registry.era[0]
    if not SuiteRuns(workdir).stored(first, split):
        path = workdir.folder / first.run_file_of(split)
        if not (path.exists() and read_document(path).get("results")):
            return None
    before = {one.case: one for one in failed_cases(workdir, first, split)}
    return [one.case for one in failures if one.case not in before or _has_broken(before[one.case], one)]


def _has_broken(before: FailedCase, now: FailedCase) -> bool:
    """A rare slip, or a little lost credit, also left a case short of full marks in the baseline."""
    return before.score - now.score >= BROKEN_DROP or (_mostly_passes(before) and not _mostly_passes(now))


def _mostly_passes(case: FailedCase) -> bool:
    return case.trials.count(1) * 2 > len(case.trials)
