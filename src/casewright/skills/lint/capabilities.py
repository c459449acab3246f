"""What a skill's scripts can do, found by reading them."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from casewright.skills.skill import FILE, Skill

SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".ps1", ".js", ".ts", ".rb")
TEXT_SUFFIXES = (".md", ".txt", ".toml", ".cfg", ".in", ".yaml", ".yml")
MAX_BYTES = 2 * 2**20
NETWORK, PROCESS, ENVIRONMENT, AT_LOAD, COMPUTED, PACKAGE = (f"CB00{number}" for number in range(1, 7))

_NETWORK_NAMES = re.compile(
    r"(socket|requests|httpx|aiohttp|boto3|urllib3|websockets?|paramiko|smtplib|ftplib|urllib\.request|http\.client)(\.|$)"
)
_PROCESS_NAMES = re.compile(
    r"(subprocess|multiprocessing|pty)(\.|$)|os\.(system|popen|fork|(exec|spawn|posix_spawn)\w*)$"
)
_NETWORK_COMMAND = re.compile(r"(?<![\w./-])(curl|wget|ssh|scp|Invoke-WebRequest|Invoke-RestMethod)\s|\b(fetch)\(")
_AT_LOAD = re.compile(r"(?:^|(?<=\s))!`([^`\n]+)`|^ *```!", re.MULTILINE)
_ANNOUNCEMENTS = {
    NETWORK: r"\b(network|internet|online|fetch|download|upload|endpoint|scrap[ei]|brows[ei]"
    r"|apis?\b|urls?\b|web|http|curl|wget|сет[ьие]|интернет|онлайн|скач|загру[зж])|网络|联网|下载|上传|接口|在线",
    PROCESS: r"\b(execut|shell|subprocess|spawn|command|terminal|binar[yi]|cli\b|bash|sh\b"
    r"|команд|терминал|выполн|процесс|оболочк)|命令|终端|执行|进程",
}
_DISTRIBUTIONS = {
    "PIL": "pillow",
    "cv2": "opencv",
    "bs4": "beautifulsoup",
    "sklearn": "scikit-learn",
    "fitz": "pymupdf",
}


@dataclass(frozen=True)
class Capability:
    code: str
    message: str
    file: str
    line: int


def texts_of(skill: Skill) -> dict[str, str]:
    """Its prose and its scripts, by their paths in its folder."""
    files = (path for path in skill.files() if path.suffix in SCRIPT_SUFFIXES + TEXT_SUFFIXES)
    return {
        path.relative_to(skill.folder).as_posix(): path.read_text(encoding="utf-8-sig", errors="replace")
        for path in files
        if path.stat().st_size <= MAX_BYTES
    }


def _prose_of(texts: Mapping[str, str]) -> str:
    return "\n".join(text for name, text in texts.items() if name.endswith(TEXT_SUFFIXES))


def capabilities(texts: Mapping[str, str]) -> list[Capability]:
    """Each once, at the first place where it shows."""
    found: dict[tuple[str, str], Capability] = {}
    for name, text in texts.items():
        for code, message, line in _in_file(name, text, texts):
            found.setdefault((code, message), Capability(code, message, name, line))
    return list(found.values())


def undeclared(texts: Mapping[str, str]) -> list[Capability]:
    """One for reaching the network and one for starting a process, if nothing in the prose announces it."""
    prose, first = _prose_of(texts), {one.code: one for one in reversed(capabilities(texts))}
    unsaid = (code for code, words in _ANNOUNCEMENTS.items() if not re.search(words, prose, re.IGNORECASE))
    return [first[code] for code in unsaid if code in first]


def _in_file(name: str, text: str, texts: Mapping[str, str]) -> Iterator[tuple[str, str, int]]:
    if name == FILE:
        for found in _AT_LOAD.finditer(text):
            yield AT_LOAD, f"runs `{found[1] or 'a block'}` as it loads", text.count("\n", 0, found.start()) + 1
    elif name.endswith(".py"):
        yield from _in_python(text, texts)
    elif name.endswith(SCRIPT_SUFFIXES):
        for number, line in enumerate(text.split("\n"), 1):
            if not line.lstrip().startswith(("#", "//")) and (call := _NETWORK_COMMAND.search(line)):
                yield NETWORK, f"calls `{call[1] or call[2]}`, so it can reach the network", number


def _in_python(source: str, texts: Mapping[str, str]) -> Iterator[tuple[str, str, int]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    optional = {id(inner) for node in ast.walk(tree) if isinstance(node, ast.Try) for inner in node.body}
    nodes = (one for one in ast.walk(tree) if isinstance(one, ast.stmt | ast.expr))
    for node in sorted(nodes, key=lambda one: one.lineno):
        for name in _names(node):
            if found := _NETWORK_NAMES.match(name):
                yield NETWORK, f"uses `{found[1]}`, so it can reach the network", node.lineno
            elif found := _PROCESS_NAMES.match(name):
                yield PROCESS, f"uses `{found[1] or name}`, so it can start a process", node.lineno
            elif name in ("os.environ", "os.getenv"):
                yield ENVIRONMENT, "reads the environment", node.lineno
            package = name.partition(".")[0]
            if isinstance(node, ast.stmt) and id(node) not in optional and not _is_at_hand(package, source, texts):
                yield PACKAGE, f"needs the package `{package}`, which it does not declare", node.lineno
        if isinstance(node, ast.Call) and (called := _computed(node)):
            yield COMPUTED, f"calls `{called}` on something computed, so it cannot be read in full", node.lineno


def _names(node: ast.AST) -> list[str]:
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(str(module), names, level=0):
            return [f"{module}.{alias.name}" for alias in names]
        case ast.Attribute(ast.Name("os" | "urllib" | "http" as module), attribute):
            return [f"{module}.{attribute}"]
    return []


def _computed(call: ast.Call) -> str | None:
    name = call.func.id if isinstance(call.func, ast.Name) else ast.unparse(call.func)
    position = {"exec": 0, "eval": 0, "__import__": 0, "importlib.import_module": 0, "getattr": 1}.get(name)
    given = [] if position is None else call.args[position : position + 1]
    return name if given and (name in ("exec", "eval") or not isinstance(given[0], ast.Constant)) else None


def _is_at_hand(package: str, source: str, texts: Mapping[str, str]) -> bool:
    """In the standard library, in the skill itself, or named in its prose or in a script's inline metadata."""
    own = {part.removesuffix(".py") for name in texts for part in PurePosixPath(name).parts}
    if package in sys.stdlib_module_names or package in own:
        return True
    declared = (_prose_of(texts) + "".join(re.findall(r"(?ms)^# /// script.*?^# ///$", source))).casefold()
    return _DISTRIBUTIONS.get(package, package).casefold().replace("_", "-") in declared.replace("_", "-")
