"""The list of skills that a harness shows its model."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import DataError, UsageError
from casewright.base.flags import Flag
from casewright.base.text import one_line
from casewright.files.storage.files import read_text
from casewright.skills import wording
from casewright.skills.skill import FILE, MISNAMED, NAME, Skill, find_skills

OPENING, CLOSING = "<available_skills>", "</available_skills>"
PACKAGE = "@deepseek-ai/dsh-tool-skill"
WHOSE_RULES = "The harness whose rules apply. [default: dsh beside a .dsh folder, else claude-code]"
# What JavaScript calls space, which is not quite what Python does.
_SPACE = re.compile("[\t\n\v\f\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]+")
_SWITCHES = ("disable-model-invocation", "user-invocable")
_OLD_SWITCHES = ("disableModelInvocation", "modelInvocable", "userInvocable")
_ON, _OFF = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


@dataclass(frozen=True)
class Profile:
    title: str
    limit: int
    """In UTF-16 units."""
    folders: tuple[str, ...]
    """Where a project keeps skills, in order of priority. The user's home has the same."""
    is_strict: bool
    """It drops a skill with faulty frontmatter, escapes markup, and shows no `when_to_use`."""
    budget: int | None = None
    """For the whole list."""


PROFILES = {
    "dsh": Profile("DeepSeek Harness", 500, (".dsh/skills", ".agents/skills"), is_strict=True),
    # 1% of a context of 200,000 tokens, at four characters each.
    "claude-code": Profile("Claude Code", 1536, (".claude/skills",), is_strict=False, budget=8000),
}


def profiles_in_use(folder: Path) -> list[str]:
    """The harness whose own folder, such as `.dsh`, holds it; or those with one nearest to it in the repository."""
    homes = {Path(one.folders[0]).parts[0]: name for name, one in PROFILES.items()}
    for place in (start := folder.absolute(), *start.parents):
        if place.name in homes:
            return [homes[place.name]]
        if found := [name for home, name in homes.items() if (place / home).is_dir()]:
            return found
        if (place / ".git").exists():
            break
    return ["claude-code"]


@dataclass(frozen=True)
class Framing:
    before: str = "<system-reminder>\nSkills are packaged instructions for particular jobs. This session has these:\n\n"
    after: str = (
        "\n\nBefore you act on a request, load each skill that it names or plainly fits, by calling the `skill` tool "
        "with that skill's name. The entries above are only summaries, so do not work from them.\n"
        "A skill that the user invokes arrives as <skill_content>, and needs no loading.\n</system-reminder>"
    )

    def around(self, lines: Sequence[str]) -> str:
        return self.before + "\n".join([OPENING, *lines, CLOSING]) + self.after


def _read_framing(path: Path) -> Framing:
    """From the installed package, whose code is read and not run, or from a message that was captured."""
    places = (path / folder / "lib/index.js" for folder in ("", f"node_modules/{PACKAGE}", PACKAGE))
    text = read_text(next((one for one in places if one.is_file()), path))
    if code := re.search(r"function renderCatalogMessage\(.*?text: \[(.*?)\]\.join", text, re.DOTALL):
        text = "\n".join(json.loads(literal) for literal in re.findall(r'"(?:\\.|[^"\\])*"', code[1]))
    found = re.search(
        rf"(<system-reminder>(?:(?!<system-reminder>).)*?){OPENING}.*?{CLOSING}(.*?</system-reminder>)", text, re.DOTALL
    )
    if not found:
        remedy = f"Name the folder of {PACKAGE}, or a text file with its catalog message."
        raise DataError("holds no catalog", place=path, remedy=remedy)
    return Framing(found[1], found[2])


def _whole(skill: Skill, profile: Profile) -> str:
    parts = [skill.description, "" if profile.is_strict else skill.text_field("when_to_use")]
    return _SPACE.sub(" ", " - ".join(filter(None, parts))).strip(" ")


def _cut(text: str, limit: int) -> str:
    units = text.encode("utf-16-le", "surrogatepass")
    # A character that is cut in half reaches the model as a replacement mark.
    return text if len(units) <= 2 * limit else units[: 2 * (limit - 3)].decode("utf-16-le", "replace") + "..."


def shown(description: str, profile: Profile) -> str:
    text = _cut(_SPACE.sub(" ", description).strip(" "), profile.limit)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") if profile.is_strict else text


def cut_warning(skill: Skill, profile: Profile) -> str | None:
    """If words that say when to use it, or when not to, fall beyond the cut."""
    whole = _whole(skill, profile)
    if (kept := _cut(whole, profile.limit)) == whole or wording.trigger_start(whole) is None:
        return None
    lost = whole[max(len(kept) - 3, wording.trigger_start(whole) or 0) :]
    return f"{profile.title} cuts its description at {profile.limit:,} characters, and loses `{one_line(lost, 70)}`"


def _switch(skill: Skill, key: str) -> str:
    return json.dumps(skill.fields[key]).strip('"').lower() if key in skill.fields else "false"


def invocation_fault(skill: Skill) -> tuple[str, str] | None:
    """The key, and what is wrong with it."""
    old = ((key, f"{key} is an unsupported spelling") for key in _OLD_SWITCHES if key in skill.fields)
    odd = ((key, f"{key} is not true or false") for key in _SWITCHES if _switch(skill, key) not in _ON + _OFF)
    return next(old, None) or next(odd, None)


