"""What the Runs pane draws."""

from collections.abc import Callable, Iterator

from textual.content import Content

from casewright.base.errors import CasewrightError
from casewright.base.text import counted, money, percent
from casewright.gate.stored import gate_runs
from casewright.grids.grid import Grid, open_grid
from casewright.operations.runs.descriptions import (
    confusion_matrix,
    describe_changes,
    describe_faults,
    describe_mistakes,
    describe_rates,
    describe_totals,
)
from casewright.results.figures.classes import ClassFigures
from casewright.results.figures.comparison import CLASS_HEADER, compare
from casewright.results.figures.summary import summary_of
from casewright.results.reports.documents import RunReport
from casewright.review.calibration import AGREEMENT_HEADER
from casewright.runs.records import StoredRun
from casewright.runs.results import Results
from casewright.tui.display import ACCENT, BLANK, MUTED, WARN, Block, Fitted, cell, dotted, heading, line, safe, symbol
from casewright.tui.operations import drawn
from casewright.tui.panes.runs.folds import ListedRun
from casewright.tui.views.charts import decision, has_rate, rate_bars, rate_cells, table, table_rows
from casewright.tui.views.diff import diff_blocks

TIME_WIDTH, ROOM_FOR_TIME = 18, 130
RATE_HEADER = "rate interval  "


