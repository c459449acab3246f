"""Which server a form's answers have chosen, so that it can be asked for its models."""

from collections.abc import Mapping
from dataclasses import dataclass

from casewright.operations.context import Context
from casewright.targets.models.shorthands import shorthand
from casewright.tui.session import Session


@dataclass(frozen=True)
class ProviderModels:
    session: Session
    provider: str

    @classmethod
    def chosen(cls, session: Session, question: str, answers: Mapping[str, str]) -> "ProviderModels | None":
        """A provider is chosen by typing its name and a slash."""
        provider, slash, _ = answers[question].strip().partition("/")
        return cls(session, provider) if slash and shorthand(f"{provider}/any") else None

    def __call__(self) -> list[str]:
        from casewright.operations.targets import models_at

        names = models_at(Context(self.session.project.root), shorthand(f"{self.provider}/any") or {})
        return [f"{self.provider}/{name}" for name in names]


@dataclass(frozen=True)
class ServerModels:
    session: Session
    kind: str
    base_url: str
    api_key_env: str

    @classmethod
    def chosen(cls, session: Session, kind: str, answers: Mapping[str, str]) -> "ServerModels":
        return cls(session, kind, answers["base url"].strip(), answers["api key env"].strip())

    def __call__(self) -> list[str]:
        from casewright.operations.targets import models_at

        table = {"kind": self.kind, "base_url": self.base_url, "api_key_env": self.api_key_env}
        return models_at(Context(self.session.project.root), table)