def _fault(skill: Skill, profile: Profile) -> str | None:
    try:
        fault = invocation_fault(skill)
    except DataError as error:
        return f"it {error.cause}"
    if not profile.is_strict:
        return None
    if skill.has_bom or skill.header is None:
        return "a byte-order mark hides its frontmatter" if skill.has_bom else "it has no frontmatter"
    if isinstance(skill.parsed, DataError):
        return "its frontmatter is not valid YAML"
    if not (skill.text_field("name") and skill.description):
        return "it needs a name and a description"
    return (fault and fault[1]) if NAME.fullmatch(skill.name) else "its name is not lower-case words with hyphens"


@dataclass(frozen=True)
class Catalog:
    profile: Profile
    framing: Framing
    skills: list[Skill]
    excluded: dict[Path, str]

    def message(self, **instead: str) -> str:
        """`instead` gives some skills, by name, another text as it is."""
        lines = [f"- `{one.name}`: {instead.get(one.name) or self.entry(one)}" for one in self.skills]
        return self.framing.around(lines) if lines else ""

    def entry(self, skill: Skill) -> str:
        return shown(_whole(skill, self.profile), self.profile)

    @property
    def warnings(self) -> list[str]:
        warnings = [f"{one.name}: {warning}" for one in self.skills if (warning := cut_warning(one, self.profile))]
        size = sum(len(one.name) + len(self.entry(one)) for one in self.skills)
        if self.profile.budget and size > self.profile.budget:
            warnings.append(
                f"The list has {size:,} characters. Past about {self.profile.budget:,}, descriptions are dropped."
            )
        return warnings

    def require(self, skill: Skill) -> None:
        if skill.file.resolve() not in {one.file.resolve() for one in self.skills}:
            why = self.excluded.get(skill.file, "it is not under the root")
            remedy = "`casewright skill lint` gives the fix."
            raise UsageError(
                f"{self.profile.title} would not show it to the model: {why}", place=skill.file, remedy=remedy
            )

    def to_json(self) -> dict[str, Any]:
        wholes = [(one, _whole(one, self.profile)) for one in self.skills]
        skills = [
            {"name": one.name, "description": self.entry(one), "truncated": _cut(whole, self.profile.limit) != whole}
            for one, whole in wholes
        ]
        excluded = [{"file": str(file), "why": why} for file, why in self.excluded.items()]
        return {"message": self.message(), "skills": skills, "excluded": excluded, "warnings": self.warnings}


@dataclass(frozen=True)
class CatalogOptions:
    """The catalog

    For example: --with-user
    """

    profile: Annotated[str | None, Flag(WHOSE_RULES, choices=tuple(PROFILES))] = None
    catalog_from: Annotated[Path | None, Flag(f"{PACKAGE}, or a captured message: its wording.", "PATH")] = None
    with_user: Annotated[bool, Flag("Add the skills in your home folder.")] = False


def _usual_profile(root: Path, options: CatalogOptions) -> str:
    """The first whose folders the project has, or else the one in use around it."""
    if options.catalog_from and options.catalog_from.is_dir():
        return "dsh"
    in_use = profiles_in_use(root)
    held = (name for name in (*in_use, *PROFILES) if any((root / one).is_dir() for one in PROFILES[name].folders))
    return next(held, in_use[0])


def build_catalog(root: Path, options: CatalogOptions) -> Catalog:
    """`root` is a project with skill folders, or itself a folder of skills."""
    profile = PROFILES[options.profile or _usual_profile(root, options)]
    framing = _read_framing(options.catalog_from) if options.catalog_from else Framing()
    if not root.is_dir():
        raise UsageError("is not a folder", place=root, remedy="Name a project, or a folder of skills.")
    roots = [root / folder for folder in profile.folders if (root / folder).is_dir()] or [root]
    roots += [Path.home() / folder for folder in profile.folders if options.with_user]
    winners: dict[str, Skill] = {}
    excluded: dict[Path, str] = {}
    for skill, misplaced in (found for one in roots for found in _candidates(one, profile)):
        if fault := misplaced or _fault(skill, profile):
            excluded[skill.file] = fault
        elif winners.setdefault(skill.name, skill) is not skill:
            excluded[skill.file] = f"{winners[skill.name].file} has its name, and comes first"
        elif _switch(skill, _SWITCHES[0]) in _ON:
            excluded[skill.file] = "disable-model-invocation is true"
    listed = [winners[name] for name in sorted(winners) if winners[name].file not in excluded]
    return Catalog(profile, framing, listed, excluded)


def _misplaced(skill: Skill, folder: Path) -> str | None:
    if skill.file.name != FILE:
        return f"it {MISNAMED}"
    if skill.folder.samefile(folder):
        return None
    home = skill.folder.parent.as_posix()
    fitting = (f", or use --profile {name}" for name, one in PROFILES.items() if home.endswith(one.folders))
    return f"it is too deep in its folder; name the folder that holds it{next(fitting, '')}"


def _candidates(root: Path, profile: Profile) -> Iterator[tuple[Skill, str | None]]:
    for path in sorted(root.iterdir(), key=lambda path: path.name.casefold()) if root.is_dir() else ():
        if path.is_dir():
            yield from ((skill, _misplaced(skill, path)) for skill in find_skills(path, misnamed_too=True))
        elif path.suffix == ".md" and profile.is_strict:
            yield Skill(path.absolute()), None
