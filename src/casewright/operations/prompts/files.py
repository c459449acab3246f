"""Cases that a suite takes straight from a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.dataset.case import Case
from casewright.dataset.revisions.importer import cases_in_file
from casewright.dataset.store import manifest
from casewright.operations.context import Context

FILE_FIELDS = ("id", "input", "expected", "class", "rubric", "checks", "media", "check", "vars", "encoding")

ColumnMap = Annotated[Mapping[str, str] | None, Flag("With --from: as in `dataset import`.", "FIELD=COL")]


def cases_in(here: Context, file: Path, columns: Mapping[str, str]) -> list[Case]:
    if unknown := columns.keys() - set(FILE_FIELDS):
        raise UsageError(f"--column knows no field {min(unknown)!r}", remedy=f"Choose from: {', '.join(FILE_FIELDS)}.")
    variables = list(filter(None, columns.get("vars", "").split(",")))
    return cases_in_file(here.dataset, file, manifest.ColumnMapping.model_validate({**columns, "vars": variables}))
