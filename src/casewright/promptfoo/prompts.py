"""promptfoo's prompts, wherever they are written, as the texts of templates."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError
from casewright.base.omissions import Unread, unread_keys
from casewright.files.formats.documents import YAML_SUFFIXES
from casewright.promptfoo.references import FILE, Files, NotCarriedError, is_code, is_file, listed, table
from casewright.sources.tables import read_delimited

SUFFIXES = (".txt", ".md", ".j2", ".json", ".jsonl", ".csv", *YAML_SUFFIXES)


@dataclass
class Prompt:
    text: str
    name: str
    labels: list[str]
    """What a test or a provider may call it."""
    config: dict[str, Any] = field(default_factory=dict)
    file: str = ""


def is_among(labels: Iterable[str], references: Any) -> bool:
    """By a filter: a whole label, its part before a colon, or its start and `*`. No filter lets all through."""
    return references is None or any(
        label == one or label.startswith(one[:-1] if one.endswith("*") else f"{one}:")
        for one in map(str, listed(references))
        for label in labels
    )


def prompt_entries(given: Any) -> list[Any]:
    if isinstance(given, dict):
        return [{"raw": raw, "label": label} for raw, label in given.items()]
    return listed(given) or ["{{prompt}}"]


def unread_of_prompt(entry: Any) -> list[Unread]:
    return unread_keys(entry, ("raw", "id", "label", "config"), "prompts.")


def read_prompts(entry: Any, files: Files) -> Iterator[Prompt]:
    if isinstance(entry, list):
        entry = json.dumps(entry, indent=2, ensure_ascii=False)
    own = {"raw": entry} if isinstance(entry, str) else table(entry, "a prompt", files.config)
    raw, label = own.get("raw") or own.get("id"), str(own.get("label") or "")
    if not isinstance(raw, str) or not raw.strip():
        raise DataError("a prompt has no text", place=files.config, remedy="Give it `raw`, or an `id` that is a file.")
    config = table(files.loaded(own.get("config")), "a prompt's config", files.config)
    labels = [str(one) for one in (label, own.get("id")) if one]
    is_path = is_file(raw) or not re.search(r"\s|\{\{", raw)
    if raw.startswith("exec:") or (is_path and is_code(raw)):
        raise NotCarriedError("a program writes it, and an import runs none")
    if re.match(r"(portkey|langfuse|helicone)://", raw):
        raise NotCarriedError("it is kept by a service")
    if not (is_file(raw) or (is_path and (raw.lower().endswith(SUFFIXES) or raw.endswith("/*")))):
        yield Prompt(raw, label, labels if label else [*labels, raw], config)
        return
    for path in files.matching(raw):
        written = path.relative_to(files.folder).as_posix() if path.is_relative_to(files.folder) else str(path)
        for text, name in _texts_in(path, files):
            names = [name] if name else [f"{one}: {text}" for one in (written, FILE + written)]
            yield Prompt(text, name or label or path.stem, [*labels, *names], config)


def _texts_in(path: Path, files: Files) -> list[tuple[str, str]]:
    """Each with its own label, if it has one."""
    if is_code(path.name):
        raise NotCarriedError(f"the program {path.name} writes it, and an import runs none")
    text = files.text(path)
    match path.suffix.lower():
        case ".txt":
            found = [(one.strip(), "") for one in re.split(r"(?m)^[ \t]*---[ \t]*$", text)]
        case ".jsonl":
            found = [(line, "") for line in text.split("\n")]
        case ".csv" if "," in text.partition("\n")[0] or text.lower().startswith('prompt\n"'):
            rows = read_delimited(text, str(path)).rows
            found = [(row.get("prompt", "").strip(), row.get("label", "").strip()) for row in rows]
        case ".csv":
            found = [(line, "") for line in re.sub(r"(?i)\Aprompt\s*\n", "", text).split("\n")]
        case ".json" | ".yaml" | ".yml":
            found = [(_structured(path, text, files), "")]
        case _:
            found = [(text, "")]
    if not (found := [one for one in found if one[0].strip()]):
        raise DataError("holds no prompt", place=path, remedy="Write one in it, or take it out of `prompts`.")
    return found


def _structured(path: Path, text: str, files: Files) -> str:
    try:
        document = files.document(path)
    except DataError:
        if "{{" in text or "{%" in text:  # It is JSON or YAML only once it is filled.
            return text
        raise
    return json.dumps(files.loaded(document), indent=2, ensure_ascii=False)
