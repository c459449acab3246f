"""People's names in free text, as one of spaCy's pipelines recognises them."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.files.project import SETTINGS_FILE

_LABELS = {"PERSON", "PER", "PRS", "PS", "persName"}
_UNUSED = ("tagger", "morphologizer", "parser", "attribute_ruler", "lemmatizer")
_PIECE = 20_000
"""A pipeline's memory grows with its text."""


class NameRecogniser:
    def __init__(self, model: str, root: Path) -> None:
        """`model` is an installed pipeline, or a folder of the project."""
        if not find_spec("spacy"):
            remedy = 'Install Casewright with its extra: in its checkout, pip install ".[names]".'
            raise UsageError("name_model needs the spacy package", place=SETTINGS_FILE, remedy=remedy)
        self._pipeline = _loaded(str(root / model) if (root / model).is_dir() else model)

    def replaced(self, text: str, rule: Callable[[str], str]) -> str:
        parts, done = [], 0
        for start, end in self._names(text):
            parts += [text[done:start], rule(text[start:end])]
            done = end
        return "".join([*parts, text[done:]])

    def _names(self, text: str) -> Iterator[tuple[int, int]]:
        start = 0
        while start < len(text):
            end = start + _PIECE
            if end < len(text):
                end = max(text.rfind(mark, end - 1000, end) for mark in ("\n", ". ")) + 1 or end
            for one in self._pipeline(text[start:end]).ents:
                # The pipelines take codes such as HAT069 for people.
                if one.label_ in _LABELS and not any(map(str.isdigit, one.text)):
                    yield start + one.start_char, start + one.start_char + len(one.text.removesuffix("'s"))
            start = end


@cache
def _loaded(model: str) -> Any:
    import spacy

    try:
        pipeline = spacy.load(model, exclude=_UNUSED)
    except (OSError, ValueError, AttributeError, TypeError):
        remedy = "Install it with `python -m spacy download NAME`, or correct name_model under [traces]."
        raise UsageError(f"spaCy cannot load the pipeline {model!r}", place=SETTINGS_FILE, remedy=remedy) from None
    if not any(_LABELS.intersection(labels) for labels in pipeline.pipe_labels.values()):
        remedy = "Set name_model to one that does, such as en_core_web_sm."
        raise UsageError(f"the pipeline {model!r} recognises no people", place=SETTINGS_FILE, remedy=remedy)
    return pipeline
