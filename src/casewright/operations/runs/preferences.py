"""Choosing between two runs' replies, by a judge or by a person."""

from collections.abc import Iterator
from typing import Annotated, Any

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.files.authors import current_author
from casewright.grading.identity import judge_for
from casewright.grading.judge import work_of
from casewright.grading.pairwise import Winner
from casewright.grids.forecast import Calls
from casewright.judges.pairs import OrderedPair, PairwiseComparison
from casewright.judges.preferences import Preference, rate_json
from casewright.operations.answers import Answer, Line, Passage, Status, Table, strong
from casewright.operations.arguments import DryRun, RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.spending import Limits, exactly
from casewright.runs.records import open_run
from casewright.runs.results import input_of
from casewright.settings import NO_JUDGE

AFRESH = "Run both arms again, without --cache."
Chooser = Annotated[
    str | None, Flag("`none` gives only people's choices. [default: A's, or the project's]", "NAME", offers="judges")
]


def pairwise_comparison_of(here: Context, a: str, b: str) -> PairwiseComparison:
    return PairwiseComparison(open_run(here.project, a), open_run(here.project, b))


@operation("runs prefer")
def prefer(
    here: Context,
    a: Annotated[RunName, Flag(metavar="A")],
    b: Annotated[RunName, Flag(metavar="B")],
    *,
    judge: Chooser = None,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[None]:
    """Have a judge choose between two runs' replies to each case, in both orders.

    A verdict that changes with the order is a tie, and is also counted as a flip.
    """
    pairwise = pairwise_comparison_of(here, a, b)
    if pairwise.unpaired:
        here.warn(f"Left out {counted(pairwise.unpaired, 'trial')} without a reply to the same question on both sides.")
    people, data = Preference.of_people(pairwise), {"runs": [a, b], "pairs": len(pairwise.pairs)}
    if judge == NO_JUDGE and judge not in here.settings.targets:
        nothing = [f"Nobody has chosen yet. `casewright runs choose {a} {b}` shows the first pair."]
        told = _describe("People", pairwise, people) if people.decided else nothing
        return Answer(None, data | {"judge": None, "people": people.to_json()}, told)
    chosen, reused = judge_for(here.project, judge, pairwise.a.header.judge), _reused(pairwise)
    if reused and (limits.no_cache or not Preference.of_judge(pairwise, chosen.arm.fingerprint).decided):
        raise UsageError(f"{reused}, so there is no verdict", remedy=AFRESH)
    if dry_run:
        return exactly(Calls() if reused else pairwise.calls_to(chosen, afresh=limits.no_cache))
    try:
        if not reused:
            pairwise.put_to(chosen, limits.call_options(here))
    except UnfinishedError as error:
        here.warn(str(error))
    judged = Preference.of_judge(pairwise, chosen.arm.fingerprint)
    errors = sum(any(one.attempts in pairwise.faults for one in pair.orders) for pair in pairwise.pairs)
    pending, agreement = len(pairwise.pairs) - len(judged.decided) - errors, judged.agreement_with(people)
    text = list(_describe(f"The judge {chosen.name}", pairwise, judged, concludes=not reused))
    if reused:
        said = f"These are the stored verdicts. {reused}, so they may not hold for the target as it is now. {AFRESH}"
        text.append(Line(said, "caution"))
    if errors:
        why = next(iter(pairwise.faults.values()))
        text.append(Line(f"Not counted: {counted(errors, 'pair')} with a judge error, such as: {why}.", "caution"))
    if errors or pending:
        missing, advice = counted(errors + pending, "pair"), "" if reused else " Repeat the command to finish it."
        text.append(Line(f"Incomplete ({missing} to go).{advice}", "caution"))
    if people.decided:
        text += ["", *_describe("People", pairwise, people)]
    if agreement.total:
        text.append(f"The judge made {agreement} of their choices.")
    data |= {"judge": chosen.name, **judged.to_json(), "errors": errors, "pending": pending}
    data |= {"people": people.to_json(), "agreement": rate_json(agreement)}
    data |= {"cached": True, "interval": None} if reused else {"cached": False}
    return Answer(None, data, text, Status.UNFINISHED if errors or pending else Status.DONE)


def _reused(pairwise: PairwiseComparison) -> str:
    """A cached reply shows the target as it once was. No judge is paid to weigh one, and no winner is named."""
    for run in (pairwise.a, pairwise.b):
        if cached := sum(trial.cached for _, trial in run.trials()):
            return f"{run.name} took {counted(cached, 'reply', 'replies')} from the cache"
    return ""


def _describe(who: str, pairwise: PairwiseComparison, found: Preference, concludes: bool = True) -> Iterator[Passage]:
    a, b = pairwise.a.name, pairwise.b.name
    rates = {f"{a} wins": found.share("a"), f"{b} wins": found.share("b"), "ties": found.share("tie")}
    rates |= {"flips among the ties": found.flips} if any(one.sides[1:] for one in found.decided) else {}
    yield Table([who, "pairs", "share"], [[name, rate.hits, rate] for name, rate in rates.items()])
    if found.lead and concludes:
        lead, (low, high) = found.lead
        verdict = f"{b} is preferred" if low > 0 else f"{a} is preferred" if high < 0 else "No preference is shown"
        leader, lead, low, high = (b, lead, low, high) if lead >= 0 else (a, -lead, -high, -low)
        points = f"{lead * 100:.0f} points ({round(low * 100):+} to {round(high * 100):+})"
        yield strong(f"{verdict}: {leader} leads by {points}." if lead else f"{verdict}: they differ by {points}.")
        if found.first_won.total:
            longer = f", and the longer {found.longer_won}" if found.longer_won.total else ""
            yield f"The first reply won {found.first_won}{longer}."
        if found.flips.hits * 2 > found.flips.total:
            doubt = "Most verdicts changed with the order. Either the replies are alike, or this judge cannot choose."
            yield Line(doubt, "caution")


@operation("runs choose")
def choose(
    here: Context,
    a: Annotated[RunName, Flag(metavar="A")],
    b: Annotated[RunName, Flag(metavar="B")],
    *,
    winner: Annotated[Winner | None, Flag("Of the pair that was last shown.")] = None,
) -> Answer[None]:
    """Choose between two runs' replies yourself, blind. It shows the next pair, with its sides shuffled."""
    pairwise = pairwise_comparison_of(here, a, b)
    waiting = pairwise.blind(current_author(here.project.root).user)
    counts = f"`casewright runs prefer {a} {b}` has the counts."
    if winner and not waiting:
        raise UsageError("you have chosen in every pair", remedy=counts)
    if winner:
        choose_in_pair(pairwise, waiting.pop(0), winner)
    if not waiting:
        return Answer(None, {"waiting": 0}, [f"No pair is waiting. {counts}"])
    shown = _shown(pairwise, waiting[0])
    text = [part for name in ("input", "1", "2") for part in (strong(name), shown[name], "")]
    return Answer(None, shown | {"waiting": len(waiting)}, [*text, f"{counted(len(waiting), 'pair')} to go."])


def choose_in_pair(pairwise: PairwiseComparison, pair: OrderedPair, winner: Winner) -> None:
    """`runs choose`, for any pair, so that a choice can be made again."""
    pairwise.choose(pair, winner)


def _shown(pairwise: PairwiseComparison, pair: OrderedPair) -> dict[str, Any]:
    case, (first, second) = pairwise.shown(pair)
    return {"case": case.id, "input": input_of(case), "1": work_of(first), "2": work_of(second)}
