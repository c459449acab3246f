"""Printing a run's totals."""

from collections import Counter
from typing import Any

from casewright.base.text import counted, one_line
from casewright.cli.console import say, table
from casewright.cli.invocation import Invocation
from casewright.runs.results import Results
from casewright.runs.summary import Summary, Tally

MAX_CLASSES_LISTED = 15
MAX_REASONS_LISTED = 3
TALLY_HEADER = ["rate", "95% interval", "passed", "failed", "ungraded", "void"]


def tally_cells(tally: Tally) -> list[object]:
    rate = "n/a" if tally.pass_rate is None else f"{tally.pass_rate:.0%}"
    interval = f"{tally.interval[0]:.0%}–{tally.interval[1]:.0%}" if tally.interval else ""
    return [rate, interval, tally.passed, tally.failed, tally.ungraded, tally.void]


def print_summary(here: Invocation, results: Results, summary: Summary, more: dict[str, Any] | None = None) -> None:
    here.answer(summary.to_json() | (more or {}), lambda: _describe(results, summary))


def _describe(results: Results, summary: Summary) -> None:
    tally = summary.tally
    size = f"{counted(summary.cases, 'case')}, {counted(tally.trials, 'trial')}"
    say(f"Run {summary.run} of {results.run.header.arm.target}: {size}", bold=True)
    say(str(tally))
    if len(summary.classes) > 1:
        worst = sorted(summary.classes.items(), key=lambda pair: (pair[1].pass_rate is None, pair[1].pass_rate))
        say(
            "\n"
            + table(["class", *TALLY_HEADER], ([name, *tally_cells(one)] for name, one in worst[:MAX_CLASSES_LISTED]))
        )
        if rest := worst[MAX_CLASSES_LISTED:]:
            say(f"and {counted(len(rest), 'class', 'classes')} that did no worse; --json lists them all")
    reasons = Counter(one_line(reason, 300) for one in results.trials if (reason := one.void or one.grading_error))
    for reason, count in reasons.most_common(MAX_REASONS_LISTED):
        say(f"{count:,} × {reason}", colour="red")
    if tally.ungraded:
        say(f"Grade the rest in the workbench, or with `casewright runs grade {summary.run} CASE`.")
    if not summary.complete:
        pending = f" ({counted(summary.pending, 'trial')} to go)" if summary.pending else ""
        say(f"Incomplete{pending}. Finish it with `casewright run --resume {summary.run}`.", colour="yellow")
