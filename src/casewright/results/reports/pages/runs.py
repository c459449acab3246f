"""The page of a run, or of a comparison."""

from casewright.base.text import counted, money, percent
from casewright.results.figures.classes import ClassFigures
from casewright.results.figures.comparison import CLASS_HEADER, FLIP_HEADER, RunComparison
from casewright.results.figures.confusion import OTHERS_HEADER, Confusion
from casewright.results.figures.metrics import CHANGE_HEADER, METRIC_HEADER, change_rows
from casewright.results.figures.modes import MODE_HEADER, ModeFigures
from casewright.results.figures.retrieval import STAGE_HEADER
from casewright.results.figures.summary import Summary
from casewright.results.figures.tally import TALLY_HEADER
from casewright.results.history.steps import Step
from casewright.results.reports.pages.charts import Figure, rate_point
from casewright.results.reports.pages.frame import Opening, html_page
from casewright.results.table.table import TrialTable
from casewright.review.calibration import JudgeCheck
from casewright.runs.records import Header
from casewright.runs.results import Results
from casewright.statistics.intervals import points
from casewright.statistics.reliability import RELIABILITY_HEADER
from casewright.statistics.trend import Point

MAX_CLASSES_CHARTED = 10
RATE = "Pass rate, in percent of trials"
TONES = {"better": "good", "worse": "bad"}
MAX_LABELS_IN_MATRIX = 25
HEADERS = {
    "changes": CHANGE_HEADER,
    "classes": CLASS_HEADER,
    "flips": FLIP_HEADER,
    "metrics": METRIC_HEADER,
    "modes": MODE_HEADER,
    "others": OTHERS_HEADER,
    "reliability": RELIABILITY_HEADER,
    "stages": STAGE_HEADER,
    "tallies": ("class", *TALLY_HEADER),
}


def run_page(
    results: Results,
    summary: Summary,
    comparison: RunComparison | None,
    confusion: Confusion | None,
    judge_check: JudgeCheck,
    detected: list[ModeFigures],
) -> str:
    return html_page(
        "run.html",
        comparison_opening(comparison, summary) if comparison else run_opening(results.run.header, summary),
        TrialTable.of(comparison.base, results) if comparison else TrialTable.of(results),
        summary=summary,
        comparison=comparison,
        confusion=confusion,
        judge_check=judge_check,
        detected=detected,
        classes=[[name, *tally.cells] for name, tally in summary.worst_classes],
        changes=change_rows(comparison.metrics) if comparison else [],
        headers=HEADERS,
        max_labels=MAX_LABELS_IN_MATRIX,
    )


def run_conclusion(summary: Summary) -> str:
    tally = summary.tally
    passed = f"The run passed {tally.passed:,} of {counted(tally.trials + tally.missing, 'trial')}"
    if tally.open:
        return f"{passed}, and {tally.open:,} had no grade, so its pass rate may be anything from {tally.rate}."
    if tally.pass_rate is None:
        return "The run has no trials."
    whose = " on a balanced sample" * summary.balanced
    return f"{passed}{whose}: {tally.rate}" + (f", with a 95% interval of {tally.span}." if tally.span else ".")


def comparison_conclusion(comparison: RunComparison, step: Step) -> str:
    base, candidate = comparison.base.run.name, comparison.candidate.run.name
    before, after = (percent(rate, 1) for rate in comparison.rates)
    rates = f"the pass rate went from {before} to {after} on {counted(len(comparison.pairs), 'shared case')}"
    if step.verdict == "unknown":
        return f"Whether {candidate} is better than {base} is not known, since {step.why_unknown}."
    if step.verdict == "noise" and step.crashed:
        return f"From {base} to {candidate}, {rates}, which is within noise."
    if step.verdict == "noise":
        return f"{candidate} cannot be told from {base}: {rates}, which is within noise."
    return f"{candidate} is {step.verdict} than {base}: {rates}."


