"""Whether the source of a target's tools shows that no call can reach beyond the process."""

import ast
from contextlib import suppress
from pathlib import Path

from casewright.files.project import ProjectFolder
from casewright.programs.functions import module_files
from casewright.programs.named_files import files_among
from casewright.settings import load_settings
from casewright.targets.protocol import TargetSettings
from casewright.targets.tools.settings import PythonToolSettings

INERT_MODULES = {
    *("__future__", "abc", "collections", "copy", "dataclasses", "datetime", "decimal", "enum", "fractions"),
    *("functools", "itertools", "json", "math", "pydantic", "random", "re", "string", "time", "typing", "uuid"),
}
WAYS_OUT = {"open", "exec", "eval", "compile", "globals", "__import__", "__builtins__"}


def has_inert_tools(project: ProjectFolder, target: TargetSettings) -> bool:
    """Each is Python that opens no file, and imports nothing that could."""
    sources = load_settings(project).tools_of(target).values()
    return bool(sources) and all(
        isinstance(one, PythonToolSettings) and _is_inert(one.object.partition(":")[0], project.root) for one in sources
    )


def _is_inert(module: str, root: Path) -> bool:
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        trees = [ast.parse(path.read_bytes()) for path in files_among(module_files(module), root)]
        return bool(trees) and not any(_may_reach_out(node) for tree in trees for node in ast.walk(tree))
    return False


def _may_reach_out(node: ast.AST) -> bool:
    if isinstance(node, ast.Import):
        return any(alias.name.partition(".")[0] not in INERT_MODULES for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        return bool(node.level) or (node.module or "").partition(".")[0] not in INERT_MODULES
    return isinstance(node, ast.Name) and node.id in WAYS_OUT
