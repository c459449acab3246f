"""A stand-in for a model that drafts cases, and judges their rubric lines. It is NOT a language model.

It understands only an instruction of the form `- topic, other words: text`, and sets the topic in stock questions.
Its rubric lines quote the text, and it passes a reply that has what is quoted.
"""

import json
import re

QUESTIONS = (
    "Quick question about the {}: what should I do?",
    "My mother ordered from you last month, and is worried. Her note only says “{}”. Any advice?",
    "{} - can somebody tell me where I stand, please",
    "Hello! Nothing on your help pages mentions “{}”, so I thought I would ask here.",
    "Before I buy, I need to know your rule for this: {}.",
    "Third time of writing. {}. Could you just give me a straight answer?",
)


def reply(messages: list[dict[str, str]]) -> str:
    asked = messages[-1]["content"]
    return json.dumps(judge(asked) if block("output", asked) else draft(asked))


def block(name: str, text: str) -> str:
    found = re.search(rf"<({name}-\w+)>\n(.*)\n</\1>", text, re.DOTALL)
    return found[2] if found else ""


def draft(asked: str) -> dict[str, object]:
    topics, colon, text = block("instruction", asked).partition(": ")
    names = topics.lower().split(", ")
    inputs = [question.format(names[number % len(names)]) for number, question in enumerate(QUESTIONS)]
    new = [one for one in inputs if colon and one not in block("taken", asked)]
    return {"cases": [{"input": one, "rubric": [f"Says “{text}”"]} for one in new]}


def judge(asked: str) -> dict[str, object]:
    grades: dict[str, object] = {}
    for line, text in re.findall(r"^(r\d+): (.*)$", asked.rpartition("Rubric:")[2], re.MULTILINE):
        if quoted := re.search("“(.+)”", text):  # Any other line is beyond it, and is left without a verdict.
            is_there = quoted[1] in block("output", asked)
            reason = f"The reply {'has' if is_there else 'lacks'} those words."
            grades[line] = {"reason": reason, "verdict": "pass" if is_there else "fail"}
    return grades
