"""A suite's best version beside the file that it came from, which people go on editing."""

from pathlib import Path

from casewright.base.errors import UsageError
from casewright.files.formats.text_merge import merged
from casewright.files.storage.files import read_text, write_atomic
from casewright.prompts.suites.folder import SuiteFolder

DELIVERED = "delivered.txt"
"""Names the version that was last written to the live prompt. The file's later edits are edits of that version."""


def unmeasured_text(workdir: SuiteFolder, path: Path) -> str | None:
    """The file's, unless some version holds it."""
    versions = {read_text(one).strip() for one in (workdir.folder / "prompts").glob("*.md")}
    return text if path.is_file() and (text := read_text(path)).strip() not in {"", *versions} else None


def best_with(workdir: SuiteFolder, present: str) -> str | None:
    """The best version, with what has been changed in the file. None if both changed the same lines."""
    rows = [row for row in workdir.registry.versions if row.decision in ("BASELINE", "KEPT")]
    delivered = read_text(path).strip() if (path := workdir.folder / DELIVERED).is_file() else None
    start = next((at for at, row in enumerate(rows) if row.version == delivered), 0)
    base, *later = map(workdir.text_of, rows[start:])
    for text in later:
        if merged(base, present, text) == present:  # The file has that version's changes.
            base = text
    return merged(base, workdir.text_of(workdir.best()), present)


def text_to_deliver(workdir: SuiteFolder, path: Path) -> str:
    """Never one that undoes a change to the live prompt. Any other file is simply replaced."""
    best = workdir.best()
    if not (_is_live(workdir, path) and (present := unmeasured_text(workdir, path))):
        return workdir.text_of(best)
    if (text := best_with(workdir, present)) is None:
        own = workdir.project.relative(workdir.path_of(best.version))
        remedy = f"Bring the two together by hand, or copy {own} over it. The file is as it was."
        raise UsageError(f"has been edited in lines that {best.version} changes too", place=path, remedy=remedy)
    return text


def note_delivery(workdir: SuiteFolder, path: Path) -> None:
    if _is_live(workdir, path):
        write_atomic(workdir.folder / DELIVERED, f"{workdir.best().version}\n")


def _is_live(workdir: SuiteFolder, path: Path) -> bool:
    return workdir.live_prompt is not None and workdir.live_prompt.resolve() == path.resolve()
