"""`casewright.toml`: the targets, the judge and the defaults of a project. Its comments survive a change."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, JsonValue, PositiveInt, model_validator

from casewright.base.errors import UsageError, choices
from casewright.base.secrets import note_settings
from casewright.files.formats.documents import read_toml
from casewright.files.formats.models import Model, validated
from casewright.files.project import ProjectFolder, checked_name
from casewright.files.storage.files import read_text, rewrite, write_atomic
from casewright.sandbox.cases import CheckSettings
from casewright.targets.kinds import TARGETS, AnyTarget
from casewright.targets.models.shorthands import FORMS, shorthand
from casewright.targets.protocol import TargetSettings, ToolUserSettings
from casewright.targets.tools.settings import ToolSettings

NO_JUDGE = NO_MODEL = "none"

TEMPLATE = """\
# Casewright's settings. Keys never go here: name the variable that holds one.

# [defaults]
# target = "local"
# judge = "claude"
# concurrency = 8

# Any server that speaks OpenAI's chat API: OpenAI, Azure, Ollama, vLLM, llama.cpp, OpenRouter, LiteLLM.
# [targets.local]
# kind = "openai"
# base_url = "http://127.0.0.1:11434/v1"
# model = "MODEL"
# params = { temperature = 0 }

# [targets.claude]
# kind = "anthropic"
# model = "MODEL"
# api_key_env = "ANTHROPIC_API_KEY"
# prices = { input = 3, output = 15 }  # for a million tokens

# A program that reads {prompt, input, case, vars, trial} as JSON on stdin, and prints its answer.
# [targets.bot]
# kind = "command"
# command = ["python3", "bot.py"]

# [targets.app]
# kind = "python"
# function = "myapp.agent:answer"
"""


class Defaults(Model):
    eval: str | None = None
    """The eval that `run` takes when it is given none."""
    target: str | None = None
    judge: str | None = None
    user: str | None = None
    """The target that plays simulated users."""
    concurrency: PositiveInt = 8
    trials: PositiveInt = 1
    suites: str | None = None
    """The folder of task suites, when not the private one in the user's data folder."""


class TraceSettings(Model):
    mask: dict[Annotated[str, Field(pattern=r"^[a-z][a-z_]*$")], str] = Field(default_factory=dict)
    """Regular expressions of what else to mask, by the name that their stand-ins take."""
    name_model: str | None = None
    """The spaCy pipeline that finds people's names in free text."""


class EmbeddingSettings(Model):
    model: str | None = None
    """A model on Hugging Face, a folder, or `none`."""
    target: str | None = None
    """An endpoint, in place of a local model."""
    same_meaning: Annotated[float, Field(gt=0, le=1)] = 0.9
    """The cosine from which two cases count as asking the same."""

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if self.model and self.target:
            raise ValueError("takes a model or a target, not both")
        return self


class JudgeSettings(Model):
    target: str | None = None
    instructions: str | None = None
    examples: str | None = None
    """These two are files, from the project's folder."""
    panel: tuple[str, ...] = ()
    """The judges or targets that vote."""

    @model_validator(mode="after")
    def _is_one_or_several(self) -> Self:
        if not (self.target or self.panel):
            raise ValueError("needs a target, or a panel")
        if self.panel and (self.target or self.instructions or self.examples):
            raise ValueError("is a panel, so its target, instructions and examples belong to its members")
        if self.panel and not 1 < len(set(self.panel)) == len(self.panel):
            raise ValueError("needs two or more members in its panel, each named once")
        return self


class Targets(dict[str, TargetSettings]):
    """Those that are set up. One such as `openai/MODEL` is not among them, and can be looked up all the same."""

    def __missing__(self, name: str) -> TargetSettings:
        if not (table := shorthand(name)):
            raise KeyError(name)
        remedy = "Correct the provider's variable for its address."
        return validated(TARGETS[table["kind"]].model_validate, table, name, remedy)

    def get(self, name: str) -> TargetSettings | None:  # type: ignore[override]
        return self[name] if name in self or shorthand(name) else None


class Settings(Model):
    defaults: Defaults = Field(default_factory=Defaults)
    traces: TraceSettings = Field(default_factory=TraceSettings)
    embeddings: EmbeddingSettings = Field(default_factory=EmbeddingSettings)
    checks: CheckSettings = Field(default_factory=CheckSettings)
    targets: Annotated[dict[str, AnyTarget], AfterValidator(Targets)] = Field(default_factory=Targets)
    evals: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    """Each holds flags of `casewright run`, by their names."""
    tools: dict[str, ToolSettings] = Field(default_factory=dict)
    judges: dict[str, JudgeSettings] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        for name in self.judges.keys() & {*self.targets, NO_JUDGE}:
            raise ValueError(f"a judge cannot be named {name!r}, since --judge also takes `none` or a target's name")
        return self

    @property
    def target_names(self) -> list[str]:
        """Those that are set up, and any such as `openai/MODEL` that a default names."""
        defaults = self.defaults.target, self.defaults.judge, self.defaults.user
        return list(dict.fromkeys([*self.targets, *(name for name in defaults if name and shorthand(name))]))

    def tools_of(self, target: TargetSettings) -> dict[str, ToolSettings]:
        names = target.tools if isinstance(target, ToolUserSettings) else ()
        for name in (name for name in names if name not in self.tools):
            remedy = f"{choices(name, self.tools)} Each is a [tools.NAME] table of casewright.toml."
            raise UsageError(f"there is no source of tools {name!r}", remedy=remedy)
        return {name: self.tools[name] for name in names}

    def target_name(self, name: str | None, flag: str = "--target") -> str:
        """The named target, else the default, else the only one. `flag` is what names it."""
        name = name or self.defaults.target or (next(iter(self.targets)) if len(self.targets) == 1 else None)
        if self.targets.get(name or ""):
            return str(name)
        if name and "," in name:
            raise UsageError(f"there is no target {name!r}", remedy="To compare several, use `run --targets A,B`.")
        if not self.targets:
            remedy = f"Add a [targets.NAME] table to casewright.toml, or give {flag} {FORMS}."
            raise UsageError(f"there is no target {name!r}" if name else "no target is set up", remedy=remedy)
        cause = f"there is no target {name!r}" if name else f"{flag} is needed"
        raise UsageError(cause, remedy=choices(name or "", self.targets))


