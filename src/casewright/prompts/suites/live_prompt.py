"""A suite's best version beside the file that it came from, which people go on editing."""

from pathlib import Path

from casewright.base.errors import UsageError
from casewright.files.formats.text_merge import merged
from casewright.files.storage.files import read_text
from casewright.prompts.suites.folder import SuiteFolder


def unmeasured_text(workdir: SuiteFolder, path: Path) -> str | None:
    """The file's, unless some version holds it."""
    versions = {read_text(one).strip() for one in (workdir.folder / "prompts").glob("*.md")}
    return text if path.is_file() and (text := read_text(path)).strip() not in {"", *versions} else None


def best_with(workdir: SuiteFolder, present: str) -> str | None:
    """The best version, with what has been changed in the file. None if both changed the same lines."""
    base, *later = (workdir.text_of(row) for row in workdir.registry.versions if row.decision in ("BASELINE", "KEPT"))
    for text in later:
        if merged(base, present, text) == present:  # The file has that version's changes.
            base = text
    return merged(base, workdir.text_of(workdir.best()), present)


def text_to_deliver(workdir: SuiteFolder, path: Path) -> str:
    """Never one that undoes a change to the live prompt. Any other file is simply replaced."""
    best, live = workdir.best(), workdir.live_prompt
    if not (live and live.resolve() == path.resolve() and (present := unmeasured_text(workdir, path))):
        return workdir.text_of(best)
    if (text := best_with(workdir, present)) is None:
        own = workdir.project.relative(workdir.path_of(best.version))
        remedy = f"Bring the two together by hand, or copy {own} over it. The file is as it was."
        raise UsageError(f"has been edited in lines that {best.version} changes too", place=path, remedy=remedy)
    return text
