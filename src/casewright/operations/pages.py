"""Writing a command's answer as an HTML page."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.dataset.store.outputs import write_output
from casewright.operations.context import Context

Page = Annotated[Path | None, Flag("Write it as one HTML page.", "FILE.html", names="-o --out")]


def write_page(here: Context, out: Path, page: Callable[[], str]) -> str:
    """Returns what to tell the user."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise UsageError("this is written only as HTML", place=out, remedy="End the name in .html, or use --json.")
    write_output(here.dataset, out, page(), signed=True)
    return f"Wrote {out}."
