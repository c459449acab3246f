import json

import pytest

from tests.support import needs_sandbox

pytestmark = needs_sandbox
SAY = {
    "claude-stream": "print(json.dumps({'type': 'result', 'result': json.dumps(seen)}))",
    "codex-stream": "print(json.dumps({'type': 'item.completed', 'item': {'type': 'agent_message', "
    "'text': json.dumps(seen)}}))\nprint(json.dumps({'type': 'turn.completed'}))",
}
KEYS = ["ANTHROPIC_API_KEY", "CODEX_API_KEY", "ANTHROPIC_ADMIN_KEY", "DATABASE_PASSWORD"]


@pytest.fixture(autouse=True)
def _a_case(here, monkeypatch):
    here.apply([{"id": "a", "input": "hello"}])
    for name in KEYS:
        monkeypatch.setenv(name, "1")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


def seen_by(here, output, body, **settings):
    here.program("agent", f"{body}\n{SAY[output]}", output=output, **settings)
    here.run("run", "--name", "r")
    return json.loads(here.json("runs", "show", "r", "a")[0]["output"])


@pytest.mark.parametrize(
    ("output", "key", "login"),
    [("claude-stream", KEYS[0], ".claude/.credentials.json"), ("codex-stream", KEYS[1], ".codex/auth.json")],
)
def test_an_agent_gets_its_model_its_key_and_its_login_and_no_more(here, server, own_home, output, key, login):
    (own_home / login).parent.mkdir()
    (own_home / login).write_text("mine")
    (own_home / login).with_name("history.jsonl").write_text("answers")
    port = int(server.url.split(":")[2].split("/")[0])
    body = (
        f"import socket; socket.create_connection(('127.0.0.1', {port})); path = os.path.expanduser('~/{login}')\n"
        f"seen = [[one for one in {KEYS} if one in os.environ], open(path).read(), os.listdir(os.path.dirname(path))]"
    )
    assert seen_by(here, output, body) == [[key], "mine", [login.partition("/")[2]]]
    assert "Confined by a sandbox, with the network on." in here.run("runs", "show", "r").out


@pytest.mark.parametrize("first", ["pass", "os.unlink(path)"])
def test_a_login_that_the_agent_renews_is_the_users_too(here, own_home, first):
    (login := own_home / ".claude/.credentials.json").parent.mkdir()
    login.write_text('{"token": 1}')
    body = f"path = os.path.expanduser('~/.claude/.credentials.json'); {first}\n"
    seen_by(here, "claude-stream", body + "seen = open(path, 'w').write(json.dumps({'token': 2}))")
    assert login.read_text() == '{"token": 2}'


@pytest.mark.parametrize(("settings", "mode"), [({}, "danger-full-access"), ({"sandbox": False}, "workspace-write")])
def test_codex_keeps_its_own_sandbox_only_outside_ours(here, settings, mode):
    command = ["{python}", "-S", "agent.py", "--sandbox", "workspace-write"]
    assert seen_by(here, "codex-stream", "seen = sys.argv[-1]", command=command, **settings) == mode


def test_an_unconfined_run_stays_so_and_goes_on_only_unconfined(here):
    here.program(
        "agent",
        f"seen = 'DATABASE_PASSWORD' in os.environ\n{SAY['claude-stream']}",
        output="claude-stream",
        sandbox=False,
    )
    here.run("run", "--name", "r", "--trials", 2, "--max-calls", 1, code=None)
    assert '"sandbox"' not in here.read("runs/r/run.json")  # As the releases stored an agent without the key.
    settings = here.read("casewright.toml")
    here.edit("casewright.toml", "sandbox = false", "")
    assert "its setting sandbox" in here.run("run", "--resume", "r", code=2).err
    assert "Not confined." in here.run("runs", "show", "r").out
    here.write("casewright.toml", settings)
    here.run("run", "--resume", "r")
    assert [one["output"] for one in here.json("runs", "show", "r", "a")] == ["true", "true"]
