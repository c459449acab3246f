"""Every kind of target, by its name in casewright.toml."""

from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict

from casewright.files.formats.documents import as_text
from casewright.files.formats.models import validated
from casewright.files.registry import ByKind, Registry
from casewright.targets.protocol import Target, TargetSettings

TARGETS = Registry[type[TargetSettings]](
    "kind of target",
    "casewright.targets",
    TargetSettings,
    {
        "command": "casewright.targets.command:CommandSettings",
        "python": "casewright.targets.python.functions:PythonSettings",
        "http": "casewright.targets.web.application:HttpSettings",
        "openai": "casewright.targets.models.openai:OpenAISettings",
        "openai-responses": "casewright.targets.models.responses:ResponsesSettings",
        "anthropic": "casewright.targets.models.anthropic:AnthropicSettings",
    },
)


class PluginSettings(TargetSettings):
    """A plug-in's target as it was written, so that its arm is the same with the plug-in or without."""

    model_config = ConfigDict(extra="allow")

    def open(self, folder: Path) -> Target:
        return validated(TARGETS[self.kind].model_validate, self.to_json(), f"the {self.kind} target").open(folder)

    def __str__(self) -> str:
        return " ".join(f"{key}={as_text(value)}" for key, value in (self.model_extra or {}).items()) or self.kind


AnyTarget = Annotated[TargetSettings, ByKind(TARGETS, "kind", PluginSettings)]
