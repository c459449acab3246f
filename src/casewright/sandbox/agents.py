"""What a coding agent needs in order to reach its model: its variables, its settings and its login."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from casewright.sandbox.settings import AgentKind

CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CODEX_CA_CERTIFICATE")
_CODEX_MODE = re.compile(r"^(|--sandbox=|sandbox_mode=\W?)(?:workspace-write|read-only)(?=\W?$)")
_OFF = "danger-full-access"
_PROXIES = "(?i:(https?|all|no)_proxy)"
_VARIABLES: dict[AgentKind, str] = {
    "claude-code": r"ANTHROPIC_(?!ADMIN)\w+|CLAUDE_CODE_(OAUTH_TOKEN|(USE|SKIP|DISABLE|MAX)_\w+|SUBAGENT_MODEL)"
    r"|CLAUDE_CODE_EFFORT_LEVEL|MAX_THINKING_TOKENS|DISABLE_TELEMETRY|AWS_(REGION|BEARER_TOKEN_BEDROCK)|CLOUD_ML_REGION",
    "codex": r"CODEX_(API_KEY|ACCESS_TOKEN)|OPENAI_(API_KEY|BASE_URL|ORGANIZATION|PROJECT)|AZURE_OPENAI_API_KEY",
    "other": r"(ANTHROPIC|OPENAI|GEMINI|OPENROUTER)_(API_KEY|BASE_URL)",
}


@dataclass(frozen=True)
class _Files:
    folder: str
    moved_by: str
    """The variable that names another place for the folder."""
    settings: str
    login: str

    @property
    def real(self) -> Path:
        return Path(os.environ.get(self.moved_by) or Path.home() / self.folder)


_FILES: dict[AgentKind | None, _Files] = {
    "claude-code": _Files(".claude", "CLAUDE_CONFIG_DIR", "settings.json", ".credentials.json"),
    "codex": _Files(".codex", "CODEX_HOME", "config.toml", "auth.json"),
}


def variables_of(agent: AgentKind | None) -> dict[str, str]:
    if not agent:
        return {}
    wanted = re.compile("|".join((_VARIABLES[agent], _PROXIES, *CERTIFICATES)))
    return {name: value for name, value in os.environ.items() if wanted.fullmatch(name)}


def certificates_of(agent: AgentKind | None) -> list[Path]:
    return [Path(os.environ[name]) for name in CERTIFICATES if agent and os.environ.get(name)]


def without_own_sandbox(agent: AgentKind | None, words: Sequence[str]) -> list[str]:
    """Codex's cannot start inside ours, and every command that it ran would fail."""
    if agent != "codex":
        return list(words)
    words = [_CODEX_MODE.sub(rf"\1{_OFF}", f"--sandbox={_OFF}" if word == "--full-auto" else word) for word in words]
    if "exec" in words and Path(words[0]).name == "codex" and not any("danger" in word for word in words):
        words.insert(words.index("exec") + 1, f"--sandbox={_OFF}")
    return words


@contextmanager
def logged_in(agent: AgentKind | None, home: Path, *, is_new: bool) -> Iterator[list[Path]]:
    """Yields the real login, which it may write: renewing one ends the old one, so the user must get the new."""
    if not (files := _FILES.get(agent)):
        yield []
        return
    link, login = home / files.folder / files.login, (files.real / files.login).resolve()
    if is_new:
        link.parent.mkdir(exist_ok=True)
        if (settings := files.real / files.settings).is_file():
            link.with_name(files.settings).write_bytes(settings.read_bytes())
        if login.is_file():
            link.symlink_to(login)
    try:
        yield [login] * login.is_file()
    finally:
        if login.is_file() and link.is_file() and link.resolve() == link:  # It put a new file in the link's place.
            with suppress(ValueError):
                if json.loads(renewed := link.read_bytes()):
                    login.write_bytes(renewed)  # In place, since other trials are allowed this very file.
                    link.unlink()
                    link.symlink_to(login)
