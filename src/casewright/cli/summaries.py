"""Printing a run's totals."""

from typing import Any

from casewright.base.text import counted
from casewright.cli.console import say, table
from casewright.cli.invocation import Invocation
from casewright.runs.figures.confusion import OTHERS_HEADER, Confusion, confusion_of
from casewright.runs.figures.summary import TALLY_HEADER, Summary, commonest_errors
from casewright.runs.store.results import Results

MAX_CLASSES_LISTED = 15
MAX_LABELS_IN_MATRIX = 8


def print_summary(here: Invocation, results: Results, summary: Summary, more: dict[str, Any] | None = None) -> None:
    confusion = confusion_of(results)
    data = summary.to_json() | {"confusion": confusion and confusion.to_json(), "stopped": results.stopped}
    data["other_answers"] = confusion and confusion.other_answers
    here.answer(data | (more or {}), lambda: _describe(results, summary, confusion))


def _describe_confusion(confusion: Confusion) -> None:
    if len(confusion.labels) <= MAX_LABELS_IN_MATRIX:
        rows = ([label, *(confusion.counts[label, given] for given in confusion.columns)] for label in confusion.labels)
        say("\n" + table(["expected \\ given", *confusion.columns], rows))
    elif mistakes := confusion.mistakes[:MAX_LABELS_IN_MATRIX]:
        say("\n" + table(["expected", "given", "trials"], mistakes))
    if confusion.others:
        say("\n" + table(OTHERS_HEADER, confusion.commonest_others))


def _describe(results: Results, summary: Summary, confusion: Confusion | None) -> None:
    tally = summary.tally
    size = f"{counted(summary.cases, 'case')}, {counted(tally.trials, 'trial')}"
    say(f"Run {summary.run} of {results.run.header.arm.target}: {size}", bold=True)
    for line in (tally, summary.corrected, summary.spending):
        if line and str(line):
            say(str(line))
    if len(summary.classes) > 1:
        worst = summary.worst_classes
        say("\n" + table(["class", *TALLY_HEADER], ([name, *one.cells] for name, one in worst[:MAX_CLASSES_LISTED])))
        if rest := worst[MAX_CLASSES_LISTED:]:
            say(f"and {counted(len(rest), 'class', 'classes')} that did no worse; --json lists them all")
    if confusion:
        _describe_confusion(confusion)
    if summary.modes:
        say("\n" + table(["failure mode", "trials"], summary.modes.items()))
    for reason, count in commonest_errors(results):
        say(f"{count:,} × {reason}", colour="red")
    if results.run.header.holdout:
        say("This is a holdout: only its totals are shown.")
    elif tally.ungraded:
        say(f"Grade the rest in the workbench, or with `casewright runs grade {summary.run} CASE`.")
    if tally.failed and not results.run.header.holdout:
        say(f"Read the failures with `casewright runs show {summary.run} --outcome failed`.")
    if results.stopped:
        say(f"The run {results.stopped}.", colour="yellow")
    if not (summary.complete or results.run.header.origin.suite):
        pending = f" ({counted(summary.pending, 'trial')} to go)" if summary.pending else ""
        say(f"Incomplete{pending}. Finish it with `casewright run --resume {summary.run}`.", colour="yellow")
