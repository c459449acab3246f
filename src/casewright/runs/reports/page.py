"""The report for a browser: one page that loads nothing else."""

import base64
import hashlib
from importlib.resources import files

from casewright.base.formats.documents import as_text
from casewright.base.text import printable
from casewright.runs.figures.comparison import CLASS_HEADER, FLIP_HEADER
from casewright.runs.figures.confusion import OTHERS_HEADER
from casewright.runs.reports.contents import RunReport

MAX_TEXT_LENGTH = 20_000
MAX_LABELS_IN_MATRIX = 25


def as_html(report: RunReport) -> str:
    from jinja2 import Environment, StrictUndefined

    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"shown": _shown, "percent": lambda rate: "n/a" if rate is None else f"{rate:.0%}"}
    return environment.from_string(template).render(
        report=report,
        summary=report.summary,
        header=report.results.run.header,
        max_labels=MAX_LABELS_IN_MATRIX,
        headers={"classes": CLASS_HEADER, "flips": FLIP_HEADER, "others": OTHERS_HEADER},
        style=style,
        script=script,
        # The page's policy lets this one script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _shown(value: object) -> str:
    text = printable(as_text(value)).rstrip()
    rest = len(text) - MAX_TEXT_LENGTH
    return text if rest <= 0 else f"{text[:MAX_TEXT_LENGTH]}\n… and {rest:,} more characters, which the run holds"
