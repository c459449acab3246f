"""An arm's identity: all about a target that can change its answers."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, JsonValue, SerializerFunctionWrapHandler, model_serializer

from casewright.base.errors import UsageError
from casewright.base.secrets import note_settings, scrubbed_data, secrets_among
from casewright.base.text import one_line
from casewright.conversations.conversation import Evidence
from casewright.files.formats.documents import as_text, digest
from casewright.files.formats.models import RESTORE_IT, Record, validated
from casewright.files.formats.storable import stored_name
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import checksum, read_text
from casewright.programs.named_files import files_among, files_declared
from casewright.runs.stored_settings import harmless, is_withheld, withheld
from casewright.sandbox.settings import SandboxSettings
from casewright.settings import load_settings
from casewright.targets.models.settings import ModelSettings
from casewright.targets.prompts import placeholders
from casewright.targets.protocol import TargetSettings
from casewright.targets.python.functions import GivenFunction
from casewright.targets.tools.settings import ToolSettings

TEMPLATE_SUFFIX = ".njk"
_NO_VARIABLES = ("input", "prompt", "messages", "case", "vars", "trial", "session", "tools")


class Arm(Record):
    """A target with its prompt, its parameters and its skills."""

    target: str
    settings: dict[str, Any] = Field(default_factory=dict)
    """Those that can change an answer. Once stored, any that may hold a secret is only a hash."""
    files: dict[str, str] = Field(default_factory=dict)
    """The hash of each file that the target declares or names."""
    params: dict[str, JsonValue] = Field(default_factory=dict)
    """What the run laid over the target's own parameters. `settings` has the outcome."""
    prompt: str | None = None
    prompt_file: str | None = None
    is_template: bool = False
    """The prompt, filled from the variables, is the whole request."""
    is_nunjucks: bool = False
    """The prompt is a Nunjucks template of the whole request."""
    replaces_system: bool = False
    """A system prompt takes the place of a case's own. Earlier releases sent both, and their runs stay as they were."""
    folder: str | None = None
    """Where a suite's own runner starts. Other targets start in the project."""
    answers: tuple[str, ...] = ()
    """The only answers; any other is void. The prompt is then plain text, but for its last `{{input}}`."""
    variables: tuple[str, ...] = ()
    """The cases' variables that its settings name, as an endpoint's body may. Stored settings may not show them."""
    stored_fingerprint: str | None = None
    """Of the whole settings, where some were withheld."""

    def model_post_init(self, _: Any, /) -> None:
        if not self.stored_fingerprint:
            note_settings(self.settings)

    @property
    def fingerprint(self) -> str:
        syntax = [TEMPLATE_SUFFIX] * self.is_nunjucks
        return self.stored_fingerprint or digest([self.settings, self.files, self.prompt, *self.answers, *syntax])

    @property
    def prompt_name(self) -> str | None:
        """Its file, or the start of a prompt that was given as text."""
        return self.prompt_file or (self.prompt and one_line(self.prompt, 30))

    @property
    def variables_asked_for(self) -> tuple[str, ...]:
        return self.variables or _variables_in(self.settings)

    def __eq__(self, other: object) -> bool:
        """An arm that was read back is the one that was stored."""
        return isinstance(other, Arm) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def replace(self, **fields: Any) -> Self:
        hashed = fields.keys() & {"settings", "files", "prompt", "answers"}
        is_another = any(fields[name] != getattr(self, name) for name in hashed)
        return super().replace(**fields | ({"stored_fingerprint": None} if is_another else {}))

    def as_stored(self) -> Self:
        """One whose fingerprint is the same before it was stored and after, also once it is changed."""
        return self.model_copy(update={"settings": harmless(self.settings), "stored_fingerprint": None})

    @model_serializer(mode="wrap")
    def _without_secrets(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """However an arm is written out: in a run, a freeze, a report or an answer."""
        stored: dict[str, Any] = dump(self)
        if (settings := harmless(self.settings)) != self.settings:
            stored |= {"settings": settings, "stored_fingerprint": self.fingerprint}
        for name, value in self.params.items():  # A resume needs them, so only one that holds a secret is withheld.
            if any(secrets_among(value, name)) or scrubbed_data(value) != value:
                stored["params"][name] = withheld(value)
        return stored

    def with_prompt(self, project: ProjectFolder, path: Path | None) -> Self:
        if not path:
            return self
        file, is_nunjucks = project.relative(path), path.suffix == TEMPLATE_SUFFIX
        return self.replace(prompt=read_text(path), prompt_file=file, replaces_system=True, is_nunjucks=is_nunjucks)

    def with_skills(self, contents: str) -> Self:
        """Given the hash of the skills that are installed for it."""
        return self.replace(settings=self.settings | {"skills": contents})

    @property
    def _sandboxes(self) -> list[SandboxSettings | None]:
        """One for each program that it starts: its command, or its tool servers."""
        tools = self.settings.get("tools")
        parts = [self.settings, *(tools.values() if isinstance(tools, dict) else ())]
        stored = [one.get("sandbox") for one in parts if one.get("kind") in ("command", "mcp") and one.get("command")]
        place = f"the sandbox of {self.target}"
        return [
            validated(SandboxSettings.model_validate, {} if one is True else one, place, RESTORE_IT) if one else None
            for one in stored
        ]

    @property
    def sandbox(self) -> SandboxSettings | None:
        """The loosest, provided that all of its programs have one."""
        sandboxes = self._sandboxes
        return max(filter(None, sandboxes), key=lambda one: one.network, default=None) if all(sandboxes) else None

    @property
    def confinement(self) -> str:
        """A sentence for a report, unless it starts no program."""
        if self.sandbox:
            return f"Confined by {self.sandbox}."
        return "Not confined." if self._sandboxes else ""

    @property
    def votes(self) -> int:
        """Of a judge: the calls that one verdict takes."""
        return len(self.settings.get("panel", ())) or 1

    @property
    def is_imported(self) -> bool:
        """Its outputs were made elsewhere, so there is nothing to call."""
        return self.settings.get("kind") == "imported"

    @property
    def always_reports(self) -> tuple[Evidence, ...]:
        """What every trial of it shows in full, also one that was stored before replies said so themselves."""
        kind = self.settings.get("kind")
        is_agent = kind == "command" and self.settings.get("output") in ("claude-stream", "codex-stream")
        is_model = kind in ("openai", "openai-responses", "anthropic")
        if is_agent or (self.settings.get("tools") and (is_model or kind == "python")):
            return "calls", "steps", "passages"
        return ("calls", "steps") if is_model else ()

    @property
    def is_traces(self) -> bool:
        return self.is_imported and "traces" in self.settings


def with_params(name: str, settings: TargetSettings, params: Mapping[str, JsonValue]) -> TargetSettings:
    if not params:
        return settings
    if not isinstance(settings, ModelSettings):
        cause = f"the target {name} is not a model, so it has no parameters"
        raise UsageError(cause, remedy="Leave out --param and --vary.")
    return settings.replace(params=settings.params | dict(params))


def arm_of(project: ProjectFolder, name: str, settings: TargetSettings) -> Arm:
    material = _material(settings)
    tools = load_settings(project).tools_of(settings) if material.get("tools") else {}
    if tools:
        material["tools"] = {key: _material(one) for key, one in tools.items()}
    found = (path for part in (settings, *tools.values()) for path in _files(part, project.root))
    paths = sorted({path for path in found if "__pycache__" not in path.parts})
    hashes = {stored_name(project.relative(path)): sha256 for path in paths if (sha256 := checksum(path))}
    return Arm(target=name, settings=material, files=hashes, variables=_variables_in(settings.to_json()))


def _variables_in(settings: dict[str, Any]) -> tuple[str, ...]:
    names = set(placeholders(as_text(settings))) - set(_NO_VARIABLES)
    return tuple(sorted({name.removeprefix("vars.") for name in names}))


def _material(settings: TargetSettings | ToolSettings) -> dict[str, Any]:
    operational = settings.OPERATIONAL if isinstance(settings, TargetSettings) else ("timeout",)
    return {key: value for key, value in settings.to_json().items() if key not in operational}


def _files(settings: TargetSettings | ToolSettings, root: Path) -> Iterator[Path]:
    for path in files_declared(settings.files, root):
        yield from path.rglob("*") if path.is_dir() else [path]
    yield from files_among(settings.named_files(), root)
    yield from files_among(settings.transform if isinstance(settings, TargetSettings) else (), root)


def differences(pinned: Arm, current: Arm) -> list[str]:
    """What has changed about a target, in words."""
    before, now = harmless(pinned.settings), harmless(current.settings)
    settings = [key for key in before | now if before.get(key) != now.get(key)]
    files = [file for file in pinned.files | current.files if pinned.files.get(file) != current.files.get(file)]
    return [f"its setting {key}" for key in settings] + [f"the file {file}" for file in files]


def settings_of(project: ProjectFolder, arm: Arm, remedy: str) -> TargetSettings:
    """Today's settings for a pinned arm, provided that they still make the same arm."""
    if function := GivenFunction.named_in(arm.settings):
        cause = f"the function {function} was given by a program, and only that program has it"
        raise UsageError(cause, remedy="There, call `project.resume(run, function)`.")
    for name in (name for name, value in arm.params.items() if is_withheld(value)):
        cause = f"the parameter {name} of {arm.target} holds a secret, so the run did not store it"
        raise UsageError(cause, remedy="Start a new run, with the secret in a variable that the target names.")
    known = load_settings(project)
    settings = with_params(arm.target, known.targets[known.target_name(arm.target)], arm.params)
    changed = differences(arm, arm_of(project, arm.target, settings))
    prompt = project.root / (arm.prompt_file or "")
    if prompt.is_file() and read_text(prompt) != arm.prompt:
        changed.append(f"the prompt {arm.prompt_file}")
    if changed:
        raise UsageError(f"the arm {arm.target} has changed since the run began: {', '.join(changed)}", remedy=remedy)
    return settings
