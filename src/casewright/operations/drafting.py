"""Finding what lacks cases, and what drafting them will cost."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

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
from casewright.drafting.lacking import Wanted, named_instructions, uncovered_sections, untested_instructions
from casewright.drafting.proof import PAIRS_NEEDED
from casewright.drafting.proposal import FOLDER, Proposal
from casewright.drafting.writing import ASKED_FOR_EACH, ROUNDS, Drafting
from casewright.engine.plans.plan import RunOptions, plan_cases
from casewright.files.storage.files import write_atomic
from casewright.grids.forecast import model_calls
from casewright.mutation.coverage.report import Coverage
from casewright.mutation.coverage.skills import has_own_cases, skill_subject
from casewright.mutation.coverage.stored import stored_coverage
from casewright.mutation.variants import Subject
from casewright.operations.answers import Answer
from casewright.operations.context import Context
from casewright.operations.embeddings import find_embedder, warn_without
from casewright.operations.spending import forecast_of
from casewright.runs.origins import FromFile
from casewright.settings import NO_JUDGE
from casewright.skills.case_sets import evals_of
from casewright.skills.measuring.runtime import RuntimeOptions
from casewright.skills.skill import FILE, Skill
from casewright.sources.anchors import Anchor
from casewright.sources.instructions import Instruction
from casewright.sources.source import Source

DRAFT_LENGTH = 400
"""In characters, for the forecast."""
MOST_GAPS, MOST_REQUESTS = 10, 200
UNSHARED = "traffic"
"""A folder of proposals that git ignores, so that only what a person has accepted is ever committed."""


def plan_drafting(
    here: Context,
    file: Path | None,
    wanted: Wanted,
    model: str,
    count: int,
    labels: Mapping[str, Any],
    out: Path | None,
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
    file = file / FILE if file and (file / FILE).is_file() else file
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
        sections = (sources_of(here.dataset).section(source.file, Anchor(heading=one)) for one in wanted.heading)
        return job(list(map(Brief.for_section, {one.sha256: one for one in sections}.values())))
    measured = stored_coverage(here.project, here.project.root / source.file)
    if is_prompt or measured or Path(source.file).name == FILE:
        job = partial(job, labels=_within_filters(labels, measured.flags if measured else {}))
        return _for_prompt(here, job, source, wanted, measured, model)
    here.warn(f"{source.file} is read as a policy. If it is a prompt, add --target, and each draft is proven.")
    return job(list(map(Brief.for_section, uncovered_sections(here.dataset, source))))


def _proposal(here: Context, path: Path) -> Proposal:
    if path.suffix != ".json" or here.project.relative(path.resolve()).partition("/")[0] in OWN_FOLDERS:
        raise UsageError("cannot hold the drafts", place=path, remedy=f"Name a .json file, such as one in {FOLDER}/.")
    return Proposal(here.dataset, path)


def _instructions(here: Context, source: Source, wanted: Wanted, measured: Coverage | None) -> list[Instruction]:
    if named := named_instructions(source, wanted.line, wanted.instruction):
        return named
    untested = untested_instructions(here.dataset, source)
    if not measured:
        return untested
    unguarded = measured.that_are("unguarded")
    if undecided := len(measured.that_are("undecided")):
        here.warn(f"Leaving out {counted(undecided, 'instruction')} that `prompt coverage` has yet to decide.")
    if repeated := sum(one.is_backed_up for one in unguarded):
        here.warn(f"Leaving out {counted(repeated, 'instruction')} that another repeats: no case can need it alone.")
    words = {one_line(one.instruction.text) for one in unguarded if not one.is_backed_up}
    return [one for one in untested if one_line(one.text) in words]


def _for_prompt(
    here: Context, job: Callable[..., Drafting], source: Source, wanted: Wanted, measured: Coverage | None, model: str
) -> Drafting:
    """The drafts are tried as `prompt coverage` would try them, with its last target and judge."""
    flags, path, settings = measured.flags if measured else {}, here.project.root / source.file, here.settings
    target = settings.target_name(wanted.target or flags.get("target"))
    judge = wanted.judge or flags.get("judge") or settings.defaults.judge or model
    if judge == NO_JUDGE and judge not in settings.targets:
        raise UsageError("a draft's rubric needs a judge", remedy="Name one with --judge.")
    is_installed = has_own_cases(path)

    def subject_of(cases: Sequence[Case]) -> AbstractContextManager[Subject]:
        if is_installed:
            return skill_subject(here.project, Skill(path), RuntimeOptions(target, wanted.trust, judge), cases)
        options = RunOptions(prompt=path, judge=judge)
        plan = plan_cases(here.project, cases, target, options, FromFile(file=source.file), CallOptions())
        return nullcontext(replace(Subject.of_plan(plan), are_drafts=True))

    chosen = _instructions(here, source, wanted, measured)
    briefs = [Brief.for_instruction(source, one, is_template=not is_installed) for one in chosen]
    words = [
        "prompt",
        "coverage",
        (path.relative_to(here.directory) if path.is_relative_to(here.directory) else path).as_posix(),
    ]
    words += ["--target", target, "--judge", judge, *["--trust"] * wanted.trust]
    words += ["--user", flags["user"]] if "user" in flags else []
    for name in ("class_", "tag"):
        words += (word for value in flags.get(name, ()) for word in (f"--{name.rstrip('_')}", value))
    drafting = job(briefs, subject_of=subject_of, measuring=shlex.join(["casewright", *words]))
    if is_installed:
        drafting.known += [one.case.asked for one in evals_of(Skill(path)) if one.case]
    if briefs:
        with subject_of([_example(briefs[0])]) as subject:
            drafting.calls_in_a_trial = subject.calls()
    return drafting


def _within_filters(labels: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """So that the next coverage, with the same filters, counts what is accepted."""
    classes = [one for one in flags.get("class_", ()) if one != "unclassified"]
    tags = [one for one in flags.get("tag", ()) if one != "untagged"]
    given = {**labels, "tags": list(dict.fromkeys([*labels["tags"], *tags[:1]]))}
    return {"class": classes[0]} | given if classes else given


def _example(brief: Brief) -> Case:
    """Stands for the drafts that are yet to be written."""
    fields = {"input": "A request.", "rubric": ["It answers."], "vars": dict.fromkeys(brief.variables, "A value.")}
    return standalone_case("draft", fields, "the draft")


def _gaps(here: Context, mask: Mask, background: str) -> Iterator[Brief]:
    from casewright.traces.cases.requests import COMPARED, asked_by_cases, gaps_between, requests_of
    from casewright.traces.reading.search import find_traces

    found, embedder = find_traces(here.project, progress=here.steps("Indexing traces")), find_embedder(here)
    rows = requests_of(found, "random", COMPARED, here.steps("Reading traces"), here.warn)
    asked = {f"{row.batch}/{row.name}": request for row, request in rows}
    gaps, too_small = gaps_between(asked, asked_by_cases(here.dataset), embedder, here.steps("Embedding")), 0
    if not embedder:
        warn_without(here, "words were compared, and about half of such gaps are false alarms")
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
    requests = [one.question(job.count * ASKED_FOR_EACH, job.tallies[one].taken, 1).request() for one in briefs]
    length = job.count * ASKED_FOR_EACH * DRAFT_LENGTH
    calls = model_calls(job.proposal.dataset.project, job.model, requests, reply_length=length)
    most, more = len(briefs) * ROUNDS * TIMES_ASKED, ""
    if job.subject_of and briefs:
        pair = job.calls_in_a_trial * 2
        calls += pair * (sum(map(job.wanted, briefs)) * PAIRS_NEEDED[0])
        most += len(briefs) * ROUNDS * job.count * ASKED_FOR_EACH * PAIRS_NEEDED[-1] * pair.total
        more = f"about {most:,} if every round is needed. Only --max-calls is a limit"
    least = calls.total
    said = f"This would make {counted(least, 'call')} if every draft is kept, and {more or f'at most {most:,}'}."
    answer = forecast_of(said, calls, {"calls": most, "least": least, "subjects": [one.about for one in briefs]}, most)
    return Answer(None, answer.data, [*answer.text, *(f"  {one.about}" for one in briefs)])
