"""The page of a series of runs, or of one case over them."""

from casewright.files.project import ProjectFolder
from casewright.results.figures.trend import numbered
from casewright.results.history.cases import CASE_HEADER, CaseHistory
from casewright.results.history.series import HISTORY_HEADER, Chart, History
from casewright.results.reports.pages.charts import Figure
from casewright.results.reports.pages.frame import Opening, html_page
from casewright.results.reports.pages.runs import TONES, shared_figures
from casewright.results.table.table import TrialTable
from casewright.runs.loading import load_results
from casewright.runs.records import open_run


def history_figure(chart: Chart, history: History) -> Figure:
    """Only a rate is known to be better when it is higher."""
    trend = numbered(chart.trend)
    tones = {int(one.period) - 1: "good" if one.after > one.before else "bad" for one in trend.changes}
    note = "Runs are numbered from the oldest."
    if tones and not trend.is_rate:
        tones = dict.fromkeys(tones, "moved")
        note += " Amber moved by more than noise since the run before, on the cases they share."
    elif tones:
        note += " Green is better than the run before on the cases they share, and red is worse."
    breaks = history.breaks
    note += " The line breaks where the cases changed." * bool(breaks)
    return Figure(chart.title, trend.points, chart.shown, is_series=True, tones=tones, note=note, breaks=breaks)


def _conclusion(history: History) -> str:
    step = history.overall
    if not step or step.verdict == "unknown" or not step.rates:
        return history.conclusion
    moved = {"better": "rose", "worse": "fell", "noise": "moved by no more than noise"}[step.verdict]
    shown = history.charts[0].shown
    rates = f"from {shown(step.rates[0])} to {shown(step.rates[1])}"
    return (
        f"Over {len(history.entries):,} runs the pass rate {moved}, {rates} on the cases shared by the first and last."
        + step.crashes_in_words
    )


def history_page(history: History, project: ProjectFolder) -> str:
    """Its trials are those of the first run and the last, which its conclusion compares."""
    ends = dict.fromkeys(one.run for one in [*history.entries[:1], *history.entries[-1:]])
    conclusion = _conclusion(history)
    shared = shared_figures(history.overall, history.entries[-1].run) if history.overall else []
    opening = Opening(
        *("History of runs", conclusion, shared + [history_figure(one, history) for one in history.charts if ends]),
        details=[history.conclusion] * (conclusion != history.conclusion),
        cautions=history.caveats,
        tone=TONES.get(history.overall.verdict, "") if history.overall else "",
    )
    table = TrialTable.of(*(load_results(open_run(project, name)) for name in ends))
    findings = [(TONES.get(step.verdict, ""), text) for step, text in history.findings()]
    header = [{"rate": "pass rate", "on shared cases": "on shared cases, in points"}.get(h, h) for h in HISTORY_HEADER]
    return html_page("history.html", opening, table, header=header, rows=history.cells, findings=findings)


def case_history_page(history: CaseHistory) -> str:
    opening = Opening(f"History of the case {history.case}", history.conclusion, [])
    rows = [one.cells for one in history.entries]
    return html_page("history.html", opening, header=CASE_HEADER, rows=rows, findings=[])
