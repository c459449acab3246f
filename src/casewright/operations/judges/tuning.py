"""Improving a judge's instructions."""

from collections.abc import Iterator
from typing import Annotated

from casewright.base.errors import UnfinishedError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line, percent
from casewright.judges.splits import Accuracy
from casewright.judges.tuning import JudgeTuning, TuningRound
from casewright.operations.answers import Answer, Passage, Status, Table, decided, strong
from casewright.operations.arguments import DryRun, RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.runs.verdicts import results_of
from casewright.operations.spending import Limits, likely


@operation("judge tune")
def tune(
    here: Context,
    judge: Annotated[str, Flag(offers="named judges")],
    *runs: Annotated[RunName, Flag(least=1)],
    rewriter: Annotated[str | None, Flag("Proposes the edits. [default: the judge's target]", offers="targets")] = None,
    rounds: Annotated[int, Flag("How many edits to try.", "N", least=1)] = 3,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[None]:
    """Improve a judge's instructions against people's grades of some runs, and measure it on grades held back.

    The grades that it uses no longer count towards a corrected pass rate.
    """
    graded = [results_of(here, run) for run in dict.fromkeys(runs)]
    tuning = JudgeTuning(here.project, judge, graded, limits.call_options(here))
    rewriter = rewriter and here.settings.target_name(rewriter)
    if drawn := tuning.drawn_grades:
        taken = counted(drawn, "random grade")
        here.warn(f"Tuning takes {taken} out of the corrected pass rate for good, even if no edit is kept.")
    if dry_run:
        return likely(tuning.likely_calls(rewriter, rounds), tuning.most_calls(rounds))
    done: list[TuningRound] = []
    unseen: dict[str, Accuracy] = {}
    try:
        for one in tuning.rounds(rewriter, rounds):
            done.append(one)
            here.show([f"Round {len(done)}: {one_line(one.hypothesis, 200)}", decided(one.decision, one.reason)])
        unseen = tuning.unseen()
    except UnfinishedError as error:
        here.warn(str(error))
    data = {
        "judge": judge,
        "changed": tuning.best != tuning.first,
        "cases": {name: len(part.weights) for name, part in tuning.parts.items()},
        "rounds": [{"hypothesis": one.hypothesis, "decision": one.decision, "reason": one.reason} for one in done],
        "unseen": {when: one.to_json() for when, one in unseen.items()} or None,
    }
    text = [*([] if done or not unseen else ["The judge makes no mistake on train."]), *_describe(tuning, unseen)]
    if tuning.best == tuning.first:
        text.append("The instructions are unchanged.")
    else:
        regrade = f"`casewright runs regrade {runs[0]} --judge {judge}`"
        text.append(f"Wrote {here.project.relative(tuning.file)}. {regrade} applies it.")
    return Answer(None, data, text, Status.DONE if unseen else Status.UNFINISHED)


def _describe(tuning: JudgeTuning, unseen: dict[str, Accuracy]) -> Iterator[Passage]:
    if unseen:
        cases = counted(len(tuning.parts["unseen"].weights), "case")
        yield strong(f"\nOn {cases} that no tuning sees, with 95% intervals for cases like them:")
        rows = [
            [when, one.true_pass, one.true_fail, "n/a" if one.balanced is None else percent(one.balanced), one.errors]
            for when, one in unseen.items()
        ]
        yield Table(["", "true passes", "true fails", "balanced", "no verdict"], rows)
