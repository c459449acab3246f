"""Keys are planted by every route, and then looked for in every file and in all that is printed."""

import json
import socket

import pytest

from casewright.base.secrets import HIDDEN, scrubbed
from tests.model_server import Raw, completion
from tests.tui.driving import aside, piloted, workbench

SHAPED = "sk-" + "Zq7w" * 10
SHAPELESS = "plum7grove9Kettle4oar2"
NO_KEY = {"type": "not_contains", "value": "sk-"}
WRITTEN = {
    "cookie": "c00kieJar41Crumb",
    "query": "qu3ryT0ken58Pebble",
    "body": "b0dyKey73Lantern",
    "path": "p4thT0ken26Harbour9",
    "word": "w0rdT0ken15Meadow",
    "param": "p4ramKey62Thistle",
}
FORMATS = "html", "junit", "csv", "markdown"
HOST = "a-laptop-of-its-own"


@pytest.fixture(autouse=True)
def variable(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SHAPELESS)
    monkeypatch.setenv("SHAPED", SHAPED)  # Its name gives nothing away.
    monkeypatch.setattr(socket, "gethostname", lambda: HOST)


def holders(folders, planted, *, but=()):
    """Twelve characters of either end count, since messages are cut."""
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file() and path.name not in but]
    assert files
    return [(path.name, part) for path in files for part in parts(planted) if part.encode() in path.read_bytes()]


def parts(planted):
    return [part for one in planted for part in (one[:12], one[-12:])]


def counts(here, run):
    shown = here.json("runs", "show", run, code=None)
    return shown["passed"], shown["failed"]


def calling(call):
    if call.body["messages"][-1]["role"] == "tool":
        return call.text
    return completion("", tool_calls=[{"id": "k", "type": "function", "function": {"name": "look", "arguments": "{}"}}])


def with_tool(here, server):
    here.write("desk.py", "import os\ndef look():\n    return os.environ['SHAPED'] + ' ' + os.environ['SHOP_TOKEN']\n")
    here.model("agent", server, tools=["desk"], retries=0)
    here.write(
        "casewright.toml", here.read("casewright.toml") + '[tools.desk]\nkind = "python"\nobject = "desk:look"\n'
    )
    server.answer = calling


def test_no_planted_key_is_stored_or_printed(here, server, own_home, monkeypatch):
    monkeypatch.setenv("CASEWRIGHT_SESSION", "one")
    checks = [NO_KEY, {"type": "equals", "value": "no", "extract": "re:(.*)"}]
    here.apply([{"id": f"c{n}", "input": f"q{n}", "checks": checks, "rubric": ["It is polite."]} for n in range(4)])
    both = "os.environ['SHAPED'] + ' ' + os.environ['SHOP_TOKEN']"
    here.function("says", f"print({both})\nreturn 'x' * 42 + ' ' + {both}")
    here.function("raises", f"raise KeyError('x' * 280 + ' ' + {both})")
    command = f"sys.exit({both} + ' ' + 'y' * 385 if request['input'] == 'q0' else {both})"
    here.program("complains", command)
    here.edit("casewright.toml", '"complains.py"', f'"complains.py", "--token", "{WRITTEN["word"]}"')
    url = f"{server.url}/{WRITTEN['path']}"
    web = {"url": f"{url}?access_token={WRITTEN['query']}", "headers": {"Cookie": f"sid={WRITTEN['cookie']}"}}
    here.target("web", kind="http", body={"api_key": WRITTEN["body"], "q": "{{input}}"}, **web)
    here.model("judge", server, base_url=url, params={"api_key": WRITTEN["param"]})
    here.model("echo", server, base_url=url)
    with_tool(here, server)
    here.write("casewright.toml", here.read("casewright.toml") + '[evals.all]\ntarget = "says"\njudge = "judge"\n')

    def answer(call):
        if "model" not in call.body:
            return Raw({"seen": [call.path, call.headers["cookie"], call.body]}, 200 if call.body["q"] == "q0" else 500)
        verdicts = {"verdicts": [{"id": "r1", "pass": False, "reason": f"It gave {SHAPED} at {call.path}"}]}
        replies = {"judge": json.dumps(verdicts), "echo": f"{SHAPED} {SHAPELESS}"}
        return replies.get(call.body["model"]) or calling(call)

    server.answer = answer
    here.write("made.jsonl", json.dumps({"id": "c0", "output": SHAPED, "error": None}))
    commands = [["targets", "ls"], ["runs", "import", "made.jsonl", "--name", "made"], ["runs", "show", SHAPED]]
    names = ["says", "raises", "complains", "web", "echo", "agent"]
    for name in names:
        commands += [["run", "--target", name, "--judge", "judge", "--name", name], ["runs", "show", name]]
        commands += [["runs", "report", name, "-o", f"out/{name}.{kind}"] for kind in ("html", "xml", "md", "csv")]
    commands += [["run", "--target", "echo", "--param", f"api_key={SHAPELESS}", "--name", "given"]]
    commands += [["prompt", "init", "suite", "--target", "echo", "--judge", "judge", "--yes"]]
    commands += [["prompt", "baseline", "suite"], ["ci", "--accept"], ["ci"], ["dataset", "log", "c0"]]
    printed = ""
    for words in commands:
        for form in ([], ["--json"]) if words[1:2] in (["ls"], ["show"]) else ([],):
            ran = here.run(*words, *form, code=None)
            assert ran.code != 70, ran
            printed += ran.out + ran.err

    planted = [SHAPED, SHAPELESS, HOST, *WRITTEN.values()]
    assert [part for part in parts(planted) if part in printed] == []
    assert holders([here.root, own_home], planted, but=["casewright.toml", "made.jsonl"]) == []
    for name in [*names, "made", "given"]:
        assert HIDDEN[:14] in here.read(f"runs/{name}/trials.jsonl"), name
    assert HIDDEN in here.read("runs/says/grades.jsonl") and HIDDEN in here.read("out/says.html")
    assert "withheld:" in here.read("prompts/suite/freeze.json") and (here.root / "ci-report/junit.xml").exists()


