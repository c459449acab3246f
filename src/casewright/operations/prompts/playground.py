"""Trying an edit on a few cases or in a conversation, and sending it to the gate."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line, slug
from casewright.conversations.conversation import transcript
from casewright.dataset.case import Case
from casewright.dataset.exchange.rows import derive_id
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.samples.filters import Filters
from casewright.files.storage.files import as_if_read, read_text, rewrite
from casewright.mutation.playground.edits import CARRIED, CLASH, StoredEdit
from casewright.mutation.playground.keeping import Criteria
from casewright.mutation.playground.playground import MOST_PINNED, Playground, PlaygroundOptions
from casewright.mutation.playground.skills import SkillPlayground
from casewright.mutation.playground.talk import Talk
from casewright.mutation.playground.trials import Comparison, Reply
from casewright.mutation.seen_cases import record_as_seen
from casewright.operations.answers import Answer, Line, Passage, Status, Tone, strong
from casewright.operations.arguments import DryRun
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.imports import apply_new
from casewright.operations.prompts.forecast import likely_calls
from casewright.operations.prompts.history import estimate
from casewright.operations.prompts.loop import try_
from casewright.operations.spending import Limits, exactly, forecast_of
from casewright.prompts.suites.folder import SuiteFolder, prompt_hash, workdir_folder
from casewright.prompts.suites.plan import SuiteOptions, SuitePlan, plan_suite, refuse_template
from casewright.prompts.suites.registry import BASELINE_TRIALS
from casewright.prompts.suites.seen_cases import seen_note
from casewright.prompts.tuning import rounds
from casewright.skills.skill import FILE as SKILL_FILE
from casewright.targets.prompts import placeholders

TAG = "playground"
TONES: dict[str | None, Tone] = {"passed": "good", "failed": "bad"}

Prompt = Annotated[str, Flag("A prompt's file, a SKILL.md or a suite.", "PROMPT")]
EditFile = Annotated[Path | None, Flag("The edited prompt. [default: the playground's edit]", "FILE")]
EditText = Annotated[str | None, Flag("The edited prompt itself, in place of --edit.")]


def playground_at(here: Context, prompt: str, options: PlaygroundOptions, filters: Filters) -> Playground:
    suite = workdir_folder(here.project, prompt, here.directory)
    path = suite if suite.is_dir() else here.path(prompt)
    path = path / SKILL_FILE if (path / SKILL_FILE).is_file() else path
    if not path.exists() and StoredEdit(here.project, here.project.relative(path)).edit.text is not None:
        raise UsageError("is gone, but its edit is kept", place=path, remedy="Make the file again, even empty.")
    opened = Playground(here.dataset, path, options, filters, here.warn)
    is_skill = path.name == SKILL_FILE and not opened.workdir
    return SkillPlayground(here.dataset, path, options, filters, here.warn) if is_skill else opened


def _opened(
    here: Context, prompt: str, edit: Path | None, text: str | None, options: PlaygroundOptions, filters: Filters
) -> tuple[Playground, str]:
    if edit and text is not None:
        raise UsageError("there are two edits", remedy="Give either --edit or --text.")
    playground = playground_at(here, prompt, options, filters)
    if (workdir := playground.workdir) and (options != PlaygroundOptions() or filters.given()):
        if options.target not in (None, playground.target_name):
            cause = f"has the suite {workdir.label}, whose target is {playground.target_name}"
            raise UsageError(cause, place=playground.path, remedy="Leave out --target.")
        here.warn(f"The suite {workdir.label} has its own target, judge and cases, and these are used.")
    if edit:
        text = read_text(edit)
    elif text is not None:
        text = as_if_read(text)
    else:
        stored = StoredEdit(here.project, playground.name).edit
        if (carried := stored.carried_onto(playground.start)).is_behind(playground.start):
            raise UsageError(CLASH, remedy="Settle that in `casewright playground`, or give --edit.")
        if carried != stored:
            here.warn(CARRIED)
        text = carried.text
    return playground, playground.start if text is None else text


@operation("prompt preview")
def preview(
    here: Context,
    prompt: Prompt,
    *,
    edit: EditFile = None,
    text: EditText = None,
    pin: Annotated[Sequence[str], Flag("A case to try. [default: the playground's, or three]", "ID")] = (),
    dry_run: DryRun = False,
    options: PlaygroundOptions = PlaygroundOptions(),
    limits: Limits = Limits(),
    filters: Filters = Filters(),
) -> Answer[None]:
    """Show a few cases' replies and grades under an edit, beside the previous version's. This is no evidence.

    For example: casewright prompt preview system.md --edit shorter.md --pin late-order
    """
    playground, text = _opened(here, prompt, edit, text, options, filters)
    cases = playground.pinned(pin or StoredEdit(here.project, playground.name).edit.pins)
    for name in sorted(set(pin) - {case.id for case in cases}):
        raise UsageError(f"{name!r} is no active case, or a suite keeps it hidden", remedy="Pin another.")
    if not 0 < len(cases) <= MOST_PINNED:
        remedy = "Name them with --pin. `casewright run` takes any number."
        raise UsageError(f"a preview takes 1 to {MOST_PINNED} cases, and has {len(cases):,}", remedy=remedy)
    comparison = Comparison(playground, text, cases, {})
    if dry_run:
        counts, calls = comparison.estimate(), comparison.calls()
        return forecast_of(f"This would make {calls.beyond(counts)}.", calls, {"calls": counts.calls})
    comparison.make(call_options := limits.call_options(here))
    pairs = comparison.pairs.values()
    rows = [
        {"case": one.case.id, "previous": one.previous.to_json(), "edit": one.edit and one.edit.to_json()}
        for one in pairs
    ]
    replies = [reply for one in pairs for reply in (one.previous, one.edit) if reply]
    is_whole = not any(one.outcome is None or one.has_error for one in replies)
    data = {"previous": playground.previous.name, "cases": rows, "calls": call_options.budget.calls}
    told = _describe(comparison, playground)
    return Answer(None, data | {"stopped": comparison.stopped}, told, Status.DONE if is_whole else Status.UNFINISHED)


def _describe(comparison: Comparison, playground: Playground) -> Iterator[Passage]:
    def side(name: str, reply: Reply) -> Iterator[Passage]:
        said = one_line(reply.to_json()["output"] or "", 300)
        yield Line(f"  {name:<10}{reply.state or 'not done':<11}{said}", TONES.get(reply.outcome, "plain"))
        yield from (f"  {'':21}{one_line(fault, 300)}" for fault in reply.faults)

    for pair in comparison.pairs.values():
        yield strong(f"{pair.case.id}  {one_line(pair.case.asked, 200)}")
        yield from side(playground.previous.name, pair.previous)
        yield from side("the edit", pair.edit) if pair.edit else ()
    yield from [Line(f"Unfinished: {comparison.stopped}.", "caution")] if comparison.stopped else ()
    yield f"\nA few cases are no evidence. {playground.what_decides}"


def variables_for(text: str, cases: Sequence[Case]) -> dict[str, Any]:
    """A typed input has no variables, so it borrows those that the prompt asks for."""
    asked = set(placeholders(text)) - {"input"}
    return {name: value for case in reversed(cases) for name, value in case.vars.items() if name in asked}


@operation("prompt talk")
def talk(
    here: Context,
    prompt: Prompt,
    *,
    say: Annotated[Sequence[str], Flag("What the user says, once for each turn.", "TEXT")] = (),
    keep: Annotated[bool, Flag("Keep the user's turns as a case, graded as you say.")] = False,
    edit: EditFile = None,
    text: EditText = None,
    var: Annotated[Mapping[str, str] | None, Flag("Fills a placeholder.", "NAME=VALUE")] = None,
    target: Annotated[str | None, Flag("[default: the suite's, or the default]", "NAME", offers="targets")] = None,
    trust: Annotated[bool, Flag("Allow a skill's own programs to be run.")] = False,
    dry_run: DryRun = False,
    criteria: Criteria = Criteria(),
    limits: Limits = Limits(),
) -> Answer[None]:
    """Talk to the target, with its tools, under an edit of its prompt.

    For example: casewright prompt talk system.md --say "Cancel my order" --say "Number 7" --keep --called cancel_order
    """
    if not (say and all(one.strip() for one in say)):
        raise UsageError("there is nothing to say", remedy="Give each turn as --say TEXT.")
    playground, text = _opened(here, prompt, edit, text, PlaygroundOptions(target, trust=trust), Filters())
    if keep := keep or bool(criteria.fields):
        playground.require_keeping()
        if not criteria.fields:
            remedy = "Say what a good reply is, with --rubric, --contains, --equals or --called."
            raise UsageError("the case would have nothing to grade it by", remedy=remedy)
        _require_new(here, _kept_id(playground, say, var or {}))
    call_options = replace(limits.call_options(here), stop=threading.Event(), progress=lambda *_: None)
    held = Talk(playground, text, var or {}, call_options)
    if dry_run:
        return exactly(held.subject(" ".join(say)).calls().scaled_to(len(say)))
    try:
        for words in say:
            here.steps("Talking")(len(held.said), len(say))
            held.say(words)
    finally:
        held.close()
    case = keep_talk(here, playground, held, criteria)[0] if keep else None
    data = {"messages": [one.as_shown() for one in held.messages], "case": case, "calls": call_options.budget.calls}
    return Answer(None, data, [transcript(held.messages), *([f"\nKept as {case}."] if case else [])])


def _class_of(playground: Playground) -> str | None:
    classes = playground.filters.class_
    return classes[0] if len(classes) == 1 and "*" not in classes[0] else None


def _kept_id(playground: Playground, said: Sequence[str], variables: Mapping[str, Any]) -> str:
    return derive_id({"input": said[0], "vars": dict(variables), "class": _class_of(playground)}, "", *said[1:])


def _require_new(here: Context, name: str) -> None:
    if here.dataset.find(name):
        raise UsageError(f"these turns are kept already, as {name}", remedy="Edit that case to change its grading.")


def keep_talk(here: Context, playground: Playground, held: Talk, criteria: Criteria) -> tuple[str, RevisionReport]:
    opening, *later = held.said
    _require_new(here, name := _kept_id(playground, held.said, held.variables))
    fields: dict[str, Any] = {
        "input": opening,
        "vars": dict(held.variables),
        "turns": [{"user": words} for words in later],
        "class": _class_of(playground),
        "tags": [TAG],
        "notes": f"As it went in the playground of {playground.name}:\n\n{transcript(held.messages)}",
    }
    fields = {name: value for name, value in fields.items() if value} | criteria.fields
    report = apply_new(here, fields | {"id": name}, why="Kept from the playground").value
    record_as_seen(here.project, [here.dataset.case(name)])
    return name, report


def write_edit(stored: StoredEdit, file: Path, text: str) -> Path | None:
    """For a person who has seen the difference. What the file held is kept aside, in the file that is returned."""
    aside = stored.keep_aside(read_text(file)) if file.exists() else None
    rewrite(file, text)
    return aside


@operation("prompt submit")
def submit(
    here: Context,
    prompt: Prompt,
    *,
    hypothesis: Annotated[str, Flag("The cause, the one edit, and what should move.")],
    edit: EditFile = None,
    text: EditText = None,
    dry_run: DryRun = False,
    options: PlaygroundOptions = PlaygroundOptions(),
    limits: Limits = Limits(),
    filters: Filters = Filters(),
) -> Answer[Path]:
    """Send an edit to the gate, first making a suite and its baseline if there is none. The file is not changed.

    Exits as `prompt try` does.
    """
    playground, text = _opened(here, prompt, edit, text, options, filters)
    playground.require_gate()
    if not text.strip() or prompt_hash(text) == prompt_hash(playground.previous.text):
        raise UsageError(
            f"the prompt is empty, or the same as {playground.previous.name}", remedy="Make the edit first."
        )
    if not hypothesis.strip():
        raise UsageError("an edit needs a hypothesis", remedy="Write the cause, your one edit, and what should move.")
    call_options, workdir = limits.call_options(here), playground.workdir
    if workdir:
        forecast = _forecast(here, workdir, playground, text, hypothesis)
    else:
        plan = _plan(here, playground)
        with TemporaryDirectory() as scratch:
            replace(plan, folder=(folder := Path(scratch, plan.folder.name))).create()
            forecast = _forecast(here, SuiteFolder(folder, here.project), playground, text, hypothesis)
        sizes = {"train": len(plan.train), "test": len(plan.test)}
        split = " and ".join(f"{size:,} {name}" for name, size in sizes.items())
        made = f"The suite {plan.folder.name} is made first, of {split} cases."
        forecast = Answer(plan.folder, forecast.data | {"new_suite": sizes}, [*forecast.text, made])
        if not dry_run:
            plan.create()
    if dry_run:
        return forecast
    workdir = SuiteFolder(forecast.value, here.project)
    if not workdir.registry.best:
        rounds.baseline(workdir, call_options)
    spent = call_options.budget
    calls = None if limits.max_calls is None else limits.max_calls - spent.calls
    cost = None if limits.max_cost is None else max(0, limits.max_cost - spent.cost)
    left = replace(limits, max_calls=calls, max_cost=cost)
    answer = try_(here, str(workdir.folder), hypothesis=hypothesis, text=text, limits=left)
    more = {"suite": here.project.relative(workdir.folder), "calls": spent.calls + answer.data["calls"]}
    return Answer(workdir.folder, answer.data | more, answer.text, answer.status)


def _plan(here: Context, playground: Playground) -> SuitePlan:
    path, given = playground.path, playground.options
    refuse_template(path)
    stem = slug(path.parent.name if path.stem == "prompt" else path.stem, 40) or "main"
    folders = (here.project.root / "prompts" / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    plan = plan_suite(
        here.project,
        next(folder for folder in folders if not folder.exists()),
        playground.chosen,
        SuiteOptions(given.target, given.judge, path, user=given.user),
        filters=None if playground.filters.sample or playground.filters.ids_from else playground.filters,
    )
    if plan.seen:
        here.warn(seen_note(len(plan.seen), len(plan.test)))
    if plan.left_out:
        here.warn(f"Leaving out {counted(len(plan.left_out), 'case')} that nothing here can grade.")
    return plan


def _forecast(here: Context, workdir: SuiteFolder, playground: Playground, text: str, hypothesis: str) -> Answer[Path]:
    """Also refuses, before a baseline is paid for, an edit that the gate would not take."""
    calls, baseline, first = rounds.most_calls(workdir), 0, []
    if workdir.registry.best:
        rounds.prepare_candidate(workdir, text, hypothesis, replace(Limits().call_options(here), warn=lambda _: None))
    else:
        rounds.refuse_leaks(workdir, text, playground.previous.text)
        playground.subject(text, workdir.cases_in("train"))
        baseline = rounds.most_calls(workdir, BASELINE_TRIALS, arms=1)
        first = ["That includes measuring the baseline."]
    most = estimate(workdir, calls + baseline, (likely_calls(workdir) or calls) + baseline)
    return Answer(workdir.folder, most.data, [*most.text, *first])
