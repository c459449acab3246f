"""Which instructions of a prompt or a skill the cases guard."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line, percent
from casewright.dataset.samples.filters import Filters
from casewright.engine.plans.plan import TARGET_HELP, RunOptions, plan_cases
from casewright.files.storage.files import read_text
from casewright.mutation.coverage.job import CoverageJob
from casewright.mutation.coverage.report import UNGUARDED, Coverage, Covered
from casewright.mutation.coverage.search import State
from casewright.mutation.coverage.skills import has_own_cases, skill_subject
from casewright.mutation.seen_cases import without_hidden
from casewright.mutation.variants import Subject
from casewright.operations.answers import Answer, Line, Passage, Status, Tone, some, strong
from casewright.operations.arguments import DryRun, JudgeName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.selection import SamplingFlags, selected
from casewright.operations.spending import Limits, forecast_of
from casewright.runs.origins import FromDataset
from casewright.skills.measuring.runtime import RuntimeOptions
from casewright.skills.skill import FILE, Skill

MARKS: dict[State, tuple[str, Tone]] = {
    "guarded": ("✓", "good"),
    "unguarded": ("✗", "bad"),
    "undecided": ("?", "caution"),
}
MAX_GUARDS_LISTED = 3


@dataclass(frozen=True)
class CoverageOptions:
    """What is tried

    For example: --target small --judge large --with large
    """

    target: Annotated[str | None, Flag(TARGET_HELP, "NAME", offers="targets")] = None
    judge: JudgeName | None = None
    user: Annotated[str | None, Flag("The target that plays simulated users.", "NAME", offers="targets")] = None
    with_: Annotated[str | None, Flag("Writes unguarded instructions' opposites.", "MODEL", offers="targets")] = None


@operation("prompt coverage")
def coverage(
    here: Context,
    file: Path,
    *,
    min: Annotated[float | None, Flag("Exit with 1 if a smaller share is guarded.", "SHARE", least=0, most=1)] = None,
    thorough: Annotated[bool, Flag("Also try each unguarded instruction alone, on every case.")] = False,
    trust: Annotated[bool, Flag("Allow a skill's own programs to be run.")] = False,
    dry_run: DryRun = False,
    options: CoverageOptions = CoverageOptions(),
    limits: Limits = Limits(),
    filters: Filters = Filters(),
    drawing: SamplingFlags = SamplingFlags(),
) -> Answer[Coverage | None]:
    """Take away each instruction of a prompt or a skill, and see whether any case gets worse.

    For example: casewright prompt coverage system.md --target small --min 0.8

    After an edit, only what changed is tried again. --no-cache starts afresh.
    """
    file = file / FILE if (file / FILE).is_file() else file
    text, name, flags = read_text(file), here.project.relative(file), _given(options, filters, drawing)
    with _subject(here, file, options, filters, drawing, trust=trust) as whole:
        subject = _gradable(here, whole)
        graded = {case.id for case in subject.cases}
        left_out = [case for case in whole.cases if case.id not in graded]
        job = CoverageJob(
            subject,
            name,
            text,
            opposer=options.with_,
            thorough=thorough,
            afresh=limits.no_cache,
            flags=flags,
            left_out=left_out,
        )
        if dry_run:
            return _forecast(job, subject)
        found = job.carry_out(call_options := limits.call_options(here))
    calls = call_options.budget.calls
    return Answer(found, found.to_json() | {"calls": calls}, describe(found, calls), _status(here, found, min))


def _given(*groups: CoverageOptions | Filters | SamplingFlags) -> dict[str, Any]:
    values = ((one, getattr(group, one.name)) for group in groups for one in fields(group))
    return {one.name: value for one, value in values if value != one.default}


def _subject(
    here: Context, file: Path, options: CoverageOptions, filters: Filters, drawing: SamplingFlags, *, trust: bool
) -> AbstractContextManager[Subject]:
    if has_own_cases(file):
        if options.user or _given(filters, drawing):
            raise UsageError(
                "is measured on its own cases", place=file, remedy="Leave out the flags that choose cases."
            )
        return skill_subject(here.project, Skill(file), RuntimeOptions(options.target, trust, options.judge))
    sample = selected(here, filters, drawing)
    cases = without_hidden(here.project, sample.cases(here.dataset), here.warn)
    run = RunOptions(options.target, file, judge=options.judge, user=options.user)
    plan = plan_cases(here.project, cases, options.target, run, FromDataset.of(sample), Limits().call_options(here))
    for warning in sample.warnings:
        here.warn(warning)
    return nullcontext(Subject.of_plan(plan))


def _gradable(here: Context, subject: Subject) -> Subject:
    cases = [case for case in subject.cases if (subject.header.judge if case.rubric else case.numbered_checks)]
    remedy = "A case needs checks, or rubric lines and a judge (--judge NAME)."
    if not cases:
        raise UsageError("no case can be graded without a person", remedy=remedy)
    if left_out := len(subject.cases) - len(cases):
        here.warn(f"Leaving out {counted(left_out, 'case')} that only a person could grade. {remedy}")
    return replace(subject, cases=cases)


def _forecast(job: CoverageJob, subject: Subject) -> Answer[None]:
    likely = subject.calls().scaled_to(job.forecast())
    calls, size, cases = likely.total, len(job.instructions), len(subject.cases)
    data = {"instructions": size, "cases": cases, "calls": calls, "most_calls": None}
    said = f"roughly {counted(calls, 'call')}" if calls else "no call, since nothing has changed"
    told = f"For {counted(size, 'instruction')} and {counted(cases, 'case')}, this would make {said}."
    answer = forecast_of(told, likely, data)
    more = (
        "That is an estimate, and only --max-calls is a limit. Unsteady cases, or an edit that changes what the cases "
        "need, can multiply it."
    )
    return Answer(None, answer.data, [*answer.text, more]) if calls else answer


def _status(here: Context, found: Coverage, least: float | None) -> Status:
    if found.measurement.stopped:
        return Status.UNFINISHED
    if least is None or found.share >= least:
        return Status.DONE
    here.warn(f"{percent(found.share)} of the instructions are guarded, which is below --min {least:g}.")
    at_best = (len(found.instructions) - len(found.that_are("unguarded"))) / len(found.instructions)
    return Status.INCONCLUSIVE if at_best >= least else Status.NO


def describe(found: Coverage, calls: int) -> Iterator[Passage]:
    yield from _gutter(found)
    measured, size = found.measurement, len(found.instructions)
    counts = ", ".join(f"{mark} {len(found.that_are(state)):,} {state}" for state, (mark, _) in MARKS.items())
    yield strong(f"\n{percent(found.share)} of {counted(size, 'instruction')} guarded: {counts}")
    spent = counted(calls, "call") if calls or measured.stopped else f"no call: as measured on {measured.at[:10]}"
    yield f"{counted(measured.cases, 'case')}, {spent}."
    if found.that_are("unguarded"):
        yield f"✗ means: {UNGUARDED}"
        yield f"Unguarded instructions cost about {counted(found.unguarded_tokens, 'token')} in every call."
    kinds = {
        "Cases that guard nothing": measured.idle,
        "Cases that fail already, and so cannot get worse": measured.failing,
        "Flaky cases, which show only a large change": measured.flaky,
        "Cases that fail only some of the time without what they need, so more trials were made": measured.wavering,
        "Cases that may guard more than is shown": measured.untraced,
        "Cases without an outcome": measured.void,
    }
    yield from (f"{title} ({len(cases):,}): {some(cases)}" for title, cases in kinds.items() if cases)
    if len(measured.idle) == measured.cases:
        yield Line(
            "Every case passes without any instruction. Does the target use the prompt that it is sent?", "caution"
        )
    if len(measured.failing) == measured.cases:
        yield Line(f"No case passes. See why with `casewright run --prompt {found.file}`.", "caution")
    if measured.stopped:
        yield Line(f"Unfinished: {measured.stopped}. To go on, repeat the command, without --no-cache.", "caution")
    elif any(one.untried for one in found.instructions):
        yield "To try the cases that were left out, repeat the command with --judge NAME."
    elif found.that_are("unguarded"):
        yield f"Draft cases for the unguarded ones with `casewright dataset draft {found.file} --with MODEL`."


def _gutter(found: Coverage) -> Iterator[Passage]:
    """A line with several instructions is broken, so that each has its own mark."""
    by_line = defaultdict[int, list[Covered]](list)
    for one in found.instructions:
        for number in range(one.instruction.line, one.instruction.last_line + 1):
            by_line[number].append(one)
    lines, offset = found.text.rstrip().split("\n"), 0
    width = len(str(len(lines)))
    for number, line in enumerate(lines, 1):
        if not by_line[number]:
            yield f"{number:>{width}}   │ {line}".rstrip()
        cuts = [0, *(one.instruction.start - offset for one in by_line[number][1:]), len(line)]
        for at, one in enumerate(by_line[number]):
            mark, tone = MARKS[one.state]
            note = _note(one) if number == one.instruction.last_line else ""
            yield Line(f"{'' if at else number:>{width}} {mark} │ {line[cuts[at] : cuts[at + 1]].rstrip()}{note}", tone)
        offset += len(line) + 1


def _note(one: Covered) -> str:
    rest = len(one.cases[MAX_GUARDS_LISTED:])
    note = ", ".join(one.cases[:MAX_GUARDS_LISTED]) + f" and {rest:,} more" * bool(rest) or one.remark
    if one.opposite and not one.is_backed_up:
        note += f" (tried: {one_line(one.opposite.text, 60)})"
    return f"  ← {note}" if note else ""
