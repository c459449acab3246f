"""Where a skill's frontmatter, expectations, promises, behaviour and case sets are at fault. No model is asked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from casewright.base.errors import DataError
from casewright.base.omissions import REMARKS, name_omissions
from casewright.base.text import one_line
from casewright.conversations.inputs import text_of
from casewright.files.formats.documents import read_document
from casewright.files.formats.models import Record, unread, validated
from casewright.skills import case_sets, wording
from casewright.skills.catalog import PROFILES, cut_warning, invocation_fault, profiles_in_use
from casewright.skills.lint import capabilities
from casewright.skills.skill import FILE, MISNAMED, NAME, Skill, siblings

CONFIG = "sqs.config.json"
LINES_FOR_FILE_WAIVERS = 25
Severity = Literal["info", "warning", "error"]

SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("FM001", "FM002", "FM003", "FM004", "FM005", "FM007", "FM009", "EV004", "EV009"), "error"),
    **dict.fromkeys(("FM006", "FM008", "CS001", "EV008", "CB004"), "warning"),
}
"""Every other rule is info."""
FEWEST_QUERIES = 8
MAX_NAME, MAX_DESCRIPTION, MAX_COMPATIBILITY = 64, 1024, 500
_PLAIN_VALUE = r"^([\w-]+):[ \t]+(?![\"'|>\[{])(.*(?:\n[ \t]+.*)*)"

RawFinding = tuple[str, int, str, str]
"""A code, a line, what is wrong, and the fix."""


class LintConfig(Record):
    rules: dict[str, Severity | Literal["off"]] = Field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    """The names of skills, or globs of them."""
    mistakes: str | None = None
    history: str | None = None
    """The folder of transcripts, when not the agents' own."""


def load_config(root: Path, given: Path | None = None) -> LintConfig:
    """From beside the skills, whether `root` is one skill or their folder."""
    path = given or next((one / CONFIG for one in (root, root.resolve().parent) if (one / CONFIG).is_file()), None)
    if path is None:
        return LintConfig()
    config = validated(LintConfig.model_validate, document := read_document(path), path)
    name_omissions(path, unread(document, config, REMARKS))
    folders = {"mistakes": config.mistakes, "history": config.history}
    return config.replace(**{key: str(path.parent / Path(one).expanduser()) for key, one in folders.items() if one})


def _is_waived(code: str, text: str, line: int) -> bool:
    lines = text.split("\n")

    def allows(kind: str, rows: list[str]) -> bool:
        return any(re.search(rf"\b(sqs|casewright)-{kind}:[\w, ]*\b{code}\b", row) for row in rows)

    return allows("allow", lines[max(0, line - 2) : line]) or allows("allow-file", lines[:LINES_FOR_FILE_WAIVERS])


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


def lint(skills: Sequence[Skill], config: LintConfig, profiles: Sequence[str] = ()) -> list[LintFinding]:
    """Each skill's findings, worst first. Only the limits of `profiles` apply, or of the harnesses in use."""
    findings = []
    for skill in skills:
        if not any(fnmatch(skill.folder.name, pattern) for pattern in config.ignore):
            examined = _examine(skill, skills, profiles or profiles_in_use(skill.folder))
            own = [kept for found in examined if (kept := _weighed(found, skill, config))]
            findings += sorted(own, key=lambda one: ("error", "warning", "info").index(one.severity))
    return findings


def _weighed(found: LintFinding, skill: Skill, config: LintConfig) -> LintFinding | None:
    severity = config.rules.get(found.code, SEVERITIES.get(found.code, "info"))
    # JSON has no comments, so the waiver of a whole file may stand in SKILL.md for any of the skill's files.
    places = ((found.file, found.line), (skill.file, 0))
    if severity == "off" or any(
        _is_waived(found.code, path.read_text("utf-8", "replace"), line) for path, line in places
    ):
        return None
    return replace(found, severity=severity, skill=skill.folder.name)


def _examine(skill: Skill, tree: Sequence[Skill], profiles: Sequence[str]) -> Iterator[LintFinding]:
    for code, line, fault, fix in _own_faults(skill, profiles):
        yield LintFinding(code, skill.file, line, fault, fix)
    if skill.file.name != FILE or not _is_readable(skill):
        return
    yield from _capabilities(skill)
    for read in (_expectations(skill, tree), _runtime_set(skill), _trigger_set(skill)):
        try:
            yield from read
        except DataError as error:
            found = re.fullmatch(r"(.*?)(?::(\d+)(?::\d+)?|, (query \d+))?", error.place)
            assert found
            message = f"{found[3] or 'it'}: {error.cause}"
            yield LintFinding("EV004", Path(found[1]), int(found[2] or 1), message, error.remedy)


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
            closer = f"; {name} is closer" if score else ""
            message = f"its description shares no wording with `{one_line(claim, 80)}`{closer}"
            fix = "This is not a defect. If the skill is meant to do that, say so in its description."
            yield LintFinding("CS002", skill.folder / case_sets.EXPECTATIONS, line, message, fix)


