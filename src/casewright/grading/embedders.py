"""The embedding model that the settings choose, and the cosines that checks ask of it."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from casewright.base.errors import CasewrightError, UsageError
from casewright.checks.check import GradingError
from casewright.embeddings.embedder import INSTALL, Embedder, are_installed, embed
from casewright.embeddings.local import DEFAULT_MODEL, DEFAULT_SIZE, MODULES, LocalModel
from casewright.files.project import SETTINGS_FILE, ProjectFolder
from casewright.settings import NO_MODEL, Settings, load_settings


def endpoint_of(settings: Settings, name: str, root: Path) -> Embedder:
    from casewright.targets.models.embeddings import EmbeddingEndpoint
    from casewright.targets.models.openai import OpenAISettings

    if not isinstance(target := settings.targets[settings.target_name(name)], OpenAISettings):
        remedy = "Under [embeddings], name a target of the kind openai, or openai/MODEL or ollama/MODEL."
        raise UsageError(f"the target {name} gives no embeddings", place=SETTINGS_FILE, remedy=remedy)
    if not are_installed("numpy"):
        raise UsageError("comparing embeddings needs numpy", remedy=f"{INSTALL} For an endpoint, numpy alone will do.")
    return EmbeddingEndpoint(target, root)


def require_embedder(root: Path) -> Embedder:
    """Nothing is downloaded unless the settings name it."""
    settings = load_settings(ProjectFolder(root))
    if (chosen := settings.embeddings).target:
        return endpoint_of(settings, chosen.target, root)
    remedy = f'Under [embeddings], give a `target`, or model = "{DEFAULT_MODEL}", which downloads {DEFAULT_SIZE}.'
    if not are_installed(*MODULES):
        remedy += f" A local model needs more packages. {INSTALL}"
    elif chosen.model != NO_MODEL:
        if (model := LocalModel(chosen.model or DEFAULT_MODEL, root)).is_here:
            return model
        if chosen.model:
            model.fetch()
            return model
    raise UsageError("a `similar` check needs an embedding model", place=SETTINGS_FILE, remedy=remedy)


async def cosines(root: Path, text: str, others: Sequence[str]) -> list[float]:
    def compare() -> list[float]:
        vectors = embed(require_embedder(root), [text, *others])
        return [float(one) for one in vectors[1:] @ vectors[0]]

    try:
        return await asyncio.to_thread(compare)
    except CasewrightError as error:
        raise GradingError(f"{error.message} {error.remedy}") from None
