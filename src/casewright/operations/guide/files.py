"""The files of a folder that are worth offering."""

from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path

from casewright.base.errors import CasewrightError
from casewright.dataset.drift.report import NEVER_SOURCES
from casewright.dataset.exchange.reader import Reader
from casewright.dataset.store.manifest import ColumnMapping
from casewright.files.project import ProjectFolder
from casewright.mutation.prompt_files import without_prompts
from casewright.sources.source import JSONL_SUFFIXES, MARKDOWN_SUFFIXES, RECORD_SUFFIXES, Sources
from casewright.sources.tables import DELIMITED_SUFFIXES, WORKBOOK_SUFFIXES

MAX_LOOKED_AT, MAX_READ, MAX_OFFERED = 2000, 30, 8
MAX_BYTES_READ = 200_000
TABLE_SUFFIXES = (".parquet", *DELIMITED_SUFFIXES, *WORKBOOK_SUFFIXES, *JSONL_SUFFIXES)
PROMPT_SUFFIXES = (".md", ".txt", ".prompt")
NOT_THE_USERS = ("dataset/manifest.json", "dataset/revisions.jsonl", "samples/", "runs/", "node_modules/", "venv/")


def _nearby(project: ProjectFolder, suffixes: tuple[str, ...]) -> Iterator[Path]:
    """In the folder, then one below it, the newest first. Excel's lock files start with a tilde."""
    for pattern in ("[!.~]*", "[!.]*/[!.~]*"):
        paths = (path for path in islice(project.root.glob(pattern), MAX_LOOKED_AT) if path.suffix.lower() in suffixes)
        own = (path for path in paths if path.is_file() and not project.relative(path).startswith(NOT_THE_USERS))
        yield from sorted(own, key=lambda path: (-path.stat().st_mtime, path))


def likely_cases(project: ProjectFolder) -> list[Path]:
    """Any table. A document is seldom one of cases, so it is offered only if it reads as such."""
    others = tuple({*RECORD_SUFFIXES, *MARKDOWN_SUFFIXES} - {*TABLE_SUFFIXES})
    documents = (path for path in islice(_nearby(project, others), MAX_READ) if _reads_as_cases(project, path))
    return list(islice(chain(_nearby(project, TABLE_SUFFIXES), documents), MAX_OFFERED))


def _reads_as_cases(project: ProjectFolder, path: Path) -> bool:
    if path.stat().st_size > MAX_BYTES_READ:
        return False
    try:
        reader = Reader(Sources(project).require(project.relative(path)), ColumnMapping()).guessed().checked()
        is_a_setting = reader.mapping.records and reader.columns() == ["input"]  # Such as a package's keywords.
        return bool(reader.sections()) and not is_a_setting
    except (CasewrightError, OSError):
        return False


def likely_specifications(project: ProjectFolder) -> list[Path]:
    """Markdown with headings that is no prompt, and none of the files that every repository has."""
    prompts = likely_prompts(project)
    paths = (path for path in _nearby(project, MARKDOWN_SUFFIXES) if path.stem.lower() not in NEVER_SOURCES)
    documents = (path for path in islice(paths, MAX_READ) if path not in prompts and _has_headings(project, path))
    found = {project.relative(path): path for path in documents}
    return [found[name] for name in without_prompts(project, [*found])[: MAX_OFFERED // 2]]


def _has_headings(project: ProjectFolder, path: Path) -> bool:
    try:
        return bool(Sources(project).require(project.relative(path)).outline.headings)
    except (CasewrightError, OSError):
        return False


def likely_prompts(project: ProjectFolder) -> list[Path]:
    words = "prompt", "system", "instruction"
    paths = _nearby(project, PROMPT_SUFFIXES)
    return [path for path in paths if any(word in project.relative(path).lower() for word in words)][: MAX_OFFERED // 2]


def numbered(stem: str) -> Iterator[str]:
    """Names to try until one is free."""
    return chain([stem], (f"{stem}-{number}" for number in count(2)))
