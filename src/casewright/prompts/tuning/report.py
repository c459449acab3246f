"""A prompt's tuning as an HTML page. Of the holdout it has only totals, even once that is revealed."""

from casewright.base.text import counted, percent
from casewright.files.formats.diffs import diff_text
from casewright.prompts.suites.folder import SuiteFolder
from casewright.prompts.suites.registry import RegistryRow
from casewright.prompts.tuning.measurements import SuiteRuns
from casewright.results.reports.pages.charts import Figure
from casewright.results.reports.pages.frame import Opening, html_page
from casewright.results.table.table import TrialTable
from casewright.statistics.trend import Point

VERSION_HEADER = ("version", "decision", "train score", "test score", "fixed, broke on train", "what was tried")
TONES = {"BASELINE": "", "KEPT": "good", "OVERFIT": "bad"}
OPTIMISTIC = (
    "The best version was chosen by these same scores, so they tend to overstate its gain. "
    "`casewright prompt deliver` measures that on fresh cases."
)


def _score(score: float | None) -> str:
    return "not measured" if score is None else percent(score, 1)


def _moved(row: RegistryRow) -> str:
    return f"{len(row.moves.fixed):,}, {len(row.moves.broken):,}" if row.moves else ""


def _conclusion(first: RegistryRow, best: RegistryRow, edits: int) -> str:
    if best is first:
        scores = f"{_score(best.train)} on the train cases, and {_score(best.test_score)} on the test cases"
        tried = f"No edit was kept, of {edits:,} tried" if edits else "No edit has been tried"
        return f"{tried}. The score of {first.version} is {scores}."
    train = f"from {_score(first.train)} to {_score(best.train)} on the train cases"
    test = f"from {_score(first.test_score)} to {_score(best.test_score)} on the test cases"
    return f"After {counted(edits, 'edit')}, {best.version} is the best prompt: the score went {train}, and {test}."


def tuning_page(workdir: SuiteFolder) -> str:
    """From the latest baseline, since earlier scores are on another scale."""
    registry, best = workdir.registry, workdir.best()
    era = registry.era
    best = next(row for row in reversed(era) if row == best)
    ends = [era[0]] if best is era[0] else [era[0], best]
    tones = {at: TONES.get(row.decision, "quiet") for at, row in enumerate(era)}
    note = "Green was kept, red was overfit, and grey was not kept."
    scores = {"Train": [row.train for row in era], "Test": [row.test_score for row in era]}
    points = {
        name: [Point(row.version, one) for row, one in zip(era, own, strict=True)] for name, own in scores.items()
    }
    figures = [
        Figure(f"{name} score, in percent of full marks", own, is_series=True, tones=tones, note=note)
        for name, own in points.items()
    ]
    cautions = {
        OPTIMISTIC: bool(ends[1:]),
        "The test cases have been revealed, so they no longer show how well a prompt generalises.": any(
            row.event for row in registry.rows
        ),
        workdir.seen_note: bool(workdir.seen),
        **dict.fromkeys(registry.kept_harm(), True),
    }
    opening = Opening(
        *(f"Tuning of the prompt {workdir.name}", _conclusion(era[0], best, len(era) - 1), figures),
        details=["Edits are made with the train cases in view. The test cases are kept apart, and are not shown."],
        cautions=[text for text, holds in cautions.items() if holds],
        facts=[
            ("Train", counted(len(workdir.cases_in("train")), "case")),
            ("Test", counted(len(workdir.cases_in("test")), "case")),
            ("Test was measured for", registry.test_use),
        ],
        tone="good" if ends[1:] else "",
    )
    runs = SuiteRuns(workdir)
    measured = {row.version: one.results for row in ends if (one := runs.stored(row, "train"))}
    texts = [workdir.text_of(row).rstrip("\n") for row in (era[0], best)]
    rows = [
        [one.version, one.verdict.lower(), _score(one.train), _score(one.test_score), _moved(one), one.hypothesis or ""]
        for one in era
    ]
    return html_page(
        "tuning.html",
        opening,
        TrialTable.of(*measured.values(), names=list(measured)),
        header=VERSION_HEADER,
        rows=rows,
        diff=diff_text(*texts).rstrip(),
        prompt=texts[1],
    )
