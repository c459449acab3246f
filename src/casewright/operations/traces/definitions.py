"""The project's failure modes: defining, renaming and merging them."""

from typing import Annotated

from pydantic import TypeAdapter

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.checks.check import Check
from casewright.checks.kinds import AnyCheck
from casewright.dataset.revisions.edits import CaseEdit
from casewright.files import authors
from casewright.files.formats.models import validated
from casewright.operations.answers import Answer
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.edits import update_fields, written_check
from casewright.operations.parameters import TextOrObject
from casewright.runs.modes.definitions import TAG, Definition, FailureMode, changing_modes, find_mode, read_modes
from casewright.runs.notes import own_notes
from casewright.traces.batch import batches
from casewright.traces.modes.renaming import noted_with, remove_mode, rename_mode

ModeName = Annotated[str, Flag(metavar="MODE")]


@operation("traces define")
def define(
    here: Context,
    mode: ModeName,
    *,
    description: Annotated[str | None, Flag("What goes wrong, for people to read.", "TEXT")] = None,
    line: Annotated[str | None, Flag("A rubric line that only a conversation free of it meets.", "TEXT")] = None,
    check: Annotated[TextOrObject, Flag("Or a check that only those pass: TYPE=VALUE or JSON.", "CHECK")] = "",
    remove: Annotated[bool, Flag("Take it out of the project. People's notes stay.")] = False,
) -> Answer[FailureMode]:
    """Give the project a failure mode, or change one. It holds for every batch and every run."""
    name, line, earlier = _named(mode), one_line(line or ""), read_modes(here.project)
    if (line and check) or (remove and (line or check or description)):
        raise UsageError("these options exclude each other", remedy="Give --line, --check or --remove, not two.")
    if remove:
        gone = find_mode(here.project, name)
        remove_mode(here.project, name)
        return Answer(gone, gone.to_json() | {"removed": True}, [f"Removed {name}."])
    detector = {"line": line or None, "check": _check(check) if check else None} if line or check else {}
    described = {} if description is None else {"description": description.strip()}
    notes = (note for run in batches(here.project) for note in own_notes(run))
    is_known = name in earlier or any(name in note.modes for note in notes)
    with changing_modes(here.project) as modes:
        modes[name] = modes.get(name, Definition(added="" if is_known else authors.now())).replace(
            **detector, **described
        )
    now, before = find_mode(here.project, name), earlier.get(name)
    if detector and before and before.fingerprint and (before.batch_lines or before.fingerprint != now.fingerprint):
        lines = "; ".join(dict.fromkeys(before.batch_lines.values())) or before.detector
        here.warn(f"It replaces this, whose findings count again only if you go back to it: {lines}")
    return Answer(now, now.to_json(), [f"{name}: {now.detector or 'no detector, so only people find it'}"])


def _named(mode: str) -> str:
    if not (name := one_line(mode)):
        raise UsageError("a failure mode needs a name", remedy="Give it one of a few words.")
    return name


def _check(given: TextOrObject) -> Check:
    written = written_check(given, "--check") if isinstance(given, str) else dict(given)
    check: Check = validated(TypeAdapter[AnyCheck](AnyCheck).validate_python, written, "--check")
    try:
        check.vet(None)
    except ValueError as error:
        raise UsageError(str(error), place="--check", remedy="A trace has no expected answer to go by.") from None
    if check.cannot_fail:
        raise UsageError("can never fail, so it would find nothing", place="--check", remedy="Make it stricter.")
    return check


@operation("traces rename")
def rename(here: Context, mode: ModeName, new: Annotated[str, Flag(metavar="NEW")]) -> Answer[list[tuple[str, str]]]:
    """Rename a failure mode in every batch, run and promoted case. A name that is taken merges the two."""
    new, modes, dataset = _named(new), read_modes(here.project), here.dataset
    cases = [one.id for one in dataset.entries() if TAG + mode in one.tags] if dataset.exists else []
    if mode not in modes and not cases and not any(noted_with(here.project, mode)):
        remedy = choices(mode, modes) if modes else "`casewright traces modes` lists them."
        raise UsageError(f"the project has no failure mode {mode!r}", remedy=remedy)
    if new == mode:
        raise UsageError(f"the mode is already named {new!r}", remedy="Give another name.")
    if cases:
        edit = CaseEdit(tag_add=[TAG + new], tag_drop=[TAG + mode])
        update_fields(here, cases, edit, why=f"Rename the failure mode {mode} to {new}", seen=())
    noted = [(run.name, result.attempt) for run, result in rename_mode(here.project, mode, new)]
    old, kept = modes.get(mode), modes.get(new)
    if old and kept and old.fingerprint and kept.fingerprint not in (None, old.fingerprint):
        here.warn(f"{new} keeps its own detector. That of {mode} is dropped: {old.detector}")
    told = f"{mode} is now {new}, in {counted(len(noted), 'note')} and {counted(len(cases), 'case')}."
    return Answer(noted, {"mode": new, "was": mode, "notes": len(noted), "cases": cases}, [told])
