"""The fenced blocks that a reply gives as its answer, apart from its drafts, its tests and their output."""

import ast
import re
import warnings
from typing import NamedTuple

from casewright.checks.answers.statements import without_thoughts

_FENCED = re.compile(
    r"^([ \t]*)(`{3,}|~{3,})[ \t]*([\w+#.-]*)[^\n`]*\n(.*?)(?:^(?:\1)? {0,3}\2[`~]*[ \t]*$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_FINAL = re.compile(r"(?i)\bfinale? (?:answer|code|version|solution|query)|\b\w+ finale?\b\W*$|最[终終]|окончательн")
_OUTPUT = re.compile(r"(?i)\b(?:output|prints)\W*$")
_DEFINED = re.compile(r"^(?:async def|def|class) +(\w+)", re.MULTILINE)
_DEFINES = re.compile(r"^(async def|def|class) |\A\s*(import|from) .*\s*\Z", re.MULTILINE)
_PYTHON = ("", "py", "python", "python3")


class Block(NamedTuple):
    code: str
    language: str
    caption: str
    """The line before it."""

    @property
    def names(self) -> set[str]:
        return set(_DEFINED.findall(self.code))

    @property
    def is_tests(self) -> bool:
        """A reply's own tests import its code from a module that does not exist here."""
        return bool(self.names) and all(re.match(r"test_|Test[A-Z_]", name) for name in self.names)


def _blocks(reply: str) -> list[Block]:
    text, blocks, end = reply.replace("\r\n", "\n"), [], 0
    if text.lstrip().startswith("<think"):  # Elsewhere the tag may be a part of the code.
        text = without_thoughts(text)
    for found in _FENCED.finditer(text):
        # A block inside a list is indented as its fence is.
        code = "".join(line.removeprefix(found[1]) for line in found[4].splitlines(keepends=True))
        blocks.append(Block(code, found[3].lower(), text[end : found.start()].strip().rpartition("\n")[2][-200:]))
        end = found.end()
    return [block for block in blocks if block.code.strip()]


def _final(blocks: list[Block]) -> Block | None:
    return next((block for block in reversed(blocks) if _FINAL.search(block.caption)), None)


def block_in(reply: str, language: str) -> str | None:
    """The block that is called final, or else the last that is not what the code prints."""
    blocks = [block for block in _blocks(reply) if language.lower() in ("", block.language)]
    blocks = [one for one in blocks if one.language != "output" and not _OUTPUT.search(one.caption)] or blocks
    return (_final(blocks) or blocks[-1]).code if blocks else None


def _parsed(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _without_trials(code: str, tree: ast.Module, drafted: set[str]) -> str:
    """A draft keeps its imports, constants and helpers, which the final code may need, and is not tried out."""
    lines = code.split("\n")
    for node in tree.body:
        uses = {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}
        if uses & drafted and not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            for line in range(node.lineno - 1, node.end_lineno or node.lineno):
                lines[line] = ""
    return "\n".join(lines)


def python_in(reply: str) -> str:
    """The blocks that define something other than tests, else the final or the first one, else the whole reply."""
    blocks = [block for block in _blocks(reply) if block.language in _PYTHON]
    defining = [block for block in blocks if _DEFINES.search(block.code)]
    defining = [block for block in defining if not block.is_tests] or defining
    if not defining:
        return (_final(blocks) or blocks[0]).code if blocks else reply
    if final := _final(defining):
        after = defining.index(final) + 1
        defining = defining[:after] + [block for block in defining[after:] if not block.names & final.names]
    kept, later = [defining[-1].code], defining[-1].names
    for block in reversed(defining[:-1]):
        if tree := _parsed(block.code):
            kept.append(_without_trials(block.code, tree, block.names & later))
        elif not block.names & later and block.language:  # It is no draft, so its fault is the reply's.
            kept.append(block.code)
        later |= block.names
    return "\n".join(reversed(kept))
