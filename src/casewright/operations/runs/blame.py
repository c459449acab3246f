"""Which hunks of an edit to a prompt broke or fixed each case."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from casewright.base.errors import CasewrightError, UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.ci.baselines import baseline_file
from casewright.dataset.store.outputs import require_replaceable, write_output
from casewright.engine.plans.plan import free_name
from casewright.files.formats.documents import digest
from casewright.files.storage.files import read_text, write_atomic
from casewright.mutation.blame.findings import Blame, Change, find_blame, forecast
from casewright.mutation.blame.hunks import Hunk
from casewright.mutation.blame.repair import Repair
from casewright.mutation.blame.sides import Sides
from casewright.operations.answers import Answer, Line, Passage, Status, some, strong
from casewright.operations.arguments import DryRun, RunName
from casewright.operations.catalog import operation, operation_of
from casewright.operations.context import Context
from casewright.operations.spending import Limits, forecast_of
from casewright.runs.records import StoredRun, open_run, run_folder

FOLDER = "runs/.blame"


@operation("runs blame")
def blame(
    here: Context,
    base: Annotated[RunName, Flag(metavar="A")],
    candidate: Annotated[RunName, Flag(metavar="B")],
    *,
    out: Annotated[Path | None, Flag("Write the prompt with the harm undone here.", "FILE", names="-o --out")] = None,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[Blame | None]:
    """Find which hunks of the prompt's edit broke or fixed each case between run A and run B.

    For example: casewright runs blame before after

    A may also be a baseline of `ci`, as baselines/EVAL.json. Run the same command again to resume it.
    """
    sides = _sides(here, base, open_run(here.project, candidate))
    if dry_run:
        return _forecast(sides)
    if out:  # What is there is likely the user's own prompt, so deleting it is no advice to give.
        require_replaceable(here.dataset, out, remedy="Choose another name.")
    found = find_blame(sides, limits.call_options(here))
    repair = Repair.of(found)
    file = repair and _write(here, repair.text, out)
    commands = _commands(here, found, repair, file) if repair and file else []
    data = found.to_json() | {"file": file and here.project.relative(file), "commands": commands}
    text = [*_describe(found), *(_offer(found, _shown(here, file), commands) if file else ())]
    return Answer(found, data, text, Status.UNFINISHED if found.stopped else Status.DONE)


def _sides(here: Context, base: str, candidate: StoredRun) -> Sides:
    if (given := Path(base)).parent.name != "baselines":
        return Sides.of_runs(open_run(here.project, base), candidate)
    if given.suffix != ".json" or not (file := baseline_file(here.project, given.stem)).is_file():
        raise UsageError(f"there is no baseline {base}", remedy="Name a file of baselines/, or a run.")
    return Sides.of_baseline(file, candidate)


def _forecast(sides: Sides) -> Answer[None]:
    (calls, most), moved = forecast(sides), len(sides.passes_now)
    usual = calls.total
    said = f"For {counted(moved, 'case')} that moved, this would make about {counted(usual, 'call')}"
    more = f", or about {most:,} in the worst case." if calls.is_open_ended else f", at most {most:,}."
    data = {"cases": moved, "calls": usual, "most_calls": None if calls.is_open_ended else most}
    return forecast_of(said + more, calls, data)


def _write(here: Context, text: str, out: Path | None) -> Path:
    if out:
        write_output(here.dataset, out, text)
        return out
    return _kept(here, text, ".md")


def _kept(here: Context, text: str, suffix: str) -> Path:
    """Out of git, under a name of its own. One that is there may have been edited since, and is left alone."""
    path = here.project.root / FOLDER / f"{digest(text)[:8]}{suffix}"
    while path.exists() and path.read_bytes() != text.encode():
        path = path.with_stem(digest(path.name)[:8])
    write_atomic(path.with_name(".gitignore"), "*\n")
    write_atomic(path, text)
    return path


def _shown(here: Context, path: Path) -> str:
    return Path(os.path.relpath(path, here.directory) if here.project.contains(path) else path).as_posix()


def _commands(here: Context, found: Blame, repair: Repair, file: Path) -> list[str]:
    """One, that sends it to the gate on B's cases. Where no suite can be made as B was run, two that compare runs."""
    run, header = found.sides.candidate, found.sides.candidate.header
    hypothesis = f"Undo what broke {counted(len(repair.broken), 'case')} in {run.name}."
    edit = ["--edit", _shown(here, file), "--hypothesis", hypothesis]
    if header.origin.kind == "prompt":
        return [shlex.join(["casewright", "prompt", "submit", _shown(here, repair.places[0]), *edit])]
    ids = _kept(here, json.dumps(list(run.cases())), ".json")
    flags = [word for name, model in repair.models.items() for word in (f"--{name}", model)]
    flags += ["--ids-from", _shown(here, ids)]
    is_plain = not (header.arm.params or header.outside_media or header.origin.has_own_cases)
    for prompt in repair.places if is_plain else ():
        if repair.is_edit_of(read_text(prompt)) and _would_be_gated(here, prompt, repair, ids):
            return [shlex.join(["casewright", "prompt", "submit", _shown(here, prompt), *edit, *flags])]
    name = f"{run.name[:100]}-undone"
    name = free_name(here.project, None, name) if run_folder(here.project, name).exists() else name
    words = ["run", "--prompt", _shown(here, file), *flags]
    for key, value in header.arm.params.items():
        words += ["--param", f"{key}={json.dumps(value)}"]
    words += ["--outside-media"] if header.outside_media else []
    words += ["--trials", str(header.trials), "--name", name]
    return [shlex.join(["casewright", *one]) for one in (words, ["runs", "compare", run.name, name, "--gate"])]


