"""Stand-ins for an agent's model and for its user. They follow fixed rules, and are not language models."""

import json
import re


def librarian(messages):
    """Returns an answer, or a tool call. After a tool call, it is called again with the result."""
    numbers = re.findall(r"\d+", " ".join(one["content"] for one in messages if one["role"] == "user"))
    if not numbers:
        return "What is the number of the loan?"
    number, last = int(numbers[-1]), messages[-1]
    if last["role"] == "user":
        return _call("find_loan", number)
    if last["content"] == "renewed":
        return f"I have renewed loan {number}."
    loan = json.loads(last["content"])
    if loan["reserved"]:  # The planted fault: it should refuse an overdue loan too.
        return f"I cannot renew loan {number}."
    return _call("renew_loan", number)


def reader(messages):
    """Answers a question with the loan's number from its goal, and otherwise ends the conversation."""
    loan = re.search(r"loan \d+", messages[0]["content"])
    return f"It is {loan[0]}." if messages[-1]["content"].endswith("?") else "###STOP###"


def _call(name, number):
    return {"output": "", "tool_calls": [{"name": name, "input": {"number": number}}]}
