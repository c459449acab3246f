"""One of promptfoo's tests as a case."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from casewright.dataset.exchange.dialects.dialect import Translation
from casewright.dataset.exchange.dialects.promptfoo.tests import hold, take_out_keys, translate_test
from casewright.dataset.scope import ONLY_PROMPT, ONLY_TARGET
from casewright.files.formats.documents import as_text
from casewright.files.project import ProjectFolder
from casewright.promptfoo.prompts import Prompt, is_among
from casewright.promptfoo.references import FILE, Files, is_code, is_file, listed
from casewright.promptfoo.tests import Test

QUESTIONS = ("query", "question", "input")
OWN_OPTIONS = ("prefix", "suffix", "disableVarExpansion", "disableDefaultAsserts")
JUDGED = ("rubric", "model-graded", "g-eval", "factuality", "context-", "answer-relevance", "select-best")
LONGEST_SHOWN = 2000


def case_for(
    test: Test, prompts: Sequence[Prompt], targets: Mapping[str, list[str]], project: ProjectFolder
) -> Translation:
    """`targets` has the labels of each target's provider."""
    row, lost = dict(test.row), list(test.lost)
    tags = []
    scopes = {"prompts": (ONLY_PROMPT, {one.file: one.labels for one in prompts}), "providers": (ONLY_TARGET, targets)}
    for key, (prefix, known) in scopes.items():
        wanted = row.pop(key, None)
        chosen = [name for name, labels in known.items() if is_among(labels, wanted)]
        if wanted is not None and not chosen:
            lost.append(f"its {key}, {as_text(wanted)}, match none that was imported")
        tags += [prefix + name for name in chosen if len(chosen) < len(known)]
    if row.pop("provider", None):
        lost.append("it has a provider of its own")
    if row.pop("providerOutput", None) is not None:
        lost.append("it gives its own output, which `runs import` can grade")
    row["options"] = {key: one for key, one in row["options"].items() if key not in OWN_OPTIONS}
    found = translate_test(row, project.root, is_structured=test.is_structured)
    found.fields |= {"input": _input(row), "vars": row["vars"], "tags": [*found.fields.get("tags", ()), *tags]}
    take_out_keys(found)
    for reason in lost:
        hold(found, reason)
    return found


def graders_of(row: dict[str, Any], files: Files) -> Iterator[tuple[str, Any]]:
    """For each assertion that needs a model: `text` or `embedding`, and the provider that the test names, if any."""
    for assertion in (one for one in listed(row.get("assert")) if isinstance(one, dict)):
        yield from graders_of(row | {"assert": assertion.get("assert")}, files)
        name = str(assertion.get("type"))
        if "similar" not in name and not any(part in name for part in JUDGED):
            continue
        kind = "embedding" if "similar" in name else "text"
        given = assertion.get("provider") or row["options"].get("provider")
        if is_file(given) and not is_code(given):
            given = files.loaded(f"{FILE}{files.project.root / given.removeprefix(FILE)}")
        if isinstance(given, dict) and given.keys() & {"text", "embedding"}:
            given = given.get(kind)
        elif (":embedding" in str(given)) != (kind == "embedding"):
            given = None
        yield kind, given


def _input(row: dict[str, Any]) -> str:
    """For people and judges to read. A target is sent its prompt."""
    texts = {name: text for name, value in row["vars"].items() if (text := as_text(value)).strip()}
    if name := next((name for name in QUESTIONS if name in texts), None) or (len(texts) == 1 and next(iter(texts))):
        return texts[name]
    lines = (f"{name}: {text[:LONGEST_SHOWN]}" for name, text in texts.items())
    return "\n".join(lines) or str(row.get("description") or "").strip() or "(no variables)"
