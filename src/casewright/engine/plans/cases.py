"""Refusing, or leaving out, cases that would pass without having been tested."""

from collections.abc import Iterable, Sequence

from casewright.base.errors import UsageError
from casewright.base.omissions import is_slip
from casewright.base.text import counted
from casewright.dataset.case import Case

GRADED_BY = ("checks", "rubric", "expected")


def without_held(cases: Sequence[Case]) -> tuple[list[Case], list[str]]:
    """The cases that may run, and what to say of the others."""
    if not (held := [case for case in cases if case.holds]):
        return list(cases), []
    line, reason = next(iter(held[0].holds.items()))
    cause = f"{counted(len(held), 'case')} of {len(cases):,} {'is' if len(held) == 1 else 'are'} held back"
    remedy = (
        f"In {held[0].id}, {reason}. Supply what is lacking with --var NAME=VALUE or --check-add, "
        "or do without it, and release the case: "
        f"casewright dataset update {held[0].id} --check-drop {line} --why Settled"
    )
    if len(held) == len(cases):
        raise UsageError(f"{cause}, so there is nothing to run", remedy=remedy)
    return [case for case in cases if not case.holds], [f"{cause}, and will not run. {remedy}"]


def refuse_unsound(cases: Iterable[Case]) -> None:
    for case in cases:
        for check in (check for check in case.numbered_checks.values() if check.cannot_fail):
            remedy = "Make it stricter or remove it, or leave the case out with --exclude."
            raise UsageError(f"any answer passes its check `{check}`", place=case.id, remedy=remedy)
        for key in case.model_extra or ():
            for meant in (name for name in GRADED_BY if is_slip(key, name) and not getattr(case, name)):
                remedy = "Rename it in the case's file, and have `casewright doctor --repair` adopt the edit."
                raise UsageError(f'"{key}" is not known. Did you mean "{meant}"?', place=case.id, remedy=remedy)
