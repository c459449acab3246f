"""A sentence-transformers model in ONNX, run on this machine."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.base.text import one_line
from casewright.files.project import cache_folder
from casewright.files.storage.files import stamp

DEFAULT_MODEL, DEFAULT_SIZE = "Xenova/all-MiniLM-L6-v2", "24 MB"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MODULES = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")
TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
"""The first that a model has is used."""
MAX_TOKENS = 256
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class LocalModel:
    def __init__(self, name: str, root: Path) -> None:
        """`name` is a folder, from `root`, or else a model on Hugging Face."""
        own = root / Path(name).expanduser()
        self.name, self.is_on_hub = name, not own.is_dir() and bool(_HUB_NAME.fullmatch(name))
        self.folder = cache_folder() / "models" / name if self.is_on_hub else own

    @property
    def _weights(self) -> Path | None:
        return next((path for name in WEIGHTS if (path := self.folder / name).is_file()), None)

    @property
    def is_here(self) -> bool:
        return bool(self._weights) and (self.folder / TOKENIZER).is_file()

    @property
    def identity(self) -> object:
        return [str(self._weights), stamp(str(self._weights)), stamp(str(self.folder / TOKENIZER))]

    def fetch(self) -> None:
        """Downloads a model of the hub, and refuses a folder that holds none."""
        if self.is_on_hub:
            self._download()
        if not self.is_here:
            remedy = f"Name a folder, or a model on Hugging Face, that has {TOKENIZER} and {' or '.join(WEIGHTS)}."
            raise UsageError("is no embedding model in ONNX", place=self.name, remedy=remedy)

    def _download(self) -> None:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import RemoteEntryNotFoundError

        revision = DEFAULT_REVISION if self.name == DEFAULT_MODEL else None
        for candidates in ([TOKENIZER], WEIGHTS):
            for file in candidates:
                try:
                    hf_hub_download(self.name, file, revision=revision, local_dir=self.folder)
                    break
                except RemoteEntryNotFoundError:
                    continue
                except Exception as error:  # noqa: BLE001  Its HTTP client's errors share no class with its own.
                    cause = f"is no folder, and could not be downloaded: {one_line(str(error), 200)}"
                    remedy = "Check the name and the network, or give a folder as `model` under [embeddings]."
                    raise UsageError(cause, place=self.name, remedy=remedy) from None

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        tokenizer = Tokenizer.from_file(str(self.folder / TOKENIZER))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # One short text gains little from more, and loses much on a busy machine.
        session = onnxruntime.InferenceSession(str(self._weights), options, providers=["CPUExecutionProvider"])
        return tokenizer.compile(), session

    def vectors(self, texts: Sequence[str]) -> list[Sequence[float]]:
        try:
            return list(map(self._vector, texts))
        except Exception as error:  # noqa: BLE001  Both libraries raise classes that derive from nothing narrower.
            remedy = "Delete the folder to download it again." if self.is_on_hub else "Choose another model."
            raise DataError(f"cannot be run: {one_line(str(error), 200)}", place=self.folder, remedy=remedy) from None

    def _vector(self, text: str) -> Any:
        """The mean of its tokens. In a batch, a quantized model would let each text sway the others' vectors."""
        import numpy as np

        tokenizer, session = self._loaded
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = session.run(None, {one.name: given[one.name] for one in session.get_inputs()})[0]
        return output.reshape(-1, output.shape[-1]).mean(axis=0)
