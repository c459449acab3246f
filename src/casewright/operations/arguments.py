"""The parameters that many operations share."""

from pathlib import Path
from typing import Annotated

from casewright.base.flags import MAX_TRIES, Flag

DryRun = Annotated[bool, Flag("Say what would happen, and write nothing.")]
Why = Annotated[str | None, Flag("The reason, kept in the history.", "TEXT")]
Out = Annotated[Path | None, Flag("Write here instead of to stdout.", "FILE", names="-o --out")]
CaseId = Annotated[str, Flag(metavar="ID", offers="cases")]
RunName = Annotated[str, Flag(metavar="RUN", offers="runs")]
TargetName = Annotated[str, Flag("[default: the default target, or the only one]", "NAME", offers="targets")]
JudgeName = Annotated[str, Flag("A judge or target for rubric lines, or `none`.", "NAME", offers="judges")]
TrialCount = Annotated[int, Flag("Tries at each case.", "K", least=1, most=MAX_TRIES)]
