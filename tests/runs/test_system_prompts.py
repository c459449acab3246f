"""The prompt under test takes the place of the system prompt that a case was recorded with."""

import json

import pytest


def chat(*said):
    return [{"role": role, "content": text} for role, text in said]


OLD = chat(("system", "Old."), ("user", "q"))


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [("New.", chat(("system", "New."), ("user", "q"))), ("Say {{input}}", chat(("system", "Old."), ("user", "Say q")))],
)
def test_a_case_made_from_a_trace_is_sent_one_system_prompt(here, server, prompt, sent):
    here.write("t.jsonl", {"id": "t", "messages": OLD + chat(("assistant", "a"))})
    here.run("traces", "import", "t.jsonl", "--name", "prod")
    here.run("traces", "note", "prod", "t", "-m", "Too short")
    here.run("traces", "promote", "prod", "t")
    here.model("m", server)
    here.run("run", "--prompt", here.write("p.md", prompt))
    assert [call.body["messages"] for call in server.calls] == [sent]


def test_a_run_that_began_by_sending_both_goes_on_so(here, server):
    here.apply([{"id": name, "input": OLD} for name in "ab"])
    here.model("m", server)
    here.run("run", "--name", "r", "--prompt", here.write("p.md", "New."), "--max-calls", 1, "--no-cache", code=5)
    header = json.loads(here.read("runs/r/run.json"))
    del header["arm"]["replaces_system"]
    here.write("runs/r/run.json", header)
    here.run("run", "--resume", "r")
    assert server.calls[-1].body["messages"] == chat(("system", "New.")) + OLD


def test_a_suite_tunes_the_prompt_alone(here, server):
    asked = [chat(("developer", "Old."), ("user", word)) for word in ("ant", "boat", "cloud", "drum", "elm", "fig")]
    checks = [{"type": "contains", "value": "re"}]
    here.apply([{"id": f"c{n}", "input": one, "checks": checks} for n, one in enumerate(asked)])
    here.model("m", server)
    here.run("prompt", "init", "p", "--prompt", here.write("p.md", "New."))
    here.run("prompt", "baseline", "p")
    assert {one["content"] for call in server.calls for one in call.body["messages"][:-1]} == {"New."}