def _capabilities(skill: Skill) -> Iterator[LintFinding]:
    for one in capabilities.capabilities(texts := capabilities.texts_of(skill)):
        yield LintFinding(one.code, skill.folder / one.file, one.line, one.message)
    for one in capabilities.undeclared(texts):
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
    steps = wording.procedure(skill.body)
    if steps and not any(one.row.get("process") for one in evals):
        message = f"has {len(steps)} numbered steps, and no case checks their order"
        fix = "If they are a procedure, `skill draft` starts that case."
        yield LintFinding("CS004", skill.file, steps[0][0], message, fix)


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
        message = f"{echoes} of {len(wanted)} queries meant to trigger it repeat a phrase quoted in its description"
        yield LintFinding(
            "EV010",
            paths[0],
            1,
            message,
            "Those are too easy. `skill history` finds the words that people really typed.",
        )


def _own_faults(skill: Skill, profiles: Sequence[str]) -> Iterator[RawFinding]:
    if skill.file.name != FILE:
        yield "FM009", 1, MISNAMED, f"Rename it to {FILE}."
    elif not _is_readable(skill):
        yield "FM002", 1, "is not UTF-8 text", "Save it as UTF-8."
    else:
        yield from _frontmatter_faults(skill, profiles)
        for promise in [one for one in wording.promises(skill.description) if not wording.keeps(skill.body, one)][:1]:
            message = f"its description promises `{promise.text}`, and no step in its body makes that"
            yield "CS001", skill.line_of("description"), message, "Add the step, or drop the promise."


def _frontmatter_faults(skill: Skill, profiles: Sequence[str]) -> Iterator[RawFinding]:
    """What a harness would reject or cut."""
    if skill.has_bom:
        fix = "Save it as UTF-8 without a BOM."
        yield "FM001", 1, "starts with a byte-order mark, which hides its frontmatter", fix
    if skill.header is None:
        yield "FM002", 1, "has no frontmatter", "Start it with name and description, between two lines of `---`."
        return
    yield from _yaml_faults(skill, skill.header)
    yield from _name_faults(skill)
    line, description = skill.line_of("description"), skill.description
    if not description.strip():
        yield "FM005", line, "has no description", "Say what it does, and when to use it."
    elif len(description) > MAX_DESCRIPTION:
        yield "FM005", line, f"its description has {len(description):,} characters", f"Keep to {MAX_DESCRIPTION:,}."
    if len(skill.text_field("compatibility")) > MAX_COMPATIBILITY:
        yield "FM005", skill.line_of("compatibility"), "its compatibility is too long", f"Keep to {MAX_COMPATIBILITY}."
    for name in dict.fromkeys(profiles):
        if warning := cut_warning(skill, PROFILES[name]):
            yield "FM006", line, warning, "Put the words that should trigger it first."
    if fault := invocation_fault(skill):
        fix = "Write disable-model-invocation or user-invocable, as true or false."
        yield "FM007", skill.line_of(fault[0]), fault[1], fix


def _yaml_faults(skill: Skill, header: str) -> Iterator[RawFinding]:
    plain = re.findall(_PLAIN_VALUE, header, re.MULTILINE)
    if isinstance(skill.parsed, DataError):
        key = next((key for key, value in plain if re.search(r":(\s|$)", value)), None)
        at = re.search(r":(\d+):\d+$", skill.parsed.place)
        if key:
            yield "FM003", skill.line_of(key), f"its {key} has an unquoted colon", "Put the value in double quotes."
        else:
            yield "FM003", int(at[1]) if at else 1, f"its frontmatter {skill.parsed.cause}", skill.parsed.remedy
    elif any(key == "description" and re.search(r"\s#", value) for key, value in plain):
        yield "FM006", skill.line_of("description"), "its description ends at an unquoted #", "Put it in double quotes."


def _name_faults(skill: Skill) -> Iterator[RawFinding]:
    name, line = skill.text_field("name"), skill.line_of("name")
    if not (NAME.fullmatch(name) and len(name) <= MAX_NAME):
        fix = f"Give it up to {MAX_NAME} lower-case letters and digits, with single hyphens."
        yield "FM004", line, f"{name!r} is not a valid name" if name else "has no name", fix
    elif skill.file.name == FILE and name != skill.folder.name:
        fix = "Install it in a folder of its name."
        yield "FM008", line, f"is named {name}, but its folder is {skill.folder.name}", fix
