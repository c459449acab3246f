"""What differs between two runs, apart from their results. What a run did not record is never called a change."""

from collections.abc import Mapping

from casewright.base.text import counted, first_of
from casewright.runs.arms import Arm
from casewright.runs.provenance.code_hashes import code_held
from casewright.runs.records import StoredRun
from casewright.runs.results import Results
from casewright.runs.stored_settings import harmless

WHO_ANSWERS = ("kind", "model", "command", "function", "url", "base_url")


def changes_between(before: Results, after: Results) -> dict[str, str]:
    """For each thing that changed, a few words on how."""
    old, new = before.run.header, after.run.header
    found = {
        "prompt": _prompt(old.arm, new.arm),
        **_target(before.run, after.run),
        "cases": _cases(before, after),
        "judge": _helper(old.judge, new.judge),
        "user": _helper(old.user, new.user),
        "commit": old.git and new.git and _moved(old.git.commit[:7], new.git.commit[:7]),
    }
    return {what: how for what, how in found.items() if how}


def _moved(old: str, new: str) -> str:
    return f"{old} → {new}" if old != new else ""


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return [key for key in {**old, **new} if old.get(key) != new.get(key)]


def _prompt(old: Arm, new: Arm) -> str:
    if old.prompt == new.prompt:
        return ""
    return _moved(old.prompt_name or "none", new.prompt_name or "none") or f"{new.prompt_name} edited"


def _target(before: StoredRun, after: StoredRun) -> dict[str, str]:
    old, new = before.header.arm, after.header.arm
    if old.is_imported and new.is_imported:
        return {}
    settings = [key for key in _differing(harmless(old.settings), harmless(new.settings)) if key != "instance"]
    if any(key in WHO_ANSWERS for key in settings):
        models = (str(arm.settings.get("model") or arm.target) for arm in (old, new))
        return {"model": _moved(*models) or _moved(old.target, new.target) or f"{new.target} redefined"}
    held, now = code_held(before).arm, code_held(after).arm
    files = _differing(old.files, new.files) + (_differing(held, now) if held and now else [])
    files = [file for file in files if not file == old.prompt_file == new.prompt_file]
    files += [new.target] * ("code" in settings)  # Of a function that a program gave.
    others = ", ".join(key for key in settings if key != "code")
    return {"settings": others, "code": first_of(files, "file") if files else ""}


def _cases(before: Results, after: Results) -> str:
    old, new = before.cases, after.cases
    counts = {
        "added": len(new.keys() - old.keys()),
        "removed": len(old.keys() - new.keys()),
        "edited": sum(old[key].fingerprint != new[key].fingerprint for key in old.keys() & new.keys()),
    }
    return ", ".join(f"{counted(count, 'case')} {how}" for how, count in counts.items() if count)


def _helper(old: Arm | None, new: Arm | None) -> str:
    """A judge, or a simulated user."""
    if (old and old.fingerprint) == (new and new.fingerprint):
        return ""
    names = [arm.target if arm else "none" for arm in (old, new)]
    return _moved(*names) or f"{names[1]} edited"
