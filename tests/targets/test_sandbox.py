import json
import os
import signal
import sys

import pytest

from casewright.runs.store.records import list_runs
from casewright.settings import add_target
from tests.support import needs_sandbox, picked, running, wait_for

CASE = {"id": "a", "input": "hello", "checks": [{"type": "contains", "value": "ok"}]}
PYTHON = [sys.executable, "-S"]


def output_of(here, target, *flags):
    name = here.json("run", "--target", target, *flags)["run"]
    return here.json("runs", "show", name, "a")[0]["output"]


@pytest.fixture(autouse=True)
def _a_case(here):
    here.apply([CASE])


@needs_sandbox
def test_it_reads_what_its_settings_name_and_writes_nothing_that_lasts(here, own_home, monkeypatch):
    for name in ("data/a.json", "data/b.txt", "extra/c.txt"):
        here.write(name, name)
    (own_home / "agent.conf").write_text("conf")
    (own_home / "private").write_text("private")
    monkeypatch.setenv("GIVEN", "1")
    monkeypatch.setenv("WITHHELD", "1")
    body = """
        home = os.path.expanduser("~")
        seen = {"project": sorted(os.listdir()), "data": os.listdir("data"), "home": os.listdir(home)}
        seen["env"] = [name for name in ("GIVEN", "WITHHELD", "UNSET") if name in os.environ]
        seen["read"] = [open(name).read() for name in ("data/a.json", "extra/c.txt", f"{home}/agent.conf")]
        seen["writable"] = [os.access(name, os.W_OK) for name in (".", home, "/tmp", "data/a.json", "/usr", "/")]
        open("made.txt", "w").write("x")
        print(json.dumps(seen))
    """
    sandbox = {"read": ["extra", "~/agent.conf"], "env": ["GIVEN", "UNSET"]}
    here.program("bot", body, files=["data/*.json"], sandbox=sandbox)
    assert json.loads(output_of(here, "bot")) == {
        "project": ["bot.py", "data", "extra"],
        "data": ["a.json"],
        "home": ["agent.conf"],
        "env": ["GIVEN"],
        "read": ["data/a.json", "extra/c.txt", "conf"],
        "writable": [True, True, True, False, False, False],
    }
    assert not (here.root / "made.txt").exists()


@needs_sandbox
def test_the_project_and_the_home_stay_absent_inside_a_readable_folder(here, own_home):
    (own_home / "private").write_text("private")
    body = f"print(os.listdir(), os.listdir({str(own_home)!r}))"
    here.program("bot", body, sandbox={"read": [str(here.root.parent)]})
    assert output_of(here, "bot") == "['bot.py'] []\n"


@needs_sandbox
def test_a_script_gets_its_interpreter_but_not_the_folders_beside_it(here):
    here.write("lib/answers.txt", "42")
    here.write("bin/bot", f"#!{sys.executable}\nimport os, pydantic\nprint(os.listdir())").chmod(0o755)
    here.run("targets", "add", "bot", "--sandbox", "--", "bin/bot")
    assert output_of(here, "bot") == "['bin']\n"


@needs_sandbox
def test_a_linked_program_finds_its_package_as_npm_installs_it(here, own_home):
    (package := own_home / "node_modules/bot").mkdir(parents=True)
    (package / "main").write_text('#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/part"')
    (package / "main").chmod(0o755)
    (package / "part").write_text("found")
    (own_home / "bot").symlink_to(package / "main")
    add_target(here.project, "bot", {"kind": "command", "command": [str(own_home / "bot")], "sandbox": True})
    assert output_of(here, "bot") == "found"


@needs_sandbox
@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_off_unless_it_is_asked_for(here, server, network):
    port = int(server.url.split(":")[2].split("/")[0])
    body = f"import socket; print(socket.socket().connect_ex(('127.0.0.1', {port})) == 0)"
    here.program("bot", body, sandbox={"network": network})
    assert output_of(here, "bot") == f"{network}\n"


@needs_sandbox
def test_memory_is_limited(here):
    here.program("bot", "bytearray(200 * 2**20)", sandbox={"memory": 100})
    assert "MemoryError" in here.run("run", "--target", "bot", code=5).out


@needs_sandbox
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_detached_process_ends_with_its_trial_and_with_casewright(here, is_killed):
    mark = f"detached from {here.root}"
    body = f"""
        import subprocess
        subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)", {mark!r}], start_new_session=True)
        time.sleep({60 * is_killed})
    """
    here.program("bot", body, sandbox=True)
    if is_killed:
        with here.spawn("run") as process:
            wait_for(lambda: running(mark))
            process.send_signal(signal.SIGKILL)
    else:
        assert here.json("run")["void"] == 0
    wait_for(lambda: not running(mark))


