import pytest

from tests.agents.conftest import calling
from tests.prompts.conftest import sentence

CAREFUL = "Look the order up, and cancel it when asked.\n"


def kinds(n):
    """Three cases, which open alike: one with a scripted turn, one with a simulated user, one with a recorded tool."""
    cancels = {"user": f"cancel {sentence(n)}", "checks": [{"type": "contains", "value": "was open"}]}
    talks = {"user": {"goal": sentence(n + 50), "max_turns": 2}, "checks": cancels["checks"]}
    recorded = [{"name": "find_order", "input": {"number": 7}, "result": f"lost {sentence(n + 100)}"}]
    finds = {"tool_results": recorded, "checks": [{"type": "contains", "value": "lost"}]}
    return [
        {"id": f"{name}{n}", "class": name, "input": "Where is order 7?", **own}
        for name, own in (("scripted", {"turns": [cancels]}), ("played", talks), ("recorded", finds))
    ]


def answer(call):
    model, messages = call.body["model"], call.body["messages"]
    if model != "agent":
        return {"player": "cancel it", "writer": f"<hypothesis>h</hypothesis><prompt>{CAREFUL}</prompt>"}[model]
    if messages[-1]["role"] == "tool":
        return call.text
    if "Look the order up" not in messages[0]["content"]:
        return calling(("find_order", {"number": 8}))
    return calling(("cancel" if "cancel" in call.text else "find_order", {"number": 7}))


@pytest.fixture
def suite(shop, server):
    server.answer = answer
    for name in ("player", "writer"):
        shop.model(name, server)
    shop.apply([case for n in range(3) for case in kinds(n)])
    start = "prompt", "init", "s", "--target", "agent", "--prompt", shop.write("live.md", "Help.\n"), "-n", 6
    assert "nobody to play it" in shop.run(*start, code=2).err
    shop.run(*start, "--user", "player", "--test-share", 0.5)
    assert shop.json("prompt", "baseline", "s", "--trials", 1)["train"] == 0
    return shop


def test_an_agents_prompt_is_improved_and_delivered(suite, server):
    [won] = suite.json("prompt", "improve", "s", "--with", "writer", "--rounds", 1)["rounds"]
    assert (won["decision"], won["train"], won["test"]) == ("KEEP", 1, 1)
    [asked] = (call.text for call in server.calls if call.body["model"] == "writer")
    assert '"name":"find_order"' in asked.replace(" ", "") and "cancel it" in asked
    gain = suite.json("prompt", "deliver", "s")["gain"]
    assert (gain["cases"], gain["gain"]) == (3, 1)


def test_later_turns_can_leak_and_the_tools_and_the_user_are_frozen(suite):
    attempt = "prompt", "try", "s", "--hypothesis", "h", "--dry-run", "--text"
    assert "That counts tools and simulated users as in" in suite.run(*attempt, CAREFUL).out
    for start in (50, 100):
        pasted = "\n".join(f"lost {sentence(start + n)}" for n in range(3))
        assert "leaks the wording of 2 cases" in suite.run(*attempt, pasted, code=2).err
    suite.edit("shop.py", "The state of", "Find")
    suite.edit("casewright.toml", 'model = "player"', 'model = "other"')
    said = suite.run(*attempt, CAREFUL, code=2).err
    assert "the file shop.py" in said and "the simulated user: its setting model" in said
