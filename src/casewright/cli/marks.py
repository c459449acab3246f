"""The flags that give a grade, shared by `dataset note` and `runs grade`."""

from collections.abc import Sequence
from typing import get_args

import click

from casewright.base.errors import UsageError
from casewright.cli.invocation import options
from casewright.dataset.store.history import Mark, Verdict

MARKS: dict[str, Mark] = {"pass": "pass", "fail": "fail", "suspect": "invalid"}

grade_options = options(
    click.option("-m", "--message", default="", metavar="TEXT", help="A comment."),
    click.option("--verdict", type=click.Choice(get_args(Verdict)), help="For the whole output."),
    click.option("--rubric", multiple=True, metavar="r1=pass,r2=fail", help="Lines: pass, fail or suspect."),
    click.option(
        "--mode", "modes", multiple=True, metavar="NAME", help="A failure mode: your name for what went wrong."
    ),
    click.option("--trial", type=click.IntRange(1), metavar="N", help="Which trial, where the run has several."),
)


def parse_marks(texts: Sequence[str]) -> dict[str, Mark]:
    marks = {}
    for item in (item for text in texts for item in text.split(",") if item.strip()):
        line_id, _, word = map(str.strip, item.partition("="))
        if word not in MARKS:
            raise UsageError(f"--rubric cannot read {item!r}", remedy="Write it as r1=pass,r2=fail,r3=suspect.")
        marks[line_id] = MARKS[word]
    return marks
