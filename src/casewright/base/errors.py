"""The errors that users see. Each names a place, a cause and a remedy, in plain text."""

from collections.abc import Iterable, Sequence
from functools import partial
from os import PathLike

from casewright.base.secrets import scrubbed

MAX_LISTED = 20


class CasewrightError(Exception):
    is_verdict = False
    """It says no to a question, so a command exits with 1."""

    def __init__(self, cause: str, *, place: str | PathLike[str] = "", remedy: str = "") -> None:
        self.cause = scrubbed(cause)
        self.place = scrubbed(str(place))
        self.remedy = scrubbed(remedy)
        super().__init__(f"{self.message}\n{self.remedy}" if remedy else self.message)

    @property
    def message(self) -> str:
        """The place and the cause as a sentence, so that the remedy never runs on from it."""
        stop = "" if self.cause.endswith((".", "?", "!", "…")) else "."
        return (f"{self.place}: {self.cause}" if self.place else self.cause) + stop

    def __reduce__(self) -> tuple[object, ...]:
        """So that it comes back whole from a cluster's worker."""
        return partial(type(self), place=self.place, remedy=self.remedy), (self.cause,)


class UsageError(CasewrightError):
    """The request cannot be carried out as it was put."""


class MissingValueError(UsageError):
    """Something that is required was not given."""


class DataError(CasewrightError):
    """A file or a stored record is missing, damaged or invalid."""


class UnfinishedError(CasewrightError):
    """Something outside stopped the work: a held lock, a full disk, a target that cannot be reached."""


def refuse_all(problems: Sequence[str], *, place: str | PathLike[str], remedy: str) -> DataError:
    """One error for many problems, so that a file is fixed in one go."""
    if len(problems) == 1:
        return DataError(problems[0], place=place, remedy=remedy)
    lines = [f"  {problem}" for problem in problems[:MAX_LISTED]]
    if len(problems) > MAX_LISTED:
        lines.append(f"  and {len(problems) - MAX_LISTED} more")
    return DataError("\n".join([f"{len(problems)} problems", *lines]), place=place, remedy=remedy)


def choices(wanted: str, known: Iterable[str], *, most: int = 100) -> str:
    """The remedy for an unknown name: the nearest one, and the real ones."""
    from difflib import get_close_matches

    names = sorted(known)
    if not names:
        return "There are none yet."
    nearest = get_close_matches(wanted, names[:5000], n=1)
    if nearest and min(most, len(names)) > MAX_LISTED:  # The list would bury it.
        return f"Did you mean {nearest[0]}?"
    listed = ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
    return (f"Did you mean {nearest[0]}? " if nearest else "") + f"Choose from: {listed}."


def as_ours(error: CasewrightError | OSError) -> CasewrightError:
    if isinstance(error, CasewrightError):
        return error
    remedy = "Check the path, its permissions and free space, then try again."
    return UnfinishedError(error.strerror or str(error), place=error.filename or "", remedy=remedy)


def explain(error: CasewrightError | OSError) -> str:
    return str(as_ours(error))
