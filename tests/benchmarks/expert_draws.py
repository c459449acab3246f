"""How often the corrected rate covers the truth, when an expert leaves blanks and stops at a first fail."""

import random
from statistics import fmean
from types import SimpleNamespace

from casewright.checks.check import LineGrade
from casewright.dataset.case import Case
from casewright.dataset.store.history import Note
from casewright.files.authors import Author
from casewright.review.calibration import corrected_rate
from casewright.review.queues import QUEUES
from casewright.runs.records import Grading
from casewright.runs.results import Result, Results

TRIALS, SENT, CHECK_PASSES, LINE_HOLDS = 120, 40, 0.85, 0.85
TRUTH = CHECK_PASSES * LINE_HOLDS**2
SETTINGS = {
    "every line graded": {},
    "stops at a first fail": {"stops": True},
    "and leaves 2% of lines blank": {"stops": True, "blank": (0.02, 0.02)},
    "and leaves 15% of failing lines blank": {"stops": True, "blank": (0.15, 0)},
    "the judge errs on 30% of replies": {"stops": True, "errors": 0.3},
    "no judge": {"stops": True, "errors": 1},
}


def grading(grader, passes):
    lines = {line: LineGrade.of(None if passed else "no") for line, passed in passes.items()}
    return Grading(attempt="", fingerprint="", grader=grader, lines=lines)


def simulated(chance, cases, *, stops=False, blank=(0, 0), errors=0):
    """A case has a check and two lines, and the judge is lenient. `blank` is for a failing line, and a sound one."""
    run = SimpleNamespace(header=SimpleNamespace(id=chance.random()))
    truths = {case: {line: chance.random() < LINE_HOLDS for line in ("r1", "r2")} for case in cases}

    def trial(case, gradings, note=None):
        return Result(case, 1, case.id, 0, "", None, False, False, None, None, None, gradings, note)

    trials = {}
    for name, case in cases.items():
        gradings = {"checks": grading("checks", dict.fromkeys(case.numbered_checks, chance.random() < CHECK_PASSES))}
        if chance.random() >= errors:
            said = {line: chance.random() < (0.95 if holds else 0.4) for line, holds in truths[name].items()}
            gradings["judge"] = grading("judge", said)
        trials[name] = trial(case, gradings)
    for one in QUEUES["random"].trials(Results(run, cases, list(trials.values())))[:SENT]:
        marks = {}
        for line, holds in truths[one.case.id].items():
            if chance.random() >= blank[holds] and not (stops and "fail" in marks.values()):
                marks[line] = "pass" if holds else "fail"
        note = Note(type="note", at="", kind="graded", caseRev=1, text="", by=Author(), rubric=marks, queue="random")
        trials[one.case.id] = trial(one.case, one.gradings, note if marks else None)
    return corrected_rate(Results(run, cases, list(trials.values())))


def estimates(setting, repeats):
    rubric = [{"id": line, "text": line} for line in ("r1", "r2")]
    fields = {"rev": 1, "status": "active", "input": "q", "rubric": rubric, "checks": [{"type": "json"}]}
    cases = {f"c{n}": Case.model_validate({"id": f"c{n}", **fields}) for n in range(TRIALS)}
    chance = random.Random(2026)
    return [one for _ in range(repeats) if (one := simulated(chance, cases, **SETTINGS[setting]))]


def coverage(found):
    return fmean(one.interval[0] <= TRUTH <= one.interval[1] for one in found)


def main():
    print("| The expert | Covers | Bias, in points | Grades that count |\n|---|---|---|---|")
    for setting in SETTINGS:
        if found := estimates(setting, 1000):
            bias = fmean(one.pass_rate for one in found if one.pass_rate is not None) - TRUTH
            print(f"| {setting} | {coverage(found):.1%} | {bias * 100:+.1f} | {fmean(o.graded for o in found):.0f} |")
        else:
            print(f"| {setting} | There is no corrected rate. | | |")
