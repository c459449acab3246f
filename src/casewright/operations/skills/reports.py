"""A skill's measurements in plain words, for the terminal and the Skills pane."""

from collections import Counter
from collections.abc import Iterator, Sequence

from casewright.base.text import counted, one_line, percent
from casewright.dataset.exchange.dialects.skills import YES
from casewright.operations.answers import Line, Passage, Table, some, strong
from casewright.results.table.rows import MARKS, Cell
from casewright.results.table.table import TrialTable
from casewright.runs.results import Results
from casewright.skills.measuring.runtime import Runtime
from casewright.skills.measuring.triggers import NONE, FolderRouting, Route, Routing
from casewright.statistics.intervals import Rate

LONGEST_TEXT = 200
INTERVALS = "In brackets is the 95% interval, for {} like these."
RUNTIME_RATES = {
    "strict": "trials that passed",
    "loaded": "trials that loaded the skill",
    "completion": "trials with a right result",
    "process": "trials with right tool calls",
    "process_items": "rules on tool calls kept",
}
EXCESSES = {
    "forbidden_calls": ("call", "used a tool in forbidden_tools"),
    "over_call_limit": ("trial", "went over max_tool_calls"),
}


def routing_rates(routing: Routing) -> Table:
    rates = routing.rates

    def row(name: str, meaning: str) -> list[object]:
        rate = rates[name.replace(" ", "_")]
        return [name, rate, f"{rate.hits} of {rate.total} {meaning}"]

    rows = [
        row("accuracy", "queries went the right way"),
        row("recall", "that should trigger it did"),
        row("precision", "that triggered it were meant to"),
        row("false positive rate", "that should not trigger it did"),
        ["F1", rates["f1"], "precision and recall in one figure"],
    ]
    return Table(["rate", "value", "meaning"], rows)


def misrouted_queries(routing: Routing) -> list[tuple[str, str]]:
    wrong = [("missed" if one.expected == YES else "wrongly triggered", one.asked) for one in routing.misrouted]
    return wrong + [("undecided", one.asked) for one in routing.unusable]


def describe_routing(routing: Routing) -> Iterator[Passage]:
    yield from (routing_rates(routing), INTERVALS.format("queries"))
    # These two are what a query with no category of its own is given, and the rates have them already.
    if routing.categories.keys() - {"trigger", "no-trigger"}:
        rows = [(name, one.lines, one.agreement) for name, one in routing.categories.items()]
        yield from ("", Table(["category", "queries", "accuracy"], rows))
    if wrong := misrouted_queries(routing):
        yield from ("", Table(["what went wrong", "query"], wrong))


def _taken(routes: Sequence[Route]) -> str:
    """While some queries are undecided, the least and the most that it can become."""
    right, undecided = sum(one.is_right for one in routes), sum(one.taker is None for one in routes)
    if undecided:
        return f"{percent(right / len(routes))} to {percent((right + undecided) / len(routes))}"
    return str(Rate(right, len(routes)))


def folder_headline(routing: FolderRouting) -> str:
    right = sum(one.is_right for one in routing.routes)
    said = f"{right} of {counted(len(routing.routes), 'query', 'queries')} went to the right skill"
    undecided = f", with {len(routing.undecided)} undecided" if routing.undecided else ""
    return f"{said}{undecided}: {_taken(routing.routes)}"


def describe_folder(routing: FolderRouting, skills: Sequence[str]) -> Iterator[Passage]:
    rows = [
        [name, len(own := routing.of_skill(name)), _taken(own), routing.precision(name)]
        for name in skills
        if routing.of_skill(name) or routing.precision(name).total
    ]
    yield Table(["skill", "its queries", "recall", "precision"], rows)
    yield "Recall is the share of its own queries that a skill took."
    yield "Precision is the share of the queries it took that were its own."
    yield INTERVALS.format("queries")
    names = {None: "undecided", NONE: "no skill"}
    if wrong := [*routing.misrouted, *routing.undecided]:
        misrouted = [[one.owner, names.get(one.taker, one.taker), one.query] for one in wrong]
        yield from ("", Table(["meant for", "went to", "query"], misrouted))
    yield ""
    if untested := [name for name in skills if not routing.of_skill(name)]:
        yield Line(f"Not tested, for lack of queries that should trigger them: {some(untested)}.", "caution")
    yield "Queries that should not trigger a skill are tried only when you name that one skill."


