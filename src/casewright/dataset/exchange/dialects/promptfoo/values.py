"""What an assertion's value stands for: a file, a template, a list with commas, a pattern or a program."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casewright.base.errors import CasewrightError
from casewright.dataset.exchange.dialects.dialect import Row
from casewright.files.formats.documents import read_document
from casewright.files.storage.files import read_text

FILE = "file://"
_LANGUAGES = {".py": "python", ".js": "javascript", ".cjs": "javascript", ".mjs": "javascript"}
_FIELD = re.compile(r'[\s,]*(?:"((?:\\.|""|[^"\\])*)"\s*(?=,|\Z)|([^",\s][^,]*)|\Z)', re.DOTALL)
_PATTERN_PIECE = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\$|\(\?[a-z]+\)", re.DOTALL)
_NOT_IN_CONTEXT = re.compile(
    r"""\b(?:context|ctx)(?:\??\.(?:get\(['"])?|\[['"])"""
    r"(providerResponse|provider|logProbs|trace|metadata|test\W+(?:get\W+)?(?!vars|get)\w+)\b|\b(process\.env|os\.environ|getenv)\b"
)


class LostError(ValueError):
    """Why an assertion or a variable cannot be carried over."""


@dataclass(frozen=True)
class Values:
    variables: Row
    root: Path | None
    """The project's. Nothing outside it is read."""
    folder: Path | None
    """Where paths start."""
    is_structured: bool = False
    """The providers are asked for JSON by a schema, so promptfoo would parse it for scripts."""

    def of(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.of(one) if isinstance(one, str) else one for one in value]
        if not isinstance(value, str):
            return value
        if value.startswith("package:"):
            raise LostError("its value comes from a package")
        return self.content(value) if value.startswith(FILE) else self.rendered(value)

    def rendered(self, text: str) -> str:
        if not re.search(r"\{[{%#]", text):
            return text
        from casewright.dataset.exchange.dialects.promptfoo.nunjucks import NotRenderedError, render

        try:
            return render(text, self.variables, strict=True)
        except NotRenderedError as error:
            raise LostError(f"its template cannot be rendered: {error}") from None

    def path(self, name: str) -> Path:
        if not (self.root and self.folder):
            raise LostError(f"there is no project to find {name} in")
        path, root = Path(os.path.normpath(self.folder / name)), self.root.resolve()
        if not ((real := path.resolve()).is_relative_to(root) and path.is_relative_to(self.root)):
            raise LostError(f"{name} is outside the project")
        if any(part.startswith(".") for part in real.relative_to(root).parts):
            raise LostError(f"{name} is a hidden file, which may hold keys")
        if not path.is_file():
            raise LostError(f"there is no file {name}")
        return path

    def content(self, reference: str) -> Any:
        name = reference.removeprefix(FILE)
        if re.search(r"\.(?:py|rb|[cm]?[jt]s)(?::[\w.]+)?\Z", name):
            raise LostError(f"its value is computed by {name}")
        try:
            path = self.path(name)
            return read_document(path) if path.suffix in (".json", ".yaml", ".yml") else read_text(path).strip()
        except CasewrightError as error:
            raise LostError(f"{name} cannot be read: {error.cause}") from None

    def program(self, written: Any, language: str, function: str, *, is_template: bool = False) -> Row:
        """`language` is that of inline code, and `function` is what a file of Python calls it unless it is named."""
        if not (isinstance(written, str) and written.strip()):
            raise LostError("it has no code")
        name, _, named = written.strip().removeprefix(FILE).partition(":")
        if written.strip().startswith(FILE) and not name.endswith(".txt"):
            if not (language := _LANGUAGES.get(Path(name).suffix, "")):
                raise LostError(f"{name} is neither Python nor JavaScript")
            source = (path := self.path(name)).read_text("utf-8", "replace")
            program = {"file": path.relative_to(self.root or "").as_posix()}
            program |= {"function": named or function} if named or language == "python" else {}
        else:
            program = {"code": (source := (self.of(written) if is_template else written).rstrip())}
        if lacking := _NOT_IN_CONTEXT.search(source):
            what = re.sub(r"\W+(?:get\W+)?", ".", lacking[1]) if lacking[1] else "the environment"
            raise LostError(f"it reads {what}, which a script is not given")
        return {"language": language, **program, **({"parse_json": True} if self.is_structured else {})}


def items_in(text: str) -> list[str]:
    """Separated by commas. One in double quotes may hold them, and an empty one is none."""
    items, at = [], 0
    while at < len(text):
        if not (field := _FIELD.match(text, at)):
            raise LostError("its list has a quote that is not closed before a comma")
        items.append(re.sub(r'\\(["\\])|"(")', r"\1\2", field[1]) if field[1] else (field[2] or "").strip())
        at = field.end()
    return [one for one in items if one]


def pattern_of(source: str) -> str:
    """A pattern of JavaScript's, where `$` is the very end, and words and digits are ASCII."""

    def piece(found: re.Match[str]) -> str:
        if found[0].startswith("(?") or re.search(r"(?<!\\)\\[pPAZz]", found[0]):
            raise LostError(f"{found[0]} does not mean in JavaScript what it means here")
        if re.search(r"\\[wWdDbB]", found[0]):
            return f"(?a:{found[0]})"
        return {"$": r"\Z", "[^]": r"[\s\S]"}.get(found[0], found[0])

    return _PATTERN_PIECE.sub(piece, source)
