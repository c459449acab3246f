"""Finding what lacks cases, and what drafting them will cost."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casewright.base.errors import UsageError
from casewright.base.text import counted, one_line
from casewright.calls.options import CallOptions
from casewright.conversations.masks import Mask
from casewright.dataset.case import Case
from casewright.dataset.content import standalone_case
from casewright.dataset.store.outputs import OWN_FOLDERS
from casewright.dataset.store.sources import sources_of
from casewright.drafting.asking import TIMES_ASKED
from casewright.drafting.briefs import Brief
from casewright.drafting.common_words import in_common_words
from casewright.drafting.lacking import named_instructions, uncovered_sections, untested_instructions
from casewright.drafting.proof import PAIRS_NEEDED
from casewright.drafting.proposal import FOLDER, Proposal
from casewright.drafting.writing import ASKED_FOR_EACH, ROUNDS, Drafting
from casewright.engine.plans.plan import RunOptions, plan_cases
from casewright.files.storage.files import write_atomic
from casewright.mutation.variants import Subject
from casewright.operations.answers import Answer
from casewright.operations.context import Context
from casewright.runs.origins import FromFile
from casewright.sources.anchors import Anchor
from casewright.sources.source import Source

if TYPE_CHECKING:
    from casewright.operations.dataset.drafts import Wanted

MOST_GAPS, MOST_REQUESTS = 10, 200
UNSHARED = "traffic"
"""A folder of proposals that git ignores, so that only what a person has accepted is ever committed."""
SubjectOf = Callable[[Sequence[Case]], Subject]


def plan_drafting(
    here: Context,
    file: Path | None,
    wanted: "Wanted",
    model: str,
    count: int,
    labels: Mapping[str, Any],
    out: Path | None,
    call_options: CallOptions,
    *,
    dry_run: bool,
) -> Drafting:
    """Whatever can be refused is refused here, before the first call."""
    is_prompt = bool(wanted.line or wanted.instruction or wanted.target)
    if is_prompt + bool(wanted.heading) + wanted.traffic > 1:
        remedy = "Give --heading, or --traffic, or any of --line, --instruction and --target."
        raise UsageError("drafts are for a prompt, a policy or the traffic, and not for several", remedy=remedy)
    if not (file or wanted.traffic):
        raise UsageError("there is nothing to draft from", remedy="Name a prompt or a policy, or add --traffic.")
    source = sources_of(here.dataset).require(here.project.relative(file)) if file else None
    if source and (not source.require_text().strip() or "\0" in source.text):
        raise UsageError("holds no text", place=source.file, remedy="Name a prompt or a policy in text or Markdown.")
    folder = here.project.root / FOLDER
    usual = folder / UNSHARED / "drafts.json" if wanted.traffic or not file else folder / f"{file.stem}-drafts.json"
    job = partial(Drafting, _proposal(here, out or usual), model=model, count=count, labels=labels)
    if wanted.traffic or not source:
        mask = Mask(None, here.settings.traces.mask)
        named = Mask(here.project, here.settings.traces.mask, dry_run=dry_run)
        briefs = list(_gaps(here, named, source.text if source else ""))
        if briefs and not (out or dry_run):
            write_atomic(usual.parent / ".gitignore", "*\n")
        return job(briefs, mask=mask.whole)
    if wanted.heading:
        sections = (sources_of(here.dataset).section(source.file, Anchor(heading=one)) for one in wanted.heading)  # type: ignore[arg-type]
        return job(list(map(Brief.for_section, {one.sha256: one for one in sections}.values())))
    if is_prompt:
        briefs, subject_of = _instructions(here, source, wanted, model, call_options)
        return job(briefs, subject_of=subject_of)
    here.warn(f"{source.file} is read as a policy. If it is a prompt, add --target, and each draft is proven.")
    return job(list(map(Brief.for_section, uncovered_sections(here.dataset, source))))


def _proposal(here: Context, path: Path) -> Proposal:
    if path.suffix != ".json" or here.project.relative(path.resolve()).partition("/")[0] in OWN_FOLDERS:
        raise UsageError("cannot hold the drafts", place=path, remedy=f"Name a .json file, such as one in {FOLDER}/.")
    return Proposal(here.dataset, path)


def _instructions(
    here: Context, source: Source, wanted: "Wanted", model: str, call_options: CallOptions
) -> tuple[list[Brief], SubjectOf]:
    def subject_of(cases: Sequence[Case]) -> Subject:
        judge = wanted.judge or here.settings.defaults.judge or model
        options = RunOptions(prompt=here.project.root / source.file, judge=judge)
        plan = plan_cases(here.project, cases, wanted.target, options, FromFile(file=source.file), call_options)
        if not plan.header.judge:
            raise UsageError("a draft's rubric needs a judge", remedy="Name one with --judge.")
        return Subject.of_plan(plan)

    prompt = source.require_text()
    chosen = named_instructions(source, wanted.line, wanted.instruction) or untested_instructions(here.dataset, source)
    briefs = [Brief.for_instruction(source, prompt, one, is_template=True) for one in chosen]
    if briefs:
        subject_of([_example(briefs[0])])
    return briefs, subject_of


def _example(brief: Brief) -> Case:
    """Stands for the drafts that are yet to be written."""
    fields = {"input": "A request.", "rubric": ["It answers."], "vars": dict.fromkeys(brief.variables, "A value.")}
    return standalone_case("draft", fields, "the draft")


def _gaps(here: Context, mask: Mask, background: str) -> Iterator[Brief]:
    from casewright.operations.traces.cases import coverage

    gaps, too_small = coverage(here).value, 0
    if gaps[MOST_GAPS:]:
        here.warn(f"Drafting for the worst {MOST_GAPS} of {len(gaps):,} gaps.")
    for gap in gaps[:MOST_GAPS]:
        if requests := in_common_words(mask.whole(list(gap.requests[:MOST_REQUESTS]))):
            yield Brief.for_traffic(f"traffic like “{one_line(requests[0], 60)}”", requests, background)
        else:
            too_small += 1
    if too_small:
        here.warn(f"Left out {counted(too_small, 'gap')} whose requests share too few words to hide who wrote them.")


def forecast(job: Drafting) -> Answer[Path | None]:
    briefs = list(filter(job.wanted, job.briefs))
    least, most, more = len(briefs), len(briefs) * ROUNDS * TIMES_ASKED, ""
    if job.subject_of and briefs:
        pair = 2 * job.subject_of([_example(briefs[0])]).estimate().calls
        least += sum(map(job.wanted, briefs)) * PAIRS_NEEDED[0] * pair
        most += len(briefs) * ROUNDS * job.count * ASKED_FOR_EACH * PAIRS_NEEDED[-1] * pair
        more = " Tools and later turns add more; --max-calls limits them."
    data = {"dry_run": True, "calls": most, "least": least, "subjects": [one.about for one in briefs]}
    said = f"This would make {counted(least, 'call')} if every draft is kept, and at most {most:,}.{more}"
    return Answer(None, data, [said, *(f"  {one.about}" for one in briefs)])
