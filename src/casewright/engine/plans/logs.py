"""Inspect's logs and promptfoo's results as runs, one for each arm."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from casewright.base.errors import UsageError, refuse_all
from casewright.base.text import one_line
from casewright.conversations.conversation import Conversation, Message
from casewright.conversations.inputs import messages_of
from casewright.conversations.masks import Mask
from casewright.dataset.case import Case
from casewright.dataset.content import standalone_case
from casewright.dataset.exchange.rows import derive_id, id_from_cell
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.cases import refuse_unsound
from casewright.engine.plans.outputs import Columns, ImportPlan
from casewright.engine.plans.plan import Plan, free_name, new_header
from casewright.engine.plans.preflight import choose_judge, require_media
from casewright.files.formats.documents import digest
from casewright.runs.arms import Arm
from casewright.runs.logs.files import SUFFIXES, logs_in
from casewright.runs.logs.log import Log, LoggedTrial
from casewright.runs.logs.matching import Questions
from casewright.runs.origins import FromFile
from casewright.runs.records import list_runs, new_token, run_names
from casewright.runs.redaction.masked_trials import masked_fields, masked_trial
from casewright.runs.rows import TrialRow
from casewright.settings import load_settings
from casewright.sources.source import Sources


@dataclass(frozen=True)
class LogImport:
    plans: list[Plan]
    remarks: list[str]
    known: list[str]
    """The runs that an earlier import made of the same results."""


def plan_logs(
    dataset: Dataset,
    path: Path,
    columns: Columns,
    *,
    name: str | None,
    judge: str | None,
    match_cases: bool,
    no_mask: bool,
    dry_run: bool,
) -> LogImport | None:
    """None for a file that is neither tool's. Nothing is written until every log has been read."""
    project = dataset.project
    logs, remarks = _read(dataset, path, columns)
    if not logs:
        return None
    if columns.id or columns.output or (judge and not match_cases) or (columns.score and match_cases):
        cause = "--id and --output are for tables, --score for a log's own verdicts, and --judge for --match-cases"
        raise UsageError(cause, place=project.relative(path), remedy="Leave out the one that does not apply.")
    patterns = {} if no_mask else load_settings(project).traces.mask
    mask = Mask(project, patterns, personal=not no_mask, dry_run=dry_run)
    earlier = {one.header.origin.log: one.name for one in list_runs(project) if one.header.origin.kind == "file"}
    found, taken = LogImport([], remarks, []), {one.lower() for one in run_names(project)}
    for file, log in logs:
        plan = _matched(dataset, file, log, mask, judge) if match_cases else _as_logged(dataset, file, log, mask)
        assert plan.header.origin.kind == "file"
        if not name and plan.header.origin.log in earlier:
            found.known.append(earlier[plan.header.origin.log])
            continue
        words = re.findall(r"\w+", unicodedata.normalize("NFC", mask.whole(log.title)))
        day = plan.header.at[:10].replace("-", "")
        stem = name if name and not logs[1:] else "-".join([name, *words] if name else [*words, day])[:80]
        called, number = stem, 1
        while called.lower() in taken and (logs[1:] or not name):
            called = f"{stem}-{(number := number + 1)}"
        taken.add(called.lower())
        earlier[plan.header.origin.log] = called
        found.plans.append(replace(plan, name=free_name(project, called, called)))
        found.remarks.extend(f"{called}: {remark}" for remark in log.remarks if not match_cases)
    return found


def _read(dataset: Dataset, path: Path, columns: Columns) -> tuple[list[tuple[str, Log]], list[str]]:
    project, logs, remarks = dataset.project, list[tuple[str, Log]](), []
    within = (one for one in path.rglob("*") if one.suffix.lower() in SUFFIXES and not one.name.startswith("."))
    for one in sorted(filter(Path.is_file, within)) if path.is_dir() else [path]:
        own = logs_in(Sources(project), one, columns.encoding, columns.score)
        logs += [(project.relative(one), log) for log in own]
        remarks += [] if own else [f"{project.relative(one)} is neither Inspect's nor promptfoo's, and is left out."]
    if path.is_dir() and not logs:
        remedy = "Name a folder of Inspect's logs or promptfoo's results, or one table of outputs."
        raise UsageError("holds no results", place=path, remedy=remedy)
    return logs, remarks


def _cases(file: str, log: Log, mask: Mask | None) -> list[Case]:
    """A case without a name is named after its question, so that it has the same id in the next log."""
    fields = [masked_fields(one.fields, mask) if mask else one.fields for one in log.cases]
    ids = [
        id_from_cell(mask.whole(one.id) if mask else one.id) if one.id else derive_id(own)
        for one, own in zip(log.cases, fields, strict=True)
    ]
    uses, seen, cases = Counter(ids), Counter[str](), []
    for case_id, one, own in zip(ids, log.cases, fields, strict=True):
        if uses[case_id] > 1:
            seen[salt := digest([own, one.scoring])] += 1
            case_id = f"{case_id}-{digest([salt, seen[salt]])[:4]}"
        cases.append(standalone_case(case_id, own, f"{file}, {case_id}"))
    return cases


