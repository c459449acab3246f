import json
import subprocess
import sys
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.agents.conftest import trials_of
from tests.model_server import Raw
from tests.support import picked

TALK = {"id": "a", "input": "one", "turns": [{"user": "two"}]}
STEPS = [
    {"role": "assistant", "tool_calls": [{"name": "search", "input": {"for": "x"}}]},
    {"role": "tool", "content": "found"},
]
REMEMBERING = """
import os
heard = {}
async def answer(input, session):
    print("chatter")
    if input == "die":
        os._exit(1)
    if input == "two" and os.path.exists("broken"):
        raise ConnectionError("not now")
    heard.setdefault(session, []).append(input)
    return " ".join(heard[session])
"""


def endpoint(here, server, name="agent", **settings):
    here.target(name, **{"kind": "http", "url": server.url, "reply": "answer.text", **settings})


def said(text, **more):
    return Raw({"answer": {"text": text}, **more})


def test_an_endpoint_sees_every_turn_of_a_session_even_with_the_cache_on(here, server):
    here.apply([TALK])
    body = json.dumps({"message": "{{input}}", "id": "{{session}}", "all": "{{messages}}"})
    here.run("targets", "add", "agent", "--url", server.url, "--body", body, "--reply", "answer.text")
    here.edit("casewright.toml", 'kind = "http"', 'kind = "http"\ncache = true')
    server.answer = lambda call: said(call.body["message"].upper())
    assert [trials_of(here, name=name)[0]["output"] for name in "rs"] == ["TWO", "TWO"]
    first, second, third, _ = (call.body for call in server.calls)
    assert first["id"] == second["id"] != third["id"]
    assert [one["content"] for one in second["all"]] == ["one", "ONE", "two"]


@pytest.mark.parametrize("text", ['é "}, {{session}} $KEY &a=b#/../\r\nX-More: 1', "..", "[1]"])
def test_case_text_stays_text(here, server, monkeypatch, text):
    monkeypatch.setenv("KEY", "sesame")
    here.apply([{"id": "a", "input": "q", "vars": {"v": text}}])
    headers = {"Authorization": "Bearer $KEY", "X-Text": "{{v}}"}
    endpoint(here, server, url=server.url + "/{{v}}?q={{v}}", body={"a": ["{{v}}", "<{{v}}>"]}, headers=headers)
    server.answer = lambda call: said("ok")
    trials_of(here)
    [call] = server.calls
    url = urlsplit(call.path)
    assert [unquote(part) for part in url.path.split("/")] == ["", "v1", text]
    assert (parse_qs(url.query), call.body) == ({"q": [text]}, {"a": [text, f"<{text}>"]})
    assert unquote(call.headers["x-text"].encode("latin-1").decode()) == text
    assert call.headers["authorization"] == "Bearer sesame" and "x-more" not in call.headers


def test_an_endpoint_may_choose_the_session_and_report_steps_and_passages(here, server):
    here.apply([TALK])
    endpoint(here, server, body={"id": "{{session}}"}, session="id", steps="trace", passages="sources", usage="used")
    found = [{"id": 7, "text": "Seven."}]
    server.answer = lambda call: said("ok", id="theirs", trace=STEPS, sources=found, used={"input_tokens": 3})
    [trial] = trials_of(here)
    assert [call.body["id"] for call in server.calls] == [None, "theirs"]
    assert [one["role"] for one in trial["messages"]] == ["user", "assistant", "tool", "assistant"] * 2
    assert here.json("runs", "show", "r")["input_tokens"] == 6
    [stored] = (path.read_text() for path in here.root.rglob("trials.jsonl"))
    assert stored.count("Seven.") == 2 and "theirs" not in stored


