"""What the Runs pane draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from textual.content import Content

from casewright.base.errors import CasewrightError
from casewright.base.text import counted, one_line
from casewright.runs.calibration import check_judge
from casewright.runs.comparison import Comparison, Pair, compare
from casewright.runs.confusion import Confusion, confusion_of
from casewright.runs.gate.stored import gate_runs
from casewright.runs.records import Run
from casewright.runs.results import Results, load_results
from casewright.runs.summary import Summary, commonest_errors, summarise
from casewright.tui.charts import decision, percent, rate_bars, table
from casewright.tui.diff_view import diff_blocks
from casewright.tui.display import ACCENT, BLANK, MUTED, WARN, Block, cell, dotted, heading, line, safe, symbol

MOST_LABELS_IN_MATRIX = 8
MOST_DIFFS = 40
LONGEST_DIFFED = 20_000


@dataclass(frozen=True)
class Listed:
    run: Run
    summary: Summary | None = None
    """None until it has been read."""


def run_row(row: Listed, width: int) -> Content:
    summary, name_width = row.summary, max(12, min(28, width - 36))
    name = cell(row.run.name, name_width, ACCENT)
    if summary is None:
        return line(("· ", MUTED), name)
    tally, spent = summary.tally, summary.spending
    tokens = spent.input_tokens + spent.output_tokens
    rest = dotted(
        f"{tally.trials:,} done, {summary.pending:,} to go" if summary.pending else None,
        None if tokens or summary.pending else counted(tally.trials, "trial"),
        f"{tokens:,} tok" if tokens else None,
        None if spent.cost is None else f"cost {spent.cost:.2f}",
        "holdout" if row.run.header.holdout else None,
    )
    state = safe("… ", WARN) if not summary.complete else safe("· ", MUTED) if tally.ungraded else symbol("pass") + " "
    voids = safe(f"∅{tally.void} " if tally.void else "", WARN)
    return line(state, name, f"{percent(tally.pass_rate)} ", cell(str(tally.cells[1]), 10, MUTED), voids, (rest, MUTED))


def run_blocks(run: Run) -> Iterator[Block]:
    results, header = load_results(run), run.header
    summary = summarise(results)
    judge = f"judged by {header.judge.target}" if header.judge else None
    yield safe(dotted(header.arm.target, header.arm.prompt_file, judge, header.at[:16].replace("T", " ")), MUTED)
    yield safe(str(summary.tally), "bold")
    yield from (safe(str(one)) for one in (summary.corrected, summary.spending) if one and str(one))
    if summary.pending:
        yield safe(f"… {counted(summary.pending, 'trial')} to go", WARN)
    if header.holdout:
        yield from [BLANK, safe("This is a holdout: only its totals are shown.", MUTED)]
        return
    yield from (safe(f"∅ {count:,} × {why}", WARN) for why, count in commonest_errors(results))
    if len(summary.classes) > 1:
        yield from [*heading("By class", "worst first"), *rate_bars(summary.worst_classes)]
    if (agreement := check_judge(results).overall).lines:
        yield from heading("The judge against you", counted(agreement.lines, "line"))
        kappa = "n/a" if agreement.kappa is None else f"{agreement.kappa:.2f}"
        yield safe(f"agreement {agreement.agreement}, kappa {kappa}")
        yield safe(f"sensitivity {agreement.sensitivity}, specificity {agreement.specificity}")
    if summary.modes:
        yield from [*heading("Failure modes"), *table(["mode", "trials"], list(summary.modes.items()))]
    if confusion := confusion_of(results):
        yield from confusion_blocks(confusion)


def confusion_blocks(confusion: Confusion) -> Iterator[Block]:
    if len(confusion.labels) <= MOST_LABELS_IN_MATRIX:
        rows = [
            [one, *(confusion.counts[one, given] or "·" for given in confusion.columns)] for one in confusion.labels
        ]
        yield from heading("Confusion", "expected by row, given by column")
        yield from table(["", *(one_line(name, 7) for name in confusion.columns)], rows)
    else:
        yield from [*heading("Commonest confusions"), *table(["expected", "given", "trials"], confusion.mistakes[:20])]


def comparison_blocks(base: Results, candidate: Results) -> Iterator[Block]:
    comparison = compare(base, candidate)
    yield safe(str(comparison), "bold")
    try:
        verdict = gate_runs((base, candidate))
        yield line(decision(verdict.decision), f"  {verdict.reason}")
    except CasewrightError as error:
        yield safe(f"The gate gives no verdict: {error.cause}", MUTED)
    for title, ids in comparison.groups.items():
        if ids:
            yield line(f"{len(ids):,} {title}", (f": {one_line(', '.join(ids), 200)}", MUTED))
    for title, pairs in (("Broken", comparison.broken), ("Fixed", comparison.fixed)):
        for pair in islice(pairs, MOST_DIFFS):
            yield from [*heading(pair.case_id, title.lower()), *_output_diff(comparison, pair)]


def _output_diff(comparison: Comparison, pair: Pair) -> Iterator[Block]:
    """Between a trial of each run that went as most of its trials did."""
    texts = []
    sides = zip((comparison.base, comparison.candidate), (pair.before, pair.after), pair.rates, strict=True)
    for results, trials, rate in sides:
        typical = next(one for one in trials if (one.outcome == "passed") == (rate > 0.5))
        reply = results.run.trial_at(typical.offset).reply
        texts.append(reply.output.strip()[:LONGEST_DIFFED] if reply else "")
    return diff_blocks(*texts, side_by_side=False)