def _name_width(width: int) -> int:
    return max(12, min(28, width - 36), min(40, width // 4))


def run_header(width: int) -> Content:
    when = f"{'started':{TIME_WIDTH}}" if width >= ROOM_FOR_TIME else ""
    return safe(f"  {'run':{_name_width(width)}}{when}{RATE_HEADER}details", MUTED)


def _started(run: StoredRun) -> str:
    return run.header.at[:16].replace("T", " ")


def _named(row: ListedRun, title: str, width: int, style: str) -> Content:
    when = cell(_started(row.run), TIME_WIDTH if width >= ROOM_FOR_TIME else 0, MUTED)
    return cell(title, _name_width(width), style) + when


def run_row(row: ListedRun, width: int) -> Content:
    if row.inner:
        return _fold_row(row, width)
    part = row.run.header.experiment
    title = f"  {part.arm if part and part.grid else row.name}" if row.is_inner else row.name
    summary, name = row.summary, _named(row, title, width, ACCENT)
    if summary is None:
        return line(("· ", MUTED), name)
    tally, spent = summary.tally, summary.spending
    tokens = spent.input_tokens + spent.output_tokens
    rest = dotted(
        f"{tally.failed:,} failed so far" if tally.failed and not has_rate(tally) else None,
        tally.failure_kinds,
        summary.dataset_rate,
        (score := tally.score_beside_rate()) and f"mean score {score}",
        f"{tally.trials:,} done, {summary.pending:,} to go" if summary.pending else None,
        None if tokens or summary.pending or not has_rate(tally) else counted(tally.trials, "trial"),
        f"{tally.ungraded:,} ungraded" if tally.ungraded else None,
        f"{tokens:,} tok" if tokens else None,
        None if spent.cost is None else f"cost {money(spent.cost, 2)}",
        "hidden" if row.run.header.holdout else None,
        row.run.header.arm.target,
        row.run.header.note,
    )
    state = safe("… ", WARN) if not summary.complete else safe("· ", MUTED) if tally.ungraded else symbol("pass") + " "
    voids = safe(f"∅{tally.void} " if tally.void else "", WARN)
    return line(state, name, rate_cells(tally, 9), " ", voids, (rest, MUTED)).truncate(width, ellipsis=True)


def _fold_row(row: ListedRun, width: int) -> Content:
    """The rates of its runs are given only when they all have one."""
    tallies = [one.summary.tally for one in row.inner if one.summary]
    rates = sorted(one.pass_rate for one in tallies if one.pass_rate is not None and not one.open)
    ends = dict.fromkeys(map(percent, (rates[0], rates[-1]))) if len(rates) == len(row.inner) else {}
    ungraded = sum(one.ungraded for one in tallies)
    size = counted(len(row.inner), "arm" if row.grid else "run")
    rest = dotted(
        size, f"passing {' to '.join(ends)}" if ends else None, f"{ungraded:,} ungraded" if ungraded else None
    )
    name = _named(row, row.name, width, f"bold {ACCENT}")
    return line("▾ " if row.is_open else "▸ ", name, " " * len(RATE_HEADER), (rest, MUTED))


def fold_blocks(row: ListedRun) -> Iterator[Block]:
    if row.grid:
        yield from _grid_blocks(open_grid(row.run.project, row.grid))
    elif totals := [(one.name, one.summary.tally) for one in row.inner if one.summary]:
        yield from rate_bars(totals)


def _grid_blocks(grid: Grid) -> Iterator[Block]:
    """Two rows for each arm, since the panel is too narrow for the table."""
    yield from map(safe, grid.conclusions)
    for arm, (label, rate, interval, _, seconds, standing) in zip(grid.ranked, grid.rows, strict=True):
        yield line((f"{label}  ", ACCENT), (str(standing), "bold"))
        score = f"{rate} ({interval})" if interval else str(rate)
        price = None if arm.cost_per_trial is None else f"1,000 trials cost {money(arm.cost_per_trial * 1000, 2)}"
        first = (times := arm.summary.spending.first_token) and f"first token {times['median']:.2f} s"
        yield safe("  " + dotted(score, price, f"median {seconds} s" if seconds else None, first or None))


def run_blocks(results: Results, *, grade: Callable[[str], Block]) -> Iterator[Block]:
    """`grade` offers the key that grades."""
    run, header = results.run, results.run.header
    report = RunReport(results, summary_of(run, results))
    summary, judge = report.summary, f"judged by {header.judge.target}" if header.judge else None
    yield from drawn(describe_totals(run, summary))
    yield safe(dotted(header.arm.prompt_file, judge, _started(run)), MUTED)
    if summary.pending:
        yield safe(f"… {counted(summary.pending, 'trial')} to go", WARN)
    if summary.tally.ungraded and not header.holdout:
        yield from (BLANK, grade(f"open its trials, to grade the {summary.tally.ungraded:,} ungraded"))
    if (classes := ClassFigures.of(summary, header.trials)).rated:
        yield from [*heading("By class", "worst first"), *rate_bars(classes.rated)]
    if classes.small:
        yield from (BLANK, safe(classes.note))
    if report.judge_check.overall.lines and not header.holdout:
        overall = zip(AGREEMENT_HEADER[1:], report.judge_check.rows[0][1:], strict=True)
        yield from [*heading("The judge against people"), safe(", ".join(f"{name} {value}" for name, value in overall))]
    if report.confusion:  # A label that is cut says nothing, so a matrix that does not fit gives way to a list.
        matrix, listed = confusion_matrix(report.confusion), list(drawn(describe_mistakes(report.confusion)))
        yield from [Fitted([BLANK, *table_rows(matrix.header, list(matrix.rows))], listed)] if matrix else listed
    yield from drawn(describe_faults(report), whole=True)


def comparison_blocks(base: Results, candidate: Results, *, blame: Block) -> Iterator[Block]:
    """`blame` is shown where an edit to the prompt may have moved cases."""
    comparison = compare(base, candidate)
    yield from drawn(describe_rates(comparison))
    try:
        verdict = gate_runs((base, candidate))
        yield line(decision(verdict.decision), f"  {verdict.reason}")
    except CasewrightError as error:
        yield safe(f"The gate gives no verdict: {error.cause}", MUTED)
    # The table of trials lists the cases that moved, by their inputs.
    flips = comparison.flips
    yield from (
        [safe(dotted(*(f"{counted(len(pairs), 'case')} {title}" for title, pairs in flips.items())))] if flips else []
    )
    yield from drawn(describe_changes(comparison, unlisted=flips))
    if comparison.prompt_diff:
        yield from [blame] if flips else []
        yield from [*heading("The prompt"), *diff_blocks(*comparison.prompts, side_by_side=False)]
    if rows := comparison.class_rows:
        yield from [*heading("Classes that moved", "greatest fall first"), *table(CLASS_HEADER, rows)]
