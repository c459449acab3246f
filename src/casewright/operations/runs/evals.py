"""Named evals: tables of casewright.toml that hold flags of `run`."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, get_args

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.flags import Flag
from casewright.dataset.samples.sample import Sample
from casewright.dataset.store.history import NoteKind
from casewright.operations.context import Context
from casewright.operations.parameters import Parameter

REQUIRED = Parameter("required", (), shape="many", flag=Flag(metavar="GLOB"))
"""The one key that is no flag: the cases that must pass in `ci`."""
REQUIRED_TAG = "required"
NOTE_KIND = "note_kind"
NOT_KEPT = ("eval", "resume", "dry_run")
SPELLINGS = {"class": "class_", "not": "not_", "params": "param"}
RIVALS = {"target": "targets", "targets": "target", "prompt": "prompts", "prompts": "prompt"}
RIVALS |= {"cache": "no_cache", "no_cache": "cache"}
"""A flag also overrides the key that makes the same choice."""


def how_to_save(name: str) -> str:
    return f"`casewright runs save RUN {name}` keeps a run's flags as an [evals.{name}] table of casewright.toml."


def _note_as_filter(flags: Mapping[str, Any]) -> Mapping[str, Any]:
    """Everywhere else, `note` chooses cases. Taken for the run's own note, a kind would pay for all of the cases."""
    note = flags.get("note")
    parts = note.split(",") if isinstance(note, str) else note if isinstance(note, list | tuple) else None
    if parts is None or flags.get(NOTE_KIND) or not all(str(one).strip() in get_args(NoteKind) for one in parts):
        return flags
    return {key: value for key, value in flags.items() if key != "note"} | {NOTE_KIND: parts}


def stored_flags(here: Context, parameters: Mapping[str, Parameter], name: str) -> dict[str, Any]:
    """Checked as flags are. Paths start at the project's folder, wherever the command is run."""
    evals = here.settings.evals
    if name not in evals:
        remedy = choices(name, evals) if evals else how_to_save(name)
        if (here.project.root / name).is_file():
            remedy = f"To run the cases in that file, first read them in with `casewright dataset import {name}`."
        raise UsageError(f"there is no eval {name!r}", remedy=remedy)
    known = {key: one for key, one in parameters.items() if key not in NOT_KEPT} | {REQUIRED.name: REQUIRED}
    at_root, flags, place = Context(here.project.root), {}, here.project.settings_file
    for key, value in _note_as_filter(evals[name]).items():
        if (parameter := known.get(SPELLINGS.get(key, key.replace("-", "_")))) is None:
            remedy = choices(key, (one.rstrip("_") for one in known))
            raise DataError(f"evals.{name}.{key} is not a known key", place=place, remedy=remedy)
        try:
            flags[parameter.name] = replace(parameter, label=f"evals.{name}.{key}").read(value, at_root)
        except UsageError as error:
            raise DataError(error.cause, place=place, remedy=error.remedy) from None
    return flags


def required_among(sample: Sample, stored: Mapping[str, Any]) -> set[str]:
    """Of all the cases that the eval's filters match, drawn or not."""
    patterns = stored.get(REQUIRED.name, ())
    return {
        entry.id
        for entry in sample.candidates
        if REQUIRED_TAG in entry.tags or any(fnmatchcase(entry.id, pattern) for pattern in patterns)
    }


def with_eval(here: Context, parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> Mapping[str, Any]:
    """What the named eval holds, with what was given laid over it."""
    given = _note_as_filter(given)
    if given.get("resume") or not (name := given.get("eval") or here.settings.defaults.eval):
        return given
    given = {**given, "eval": name}
    stored = stored_flags(here, parameters, parameters["eval"].read(given["eval"], here))
    typed = {name: value for name, value in given.items() if value not in (None, (), [], {})}
    for name in (REQUIRED.name, *(RIVALS[name] for name in typed if name in RIVALS and typed[name])):
        stored.pop(name, None)
    # A model's parameters are overridden one by one, whether they were fixed or varied.
    pairs = {name: parameters[name].read(typed.get(name), here) or {} for name in ("param", "vary")}
    overridden = {key for own in pairs.values() for key in own}
    for name, own in pairs.items():
        typed[name] = {key: value for key, value in (stored.get(name) or {}).items() if key not in overridden} | own
    typed["label"] = {**(stored.get("label") or {}), **(parameters["label"].read(typed.get("label"), here) or {})}
    return stored | typed
