"""What a check or a judge concludes."""

from casewright.base.formats.models import Record


class LineGrade(Record):
    passed: bool
    reason: str = ""
    score: float | None = None
    """From 0 to 1, where the grader gives more than pass or fail."""


class GradingError(Exception):
    """The grader broke. That is neither a pass nor a fail."""
