"""A resumed run is one arm, and makes no recorded tool call a second time."""

import sys

import pytest

from tests.agents.conftest import asking, obedient
from tests.support import cache_folder, picked, wait_for

WORD = "WORD = 'old'\n"
SERVER = "import sys\nfrom parts import words\nsys.stdin.read()\nprint(words.WORD)\n"
PYTHON = f"{sys.executable} -B"


def function(here, opening, body="return WORD"):
    here.write("bot.py", f"{opening}\ndef answer(prompt):\n    {body}\n")
    here.target("bot", kind="python", function="bot:answer")


def script(here, text):
    here.write("start.sh", text)
    here.target("bot", kind="command", command=["sh", "start.sh"])


WAYS = {
    "import": lambda here: function(here, "from parts.words import WORD"),
    "package": lambda here: function(here, "import parts.front", "return parts.front.WORD"),
    "late import": lambda here: function(
        here, "import importlib", "return importlib.import_module('parts.words').WORD"
    ),
    "script": lambda here: script(here, f'exec {PYTHON} "$(dirname "$0")"/server.py'),
    "module": lambda here: script(here, f"{PYTHON} -m server"),
    "folder": lambda here: script(here, f"cd parts && {PYTHON} words.py && echo done"),
    "shell": lambda here: here.target("bot", kind="command", command=["sh", "-c", f"{PYTHON} server.py"]),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_run_does_not_go_on_with_other_code(here, way):
    here.apply([{"id": name, "input": name} for name in "ab"])
    for name, text in {
        "parts/words.py": WORD,
        "parts/front.py": "from .words import WORD",
        "server.py": SERVER,
    }.items():
        here.write(name, text)
    WAYS[way](here)
    assert here.json("run", "--name", "r", "--max-calls", 1, code=5)["ungraded"] == 1
    here.edit("parts/words.py", "old", "newer")
    assert "the file parts/words.py" in here.run("run", "--resume", "r", code=2).err
    here.edit("parts/words.py", "newer", "old")
    here.write("unrelated.py", WORD)
    assert here.json("run", "--resume", "r")["ungraded"] == 2


def test_what_a_program_writes_is_not_its_code(here):
    here.apply([{"id": name, "input": name} for name in "ab"])
    here.write("calls.txt", "")
    here.program("bot", "open('calls.txt', 'a').write('x')")
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    here.run("run", "--resume", "r")
    assert here.read("calls.txt") == "xx"


SEND = """
def send(to: str) -> str:
    with open(OUTBOX, "a") as outbox:
        outbox.write(to)
    return "sent"
"""
CLASS = """
class Mail:
    def __init__(self):
        self.sent = []
    def send(self, to: str):
        self.sent.append(to)
        return send(to)
    def snapshot(self):
        return self.sent
"""
MCP = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("mail")
server.tool()(send)
server.run()
"""
SOURCES = {
    "function": ("", 'kind = "python"\nobject = "mail:send"'),
    "class": (CLASS, 'kind = "python"\nobject = "mail:Mail"\nstate = "snapshot"'),
    "server": (MCP, 'kind = "mcp"\ncommand = ["sh", "serve.sh"]'),
}


def mailer(here, server, kind):
    code, settings = SOURCES[kind]
    here.write("mail.py", f"OUTBOX = {str(here.root / 'outbox')!r}\n{SEND}{code}")
    here.write("serve.sh", f"exec {sys.executable} mail.py")
    here.write("casewright.toml", f"[tools.mail]\n{settings}\n")
    here.model("agent", server, tools=["mail"])
    here.apply([{"id": "a", "input": asking(("send", {"to": "ann"}))}])
    server.answer = obedient


@pytest.mark.parametrize(("kind", "state"), [("function", None), ("class", {"mail": ["ann"]})])
def test_a_conversation_goes_on_without_sending_again(here, server, kind, state):
    mailer(here, server, kind)
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    assert here.json("run", "--resume", "r")["calls"] == 1
    [trial] = here.json("runs", "show", "r", "a")
    assert (trial["output"], trial.get("state") or None, here.read("outbox")) == ("sent", state, "ann")
    assert not list(cache_folder().glob("checkpoints/*"))


def test_a_state_that_holds_a_key_is_not_saved(here, server, monkeypatch):
    monkeypatch.setenv("MAIL_API_KEY", "correct-horse-battery-7")
    mailer(here, server, "class")
    here.edit("mail.py", "self.sent = []", "self.sent, self.key = [], __import__('os').environ['MAIL_API_KEY']")
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    assert not list(cache_folder().glob("checkpoints/*"))
    assert (here.json("run", "--resume", "r", code=5)["void"], here.read("outbox")) == (1, "ann")


def test_a_server_is_held_to_its_code_and_is_called_again_only_when_that_is_allowed(here, server):
    mailer(here, server, "server")
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    here.edit("mail.py", '"sent"', '"posted"')
    assert "the file mail.py" in here.run("run", "--resume", "r", code=2).err
    here.edit("mail.py", '"posted"', '"sent"')
    assert picked(here.json("run", "--resume", "r", code=5), "void", "calls") == [1, 0]
    assert "repeat_calls = true" in here.json("runs", "show", "r", "a")[0]["void"] and here.read("outbox") == "ann"
    here.edit("casewright.toml", 'model = "agent"', 'model = "agent"\nrepeat_calls = true')
    assert (here.json("run", "--resume", "r")["void"], here.read("outbox")) == (0, "annann")


def test_a_call_that_was_under_way_is_not_made_again(here, server):
    mailer(here, server, "function")
    here.edit("mail.py", '    return "sent"', "    __import__('time').sleep(60)")
    with here.spawn("run", "--name", "r") as process:
        wait_for(lambda: (here.root / "outbox").exists() and here.read("outbox"))
        process.kill()
    assert (here.json("run", "--resume", "r", code=5)["void"], here.read("outbox")) == (1, "ann")


def test_a_function_that_has_called_a_tool_does_not_begin_again(here):
    here.apply([{"id": "a", "input": "one", "turns": [{"user": "two"}]}])
    outbox = f"open({str(here.root / 'outbox')!r}, 'a')"
    here.function(
        "bot", f"with {outbox} as file: file.write(input)\nreturn dict(output='', tool_calls=[dict(name='send')])"
    )
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    assert (here.json("run", "--resume", "r", code=5)["void"], here.read("outbox")) == (1, "one")


def test_a_crash_keeps_its_steps_and_is_not_tried_again(here):
    here.apply([{"id": "a", "input": "one", "turns": [{"user": "two"}]}])
    here.function("bot", "return {'one': 'first'}[input]")
    assert picked(here.json("run", "--name", "r"), "failed", "crashed", "void") == [1, 1, 0]
    assert here.json("run", "--resume", "r")["calls"] == 0
    [trial] = here.json("runs", "show", "r", "a")
    assert [message["content"] for message in trial["messages"]] == ["one", "first", "two"]


@pytest.mark.parametrize(("flag", "counted"), [("--user", "void"), ("--judge", "judge_errors")])
def test_a_crash_of_a_judge_or_a_user_fails_nothing(here, flag, counted):
    part = {"user": {"goal": "Pay."}} if flag == "--user" else {"rubric": ["It helps."]}
    here.apply([{"id": "a", "input": "one", **part}])
    here.function("bot", "return 'Hello.'")
    here.function("other", "raise KeyError(1)")
    assert picked(here.json("run", "--target", "bot", flag, "other", code=5), "failed", counted) == [0, 1]
