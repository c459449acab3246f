"""The frame that every page has: a conclusion and its charts, further figures, and the table of trials."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from casewright.base.text import counted, one_line, printable
from casewright.files.formats.documents import as_text
from casewright.results.figures.retrieval import failed_in
from casewright.results.figures.tally import errors_of
from casewright.results.reports.pages.charts import Figure, chart
from casewright.results.reports.pages.table import Listing, by_agent
from casewright.results.table.rows import MARKS
from casewright.results.table.table import TrialTable
from casewright.review.grades import comments_on
from casewright.review.steps import describe_parting

MAX_TEXT_LENGTH = 20_000
MAX_GIST_LENGTH = 200


@dataclass(frozen=True)
class Opening:
    """What a reader sees first."""

    title: str
    conclusion: str
    figures: Sequence[Figure]
    details: Sequence[str] = ()
    cautions: Sequence[str] = ()
    facts: Sequence[tuple[str, str]] = ()
    """What was run, under a name for each."""
    tone: str = ""


def html_page(template: str, opening: Opening, table: TrialTable | None = None, **values: Any) -> str:
    """The template extends `frame.html`."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    style, script = (files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8") for kind in ("css", "js"))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.loader = PackageLoader(__package__, "")
    environment.filters |= {"gist": _gist, "parting": describe_parting, "by_agent": by_agent, "chart": chart}
    environment.filters |= {"shown": _shown, "errors": errors_of, "failed_in": failed_in, "counted": counted}
    environment.filters["comments"] = comments_on
    environment.globals["symbols"] = {"pass": "✓", "fail": "✗", "invalid": "?", **{str(k): MARKS[k] for k in MARKS}}
    return environment.get_template(template).render(
        **values,
        opening=opening,
        listing=Listing(table) if table and table.rows else None,
        style=style,
        script=script,
        # The page's policy lets this one script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _gist(text: str) -> str:
    return printable(one_line(text, MAX_GIST_LENGTH))


def _shown(value: object) -> str:
    text = printable(as_text(value)).rstrip()
    rest = len(text) - MAX_TEXT_LENGTH
    return text if rest <= 0 else f"{text[:MAX_TEXT_LENGTH]}\n… and {rest:,} more characters, which the run holds"
