"""Draft runtime cases. Whatever the source does not make checkable is left as TODO."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from casewright.base import git
from casewright.base.errors import UsageError
from casewright.base.formats.documents import pretty
from casewright.base.storage.files import write_atomic
from casewright.base.text import one_line
from casewright.dataset.exchange.dialects.dialect import Row
from casewright.skills import capabilities, case_sets, wording
from casewright.skills.lint import FEWEST_STEPS
from casewright.skills.skill import FILE, Skill

_FILE_NAME = re.compile(
    r"(?<![\w/.:-])([\w-]*\.(?:md|txt|csv|json|html|pdf|png|svg|xlsx|docx|ya?ml|py))(?![\w-])", re.ASCII
)
_NEGATED = re.compile(r"(?i)\b(not|never|don't|without|не|никогда|без)\b|不|勿")
_SAYING = re.compile(
    r"(?i)\b(says?|prints?|repl(y|ies)|answers?|contains?|includes?|mentions?|ends?|starts?)\b|отве|содерж|回复|包含"
)


def draft_cases(skill: Skill, since: str | None = None) -> list[Row]:
    claims = [claim for _, claim in case_sets.expectations(skill)]
    promised = [promise.text for promise in wording.promises(skill.description)]
    groups: dict[tuple[str, str], list[Row]] = {
        ("exp", "expectation"): [{"prompt": claim, "claim": claim, **_checkable(claim)} for claim in claims],
        ("pro", "promise"): [
            {"prompt": f"TODO: a request that should lead to `{one}`", **_checkable(one)} for one in promised
        ],
        ("imp", "improvement"): [
            {"prompt": f"TODO: a request for the part that {one}"} for one in _gained(skill, since)
        ],
        ("proc", "procedure"): list(_procedure(skill)),
    }
    unknown: Row = {"prompt": "", "expected_output": "TODO: what a good result is", "assertions": []}
    return [
        {"id": f"{skill.name}-{short}-{number:02}", **unknown, **row, "source": source, "needs_review": True}
        for (short, source), rows in groups.items()
        for number, row in enumerate(rows, 1)
    ]


def _checkable(text: str) -> Row:
    """Words that it quotes as something to say, and a file that it says is made."""
    if _NEGATED.search(text):
        return {}
    literals = wording.quoted_phrases(text) if _SAYING.search(text) else []
    made = (
        name
        for promise in wording.promises(text)[:1]
        for name in _FILE_NAME.findall(text[text.find(promise.text[:8]) :])
    )
    outputs = [f"TODO{name}" if name[0] == "." else name for name in made][:1]
    return {"assertions": [f"re:{re.escape(one)}" for one in literals]} | ({"outputs": outputs} if outputs else {})


def _procedure(skill: Skill) -> Iterator[Row]:
    if len(steps := wording.numbered_steps(skill.body)) >= FEWEST_STEPS:
        order = []
        for number, (_, text) in enumerate(steps, 1):
            hints = ", ".join(re.findall(r"`([^`]+)`", text)[:2])
            order.append(f"TODO: step {number} - {one_line(text, 60)}" + (hints and f" (hint: {hints})"))
        yield {"prompt": "TODO: a request that takes every step", "process": [{"id": "steps-in-order", "order": order}]}


def _gained(skill: Skill, since: str | None) -> list[str]:
    """A capability counts by what it is, not by where: moving a line owes nobody a case."""
    if since is None:
        return []
    if Path(since).is_dir():
        copies = (Path(since, skill.folder.name, FILE), Path(since, FILE))
        earlier = next((capabilities.texts_of(Skill(file)) for file in copies if file.is_file()), {})
    else:
        earlier = {
            name: data.decode("utf-8-sig", "replace") for name, data in git.files_at(skill.folder, since).items()
        }
    had = {one.message for one in capabilities.capabilities(earlier)}
    now = capabilities.capabilities(capabilities.texts_of(skill)) if FILE in earlier else []
    return [one.message for one in now if one.message not in had]


def write_evals(skill: Skill, rows: Sequence[Row]) -> Path:
    return _write_new(
        skill.folder / case_sets.EVALS, case_sets.evals_file(skill), {"skill_name": skill.name, "evals": rows}, rows
    )


def write_queries(skill: Skill, rows: Sequence[Row]) -> Path:
    return _write_new(skill.folder / case_sets.QUERIES, next(iter(case_sets.query_files(skill)), None), rows, rows)


def _write_new(path: Path, existing: Path | None, document: object, rows: Sequence[Row]) -> Path:
    if existing:
        remedy = "`casewright skill review` adds to it. Or copy what you want from the draft, which --json prints."
        raise UsageError("already exists, and is never overwritten", place=existing, remedy=remedy)
    if not rows:
        raise UsageError(
            "there is nothing to write", remedy=f"Write what you expect of it in {case_sets.EXPECTATIONS}."
        )
    write_atomic(path, pretty(document, indent=2))
    return path