def test_checks_see_the_true_output_and_a_regrade_cannot_pass_on_less(here):
    here.apply([{"id": "a", "input": "q", "checks": [NO_KEY]}])
    here.function("f", "return 'It is ' + os.environ['SHAPED']")
    here.run("run", "--name", "r")
    here.run("runs", "regrade", "r")
    assert counts(here, "r") == (0, 1)
    here.apply([{"id": "a", "input": "q", "checks": [{"type": "contains", "value": "Zq7w"}, NO_KEY]}])
    here.run("runs", "regrade", "r", code=None)
    assert {line: one["passed"] for line, one in here.rows("runs/r/grades.jsonl")[-1]["lines"].items()} == {"c2": False}
    here.apply([{"id": "a", "input": "q", "checks": [{"type": "not_contains", "value": "Zq7w"}]}])
    assert "held a secret" in here.run("runs", "regrade", "r", code=5).out
    assert counts(here, "r") == (0, 0)


def test_a_resume_cannot_pass_on_less(here, server):
    here.apply([{"id": "a", "input": "q", "checks": [NO_KEY]}])
    here.function("f", "return os.environ['SHAPED']")
    here.run("run", "--name", "r")
    here.write("runs/r/grades.jsonl", "")  # As if it had been killed before the grade was stored.
    here.run("run", "--resume", "r", code=5)
    assert counts(here, "r") == (0, 0)


def test_the_steps_of_an_unfinished_trial_hold_no_key(here, server, own_home):
    here.apply([{"id": "a", "input": "q", "checks": [NO_KEY]}])
    with_tool(here, server)
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    assert HIDDEN in here.read("runs/r/steps.jsonl")
    assert holders([here.root, own_home], [SHAPED, SHAPELESS]) == []
    here.run("run", "--resume", "r", code=None)
    assert counts(here, "r")[0] == 0


def test_an_imported_or_repeated_reply_is_checked_whole(here, server):
    here.apply([{"id": "a", "input": "q", "checks": [NO_KEY]}])
    here.run("runs", "import", here.write("made.json", [{"id": "a", "output": SHAPED}]), "--name", "made")
    here.model("m", server, cache=True)
    server.answer = lambda call: SHAPED
    for name in ("first", "second"):
        here.run("run", "--name", name)
    assert [counts(here, name) for name in ("made", "first", "second")] == [(0, 1)] * 3