def run_facts(header: Header, summary: Summary) -> list[tuple[str, str]]:
    spent = summary.spending
    tokens = f"{spent.input_tokens:,} in, {spent.output_tokens:,} out"
    revision = getattr(header.origin, "revision", None)
    facts = {
        "Target": header.arm.target,
        "Prompt": header.arm.prompt_name,
        "Judge": header.judge and header.judge.target,
        "Cases": f"{summary.cases:,}" + (f", at revision {revision}" if revision else ""),
        "Started": f"{header.at[:16].replace('T', ' ')} UTC",
        "Commit": header.git,
        "Latency of a trial": _times(spent.latency),
        "First token": _times(spent.first_token),
        "Tokens": (spent.input_tokens or spent.output_tokens) and tokens,
        "Cost of the run": spent.cost is not None and f"{money(spent.cost)}, in the currency of its prices",
        "Simulated user": spent.user_tokens and counted(spent.user_tokens, "token"),
        "From the cache": spent.cached and counted(spent.cached, "reply", "replies"),
        "Labels": header.labels_in_words,
        "Note": header.note,
    }
    return [(name, str(value)) for name, value in facts.items() if value]


def _times(seconds: dict[str, float] | None) -> str | None:
    return f"median {seconds['median']:.2f} s, p95 {seconds['p95']:.2f} s" if seconds else None


def _cautions(summary: Summary) -> list[str]:
    lacking = [] if summary.complete else [f"Incomplete: {summary.lacking}."]
    return [*lacking, *filter(None, [summary.balance_note]), *summary.left_out_lines]


def run_opening(header: Header, summary: Summary) -> Opening:
    classes = ClassFigures.of(summary, header.trials)
    rated = [rate_point(name, tally) for name, tally in classes.rated[:MAX_CLASSES_CHARTED]]
    note = f"These are the worst {len(rated)} of {len(classes.rated):,} classes. " * (len(classes.rated) > len(rated))
    figure = Figure(
        RATE + ", overall and by class" * bool(rated),
        [rate_point("All cases", summary.tally), *rated],
        tones={0: "quiet"} if rated else {},
        note=note + classes.note,
    )
    details = [str(summary.tally), header.arm.confinement, summary.corrected and f"Pass rate {summary.corrected}."]
    return Opening(
        *(f"Run {summary.run}", run_conclusion(summary), [figure]),
        details=[one for one in details if one],
        cautions=_cautions(summary),
        facts=run_facts(header, summary),
    )


def shared_figures(step: Step, run: str) -> list[Figure]:
    """The rates that a conclusion names, where the whole runs have other cases and so other rates."""
    if "cases" not in step.changed or step.verdict == "unknown" or not step.rates:
        return []
    rates = [Point(name, rate) for name, rate in zip((step.since, run), step.rates, strict=True)]
    title = f"Pass rate on the {counted(step.shared, 'shared case')}, in percent"
    return [Figure(title, rates, tones={0: "quiet", 1: TONES.get(step.verdict, "")})]


def comparison_opening(comparison: RunComparison, summary: Summary) -> Opening:
    step = Step.between(comparison.base, comparison.candidate)
    tone = TONES.get(step.verdict, "")
    rates = [rate_point(name, tally) for name, tally in comparison.tallies.items()]
    change = Point("Shared cases", comparison.difference, step.interval)
    if comparison.bounds:
        change = Point(change.period, None, comparison.bounds)
    figures = [
        *shared_figures(step, summary.run),
        Figure(f"{RATE} of each whole run", rates, tones={0: "quiet"}),
        Figure("Change in the pass rate, in percentage points", [change], _points, tones={0: tone}),
    ]
    moved = f"{counted(len(comparison.fixed), 'case')} fixed, {len(comparison.broken):,} broken"
    conclusion = comparison_conclusion(comparison, step) + step.crashes_in_words
    return Opening(
        *(f"Run {summary.run} against {comparison.base.run.name}", conclusion, figures),
        details=[f"{comparison}.", f"{moved}. Changed: {step.changed_in_words}."],
        cautions=[*comparison.caveats, *_cautions(summary)],
        facts=run_facts(comparison.candidate.run.header, summary),
        tone=tone,
    )


def _points(difference: float) -> str:
    return points(difference).removesuffix(".0") if difference else "0"
