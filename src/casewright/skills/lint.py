"""Where a skill's expectations, promises, behaviour and case sets disagree. No model is asked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError
from casewright.base.inputs import text_of
from casewright.base.text import one_line
from casewright.skills import capabilities, case_sets, wording
from casewright.skills.config import LintConfig, Severity, is_waived
from casewright.skills.frontmatter import frontmatter_faults
from casewright.skills.skill import FILE, MISNAMED, Skill, siblings

SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("FM001", "FM002", "FM003", "FM004", "FM005", "FM007", "FM009", "EV004", "EV009"), "error"),
    **dict.fromkeys(("FM006", "FM008", "CS001", "EV008", "CB004"), "warning"),
}
"""Every other rule is info."""
FEWEST_QUERIES, FEWEST_STEPS = 8, 3
ANNOUNCEMENTS = {
    capabilities.NETWORK: r"\b(network|internet|online|fetch|download|upload|endpoint|scrap[ei]|brows[ei]"
    r"|apis?\b|urls?\b|web|http|curl|wget|сет[ьие]|интернет|онлайн|скач|загру[зж])|网络|联网|下载|上传|接口|在线",
    capabilities.PROCESS: r"\b(execut|shell|subprocess|spawn|command|terminal|binar[yi]|cli\b|bash|sh\b"
    r"|команд|терминал|выполн|процесс|оболочк)|命令|终端|执行|进程",
}


@dataclass(frozen=True)
class LintFinding:
    code: str
    file: Path
    line: int
    message: str
    fix: str = ""
    severity: Severity = "info"
    skill: str = ""

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"file": str(self.file)}


def lint(skills: Sequence[Skill], config: LintConfig) -> list[LintFinding]:
    """Each skill's findings, worst first."""
    findings = []
    for skill in skills:
        if not any(fnmatch(skill.folder.name, pattern) for pattern in config.ignore):
            own = [kept for found in _examine(skill, skills) if (kept := _weighed(found, skill, config))]
            findings += sorted(own, key=lambda one: ("error", "warning", "info").index(one.severity))
    return findings


def _weighed(found: LintFinding, skill: Skill, config: LintConfig) -> LintFinding | None:
    severity = config.rules.get(found.code, SEVERITIES.get(found.code, "info"))
    # JSON has no comments, so the waiver of a whole file may stand in SKILL.md for any of the skill's files.
    places = ((found.file, found.line), (skill.file, 0))
    if severity == "off" or any(
        is_waived(found.code, path.read_text("utf-8", "replace"), line) for path, line in places
    ):
        return None
    return replace(found, severity=severity, skill=skill.folder.name)


def _examine(skill: Skill, tree: Sequence[Skill]) -> Iterator[LintFinding]:
    if skill.file.name != FILE:
        yield LintFinding("FM009", skill.file, 1, MISNAMED, f"Rename it to {FILE}.")
        return
    if not _is_readable(skill):
        yield LintFinding("FM002", skill.file, 1, "is not UTF-8 text", "Save it as UTF-8.")
        return
    yield from (LintFinding(code, skill.file, line, fault, fix) for code, line, fault, fix in frontmatter_faults(skill))
    for promise in [one for one in wording.promises(skill.description) if not wording.keeps(skill.body, one)][:1]:
        message = f"its description promises `{promise.text}`, and no step in its body makes that"
        yield LintFinding(
            "CS001", skill.file, skill.line_of("description"), message, "Add the step, or drop the promise."
        )
    yield from _capabilities(skill)
    for read in (_expectations(skill, tree), _runtime_set(skill), _trigger_set(skill)):
        try:
            yield from read
        except DataError as error:
            found = re.fullmatch(r"(.*?)(?::(\d+)(?::\d+)?|, (query \d+))?", error.place)
            assert found
            yield LintFinding(
                "EV004", Path(found[1]), int(found[2] or 1), f"{found[3] or 'it'}: {error.cause}", error.remedy
            )


def _is_readable(skill: Skill) -> bool:
    try:
        return skill.text is not None
    except DataError:
        return False


def _expectations(skill: Skill, tree: Sequence[Skill]) -> Iterator[LintFinding]:
    for line, claim in case_sets.expectations(skill):
        if not wording.overlap(skill.description, claim)[0]:
            others = filter(_is_readable, {*tree, *siblings(skill)})
            score, name = max((wording.overlap(one.description, claim)[0], one.name) for one in others)
            message = f"its description shares no wording with `{one_line(claim, 80)}`" + f"; {name} is closer" * bool(
                score
            )
            fix = "This is not a defect: unless it says so in other words, it is the wrong skill for that."
            yield LintFinding("CS002", skill.folder / case_sets.EXPECTATIONS, line, message, fix)


def undeclared(skill: Skill) -> list[capabilities.Capability]:
    """One for reaching the network and one for starting a process, if nothing in its prose announces it."""
    texts = capabilities.texts_of(skill)
    prose, first = capabilities.prose_of(texts), {one.code: one for one in reversed(capabilities.capabilities(texts))}
    return [
        first[code]
        for code, words in ANNOUNCEMENTS.items()
        if code in first and not re.search(words, prose, re.IGNORECASE)
    ]


def _capabilities(skill: Skill) -> Iterator[LintFinding]:
    for one in capabilities.capabilities(capabilities.texts_of(skill)):
        yield LintFinding(one.code, skill.folder / one.file, one.line, one.message)
    for one in undeclared(skill):
        message = f"{one.message}, and no wording in the skill announces that"
        yield LintFinding("CS003", skill.folder / one.file, one.line, message, "Say so in SKILL.md.")


def _runtime_set(skill: Skill) -> Iterator[LintFinding]:
    if not (path := case_sets.evals_file(skill)):
        return
    evals = case_sets.read_evals(skill, path)
    for one in evals:
        for problem in one.problems:
            yield LintFinding("EV009", path, one.line, f"the case {one.label} cannot be run: {problem}", "Correct it.")
        if one.case and not one.case.lines and not one.problems:
            fix = "Give it assertions, outputs or a judge."
            yield LintFinding("EV008", path, one.line, f"the case {one.label} has nothing to check", fix)
        for name in one.files_as_outputs:
            message = f"the case {one.label} lists {name} under files; the skill has no such input, so it is an output"
            yield LintFinding("EV011", path, one.line, message, "Move it to outputs, or add the file.")
    steps = wording.numbered_steps(skill.body)
    if len(steps) >= FEWEST_STEPS and not any(one.row.get("process") for one in evals):
        message = f"has {len(steps)} numbered steps, and no case checks their order"
        yield LintFinding(
            "CS004", skill.file, steps[0][0], message, "If they are a procedure, `skill draft` starts that case."
        )


def _trigger_set(skill: Skill) -> Iterator[LintFinding]:
    if not (paths := case_sets.query_files(skill)):
        return
    queries = case_sets.read_queries(paths)
    wanted = case_sets.positives(queries)
    if min(len(wanted), len(queries) - len(wanted)) < FEWEST_QUERIES:
        message = f"has {len(wanted)} queries that should trigger and {len(queries) - len(wanted)} that should not"
        yield LintFinding("EV005", paths[0], 1, message, f"Write at least {FEWEST_QUERIES} of each.")
    phrases = wording.quoted_phrases(skill.description)
    if echoes := sum(any(wording.contains_phrase(text_of(one.input), each) for each in phrases) for one in wanted):
        message = f"{echoes} of {len(wanted)} positive queries repeat a phrase that the description quotes"
        yield LintFinding("EV010", paths[0], 1, message, "`skill history` finds the words that people really typed.")