@pytest.mark.parametrize(
    ("response", "calls", "cause"),
    [
        (Raw({"detail": "bad sesame"}, 500), 1, "HTTP 500: bad ***"),
        (Raw({}, 429, {"Retry-After": 0}), 2, "HTTP 429"),
        (Raw({"other": "sesame"}), 1, 'has no answer.text: {"other": "***"}'),
    ],
)
def test_only_a_request_that_was_turned_away_is_sent_again(here, server, monkeypatch, response, calls, cause):
    monkeypatch.setenv("KEY", "sesame")
    here.apply([TALK])
    endpoint(here, server, retries=1, headers={"X-Key": "$KEY"})
    server.answer = lambda call: response
    [trial] = trials_of(here, code=None)
    assert cause in trial["void" if response.status == 429 else "stopped"] and len(server.calls) == calls


def test_a_faulty_template_is_refused_before_any_call(here, server):
    here.apply([TALK])
    endpoint(here, server, body={"a": "{{inptu}}"})
    assert "nothing fills the placeholder {{inptu}}" in here.run("run", code=2).err and not server.calls
    assert "only after its host" in here.run("targets", "add", "b", "--url", "http://{{input}}/", code=None).err


def test_an_endpoint_can_play_the_user(here, server):
    here.apply([{"id": "a", "input": "one", "user": {"goal": "Count."}}])
    here.function("agent", "return input.upper()")
    endpoint(here, server, "person")
    server.answer = lambda call: said("two" if call.body["input"] == "ONE" else "###STOP###")
    assert trials_of(here, "--user", "person")[0]["output"] == "TWO"
    assert "Count." in server.calls[0].body["messages"][0]["content"]


def test_a_command_is_given_the_conversation_and_may_return_all_of_it(here):
    here.apply([TALK])
    reply = f"{{'output': str(len(request['messages'])), 'messages': request['messages'] + {STEPS}}}"
    here.program("agent", f"assert request['session']; print(json.dumps({reply}))", output="json")
    [trial] = trials_of(here)
    assert [one["content"] for one in trial["messages"]] == ["one", "", "found", "1", "two", "", "found", "5"]
    assert [call["name"] for call in trial["tool_calls"]] == ["search", "search"]


def test_steps_that_are_no_messages_are_passed_over(here):
    here.apply([TALK])
    here.function("agent", "return {'output': 'x', 'steps': ['plan', 'act'], 'passages': 3}")
    assert len(trials_of(here)[0]["messages"]) == 4


@pytest.fixture
def app(here):
    """A function in an environment that has no Casewright."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", here.root / "env"], check=True)
    here.write("src/app.py", REMEMBERING)
    python = "env/Scripts/python.exe" if sys.platform == "win32" else "env/bin/python"
    here.run("targets", "add", "agent", "--function", "app:answer", "--python", python)
    return here


def test_a_function_keeps_its_state_in_its_own_interpreter_and_begins_again_on_a_resume(app):
    app.apply([TALK, TALK | {"id": "b", "input": "uno"}])
    assert [trial["output"] for trial in trials_of(app)] == ["one two", "uno two"]
    broken = app.write("broken", "")
    assert trials_of(app, name="s", code=None)[0]["void"] == "ConnectionError: not now (app.py:9)"
    broken.unlink()
    app.edit("casewright.toml", "[targets.agent]", "[targets.agent]\nrepeat_calls = true")
    app.run("run", "--resume", "s")
    assert {one["output"] for one in app.json("runs", "show", "s", "--trials")["results"]} == {"one two", "uno two"}


def test_an_interpreter_that_ends_is_started_again(app):
    app.apply([{"id": "a", "input": "die"}, TALK | {"id": "b"}])
    dead, alive = trials_of(app, "--concurrency", 1, code=None)
    assert "its interpreter ended" in dead["stopped"] and picked(alive, "output") == ["one two"]


def test_what_the_other_interpreter_cannot_import_stops_the_run(app):
    app.apply([TALK])
    app.write("src/app.py", "import pydantic")
    assert "No module named 'pydantic'" in app.run("run", code=2).err
