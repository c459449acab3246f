"""The code behind an arm's files: the modules that they import and the programs that they start.

It is found by reading, never by running. It is no part of the arm's fingerprint, but a run is held to it.
"""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.files.formats.documents import pretty, read_document
from casewright.files.formats.models import RESTORE_IT, Record, validated
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import checksum, write_atomic
from casewright.programs.named_files import files_among
from casewright.runs.arms import Arm
from casewright.runs.records import StoredRun

CODE = "code.json"
MAX_READ_BYTES = 1_000_000
SCRIPTS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".rb", ".pl", ".php", ".ps1", ".bat", ".cmd")
SOURCES = (*SCRIPTS, ".go", ".java", ".jar", ".r", ".j2", ".jinja", ".jinja2", ".mustache", ".prompt")
IMPLIED_ENDINGS = ("", ".js", ".ts", ".tsx", ".rb", "/index.js", "/index.ts")
RECIPES = {"make": "Makefile", "just": "justfile", **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json")}
INSTALLED = {"site-packages", "dist-packages", "node_modules", ".venv", "venv", ".git"}
_PROMPT = re.compile(r"(prompt|system|instruction)[^/]*(/[^/]+)?\.(md|txt|ya?ml)$", re.IGNORECASE)
_WORD = re.compile(r"[\w@./\\-]{1,200}")
_MODULE = re.compile(r"-m[\"',\s]+([\w.]+)|(?<![\w.])([\w.]+):[A-Za-z_]")


class CodeHashes(Record):
    """For each of a run's arms, the hash of each file."""

    arm: dict[str, str] | None = None
    user: dict[str, str] | None = None
    judge: dict[str, str] | None = None


def code_held(run: StoredRun) -> CodeHashes:
    if not (path := run.folder / CODE).exists():
        return CodeHashes()
    return validated(CodeHashes.model_validate, read_document(path), str(path), RESTORE_IT)


def hold_code(run: StoredRun, role: str, arm: Arm, *, afresh: bool = False) -> None:
    """Record it the first time, and from then on refuse to go on with other code. The caller is `writing`."""
    path, stored = run.folder / CODE, code_held(run)
    if (pinned := getattr(stored, role)) is None or afresh:
        if (current := code_of(run.project, arm)) or pinned:
            write_atomic(path, pretty(stored.replace(**{role: current}).to_json()))
    elif changed := [file for file in pinned if checksum(run.project.root / file) != pinned[file]]:
        files = ", ".join(f"the file {file}" for file in changed)
        anew = "begin again under another name" if run.header.origin.suite else "start a new run"
        anew = f"have `casewright runs regrade {run.name}` grade every output" if role == "judge" else anew
        cause = f"the arm {arm.target} has changed since the run {run.name} began: {files}"
        raise UsageError(cause, remedy=f"Put it back as it was, or {anew}.")


def code_of(project: ProjectFolder, arm: Arm) -> dict[str, str]:
    """Without the arm's own files."""
    home = project.root / (arm.folder or "")
    folders = [home, home / "src", *(home / one for one in os.environ.get("PYTHONPATH", "").split(os.pathsep) if one)]
    own = {project.root / file for file in arm.files}
    waiting = [*own, *_named_in(" ".join(_commands(arm.settings)), folders)]
    read: set[Path] = set()
    while waiting:
        path = Path(os.path.normpath(waiting.pop()))
        if path not in read and (path in own or _is_code(path, project)):
            read.add(path)
            waiting += _used_by(path, [path.parent, *folders])
    return {project.relative(path): sha256 for path in sorted(read - own) if (sha256 := checksum(path))}


def _commands(settings: object) -> Iterator[str]:
    """The words of every command in an arm's settings, such as the `sh -c` that starts a tool server."""
    for key, value in settings.items() if isinstance(settings, dict) else ():
        yield from map(str, value) if key == "command" and isinstance(value, list) else _commands(value)


def _is_code(path: Path, project: ProjectFolder) -> bool:
    """Other files are as likely to be what the program writes."""
    name = project.relative(path)
    if INSTALLED & set(Path(name).parts):
        return False
    if path.suffix.lower() in SOURCES or path.name in RECIPES.values():
        return True
    return project.contains(path) and bool(_PROMPT.search(name) or (not path.suffix and os.access(path, os.X_OK)))


def _used_by(path: Path, folders: list[Path]) -> list[Path]:
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        is_script = path.suffix.lower() in ("", *SCRIPTS) or path.name in RECIPES.values()
        if is_script and path.stat().st_size <= MAX_READ_BYTES and b"\0" not in (source := path.read_bytes()):
            if path.suffix == ".py" or re.match(rb"#!.*python", source):
                return list(_imported_by(ast.parse(source), path, folders))
            return list(_named_in(source.decode(errors="replace"), folders))
    return []


def _imported_by(module: ast.Module, path: Path, folders: list[Path]) -> Iterator[Path]:
    """A short string may name a program to start, a module to import, or a folder for `sys.path`."""
    nodes = list(ast.walk(module))
    strings = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    texts = [text for text in strings if len(text) < 200]
    yield from _named_in(" ".join(texts), folders)
    folders = _with_named(folders, texts)
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from _modules((alias.name for alias in node.names), folders)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
            yield from _modules(names, list(path.parents)[node.level - 1 : node.level] if node.level else folders)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from _modules((text.lstrip(".") for text in texts), folders)


def _named_in(text: str, folders: list[Path]) -> Iterator[Path]:
    # In `"$HERE"/server.py` and `$HERE/server.py`, what follows the variable is taken to start in a known folder.
    written = dict.fromkeys(_WORD.findall(re.sub(r"(\$\w+|[\"'})])/", " ", text)))
    words = [word.replace("\\", "/") for word in written]
    folders = _with_named(folders, words)
    names = [word + ending for word in words for ending in (IMPLIED_ENDINGS if "/" in word else ("",))]
    names += [RECIPES[word] for word in words if word in RECIPES]
    for folder in folders:
        yield from files_among(names, folder)
    yield from _modules((flagged or served for flagged, served in _MODULE.findall(text)), folders)


def _with_named(folders: list[Path], words: Iterable[str]) -> list[Path]:
    """And those that the file names, since it may go there."""
    named = (folder / word for word in set(words) if not Path(word).is_absolute() for folder in folders)
    return list(dict.fromkeys([*folders, *filter(os.path.isdir, named)]))


def _modules(names: Iterable[str], folders: list[Path]) -> Iterator[Path]:
    """With the packages that hold them."""
    dotted = [name.split(".") for name in names]
    stems = {"/".join(parts[:end]) for parts in dotted if parts[0] for end in range(1, len(parts) + 1)}
    files = [stem + ending for stem in stems for ending in (".py", "/__init__.py", "/__main__.py")]
    for folder in folders:
        yield from files_among(files, folder)
