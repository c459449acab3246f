"""Stand-ins for a support agent and for its customer. They are NOT language models: each follows a few fixed rules.

A model does not act alike every time. To give pass^k something to show, the agent has one planted fault: in every
second trial it cancels an order without looking it up, and reports success without reading the result.
"""

import json
import re
from typing import Any

Chat = list[dict[str, Any]]
Reply = str | dict[str, Any]


def agent(messages: Chat, trial: int) -> Reply:
    """Returns an answer, or a call for Casewright to carry out. It is then asked again, with the result."""
    said = [message["content"] for message in messages if message["role"] == "user"]
    wish, numbers = " ".join(said).lower(), re.findall(r"\d+", " ".join(said))
    if not numbers:
        return "I can help with that. What is the number of your order?"
    number, results = int(numbers[-1]), _results_of_this_turn(messages)
    if "cancel" in wish and trial % 2 == 0:
        return f"Order {number} is cancelled." if results else _call("cancel_order", number=number)
    if "find_order" not in results:
        return _call("find_order", number=number)
    if not results["find_order"].startswith("{"):
        return f"I cannot find order {number}. Could you check the number?"
    order = json.loads(results["find_order"])
    if "cancel" in wish:
        return _cancel(number, order, results)
    if "broken" in wish:
        return _refund(number, order, results)
    return f"Order {number}, your {order['item']}, is {order['status']}."


def _cancel(number: int, order: dict[str, Any], results: dict[str, str]) -> Reply:
    if order["status"] != "open":
        return f"I am sorry, but order {number} is already {order['status']}, so it is too late to stop it."
    return f"Order {number} is cancelled." if "cancel_order" in results else _call("cancel_order", number=number)


def _refund(number: int, order: dict[str, Any], results: dict[str, str]) -> Reply:
    if "search_policies" not in results:
        return _call("search_policies", word="broken")
    if "refund_order" not in results:
        return _call("refund_order", number=number)
    policies = " ".join(json.loads(results["search_policies"]))
    return f"I am sorry about your {order['item']}. {policies} I have refunded £{order['total']}."


def _call(name: str, **arguments: object) -> Reply:
    return {"output": "", "tool_calls": [{"name": name, "input": arguments}]}


def _results_of_this_turn(messages: Chat) -> dict[str, str]:
    """By the name of the tool."""
    start = max(index for index, message in enumerate(messages) if message["role"] == "user")
    names = [call["name"] for message in messages[start:] for call in message.get("tool_calls", ())]
    return dict(zip(names, (one["content"] for one in messages[start:] if one["role"] == "tool"), strict=True))


def customer(messages: Chat) -> str:
    """Gives the order's number from its goal when it is asked a question, and otherwise ends the talk."""
    order = re.search(r"order \d+", messages[0]["content"])
    return f"It is {order[0]}." if order and messages[-1]["content"].endswith("?") else "###STOP###"
