"""Keeping a judge from deciding a line by what the trial does not show."""

from casewright.checks.evidence import calls_gap, passages_gap
from casewright.checks.retrieval import RAG_LINES
from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case

UNKNOWN = "unknown"

CALLS_UNSEEN = """

The record of tool calls is missing or incomplete: the system may have made calls that are not shown. Never take a \
call's absence to mean that it was not made."""

MAY_ABSTAIN = f""" If a line depends on whether a tool was called, and what is shown does not settle that, its verdict \
is the word {UNKNOWN}."""

NO_PASSAGES = "\n\nThe system retrieved no passages."
RESULTS_AS_PASSAGES = "\n\nThe results of the tools are the retrieved passages."


def lines_without_passages(case: Case, reply: Conversation) -> list[str]:
    """The ready-made lines that no judge may be asked."""
    lines = [line.id for line in case.rubric if line.text in RAG_LINES.values()]
    return lines if lines and passages_gap(reply) else []


def on_evidence(case: Case, reply: Conversation) -> str:
    """What a judge must be told besides, since an absent block may mean either none or not known."""
    told = CALLS_UNSEEN + MAY_ABSTAIN if calls_gap(reply) else ""
    if reply.retrieved or not any(line.text in RAG_LINES.values() for line in case.rubric):
        return told
    return told + (RESULTS_AS_PASSAGES if any(one.role == "tool" for one in reply.steps) else NO_PASSAGES)
