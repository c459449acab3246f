"""The project's own names and paths, for a shell's completion and a form's choices."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from casewright.base.errors import CasewrightError
from casewright.operations.context import Context


def _offers() -> dict[str, Callable[[Context], Iterable[str]]]:
    """Imported when one is asked for, so that the workbench starts without the engine."""
    from casewright.dataset.exchange.dialects import DIALECTS
    from casewright.dataset.samples.saved import saved_samples
    from casewright.grids.grid import grid_names
    from casewright.runs.records import run_names
    from casewright.settings import NO_JUDGE
    from casewright.targets.command import CommandSettings

    return {
        "runs": lambda here: run_names(here.project),
        "evals": lambda here: here.settings.evals,
        "grids": lambda here: grid_names(here.project),
        "samples": lambda here: saved_samples(here.project),
        "dialects": lambda here: DIALECTS,
        "cases": lambda here: here.dataset.ids(),
        "targets": lambda here: here.settings.target_names,
        "agents": lambda here: (
            name for name, target in here.settings.targets.items() if isinstance(target, CommandSettings)
        ),
        "judges": lambda here: (NO_JUDGE, *here.settings.judges, *here.settings.target_names),
        "named judges": lambda here: here.settings.judges,
    }


def offered(here: Context, kind: str) -> list[str]:
    """Nothing where the project cannot be read: the operation itself then says why."""
    try:
        return list(_offers()[kind](here))
    except (CasewrightError, OSError):
        return []


def last_part(begun: str) -> str:
    return begun.replace(os.sep, "/").rpartition("/")[2]


def paths_like(begun: str, root: Path) -> list[str]:
    """As a shell completes them: a folder ends in a slash, and hidden files are left out until a dot is typed."""
    name = last_part(begun)
    folder = begun.removesuffix(name)
    try:
        with os.scandir(root / Path(folder).expanduser()) as entries:
            found = [one for one in entries if one.name.startswith(name) and (name or not one.name.startswith("."))]
            return sorted(folder + one.name + "/" * one.is_dir() for one in found if one.name.isprintable())
    except (OSError, ValueError, RuntimeError):
        return []
