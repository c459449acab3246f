"""`pytest casewright.toml` runs the named evals as tests. Every pytest run loads this, so it imports nothing."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


def pytest_collect_file(file_path: Path, parent: "pytest.Collector") -> "pytest.Collector | None":
    """Only when the file is asked for by name, since evals cost money."""
    if file_path.name != "casewright.toml" or not parent.session.isinitpath(file_path):
        return None
    from casewright.pytest_plugin.nodes import EvalsFile

    return EvalsFile.from_parent(parent, path=file_path)
