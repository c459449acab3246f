"""The dataset at a glance, and what a curator should fix in it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.dataset.drift.report import find_drift
from casewright.dataset.store.dataset import START_ONE
from casewright.embeddings.embedder import embed
from casewright.operations.answers import Answer, Line, Passage, Table, strong
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.embeddings import find_embedder, how_to_embed, warn_without
from casewright.results.figures.health import FINDINGS, WRONG_ANSWERS, HealthFinding, count_modes, examine
from casewright.results.figures.sensitivity import SENSITIVITY, USUAL_CHANGE, sensitivity_of

MAX_LISTED = 12
SAME_MEANING = "same-meaning"
MOST_EMBEDDED_UNASKED, LONGEST_COMPARED = 5000, 1000


@operation("dataset status")
def status(here: Context) -> Answer[None]:
    """Count the cases, and say whether their sources have moved."""
    folder = str(here.dataset.folder)
    if not here.dataset.exists:
        return Answer(None, {"dir": folder, "exists": False}, [f"There is no dataset in {folder}.", START_ONE])
    found = {"dir": folder, "exists": True} | here.dataset.read(lambda: _counts(here))
    return Answer(None, found, _describe_counts(found))


def _counts(here: Context) -> dict[str, Any]:
    dataset = here.dataset
    manifest, entries = dataset.manifest(), dataset.entries(here.steps("Reading cases"))
    active, drift = [entry for entry in entries if entry.status == "active"], find_drift(dataset, entries=entries)
    rated = [entry.complexity for entry in active if entry.complexity]
    return {
        "revision": manifest.revision,
        "cases": {"active": len(active), "retired": len(entries) - len(active)},
        "classes": dict(sorted(Counter(entry.class_ or "unclassified" for entry in active).items())),
        "complexity": dict(Counter(rated) + Counter(unrated=len(active) - len(rated))),
        "rubric": sum(bool(entry.rubric) for entry in active),
        "sources": len({entry.file for entry in active if entry.file}),
        "ignored": len(manifest.ignored),
        "overridden": sum(bool(entry.overrides) for entry in active),
        "drift": drift.counts(),
        "modes": count_modes(active),
        "health": [finding.to_json() for finding in examine(dataset, active, drift)],
        # Our revisions are all or nothing; zen can stop halfway, leaving cases ahead of the manifest.
        "unfinished": any(entry.rev > manifest.revision for entry in entries),
    }


def _describe_counts(found: dict[str, Any]) -> Iterator[Passage]:
    def listed(counts: Mapping[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in counts.items())

    cases, drift, classes = found["cases"], found["drift"], Counter(found["classes"])
    largest = listed(dict(classes.most_common(MAX_LISTED)))
    moved = ", ".join(f"{drift[state]:,} {state}" for state in ("changed", "gone", "uncovered") if drift[state])
    yield strong(
        f"Revision {found['revision']}: {counted(cases['active'], 'active case')}, {cases['retired']:,} retired"
    )
    yield f"classes     {largest}" + (f" … {len(classes)} in all" if len(classes) > MAX_LISTED else "")
    yield f"complexity  {listed(found['complexity'])}"
    yield f"rubrics     {counted(found['rubric'], 'case')}; {found['overridden']:,} with an override"
    yield f"sources     {counted(found['sources'], 'file')}; {counted(found['ignored'], 'section')} ignored"
    yield f"drift       {moved}: see `casewright dataset drift`" if moved else "drift       none"
    if found["modes"]:
        yield f"modes       {listed(found['modes'])}"
    if found["health"]:
        yield "\nTo look at, with `casewright dataset health FINDING`:"
        yield from (f"  {one['finding']:<18}{one['summary']}" for one in found["health"])
    if found["unfinished"]:
        yield Line("Some cases are ahead of the manifest: a write by another tool was interrupted.", "caution")


@operation("dataset health")
def health(
    here: Context,
    finding: str | None = None,
    *,
    change: Annotated[float, Flag("Say how many more cases a change of this size would need.", "POINTS")] = USUAL_CHANGE
    * 100,
) -> Answer[None]:
    """List the cases that a curator should look at, and say how small a change the cases can detect.

    The JSON of one finding can be given to --ids-from. The finding `sensitivity` has the figures on changes.
    """
    if not 0.1 <= change <= 100:
        raise UsageError(f"a change of {change:g} points is out of range", remedy="Give --change from 0.1 to 100.")
    if finding and finding not in (known := (*FINDINGS, SAME_MEANING, SENSITIVITY)):
        raise UsageError(f"there is no finding {finding!r}", remedy=choices(finding, known))
    if finding == SENSITIVITY:
        return _sensitivity(here, change)
    found = here.dataset.read(lambda: _counts(here))["health"]
    if finding in (None, SAME_MEANING) and (alike := _same_meaning(here, is_asked=bool(finding))):
        listed = {key for one in found if one["finding"] in ("conflicts", "near-duplicates") for key in one["ids"]}
        if alike := {key: why for key, why in alike.items() if key not in listed}:
            summary = f"{counted(len(alike), 'case')} asking what another does, in other words"
            found.append(HealthFinding(SAME_MEANING, summary, alike).to_json())
    found = [one for one in found if finding in (None, one["finding"])]
    text: list[Passage] = []
    for one in found:
        rows = list(one["details"].items())[: None if finding else MAX_LISTED]
        text += [strong(f"{one['finding']}: {one['summary']}"), Table(["where", "why"], rows)]
        if rest := len(one["details"]) - len(rows):
            text.append(f"and {rest:,} more; `casewright dataset health {one['finding']}` lists them all")
        text += ["`casewright dataset suspects` ranks them, and says how to settle each."] * (
            one["finding"] == WRONG_ANSWERS
        ) + [""]
    data = next(iter(found), HealthFinding(finding, "0 cases", {}).to_json()) if finding else found
    text = text or ["There is nothing to fix."]
    return Answer(None, data, text if finding else [*text, *_sensitivity(here, change).text])


def _sensitivity(here: Context, points: float) -> Answer[None]:
    dataset = here.dataset
    dataset.read(dataset.manifest)
    active = [one for one in dataset.read(dataset.entries) if one.status == "active"]
    found = sensitivity_of(dataset, active, points / 100)
    return Answer(None, found.to_json(), [strong(f"{SENSITIVITY}: {found.summary}"), found.basis])


def _same_meaning(here: Context, *, is_asked: bool) -> dict[str, str]:
    dataset = here.dataset
    active = [one for one in dataset.read(dataset.entries) if one.status == "active" and not one.media]
    if not (embedder := find_embedder(here, offer=is_asked)):
        if is_asked:
            raise UsageError(f"{SAME_MEANING} needs an embedding model", remedy=how_to_embed(here))
        warn_without(here, "cases that ask the same in other words were not looked for")
        return {}
    if len(active) > MOST_EMBEDDED_UNASKED and not is_asked:
        here.warn(f"With so many cases, only `casewright dataset health {SAME_MEANING}` compares their meanings.")
        return {}
    from casewright.embeddings.duplicates import rewordings

    cases = {case.id: case for case in dataset.read(lambda: list(map(dataset.case_of, active)))}
    asked = {key: "\n".join([case.asked, *(turn.user for turn in case.turns)]) for key, case in cases.items()}
    # A model reads only the start of a long text, and many texts may share that.
    asked = {key: text for key, text in asked.items() if 0 < len(text.strip()) <= LONGEST_COMPARED}
    if not asked:
        return {}
    ids, texts = list(asked), list(asked.values())
    vectors = embed(embedder, texts, here.steps("Embedding"))
    pairs = rewordings(texts, vectors, here.settings.embeddings.same_meaning)
    return {
        ids[one]: f"like {ids[other]} ({cosine:.2f})"
        for one, other, cosine in pairs
        if cases[ids[one]].input != cases[ids[other]].input  # Else only variables or later turns tell them apart.
    }
