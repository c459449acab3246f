"""LangSmith's runs, which are its spans."""

from collections.abc import Iterator
from typing import Any

from casewright.conversations.passages import passages_in
from casewright.conversations.payloads import exchange, tool_exchange, tools_in
from casewright.conversations.spans.span import SESSIONS, Span, SpanKind
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import first, label, number, parsed, present, seconds, table

_KINDS: dict[str, SpanKind] = {"llm": "model", "tool": "tool"}


def is_langsmith(record: dict[str, Any]) -> bool:
    return "run_type" in record


def written_runs(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield record
    for child in parsed(record.get("child_runs")) or ():
        yield from written_runs({"trace_id": _trace_of(record), "parent_run_id": _id_of(record)} | present(child))


def _id_of(run: dict[str, Any]) -> str:
    return str(first(run, "id", "run_id") or "")


def _trace_of(run: dict[str, Any]) -> str:
    root = str(run.get("dotted_order") or "").partition(".")[0].partition("Z")[2]
    return str(run.get("trace_id") or root or run.get("parent_run_id") or _id_of(run))


def read_run(run: dict[str, Any]) -> Span:
    """A run's own `session_id` is its project. The conversation's is in the metadata."""
    for name in ("inputs", "outputs"):
        if isinstance(cell := run.get(name), str) and cell.startswith("{'"):
            raise ValueError(f"its {name} are a Python dict, not JSON; save such cells with json.dumps, or as JSONL")
    kind, extra, error = str(run["run_type"]).lower(), table(run.get("extra")), label(run.get("error"))
    given, outputs, parent = table(run.get("inputs")), table(run.get("outputs")), label(run.get("parent_run_id"))
    metadata = table(extra.get("metadata") or first(run, "metadata", "custom_metadata"))
    if kind == "tool":
        arguments = given["input"] if given.keys() == {"input"} else given
        result = outputs["output"] if outputs.keys() == {"output"} else outputs or None
        said = tool_exchange(run.get("name"), extra.get("tool_call_id"), arguments, result, error)
    else:
        said = exchange(given.get("prompts", [given])[0], outputs) if kind in ("llm", "chain") else {}
    about = {
        "model": metadata.get("ls_model_name"),
        "tags": parsed(run.get("tags")),
        "name": not parent and run.get("name"),
    }
    own = {name: value for name, value in metadata.items() if not name.startswith(("ls_", "langgraph_", "usage_"))}
    feedback = table(run.get("feedback_stats"))
    return Span(
        kind=_KINDS.get(kind, "other"),
        format="langsmith",
        trace=_trace_of(run),
        id=_id_of(run),
        parent=parent,
        session=label(first(metadata, *SESSIONS)),
        agent=label(first(metadata, "lc_agent_name", "agent_name")),
        start=seconds(run.get("start_time")),
        end=seconds(run.get("end_time")),
        **said,
        passages=passages_in(outputs) if kind == "retriever" else (),
        tools=tools_in(given.get("tools") or table(extra.get("invocation_params")).get("tools")),
        usage=recorded_usage(run)
        or recorded_usage(first(outputs, "usage_metadata", "usage") or metadata.get("usage_metadata")),
        cost=number(run.get("total_cost")),
        error=error,
        metadata=present({name: value or None for name, value in about.items()} | own),
        scores=present({name: table(stats).get("avg") for name, stats in feedback.items()}),
        case=label(run.get("reference_example_id")),
    )
