"""What a harness would reject or cut in a skill's frontmatter."""

import re
from collections.abc import Iterator

from casewright.base.errors import DataError
from casewright.skills.catalog import PROFILES, cut_warning, invocation_fault
from casewright.skills.skill import FILE, NAME, Skill

MAX_NAME, MAX_DESCRIPTION, MAX_COMPATIBILITY = 64, 1024, 500
_PLAIN_VALUE = r"^([\w-]+):[ \t]+(?![\"'|>\[{])(.*(?:\n[ \t]+.*)*)"

Fault = tuple[str, int, str, str]
"""A code, a line, what is wrong, and the fix."""


def frontmatter_faults(skill: Skill) -> Iterator[Fault]:
    if skill.has_bom:
        yield (
            "FM001",
            1,
            "starts with a byte-order mark, which hides its frontmatter",
            "Save it as UTF-8 without a BOM.",
        )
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
    for profile in PROFILES.values():
        if warning := cut_warning(skill, profile):
            yield "FM006", line, warning, "Put the words that should trigger it first."
    if fault := invocation_fault(skill):
        yield (
            "FM007",
            skill.line_of(fault[0]),
            fault[1],
            "Write disable-model-invocation or user-invocable, as true or false.",
        )


def _yaml_faults(skill: Skill, header: str) -> Iterator[Fault]:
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


def _name_faults(skill: Skill) -> Iterator[Fault]:
    name, line = skill.text_field("name"), skill.line_of("name")
    if not (NAME.fullmatch(name) and len(name) <= MAX_NAME):
        fix = f"Give it up to {MAX_NAME} lower-case letters and digits, with single hyphens."
        yield "FM004", line, f"{name!r} is not a valid name" if name else "has no name", fix
    elif skill.file.name == FILE and name != skill.folder.name:
        yield (
            "FM008",
            line,
            f"is named {name}, and its folder {skill.folder.name}",
            "Install it in a folder of its name.",
        )