def test_a_withheld_setting_still_tells_arms_apart_and_resumes(here, server):
    here.apply([{"id": name, "input": "q"} for name in "ab"])
    here.model("m", server, headers={"Cookie": "sid=first"}, params={"temperature": 0.5})
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    stored = json.loads(here.read("runs/r/run.json"))["arm"]["settings"]
    assert (stored["base_url"], stored["params"]) == (server.url, {"temperature": 0.5}) and "first" not in str(stored)
    here.edit("casewright.toml", "sid=first", "sid=other")
    assert "its setting headers" in here.run("run", "--resume", "r", code=2).err
    here.edit("casewright.toml", "sid=other", "sid=first")
    here.run("run", "--resume", "r")


def test_a_case_stays_as_it_was_written(here):
    name, asked = "sk-" + "a1" * 10, f"Is {SHAPED} a key?"
    here.apply([{"id": name, "input": asked, "checks": [{"type": "contains", "value": SHAPED}]}])
    here.function("f", "return input")
    here.run("run", "--name", "r")
    assert counts(here, "r") == (1, 0) and here.rows("runs/r/cases.jsonl")[0]["input"] == asked
    assert asked in here.run("dataset", "show", name, "--json").out
    assert asked in here.run("dataset", "export", "--format", "csv").out


@piloted
async def test_what_an_earlier_release_stored_is_shown_without_its_keys(here):
    here.apply([{"id": "a", "input": "q", "checks": [NO_KEY]}])
    here.function("f", "return os.environ['SHAPED']")
    aside(here.run, "run", "--name", "r")
    here.edit("runs/r/trials.jsonl", HIDDEN, SHAPED)
    for words in (["show", "r", "--outcome", "failed"], *(["report", "r", "--format", one] for one in FORMATS)):
        assert SHAPED[:12] not in here.run("runs", *words).out + here.run("runs", *words, "--json").out, words
    async with workbench(here, "grade", (140, 40)) as user:
        await user.sees(HIDDEN)


@pytest.mark.parametrize(
    "text",
    [
        "Commit " + "9fceb02d" * 5 + " of 123e4567-e89b-12d3-a456-426614174000, task-0123456789abcdef0123",
        "pk_customer_orders_2024 npm_config_registry_address hf_hub_download_with_retry sk-learn-compatible-estimators",
        "Send Authorization: Bearer YOUR_ACCESS_TOKEN to postgres://user:password@db/shop?token=<your token>",
        "A file starts with -----BEGIN RSA PRIVATE KEY----- and must be kept safe.",
        "postgres is sorted by created_at, read from /run/secrets/shop and limited to 100000000<|endoftext|>",
    ],
)
def test_ordinary_text_is_left(monkeypatch, text):
    ordinary = {"DB_PASSWORD": "postgres", "SORT_KEY": "created_at", "TOKEN_FILE": "/run/secrets/shop"}
    for name, value in (ordinary | {"MAX_TOKENS": "100000000", "EOS_TOKEN": "<|endoftext|>"}).items():
        monkeypatch.setenv(name, value)
    assert scrubbed(text) == text


@pytest.mark.parametrize(
    ("around", "key"),
    [
        (r'"a\n{}"', SHAPED),
        ("key%3D{}&", "ghp_" + "aB3" * 12),
        ("id {},", "AKIA" + "Q7" * 8),
        ("{}", "AIza" + "x-9Q_" * 7),
        ("{}.", "xoxb-" + "1234567890-" * 2 + "abc"),
        ("<{}>", "eyJ" + "hbGciOiJ9" + ".eyJzdWIiOjF9.c2lnbmVk"),
        ("a {} b", "-----BEGIN PRIVATE KEY-----\n" + "MIIE" * 16 + "\n-----END PRIVATE KEY-----"),
        ("Authorization: Bearer {}", "0f3a" * 8),
        ("redis://:{}@db", "hunter22"),
        ("/v1?access_token={}&a=1", "0f3a" * 4),
        ("cut: {}…", SHAPELESS[:18]),
        ("{}", 'pa"ss\\w0rd/é'),
        ("{}", json.dumps('pa"ss\\w0rd/é', ensure_ascii=False)[1:-1]),
        ("{}", "in-an-address-9"),
        ("{}", "/x9Q/" + "aB3+" * 9),
    ],
)
def test_what_is_hidden(monkeypatch, around, key):
    monkeypatch.setenv("PGPASSWORD", 'pa"ss\\w0rd/é')
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "/x9Q/" + "aB3+" * 9)
    monkeypatch.setenv("DATABASE_URL", "postgres://app:in-an-address-9@db/shop")
    assert scrubbed(around.format(key)) == around.format(HIDDEN)
