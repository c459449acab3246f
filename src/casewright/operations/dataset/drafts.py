"""Having a model write cases for what the dataset does not test."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.drafting.lacking import Wanted
from casewright.operations.answers import Answer, Line, Passage, Status
from casewright.operations.arguments import DryRun
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.spending import Limits

if TYPE_CHECKING:
    from casewright.drafting.writing import Drafting


@operation("dataset draft")
def draft(
    here: Context,
    file: Path | None = None,
    *,
    with_: Annotated[str | None, Flag("The model that writes them.", "MODEL", offers="targets")] = None,
    wanted: Wanted = Wanted(),
    count: Annotated[int, Flag("Drafts for each instruction, section or gap.", "N", least=1, most=20)] = 2,
    class_: Annotated[str | None, Flag("The class of every draft.", "NAME")] = None,
    tag: Annotated[Sequence[str], Flag("A tag for every draft.", "TAG")] = (),
    out: Annotated[Path | None, Flag("[default: proposals/NAME-drafts.json]", "FILE", names="-o --out")] = None,
    limits: Limits = Limits(),
    dry_run: DryRun = False,
) -> Answer[Path | None]:
    """Have a model draft cases for a prompt's unguarded instructions, a policy's uncovered sections or the traffic.

    A draft for an instruction is kept only if it passes with the instruction and fails without it. Nothing joins the
    dataset until you accept it. Repeat the command to resume it.
    """
    # No other verb of the dataset needs the engine.
    from casewright.drafting.novelty import Novelty
    from casewright.operations.dataset.review import decisions, how_to_review
    from casewright.operations.decisions import ask_about
    from casewright.operations.drafting import forecast, plan_drafting
    from casewright.operations.embeddings import find_embedder

    call_options, model = limits.call_options(here), here.settings.target_name(with_, "--with")
    labels = {"tags": list(tag)} | ({"class": class_} if class_ else {})
    job = plan_drafting(here, file, wanted, model, count, labels, out, dry_run=dry_run)
    if dry_run:
        return forecast(job)
    if job.briefs:
        embedder = find_embedder(here, offer=False)
        job.run(Novelty(job.known, embedder, here.settings.embeddings.same_meaning), call_options)
    text, path = list(_describe(job)), job.proposal.path
    drafts = job.proposal.waiting()
    is_unfinished = any(one["unfinished"] for one in _subjects(job))
    data = {
        "proposal": str(path) if drafts else None,
        "drafts": [one.id for one in drafts],
        "subjects": list(_subjects(job)),
        "calls": call_options.budget.calls,
    }
    if is_unfinished:
        text.append(f"Repeat the command{', without --no-cache,' * limits.no_cache} to go on from here.")
    elif drafts and here.is_interactive and not here.as_json:
        here.show(text)
        ask_about(here, decisions(here, [job.proposal]))
        text, drafts = [], job.proposal.waiting()
    text += [how_to_review(here, path, len(drafts))] if drafts else []
    if data["drafts"] and job.measuring:
        text.append(f"Accepted drafts need a judge. To measure with them: {job.measuring}")
    status = Status.UNFINISHED if is_unfinished else Status.NO if job.briefs and not data["drafts"] else Status.DONE
    return Answer(path if drafts else None, data, text, status)


def _subjects(job: "Drafting") -> Iterator[dict[str, Any]]:
    for brief, tally in job.tallies.items():
        yield {
            "subject": brief.about,
            "line": brief.instruction and brief.instruction.line,
            "drafts": tally.waiting,
            "proven": bool(brief.instruction and tally.waiting),
            "dropped": dict(tally.dropped),
            "unfinished": tally.unfinished if job.wanted(brief) else None,
        }


def _describe(job: "Drafting") -> Iterator[Passage]:
    if not job.briefs:
        yield "Nothing lacks cases, so nothing was drafted."
    for one in _subjects(job):
        kept = counted(one["drafts"], "proven draft" if one["proven"] else "draft")
        yield Line(f"{kept} for {one['subject']}", "good" if one["drafts"] else "caution")
        yield from (f"  Dropped {number:,}: {why}." for why, number in one["dropped"].items())
        if one["unfinished"]:
            yield Line(f"  Unfinished: {one['unfinished']}", "bad")
        elif not one["drafts"] and set(one["dropped"]) - {"is like another"} == {"passes without the instruction"}:
            yield "  The target may not need this instruction."
