"""How often the corrected rate covers the truth, when an expert leaves blanks and stops at a first fail."""

import random
from dataclasses import replace
from itertools import product
from statistics import fmean
from types import SimpleNamespace

from casewright.checks.check import LineGrade
from casewright.dataset.case import Case
from casewright.dataset.store.history import Note
from casewright.files.authors import Author
from casewright.review.calibration import corrected_rate
from casewright.review.queues import QUEUES
from casewright.runs.results import Result, Results
from casewright.runs.rows import Grading

TRIALS, SENT, CHECK_PASSES, LINE_HOLDS = 120, 40, 0.85, 0.85
TRUTH = CHECK_PASSES * LINE_HOLDS**2
SETTINGS = {
    "every line graded": {},
    "stops at a first fail": {"stops": True},
    "and leaves 2% of lines blank": {"stops": True, "blank": (0.02, 0.02)},
    "and leaves 15% of failing lines blank": {"stops": True, "blank": (0.15, 0)},
    "the judge errs on 30% of replies": {"stops": True, "errors": 0.3},
    "three trials of a case, with identical replies": {"stops": True, "trials": 3},
    "no judge": {"stops": True, "errors": 1},
}


def grading(grader, passes):
    lines = {line: LineGrade.of(None if passed else "no") for line, passed in passes.items()}
    return Grading(attempt="", fingerprint="", grader=grader, lines=lines)


def simulated(chance, cases, *, stops=False, blank=(0, 0), errors=0, trials=1):
    """A case has a check and two lines, and the judge is lenient, and may differ on identical replies.

    `blank` is for a failing line, and a sound one.
    """
    run = SimpleNamespace(header=SimpleNamespace(id=chance.random()))
    cases = dict(list(cases.items())[: TRIALS // trials])
    most = 1 if trials == 1 else 2  # Of different replies to a case.
    replies = [f"{name}/{number}" for name in cases for number in range(most)]
    truths = {reply: {line: chance.random() < LINE_HOLDS for line in ("r1", "r2")} for reply in replies}
    checked, made = {}, []
    for (name, case), number in product(cases.items(), range(1, trials + 1)):
        reply = f"{name}/{chance.randrange(most) if most > 1 else 0}"
        if reply not in checked:
            checked[reply] = chance.random() < CHECK_PASSES
        gradings = {"checks": grading("checks", dict.fromkeys(case.numbered_checks, checked[reply]))}
        if chance.random() >= errors:
            said = {line: chance.random() < (0.95 if holds else 0.4) for line, holds in truths[reply].items()}
            gradings["judge"] = grading("judge", said)
        unknown = "", None, False, False, None, None, None
        made.append(Result(case, number, f"{name}-{number}", 0, *unknown, gradings, reply_hash=reply))
    notes = {}
    for one in QUEUES["random"].waiting(Results(run, cases, made))[: SENT // most]:
        marks = {}
        for line, holds in truths[one.reply_hash].items():
            if chance.random() >= blank[holds] and not (stops and "fail" in marks.values()):
                marks[line] = "pass" if holds else "fail"
        note = Note(type="note", at="", kind="graded", caseRev=1, text="", by=Author(), rubric=marks, queue="random")
        notes[one.reply_key] = note if marks else None
    return corrected_rate(Results(run, cases, [replace(one, note=notes.get(one.reply_key)) for one in made]))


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
