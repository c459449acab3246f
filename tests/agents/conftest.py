import json

import pytest

from tests.model_server import completion

SHOP = '''
class Shop:
    def __init__(self):
        self.orders = {7: "open"}

    def find_order(self, number: int):
        """The state of an order."""
        return {"status": self.orders[number]}

    async def cancel(self, number: int, reason: str = ""):
        was, self.orders[number] = self.orders[number], "cancelled"
        return f"was {was}"

    def snapshot(self):
        return {"orders": self.orders}

    def _hidden(self):
        pass
'''


def calling(*calls):
    """A model's message that makes these calls. Arguments that are text are sent as they are."""
    written = [
        {"id": f"k{n}", "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}}
        for n, (name, given) in enumerate(calls)
    ]
    return completion(None, "tool_calls", tool_calls=written)


def obedient(call):
    """Makes the calls that a user writes as a JSON list, and then repeats their results."""
    messages = call.body["messages"]
    if messages[-1]["role"] == "tool":
        last_call = max(n for n, one in enumerate(messages) if one["role"] == "assistant")
        return " | ".join(one["content"] for one in messages[last_call + 1 :])
    return calling(*json.loads(call.text)) if call.text.startswith("[") else f"re: {call.text}"


def asking(*calls):
    return json.dumps(calls)


@pytest.fixture
def shop(here, server):
    """A model `agent` with the shop's tools."""
    here.write("shop.py", SHOP)
    here.write("casewright.toml", '[tools.shop]\nkind = "python"\nobject = "shop:Shop"\nstate = "snapshot"\n')
    here.model("agent", server, tools=["shop"], retries=0, prices={"input": 1000, "output": 2000})
    server.answer = obedient
    return here


def trials_of(here, *flags, name="r", code=0):
    here.run("run", "--target", "agent", "--name", name, *flags, code=code)
    return sorted(here.json("runs", "show", name, "--trials")["results"], key=lambda trial: trial["case"])