@needs_sandbox
def test_a_check_is_confined_by_its_own_setting(here):
    here.write("check.py", "import os; assert not os.path.exists('dataset')")
    check = {"type": "command", "command": [*PYTHON, "check.py"]}
    here.apply([{"id": "b", "input": "x", "checks": [check, check | {"sandbox": True}]}])
    here.function("bot", "return 'ok'")
    here.run("run", "--name", "r")
    assert [line["grade"] for line in here.json("runs", "show", "r", "b")[0]["lines"]] == ["fail", "pass"]


@needs_sandbox
def test_reports_and_comparisons_say_which_run_was_confined(here):
    here.program("free", "print('ok')", sandbox=False)
    here.program("boxed", "print('ok')", sandbox={"network": True})
    assert picked(here.json("run", "--target", "free", "--name", "a"), "confined", "sandbox") == [False, None]
    assert '"sandbox"' not in here.read("runs/a/run.json")
    assert here.json("run", "--target", "boxed", "--name", "b")["sandbox"]["network"] is True
    assert "Not confined." in here.run("runs", "show", "a").out
    for form in ("md", "html", "xml"):
        here.run("runs", "report", "b", "--out", here.root / f"b.{form}")
        assert "Confined by bubblewrap, with the network on." in here.read(f"b.{form}")
    assert "The base was not confined; the candidate was confined by" in here.run("runs", "compare", "a", "b").out
    assert here.json("runs", "compare", "a", "b")["confined"] == {"a": False, "b": True}


@pytest.mark.parametrize(
    ("bwrap", "cause"), [(None, "is not installed"), ("echo 'bwrap: No permissions' >&2; exit 1", "No permissions")]
)
@pytest.mark.parametrize("asker", ["target", "check"])
def test_a_sandbox_that_cannot_start_stops_the_run_before_any_call(here, monkeypatch, bwrap, cause, asker):
    here.program("bot", "open('called', 'w')", sandbox=asker == "target")
    if asker == "check":
        here.apply([{"id": "b", "input": "x", "checks": [{"type": "code", "tests": "assert f()"}]}])
    if bwrap:
        here.write("path/bwrap", f"#!/bin/sh\n{bwrap}").chmod(0o755)
    monkeypatch.setenv("PATH", str(here.root / "path"))
    said = here.run("run", code=2).err
    assert cause in said and "bubblewrap" in said and "wrapper" in said
    assert not (here.root / "called").exists() and not (here.root / "runs").exists()
    assert cause in here.run("doctor", code=1).out


@pytest.mark.skipif(os.name != "posix", reason="the wrapper is a shell script")
def test_a_wrapper_gets_a_workspace_with_the_named_files_and_then_the_command(here):
    here.write("box", '#!/bin/sh\ncd "${1#at=}" && shift && BOXED=yes exec "$@"').chmod(0o755)
    here.program("bot", "print(os.environ['BOXED'], os.listdir())", sandbox={"wrapper": ["./box", "at={workspace}"]})
    assert output_of(here, "bot") == "yes ['bot.py']\n"
    assert "box" in list_runs(here.project)[0].header.arm.files  # So it goes to a cluster's workers too.
    here.write("shut", "#!/bin/sh\necho no daemon >&2; exit 1").chmod(0o755)
    here.edit("casewright.toml", "./box", "./shut")
    assert "the sandbox cannot start: no daemon" in here.run("run", code=2).err


@pytest.mark.parametrize(
    ("sandbox", "complaint"),
    [
        ('"yes"', "should be true, false or a table"),
        ("{ netwrok = true }", 'Did you mean "network"'),
        ('{ env = ["sk-secret"] }', "not the key itself"),
        ('{ wrapper = ["box"] }', "needs {workspace}"),
        ('{ wrapper = ["box", "{workspace}"], network = false }', "cannot make a wrapper keep to network"),
        pytest.param('{ read = ["gone"] }', "gone, which is not there", marks=needs_sandbox),
    ],
)
def test_settings_that_cannot_hold_are_refused(here, sandbox, complaint):
    here.write("casewright.toml", f'[targets.bot]\nkind = "command"\ncommand = ["{{python}}"]\nsandbox = {sandbox}')
    ran = here.run("run", code=None)
    assert ran.code and complaint in ran.err
