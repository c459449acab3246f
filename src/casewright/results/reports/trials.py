"""A trial as scripts read it."""

from typing import Any

from casewright.conversations.conversation import Conversation
from casewright.results.figures.retrieval import failed_in
from casewright.results.figures.tally import errors_of, is_unreadable
from casewright.review.grades import grades_by_person
from casewright.runs.records import StoredRun
from casewright.runs.results import Result, conversation_of

STEP_FACTS = {"usage", "latency", "first_token", "cost", "reasoning", "failed", "passages", "unread"}


def result_json(run: StoredRun, result: Result) -> dict[str, Any]:
    reply, automatic, note = conversation_of(run, result), result.automatic, result.note
    lines = [
        {
            "id": line_id,
            "text": text,
            "grade": result.marks.get(line_id),
            "person": result.personal.get(line_id),
            "automatic": automatic[line_id].to_json() if line_id in automatic else None,
        }
        for line_id, text in result.case.lines.items()
    ]
    return {
        "case": result.case.id,
        "trial": result.trial,
        "outcome": result.outcome,
        "class": result.case.class_,
        "input": result.case.input,
        "expected": result.case.expected,
        "faults": result.faults,
        "failed_in": failed_in(result),
        **(_conversation_json(reply, result) if reply else {"output": None, "messages": []}),
        "score": result.score if result.is_decided else None,
        **result.measured,
        "recorded_score": result.recorded,
        **({"recorded_scores": {k: one.to_json() for k, one in result.scores.items()}} if result.scores else {}),
        "void": result.void,
        "crashed": result.crashed,
        "unreadable": is_unreadable(result),
        "judge_error": errors_of(result).get("judge"),
        "check_error": errors_of(result).get("checks"),
        "lines": lines,
        "comment": note.text if note else "",
        "people": {
            person: {"lines": grade.marks, "verdict": grade.verdict, "comment": grade.text}
            for person, grade in grades_by_person(result).items()
        },
        "modes": note.modes if note else (),
        "latency": result.latency,
        "first_token": result.first_token,
        "cost": result.cost,
        "cached": result.cached,
        "user": result.user and result.user.to_json(),
    }


def _conversation_json(reply: Conversation, result: Result) -> dict[str, Any]:
    """`messages` keeps to the shape that other tools take, so `steps` has what else is known of each, by position."""
    replies = reply.steps or [one.replace(latency=result.latency, cost=result.cost) for one in reply.replies]
    facts = (one.model_dump(mode="json", include=STEP_FACTS, exclude_defaults=True) for one in replies)
    return reply.replace(steps=(), own_opening=None).to_json() | {
        **({"tool_calls": reply.flat_calls()} if reply.tool_calls else {}),
        "messages": [message.as_shown() for message in reply.messages],
        "steps": [{"message": number} | known for number, known in enumerate(facts, len(reply.opening)) if known],
    }
