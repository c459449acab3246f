"""How the verdicts of several judges become one."""

from collections.abc import Sequence

from casewright.checks.check import LineGrade


def vote(ballots: Sequence[dict[str, LineGrade]]) -> tuple[dict[str, LineGrade], tuple[str, ...]]:
    """The lines that most of the whole panel agrees on, and those on which it is split.

    A member that gave no verdict has an empty ballot, and still counts towards the panel's size.
    """
    decided, split = {}, []
    for line in dict.fromkeys(line for ballot in ballots for line in ballot):
        cast = [ballot[line] for ballot in ballots if line in ballot]
        most = max(([one for one in cast if one.passed is side] for side in (True, False)), key=len)
        if len(most) < len(cast):
            split.append(line)
        if len(most) * 2 > len(ballots):
            count = f"{len(most)} of {len(ballots)} judges: " if len(ballots) > 1 else ""
            decided[line] = most[0].replace(reason=count + most[0].reason)
    return decided, tuple(split)
