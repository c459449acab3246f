"""The skill that teaches a coding agent to use Casewright."""

from importlib.resources import files
from pathlib import Path

from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic

HOMES = (".claude", ".agents")
"""Where Claude Code and Codex look."""


def install_own_skill(project: ProjectFolder) -> dict[Path, bool]:
    """Each copy, and whether it is new. One that is there may have been edited, so it stays."""
    paths = (project.root / home / "skills" / "casewright" / "SKILL.md" for home in HOMES)
    copies = {path: not path.exists() for path in paths}
    for path in (path for path, is_new in copies.items() if is_new):
        write_atomic(path, files(__name__).joinpath("SKILL.md").read_bytes())
    return copies
