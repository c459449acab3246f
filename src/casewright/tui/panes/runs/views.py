"""What the Runs pane draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from textual.content import Content

from casewright.base.errors import CasewrightError
from casewright.base.text import counted, one_line
from casewright.runs.figures.comparison import CLASS_HEADER, Pair, RunComparison, compare
from casewright.runs.figures.confusion import OTHERS_HEADER, Confusion, confusion_of, expected_of
from casewright.runs.figures.summary import Summary, commonest_errors, summarise
from casewright.runs.gate.stored import gate_runs
from casewright.runs.review.calibration import check_judge
from casewright.runs.store.records import StoredRun
from casewright.runs.store.results import Results, conversation_of, input_of, load_results
from casewright.tui.charts import decision, percent, rate_bars, table
from casewright.tui.diff_view import diff_blocks
from casewright.tui.display import ACCENT, BLANK, MUTED, WARN, Block, cell, dotted, heading, line, safe, symbol

MOST_LABELS_IN_MATRIX = 8
MOST_DIFFS = 40
LONGEST_DIFFED = 20_000


@dataclass(frozen=True)
class ListedRun:
    run: StoredRun
    summary: Summary | None = None
    """None until it has been read."""


def run_row(row: ListedRun, width: int) -> Content:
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


def run_blocks(run: StoredRun) -> Iterator[Block]:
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
    if confusion.others:
        yield from [BLANK, *table(OTHERS_HEADER, confusion.commonest_others)]


def comparison_blocks(base: Results, candidate: Results) -> Iterator[Block]:
    comparison = compare(base, candidate)
    yield safe(str(comparison), "bold")
    yield from (safe(f"{name}: {tally}", MUTED) for name, tally in comparison.tallies.items())
    yield from (safe(f"! {caveat}", WARN) for caveat in comparison.caveats)
    try:
        verdict = gate_runs((base, candidate))
        yield line(decision(verdict.decision), f"  {verdict.reason}")
    except CasewrightError as error:
        yield safe(f"The gate gives no verdict: {error.cause}", MUTED)
    for title, ids in comparison.groups.items():
        if ids:
            yield line(f"{len(ids):,} {title}", (f": {one_line(', '.join(ids), 200)}", MUTED))
    if comparison.prompt_diff:
        yield from [*heading("The prompt"), *diff_blocks(*comparison.prompts, side_by_side=False)]
    if rows := comparison.class_rows:
        yield from [*heading("Classes that moved", "greatest fall first"), *table(CLASS_HEADER, rows)]
    for title, pairs in comparison.flips.items():
        for pair in islice(pairs, MOST_DIFFS):
            yield from [*heading(pair.case_id, title), *_flip(comparison, pair)]


def _flip(comparison: RunComparison, pair: Pair) -> Iterator[Block]:
    case, texts = pair.after[0].case, []
    for title, text in (("input", input_of(case)), ("expected", expected_of(case))):
        yield from [line((f"{title} ", MUTED), one_line(text, 300))] if text else []
    for results, typical in zip((comparison.base, comparison.candidate), pair.typical, strict=True):
        reply = conversation_of(results.run, typical)
        texts.append(reply.output.strip()[:LONGEST_DIFFED] if reply else "")
    yield from diff_blocks(*texts, side_by_side=False)
