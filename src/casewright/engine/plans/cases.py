"""Refusing cases that would pass without having been tested."""

from collections.abc import Iterable

from casewright.base.errors import UsageError
from casewright.base.omissions import is_slip
from casewright.dataset.case import Case

GRADED_BY = ("checks", "rubric", "expected")


def refuse_unsound(cases: Iterable[Case]) -> None:
    for case in cases:
        for check in (check for check in case.numbered_checks.values() if check.cannot_fail):
            remedy = "Make it stricter or remove it, or leave the case out with --exclude."
            raise UsageError(f"any answer passes its check `{check}`", place=case.id, remedy=remedy)
        for key in case.model_extra or ():
            for meant in (name for name in GRADED_BY if is_slip(key, name) and not getattr(case, name)):
                remedy = "Rename it in the case's file, and have `casewright doctor --repair` adopt the edit."
                raise UsageError(f'"{key}" is not known. Did you mean "{meant}"?', place=case.id, remedy=remedy)
