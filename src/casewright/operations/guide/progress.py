"""Where a project stands with the guide. It is read from the history, so the guide keeps no file of its own."""

from casewright.operations.context import Context

WHY = "Set up the first run"


def is_from_guide(here: Context) -> bool:
    """Nobody has changed the cases since the guide imported them."""
    return here.dataset.exists and {one.why for one in here.dataset.revisions()} == {WHY}


def is_due(here: Context) -> bool:
    """Whether to offer it unasked: the project is empty, or holds only what the guide put there."""
    return is_from_guide(here) or not here.dataset.exists
