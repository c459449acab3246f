"""What the Skills pane says of a skill, a finding or a suggestion."""

from collections.abc import Iterator

from casewright.base.inputs import text_of
from casewright.base.project import ProjectFolder
from casewright.base.text import one_line
from casewright.dataset.exchange.dialects.skills import YES
from casewright.skills.effect import Runtime
from casewright.skills.lint import LintFinding
from casewright.skills.routing import Routing
from casewright.skills.suggestions import Suggestion
from casewright.tui.charts import decision, table
from casewright.tui.display import BAD, BLANK, MUTED, WARN, Block, Hanging, heading, line, safe


def finding_blocks(project: ProjectFolder, finding: LintFinding) -> Iterator[Block]:
    yield safe(f"{finding.severity} · {project.relative(finding.file)}:{finding.line}", MUTED)
    yield from [BLANK, safe(finding.message)]
    yield from [*heading("The fix"), safe(finding.fix)] if finding.fix else ()


def suggestion_blocks(suggestion: Suggestion) -> Iterator[Block]:
    for name, text in suggestion.fields.items():
        if text:
            yield Hanging(safe(f"{name:14}", MUTED), safe(text))
    if category := suggestion.row.get("category"):
        yield Hanging(safe(f"{'it':14}", MUTED), safe(category))
    if lacks := suggestion.edited({}).lacks:
        yield safe(f"\n! It {lacks}", WARN)
    elif suggestion.unchecked:
        yield safe(f"\n! {suggestion.unchecked}", WARN)


def routing_blocks(routing: Routing) -> Iterator[Block]:
    yield from heading("Triggering", routing.run)
    yield safe(str(routing), WARN if routing.void else MUTED)
    rates, matrix, *_ = routing.tables()
    yield from [*table(*matrix), BLANK, *table(*rates)]
    yield from heading("Misrouted") if routing.misrouted else ()
    for case in routing.misrouted:
        label = "✗ missed" if case.expected == YES else "✗ fired"
        yield Hanging(safe(f"{label:10}", BAD), safe(one_line(text_of(case.input), 400)))


def runtime_blocks(runtime: Runtime) -> Iterator[Block]:
    yield from heading("Runtime", runtime.with_.run.name)
    if verdict := runtime.verdict():
        yield line(decision(verdict.decision), f"  {verdict.reason}")
    else:
        yield safe("! No verdict, since trials are void or ungraded.", WARN)
    rates, (header, readings) = runtime.tables()
    yield from [BLANK, *table(*rates), BLANK, safe(", ".join(header[1:4]), MUTED)]
    for about, *marks, reading in readings:
        yield Hanging(safe(f"{' '.join(map(str, marks))}  "), line(str(about), (f"  {reading}", MUTED)))