def load_settings(project: ProjectFolder) -> Settings:
    path = project.settings_file
    if not path.exists():
        return Settings()
    written = read_toml(path)
    note_settings([written.get("targets"), written.get("tools")])
    return validated(Settings.model_validate, written, path)


def create_settings(project: ProjectFolder) -> bool:
    """Write the starting file. False when there already is one."""
    if project.settings_file.exists():
        return False
    write_atomic(project.settings_file, TEMPLATE)
    return True


def _add_table(document: Any, group: str, name: str, keys: dict[str, Any]) -> None:
    """tomlkit counts the blank lines and comments above a table as the end of the one before. They stay above it."""
    import tomlkit
    from tomlkit.items import Table, Whitespace

    tables = last = document.setdefault(group, tomlkit.table(is_super_table=True))
    while isinstance(last, Table) and last.value.body and isinstance(last.value.body[-1][1], Table):
        last = last.value.body[-1][1]
    body = last.value.body if isinstance(last, Table) and last is not tables else []
    after = max((place + 1 for place, (key, _) in enumerate(body) if key), default=0)
    gap = next((place for place in range(after, len(body)) if isinstance(body[place][1], Whitespace)), len(body))
    moved, body[gap:] = body[gap:], []
    tables[name] = keys
    if moved:
        end = tables[name]
        while end.value.body and isinstance(end.value.body[-1][1], Table):
            end = end.value.body[-1][1]
        end.value.body.extend(moved)


def add_target(project: ProjectFolder, name: str, settings: dict[str, Any]) -> None:
    import tomlkit

    path = project.settings_file
    if checked_name(name, "target") in load_settings(project).targets:
        raise UsageError(f"there already is a target {name!r}", place=path, remedy="Choose another name.")
    if name in load_settings(project).judges:
        raise UsageError(f"there already is a judge {name!r}", place=path, remedy="Choose another name.")
    validated(TARGETS[settings["kind"]].model_validate, settings, "the new target")
    document = tomlkit.parse(read_text(path) if path.exists() else TEMPLATE)
    _add_table(document, "targets", name, settings)
    rewrite(path, tomlkit.dumps(document))


def settings_with(project: ProjectFolder, tables: dict[str, dict[str, Any]]) -> str:
    """The file's text with these keys added to its tables. It is checked, and not yet written."""
    import tomlkit

    path = project.settings_file
    document = tomlkit.parse(read_text(path) if path.exists() else TEMPLATE.partition("\n")[0] + "\n")
    for name, keys in tables.items():
        for key, value in keys.items():
            if name in ("targets", "evals") and key not in document.get(name, ()):
                _add_table(document, name, key, value)
            else:
                document.setdefault(name, tomlkit.table())[key] = value
    validated(Settings.model_validate, document.unwrap(), "the new settings")
    return tomlkit.dumps(document)


def set_default(project: ProjectFolder, role: str, name: str) -> None:
    import tomlkit

    path = project.settings_file
    document = tomlkit.parse(read_text(path) if path.exists() else TEMPLATE)
    document.setdefault("defaults", tomlkit.table())[role] = name
    rewrite(path, tomlkit.dumps(document))


def set_judge(project: ProjectFolder, name: str, **settings: Any) -> None:
    """Add a judge, or give one more settings."""
    import tomlkit

    path = project.settings_file
    document = tomlkit.parse(read_text(path) if path.exists() else TEMPLATE)
    if known := document.get("judges", {}).get(name):
        known.update(settings)
    else:
        _add_table(document, "judges", name, settings)
    validated(Settings.model_validate, document.unwrap(), f"the judge {name}")
    rewrite(path, tomlkit.dumps(document))


def remove_target(project: ProjectFolder, name: str) -> None:
    """A default that names it goes too."""
    import tomlkit

    if (known := load_settings(project)).target_name(name) not in known.targets:
        raise UsageError(f"{name} is not in casewright.toml", remedy=choices(name, known.targets))
    for judge in (judge for judge, own in known.judges.items() if name in (own.target, *own.panel)):
        raise UsageError(f"the judge {judge} needs the target {name}", remedy="Change it in casewright.toml first.")
    document: Any = tomlkit.parse(read_text(project.settings_file))
    del document["targets"][name]
    for role in ("target", "judge", "user"):
        if document.get("defaults", {}).get(role) == name:
            del document["defaults"][role]
    rewrite(project.settings_file, tomlkit.dumps(document))
