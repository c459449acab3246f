"""What a check or a judge concludes."""

from casewright.base.models import Record


class LineGrade(Record):
    passed: bool
    reason: str = ""


class GradingError(Exception):
    """The grader broke. That is neither a pass nor a fail."""