def _as_logged(dataset: Dataset, file: str, log: Log, mask: Mask) -> Plan:
    cases = _cases(file, log, mask)
    pairs = list(zip(cases, log.cases, strict=True))
    origin = FromFile(file=file, log=_identity(log), scoring={case.id: one.scoring for case, one in pairs})
    plan = _plan(dataset, log, origin, None, mask, [(case, one.trials) for case, one in pairs])
    return replace(plan, imported=plan.stored)


def _matched(dataset: Dataset, file: str, log: Log, mask: Mask, judge: str | None) -> Plan:
    """The dataset's checks and rubrics decide, as they do in the runs that it will be compared with."""
    project, revision = dataset.project, dataset.read(dataset.manifest).revision
    questions = Questions(dataset.read(lambda: [dataset.case(e.id) for e in dataset.entries() if e.status == "active"]))
    answered, faults = dict[str, tuple[Case, list[LoggedTrial]]](), []
    for logged, one in zip(_cases(file, log, None), log.cases, strict=True):
        if len(found := questions.matches(logged)) == 1:
            _, trials = answered.setdefault(found[0].id, (found[0], []))
            trials += [replace(trial, score=None, scores={}) for trial in one.trials]
        else:
            faults.append(f"{'several cases ask' if found else 'no case asks'} {one_line(logged.asked, 60)!r}")
    if faults:
        raise refuse_all(faults, place=file, remedy="Import those cases first, or leave out --match-cases.")
    refuse_unsound(cases := [case for case, _ in answered.values()])
    judge_arm = choose_judge(project, load_settings(project), judge, cases)
    for case in cases if judge_arm else ():
        require_media(project, case, outside_media=False)
    origin = FromFile(file=file, revision=revision, log=digest([_identity(log), revision]))
    return _plan(dataset, log, origin, judge_arm, mask, list(answered.values()))


def _identity(log: Log) -> str:
    trials = [[one.fields, one.scoring, [(t.output, t.score, t.at) for t in one.trials]] for one in log.cases]
    return digest([log.model, log.setup, log.at, trials])


def _plan(
    dataset: Dataset,
    log: Log,
    origin: FromFile,
    judge: Arm | None,
    mask: Mask,
    answered: list[tuple[Case, list[LoggedTrial]]],
) -> ImportPlan:
    model, prompt = mask.whole([log.model, log.prompt])
    settings = {"kind": "imported", "tool": log.tool, "model": model, "setup": log.setup}
    header = new_header(
        dataset.project, Arm(target=f"{model} ({log.tool})", settings=settings, prompt=prompt), judge, origin
    )
    header = header.replace(at=log.at or header.at, trials=max(len(trials) for _, trials in answered))
    rows = [row for case, trials in answered for row in _rows(case, trials, header.at)]
    stored = [masked_trial(row, mask, None) for row in rows]
    return ImportPlan(dataset.project, "", header, [case for case, _ in answered], rows, stored=stored)


def _rows(case: Case, trials: list[LoggedTrial], at: str) -> Iterator[TrialRow]:
    for number, trial in enumerate(trials, 1):
        row = TrialRow(case=case.id, trial=number, attempt=new_token(), at=trial.at or at, cost=trial.cost)
        if trial.error:
            yield row.replace(void=trial.error, usage=trial.usage)
        else:
            yield row.replace(reply=_reply(case, trial), latency=trial.latency, score=trial.score, scores=trial.scores)


def _reply(case: Case, trial: LoggedTrial) -> Conversation:
    """The opening is kept as it was sent, with the system prompt and the template that the case does not hold."""
    messages, held = trial.messages, sum(one.role == "assistant" for one in messages_of(case.input))
    answers = [position for position, one in enumerate(messages) if one.role == "assistant" and trial.shows_calls]
    start = next(iter(answers[held:]), len(messages))
    steps = messages[start:]
    if not steps or (trial.output.strip() and Conversation.of(steps).output.strip() != trial.output.strip()):
        steps.append(Message(role="assistant", content=trial.output))
    return Conversation.of(steps).replace(
        own_opening=tuple(messages[:start]),
        usage=trial.usage,
        reported=("calls", "steps") if trial.shows_calls else (),
        # A reply that is cut short fails here, which must not overturn a pass that was recorded.
        truncated=trial.truncated and trial.score != 1,
    )
