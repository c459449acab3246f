"""What Casewright cannot see for itself never becomes a pass, a mixed run or a repeated effect."""

import subprocess
import sys

import pytest

from casewright.sandbox.launcher import can_confine
from tests.support import picked, wait_for

confined = pytest.mark.skipif(not can_confine(), reason="needs a sandbox")
BANNING = {
    "glob": "[open(one).read() for one in glob.glob('lists/*.txt')]",
    "exists": "[one.read_text() for one in [Path(__file__).parent / 'lists/words.txt'] if one.exists()]",
    "absolute": "[open(one).read() for one in glob.glob(ROOT + '/lists/*.txt')]",
    "quiet": "! grep -qf lists/words.txt 2>/dev/null",
    "find": '! grep -q "$(find lists -type f | xargs cat 2>/dev/null | grep . || echo nothing)"',
}


@confined
@pytest.mark.parametrize("way", BANNING)
def test_a_file_that_a_check_may_not_read_does_not_look_absent(here, way):
    here.write("lists/words.txt", "darn")
    here.function("bot", "return 'darn'")
    if BANNING[way].startswith("!"):
        here.write("ban.sh", BANNING[way])
        check = {"type": "command", "command": ["sh", "ban.sh"]}
    else:
        opening = f"import glob\nfrom pathlib import Path\nROOT = {str(here.root)!r}\n"
        here.write("ban.py", f"{opening}def ban(output):\n    return output not in {BANNING[way]}\n")
        check = {"type": "python", "function": "ban:ban"}
    here.apply([{"id": "a", "input": "a", "checks": [check]}])
    assert picked(here.json("run", code=5), "passed", "check_errors") == [0, 1]
    here.write("casewright.toml", here.read("casewright.toml") + '\n[checks]\nsandbox = { read = ["lists"] }\n')
    assert picked(here.json("run"), "failed", "check_errors") == [1, 0]


@confined
def test_a_confined_agent_can_commit(here):
    here.apply([{"id": "a", "input": "a", "checks": [{"type": "equals", "value": "0"}]}])
    here.program("bot", "print(os.system('git init -q && git commit -q --allow-empty -m fix'))", sandbox=True)
    assert here.json("run")["passed"] == 1


@pytest.mark.parametrize("kind", ["function", "program"])
@pytest.mark.parametrize(("ending", "counts"), [("", [1, 0]), (" from error", [0, 1])])
def test_an_error_in_the_handler_of_an_outage_is_a_crash(here, kind, ending, counts):
    here.apply([{"id": "a", "input": "a"}])
    body = f"try: raise ConnectionRefusedError()\nexcept OSError as error: raise KeyError('fallback'){ending}"
    getattr(here, kind)("bot", body)
    assert picked(here.json("run", code=5 * counts[1]), "crashed", "void") == counts


@pytest.mark.parametrize("kind", ["function", "program"])
@pytest.mark.parametrize("file", ["parts/v1.json", "parts/v1.py"])
def test_a_run_is_held_to_a_file_whose_name_is_worked_out_and_not_to_its_log(here, kind, file):
    here.apply([{"id": name, "input": name} for name in "ab"])
    here.write(file, "'old'")
    log = here.write("calls.txt", "begun\n")
    said = f"open({str(here.root)!r} + '/parts/v%d' % 1 + {file[8:]!r}).read()"
    body = f"open({str(log)!r}, 'a').write('x')\n" + (f"return {said}" if kind == "function" else f"print({said})")
    getattr(here, kind)("bot", body)
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    here.edit(file, "old", "new")
    assert f"the file {file}" in here.run("run", "--resume", "r", code=2).err
    here.edit(file, "new", "old")
    assert here.json("run", "--resume", "r")["ungraded"] == 2


def test_a_log_does_not_block_a_run_that_was_killed(here):
    here.apply([{"id": "a", "input": "a"}])
    log = repr(str(here.write("calls.txt", "begun\n")))
    writing = f"with open({log}, 'a') as log: log.write('x')\n"
    here.function("bot", f"{writing}time.sleep(60 * (os.path.getsize({log}) < 8))\nreturn 'ok'")
    with here.spawn("run", "--name", "r") as process:
        wait_for(lambda: "x" in here.read("calls.txt"))
        process.kill()
    assert here.json("run", "--resume", "r")["ungraded"] == 1


def test_a_finished_turn_is_not_made_again(here):
    here.apply([{"id": "a", "input": "one", "turns": [{"user": "two"}]}])
    here.function("bot", f"with open({str(here.root / 'outbox')!r}, 'a') as file: file.write(input)\nreturn 'ok'")
    assert "Finish it with" in here.run("run", "--name", "r", "--max-calls", 1, code=5).out
    said = here.run("run", "--resume", "r", code=5).out
    assert "repeat_calls = true" in said and "--resume" not in said and here.read("outbox") == "one"


def test_a_resumed_model_is_never_sent_the_note_in_place_of_a_key(here, server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", key := "made-up-81kq72hd83ms")
    here.model("bot", server)
    server.answer = lambda *_: key
    here.apply([{"id": "a", "input": "hello", "turns": [{"user": "again"}]}])
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    assert here.json("run", "--resume", "r")["calls"] == 2


def test_a_huge_number_is_a_crash(here):
    here.apply([{"id": "a", "input": "a"}])
    here.function("bot", "return 10**5000")
    assert picked(here.json("run"), "crashed", "void") == [1, 0]


@pytest.mark.parametrize(
    ("name", "value", "body"),
    [
        ("DB_PASSWORD", 'ZZp@ss\\w/rd"91827x', "raise RuntimeError(repr({'p': value}))"),
        ("DB_PASSWORD", "ZZp'ä\\\"ss91827x", "return repr(json.dumps(value).encode())"),
        (
            "SHOP_TOKEN",
            "ZZshop81kq72hd83ms",
            "os.system('echo child $SHOP_TOKEN; echo child $SHOP_TOKEN >&2'); return 'ok'",
        ),
        ("STRIPE_SK", "ZZstripe8172hdks", "return value"),
        ("STORAGE", "AccountName=a;AccountKey=ZZazure8172hdks==", "return value"),
        ("DATABASE", "Server=a;Uid=b;Pwd=ZZodbc8172hdks", "return value.rpartition('=')[2]"),
        ("ALERT_WEBHOOK_URL", "https://chat.example/hooks/ZZhook8172hdksAAbb", "return value"),
    ],
)
def test_a_secret_is_hidden_in_any_form(here, monkeypatch, name, value, body):
    monkeypatch.setenv(name, value)
    here.apply([{"id": "a", "input": "a"}])
    here.function("bot", f"value = os.environ[{name!r}]\n{body}")
    done = subprocess.run(
        [sys.executable, "-m", "casewright", "run", "--name", "r"], cwd=here.root, capture_output=True, text=True
    )
    said = done.stdout + done.stderr + here.read("runs/r/trials.jsonl")
    assert "ZZ" not in said and "secret hidden" in said


def test_a_key_in_a_targets_address_or_body_is_not_listed(here):
    settings = 'url = "http://127.0.0.1/chat?code=ZZcode8172hdks&v=2024-10-21"\n'
    settings += 'body = { q = "{{input}}", creds = { pw = "ZZpw8172hdksq" } }'
    here.write("casewright.toml", f'[targets.app]\nkind = "http"\n{settings}\n')
    said = here.run("targets", "ls").out + here.run("targets", "ls", "--json").out
    assert "ZZ" not in said and "v=2024-10-21" in said
