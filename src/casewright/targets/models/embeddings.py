"""Embeddings from any server that speaks OpenAI's API for them."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from casewright.base.errors import DataError, UnfinishedError
from casewright.targets.models.endpoint import Endpoint
from casewright.targets.models.openai import OpenAISettings, OpenAITarget
from casewright.targets.protocol import VoidError


class _Embedding(BaseModel):
    index: int
    embedding: list[float]


class _Answer(BaseModel):
    data: list[_Embedding]


class EmbeddingEndpoint(OpenAITarget):
    """It has a chat target's address, key and retries."""

    def __init__(self, settings: OpenAISettings, folder: Path) -> None:
        super().__init__(settings, folder)
        self.name = str(settings)
        self.identity: object = [self._url, settings.model, settings.params]

    def path(self, base: str) -> str:
        return f"{base.removesuffix('/embeddings')}/embeddings"

    def vectors(self, texts: Sequence[str]) -> list[list[float]]:
        try:
            found = {one.index: one.embedding for one in _Answer.model_validate(asyncio.run(self._ask(texts))).data}
            return [found[index] for index in range(len(texts))]
        except VoidError as error:
            remedy = "Try again. The embeddings so far are kept."
            raise UnfinishedError(f"gave no embeddings: {error}", place=self._url, remedy=remedy) from None
        except (ValidationError, KeyError):
            remedy = "Give an embedding model as `target` under [embeddings]."
            raise DataError("did not answer with an embedding for each text", place=self._url, remedy=remedy) from None

    async def _ask(self, texts: Sequence[str]) -> Any:
        body = {**self.settings.params, "model": self.settings.model, "input": list(texts)}
        endpoint = Endpoint(self.settings, self._url, self._headers, self._keys)
        try:
            return (await endpoint.post(json.dumps(body).encode()))[0]
        finally:
            await endpoint.close()
