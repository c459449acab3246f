"""Names of tools in a case that match nothing. A check that forbids such a tool would pass for ever."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from casewright.base.errors import UsageError, choices
from casewright.base.omissions import nearest_key
from casewright.base.text import first_of
from casewright.checks.check import Check
from casewright.checks.tool_calls import CallCheck, Called, HandedOff, Process
from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case
from casewright.targets.protocol import ToolDefinition

# Where a name may well be another tool's, only one that is all but the same is taken for a slip.
SLIP = 0.9


def unknown_tools(
    target: str, cases: Iterable[Case], provided: Sequence[ToolDefinition], in_params: Collection[str | None]
) -> Iterator[str]:
    """A warning for each tool or argument that the cases name and the target is not given."""
    if None in in_params:  # A provider's own tool has no name until it is called.
        return
    tools = {tool.name: tool for tool in provided}
    names = [*tools, *filter(None, in_params)]
    found = defaultdict[tuple[str, str], dict[str, None]](dict)
    for case in cases:
        for fault in (*_misrecorded(case, names), *_faults(target, case, _named_by_checks(case), tools, names)):
            found[fault][case.id] = None
    for (cause, remedy), ids in found.items():
        yield f"{first_of(list(ids), 'case')}: {cause}. {remedy}"


def refuse_idle_checks(
    target: str, cases: Iterable[Case], provided: Sequence[ToolDefinition], in_params: Collection[str | None]
) -> None:
    """A check that forbids a call which the target cannot make."""
    tools = {tool.name: tool for tool in provided}
    names = [*tools, *filter(None, in_params)]
    for case in cases if None not in in_params else ():
        for check in filter(only_forbids, case.numbered_checks.values()):
            # A forbidden call is matched whether or not its numbers are in quotes, so the values do not matter.
            named = [(name, dict.fromkeys(arguments)) for name, arguments in check.tools_named.items()]
            for cause, advice in _faults(target, case, named, tools, names):
                remedy = f"{advice} Or remove the check, or leave the case out with --exclude."
                raise UsageError(f"{cause}, and `{check}` cannot fail by it", place=case.id, remedy=remedy)


def only_forbids(check: Check) -> bool:
    if isinstance(check, Called):
        return check.type == "not_called" or not check.min
    return isinstance(check, Process) and bool(check.never or (check.count and not check.min))


def _misrecorded(case: Case, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name in (one.name for one in case.dialogue.tool_results if one.name not in names):
        if meant := nearest_key(name, names, SLIP):
            yield f"a result is recorded for {name!r}, so {meant!r} will really be called", "Correct the name."


def _faults(
    target: str,
    case: Case,
    named: Iterable[tuple[str, Mapping[str, Any]]],
    tools: dict[str, ToolDefinition],
    names: Sequence[str],
) -> Iterator[tuple[str, str]]:
    recorded = [one.name for one in case.dialogue.tool_results]
    for name, arguments in named:
        if name not in (offered := [*names, *recorded]):
            cause = f"a check names the tool {name!r}, which {target} is not given, so no call will match it"
            yield cause, choices(name, dict.fromkeys(offered)) if offered else "Give the target `tools`."
        elif name in tools and not tools[name].parameters.get("additionalProperties"):
            known = tools[name].parameters.get("properties") or {}
            for argument in (one for one in arguments if known and one not in known):
                cause = f"a check names the argument {argument!r}, which {name} does not take, so no call will match it"
                yield cause, choices(argument, known)
            for argument, value in (pair for pair in arguments.items() if pair[1] is not None):
                kind = known[argument].get("type") if isinstance(known.get(argument), dict) else None
                if kind in ("string", "integer", "number") and isinstance(value, str) != (kind == "string"):
                    cause = f"a check gives {argument} as {value!r}, but {name} takes a JSON {kind}"
                    yield cause, "Add or remove the quotes."


def near_misses(case: Case, reply: Conversation) -> Iterator[str]:
    """For an application, whose tools are known only by the calls that it reports."""
    called = {call.name for call in reply.tool_calls}
    for name, _ in _named_by_checks(case):
        if name not in called and (meant := nearest_key(name, called, SLIP)):
            yield f"A check names the tool {name!r}, but the target called {meant!r}. Is the check misspelt?"
    agents = {name for one in reply.replies for name in (one.agent, one.handoff) if name}
    for check in case.numbered_checks.values():
        wanted = check.agent if isinstance(check, CallCheck) else check.value if isinstance(check, HandedOff) else None
        if wanted and wanted not in agents and (meant := nearest_key(wanted, agents, SLIP)):
            yield f"A check names the agent {wanted!r}, but the target has {meant!r}. Is the check misspelt?"


def _named_by_checks(case: Case) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for check in case.numbered_checks.values():
        yield from check.tools_named.items()
