"""What a program that arrives in a case is allowed. A case may be a stranger's, so casewright.toml alone decides."""

import ast
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.files.formats.documents import read_toml
from casewright.files.formats.models import Model, validated
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import stamp
from casewright.programs.functions import module_files
from casewright.programs.named_files import files_among
from casewright.sandbox.settings import Sandbox, SandboxSettings, table_of, without_access

SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".r", ".jq", ".awk")
LOOSEN_IT = "If you trust the cases, allow that in the `sandbox` under [checks] in casewright.toml."


class CheckSettings(Model):
    sandbox: Sandbox = True


def granted(asked: Sandbox, project: Path) -> Sandbox:
    """The sandbox of a check that asks for this one. It can have less than the project allows, and never more."""
    file = ProjectFolder(project).settings_file
    if not (allowed := table_of(_settings(file, stamp(file)).sandbox if file.exists() else True)):
        return asked
    if allowed.wrapper or asked is False:
        return allowed
    if asked is True:
        return without_access(allowed)
    if more := list(_beyond(asked, allowed)):
        raise UsageError(
            f"a check's sandbox asks for {' and '.join(more)}, which a case cannot grant", remedy=LOOSEN_IT
        )
    return asked if "memory" in asked.model_fields_set else asked.replace(memory=allowed.memory)


def for_tests(asked: Sandbox, agent: Sandbox, project: Path) -> Sandbox:
    """Of a check in an agent's folder. It runs what the agent wrote, so it is confined whenever the agent is."""
    return granted(asked, project) if isinstance(asked, SandboxSettings) else without_access(agent) or asked


@lru_cache(maxsize=8)
def _settings(file: Path, _stamp: str) -> CheckSettings:
    return validated(CheckSettings.model_validate, read_toml(file).get("checks", {}), f"{file}, [checks]")


def _beyond(asked: SandboxSettings, allowed: SandboxSettings) -> Iterator[str]:
    yield from ["a wrapper"] * bool(asked.wrapper) + ["the network"] * (asked.network > allowed.network)
    yield from ["an agent's keys"] * (asked.agent not in (None, allowed.agent))
    yield from (f"the variable {name}" for name in asked.env if name not in allowed.env)
    yield from (f"the path {name}" for name in asked.read if name not in allowed.read)
    if "memory" in asked.model_fields_set and allowed.memory and not 0 < asked.memory <= allowed.memory:
        yield "more memory"


def is_script(path: Path, project: Path) -> bool:
    """One of the project's. Naming any other file, such as `.env`, does not make it readable."""
    real, root = path.resolve(), project.resolve()
    if not real.is_relative_to(root) or any(part.startswith(".") for part in real.relative_to(root).parts):
        return False
    if real.suffix.lower() in SCRIPT_SUFFIXES:
        return True
    with suppress(OSError), real.open("rb") as file:
        return os.access(real, os.X_OK) and file.read(4).startswith((b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe"))
    return False


def with_imports(scripts: Iterable[Path], project: Path) -> list[Path]:
    """And the project's modules that those in Python import, however indirectly."""
    found = list(dict.fromkeys(scripts))
    for script in found:
        for level, module in _imports(script, stamp(script)) if script.suffix == ".py" else ():
            for start in script.parents[level - 1 : level] if level else (project, script.parent):
                found += [one for one in sources_of(module, start) if one not in found and is_script(one, project)]
    return found


def sources_of(module: str, folder: Path) -> Iterator[Path]:
    """Its file, and those of the packages that it is in."""
    parts = [part for part in module.split(".") if part]
    modules = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
    return files_among((name for one in modules for name in module_files(one)), folder)


@lru_cache(maxsize=1024)
def _imports(script: Path, _stamp: str) -> list[tuple[int, str]]:
    found = []
    with suppress(SyntaxError, ValueError, OSError, RecursionError):  # Python will say so when it is run.
        for node in ast.walk(ast.parse(script.read_bytes())):
            if isinstance(node, ast.Import):
                found += [(0, one.name) for one in node.names]
            elif isinstance(node, ast.ImportFrom):
                found += [(node.level, f"{node.module or ''}.{one.name}") for one in node.names]
    return found