def _would_be_gated(here: Context, prompt: Path, repair: Repair, ids: Path) -> bool:
    from casewright.operations.prompts.playground import submit

    given = {"prompt": str(prompt), "text": repair.text, "hypothesis": "a repair", "ids_from": ids, "dry_run": True}
    try:
        operation_of(submit)(Context(here.directory), given | dict(repair.models))
    except CasewrightError:
        return False
    return True


def _describe(found: Blame) -> Iterator[Passage]:
    sides, hunks = found.sides, found.edit.hunks
    broken = sum(one.change == "broken" for one in found.findings)
    moved = f"{counted(broken, 'case')} broken and {len(found.findings) - broken:,} fixed"
    spent = f"{counted(len(hunks), 'hunk')}, {counted(found.calls, 'call')}"
    yield strong(f"{sides.base} → {sides.candidate.name}: {moved}; {spent}.")
    if sides.differences and hunks:
        yield Line(f"More than the prompt differs: {', '.join(sides.differences)}.", "caution")
    blamed = [hunk for hunk in hunks if any(hunk.number in one.hunks for one in found.findings)]
    for hunk in sorted(blamed, key=lambda hunk: -len(found.cases_of(hunk, "broken"))):
        yield from _describe_hunk(found, hunk)
    if blamed and (rest := len(hunks) - len(blamed)):
        yield f"\nNo case was traced to the other {counted(rest, 'hunk')}."
    reasons: dict[tuple[str, str], list[str]] = {}
    for one in found.unexplained:
        reasons.setdefault((one.change, one.reason), []).append(one.case)
    if reasons:
        yield strong("\nNot traced to a hunk:")
    for (change, reason), cases in reasons.items():
        yield from (f"  {change.capitalize()}: {some(cases)}", f"    {reason}")
    if found.stopped:
        yield Line(f"\nUnfinished: {found.stopped}", "caution")
    if found.undone and not (found.repaired or "").strip():
        yield "\nWith the harm undone, no prompt is left."


def _describe_hunk(found: Blame, hunk: Hunk) -> Iterator[Passage]:
    place = f"line {hunk.new_line}" if hunk.new_line else f"old line {hunk.old_line}"
    yield strong(f"\nHunk {hunk.number}, {place} ({hunk.kind})")
    yield from (Line(f"  - {line}", "bad") for line in hunk.old.splitlines())
    yield from (Line(f"  + {line}", "good") for line in hunk.new.splitlines())
    groups: dict[tuple[Change, str], list[str]] = {}
    for one in (one for one in found.findings if hunk.number in one.hunks):
        others = " and ".join(f"hunk {number}" for number in one.hunks if number != hunk.number)
        how = {"together": f", only together with {others}", "either": f", as {others} would alone"}
        groups.setdefault((one.change, how.get(one.cause, "")), []).append(one.case)
    for (change, manner), cases in groups.items():
        yield f"  {'Broke' if change == 'broken' else 'Fixed'} {counted(len(cases), 'case')}{manner}: {some(cases)}"


def _offer(found: Blame, file: str, commands: Sequence[str]) -> Iterator[Passage]:
    numbers = ", ".join(map(str, sorted(found.undone)))
    yield strong(f"\nThe prompt with {'hunks' if len(found.undone) > 1 else 'hunk'} {numbers} undone is in {file}.")
    if found.lost:
        yield Line(f"That also gives up the fix of {some(found.lost)}.", "caution")
    yield f"To run it, and compare it with {found.sides.candidate.name}:" if commands[1:] else "To send it to the gate:"
    yield from (f"  {command}" for command in commands)