def describe_rates(found: Runtime) -> Iterator[Passage]:
    without, with_ = found.rates.values()
    names = [name for name in RUNTIME_RATES if without[name].total or with_[name].total]
    if "process" not in names and not found.passed_without_skill:  # A right result is then the same as a pass.
        names = [name for name in names if name != "completion"]
    rows = [[RUNTIME_RATES[name], without[name], with_[name]] for name in names]
    if rows:
        yield Table(["", "without the skill", "with it"], rows)
        yield INTERVALS.format("cases")
    yield "A trial passes if it meets every check, and loads the skill when it has it."
    if "process" in names:
        yield "A right result meets every check except those on tool calls."
    if undecided := sum(one.tally.void + one.tally.ungraded for one in found.summaries):
        yield Line(f"The pass rates here leave out {counted(undecided, 'void or ungraded trial')}.", "caution")
    if found.passed_without_skill:
        trials = counted(found.passed_without_skill, "trial")
        yield f"{trials} met every check but never loaded the skill, and so failed."
    if with_["loaded"].value == 0:
        yield Line("The skill never loaded, so this says nothing of its body. Try `skill trigger` first.", "caution")
    for name, count in found.excesses().items():
        noun, did = EXCESSES[name]
        yield from [f"{counted(count, noun)} {did}, which fails no trial."] if count else ()


def _by_case(results: Results) -> dict[str, list[Cell]]:
    cases: dict[str, list[Cell]] = {}
    for row in TrialTable.of(results).rows:
        cases.setdefault(row.case.id, []).extend(row.made)
    return cases


def _outcomes(cells: Sequence[Cell]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(one.outcome for one in cells).most_common())


def describe_failures(found: Runtime) -> Iterator[Passage]:
    """Each case that did not always pass with the skill, worst first."""
    without, labels = _by_case(found.without), {one.case.id: one.label for one in found.evals if one.case}
    cases = sorted(_by_case(found.with_).items(), key=lambda one: -sum(cell.outcome == "failed" for cell in one[1]))
    if not (cases := [(key, cells) for key, cells in cases if any(one.outcome != "passed" for one in cells)]):
        return
    yield from ("", strong("What did not pass with the skill"))
    for key, cells in cases:
        wrong = sorted((one for one in cells if one.outcome != "passed"), key=lambda one: one.outcome != "failed")
        worst, asked = wrong[0], one_line(wrong[0].result.case.asked, LONGEST_TEXT)
        yield Line(
            f"{MARKS[worst.outcome]} {labels.get(key, key)}: {asked}", "bad" if worst.outcome == "failed" else "caution"
        )
        yield f"  trials: {_outcomes(cells)} (without the skill: {_outcomes(without.get(key, [])) or 'none'})"
        faults = dict.fromkeys(fault for one in wrong for fault in one.faults)
        yield from (f"  why:    {one_line(fault, LONGEST_TEXT)}" for fault in faults)
        yield from [f"  reply:  {one_line(worst.reply, LONGEST_TEXT)}"] if worst.reply else ()


def describe_readings(found: Runtime) -> Iterator[Passage]:
    readings = list(found.readings())
    sections = {
        "What you expect of it, in expectations.md": [one for one in readings if one["kind"] == "expectation"],
        "Beyond its description": [one for one in readings if one["kind"] != "expectation" and not one["promise"]],
    }
    for title, own in sections.items():
        yield from ("", strong(title)) if own else ()
        for one in own:
            mark = "!" if one["kind"] == "script" else {True: "✓", False: "✗", None: "?"}[one["behaviour"]]
            yield from (f"{mark} {one_line(one['about'], LONGEST_TEXT)}", f"  {one['reading']}")
