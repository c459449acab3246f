import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from textwrap import dedent

import pytest

from casewright.sandbox import systems
from tests.support import needs_sandbox, picked, running, wait_for

CASE = {"id": "a", "input": "hello", "checks": [{"type": "contains", "value": "ok"}]}
PYTHON = [sys.executable, "-S"]
CAN = """
def can(act, *arguments):
    try:
        act(*arguments)
    except PermissionError:
        return False
    return True
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux does this")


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
        seen["writable"] = [can(open, f"{name}/new", "w") for name in (".", home, os.environ["TMPDIR"], "extra")]
        seen["private"] = can(open, PRIVATE)
        open("made.txt", "w").write("x")
        open("data/a.json", "w").write("x")
        print(json.dumps(seen))
    """
    sandbox = {"read": ["extra", "~/agent.conf"], "env": ["GIVEN", "UNSET"]}
    here.program(
        "bot", f"{CAN}PRIVATE = {str(own_home / 'private')!r}{dedent(body)}", files=["data/*.json"], sandbox=sandbox
    )
    assert json.loads(output_of(here, "bot")) == {
        "project": ["bot.py", "data", "extra"],
        "data": ["a.json"],
        "home": ["agent.conf"],
        "env": ["GIVEN"],
        "read": ["data/a.json", "extra/c.txt", "conf"],
        "writable": [True, True, True, False],
        "private": False,
    }
    assert not (here.root / "made.txt").exists() and here.read("data/a.json") == "data/a.json"


@needs_sandbox
def test_the_project_and_the_home_stay_closed_inside_a_readable_folder(here, own_home, tmp_path_factory):
    files = [own_home / "private", here.root / "private", tmp_path_factory.mktemp("open") / "public"]
    for file in files:
        file.write_text("text")
    body = f"{CAN}print([can(open, name) for name in {list(map(str, files))}])"
    here.program("bot", body, sandbox={"read": [str(tmp_path_factory.getbasetemp())]})
    assert output_of(here, "bot") == "[False, False, True]\n"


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
    here.target("bot", kind="command", command=[str(own_home / "bot")], sandbox=True)
    assert output_of(here, "bot") == "found"


@needs_sandbox
@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize("abi", [None, 2])
def test_the_network_is_off_unless_it_is_asked_for(here, monkeypatch, network, abi):
    if abi:
        monkeypatch.setattr(systems, "landlock_abi", lambda: abi)
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(f"{folder}/s", family=socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        body = f"""
            from socket import *
            socketpair()
            print(can(lambda: socket().connect({tcp.getsockname()})))
            print(can(lambda: socket(type=SOCK_DGRAM).sendto(b"x", {udp.getsockname()})))
            print(can(lambda: socket(AF_UNIX).connect({unix.getsockname()!r})))
        """
        here.program("bot", CAN + dedent(body), sandbox={"network": network})
        assert output_of(here, "bot").split() == [str(network), str(network), "False"]


@needs_sandbox
@pytest.mark.parametrize("abi", [None, 2])
def test_a_file_that_it_may_read_cannot_be_emptied(here, monkeypatch, abi):
    if abi:
        monkeypatch.setattr(systems, "landlock_abi", lambda: abi)
    name = str(here.write("data/a.txt", "kept"))
    body = f"{CAN}print(can(open, {name!r}), can(os.truncate, {name!r}, 0), can(os.open, {name!r}, os.O_TRUNC))"
    here.program("bot", body, sandbox={"read": ["data"]})
    assert (output_of(here, "bot"), here.read("data/a.txt")) == ("True False False\n", "kept")


@needs_sandbox
@on_linux
def test_another_process_keeps_its_variables_and_gets_no_signal(here):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"PATH": os.defpath}) as other:
        body = f"{CAN}print(can(lambda: open('/proc/{other.pid}/environ').read()), can(os.kill, {other.pid}, 0))"
        here.program("bot", body, sandbox=True)
        assert output_of(here, "bot") == f"False {systems.landlock_abi() < 6}\n"


@needs_sandbox
def test_its_folder_lasts_for_one_conversation(here):
    here.apply([CASE | {"turns": [{"user": "more"}, {"user": "again"}]}])
    body = "print([open(name, 'a').write('x') and open(name).read() for name in ('n', os.path.expanduser('~/n'))])"
    here.program("bot", body, sandbox=True)
    here.run("run", "--name", "r", "--trials", 2)
    assert [one["output"] for one in here.json("runs", "show", "r", "a")] == ["['xxx', 'xxx']\n"] * 2
    here.run("run", "--name", "cut", "--max-calls", 2, code=5)
    here.run("run", "--resume", "cut")
    assert here.json("runs", "show", "cut", "a")[0]["output"] == "['xxx', 'xxx']\n"


@needs_sandbox
@on_linux
def test_memory_is_limited(here):
    here.program("bot", "bytearray(200 * 2**20)", sandbox={"memory": 100})
    assert "MemoryError" in here.run("run", code=None).out


@needs_sandbox
@on_linux
@pytest.mark.parametrize("end", ["exit", "timeout", "kill"])
def test_a_detached_process_ends_with_its_trial_and_with_casewright(here, end):
    mark = f"detached from {here.root}"
    body = f"""
        import subprocess
        subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)", {mark!r}], start_new_session=True)
        print("ok")
        time.sleep({60 * (end != "exit")})
    """
    here.program("bot", body, sandbox=True, timeout=1 if end == "timeout" else 60)
    if end == "kill":
        with here.spawn("run") as process:
            wait_for(lambda: running(mark))
            process.send_signal(signal.SIGKILL)
    else:
        assert here.json("run", code=None)["passed"] == (end == "exit")
    wait_for(lambda: not running(mark))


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
        assert "Confined by a sandbox, with the network on." in here.read(f"b.{form}")
    assert "The base was not confined; the candidate was confined by" in here.run("runs", "compare", "a", "b").out
    assert here.json("runs", "compare", "a", "b")["confined"] == {"a": False, "b": True}


@on_linux
@pytest.mark.parametrize("asker", ["target", "check"])
def test_a_sandbox_that_cannot_start_stops_the_run_before_any_call(here, monkeypatch, asker):
    here.program("bot", "open('called', 'w')", sandbox=asker == "target")
    if asker == "check":
        here.apply([{"id": "b", "input": "x", "checks": [{"type": "code", "tests": "assert f()"}]}])
    monkeypatch.setattr(systems, "landlock_abi", lambda: -1)
    said = here.run("run", code=2).err
    assert "Landlock" in said and "wrapper" in said
    assert not (here.root / "called").exists() and not (here.root / "runs").exists()
    assert "Landlock" in here.run("doctor", code=1).out


@pytest.mark.skipif(os.name != "posix", reason="the wrapper is a shell script")
def test_a_wrapper_gets_a_workspace_with_the_named_files_and_then_the_command(here):
    here.write("box", '#!/bin/sh\ncd "${1#at=}" && shift && BOXED=yes exec "$@"').chmod(0o755)
    here.program("bot", "print(os.environ['BOXED'], os.listdir())", sandbox={"wrapper": ["./box", "at={workspace}"]})
    assert output_of(here, "bot") == "yes ['bot.py']\n"
    [header] = here.root.glob("runs/*/run.json")
    assert "box" in json.loads(here.read(header))["arm"]["files"]  # So it goes to a cluster's workers too.
    here.write("shut", "#!/bin/sh\necho no daemon >&2; exit 1").chmod(0o755)
    here.edit("casewright.toml", "./box", "./shut")
    assert "the sandbox cannot start: no daemon" in here.run("run", code=2).err


@pytest.mark.skipif(os.name != "posix", reason="the wrapper is a shell script")
def test_doctor_and_a_dry_run_do_not_run_a_wrapper(here):
    here.write("box", f'#!/bin/sh\ntouch "{here.root}/ran"; shift; exec "$@"').chmod(0o755)
    here.write("casewright.toml", '[checks.sandbox]\nwrapper = ["./box", "{workspace}"]')
    here.apply([CASE, {"id": "b", "input": "x", "checks": [{"type": "command", "command": ["true"]}]}])
    here.program("bot", "print('ok')", sandbox={"wrapper": ["./box", "{workspace}"]})
    here.run("doctor")
    here.run("run", "--dry-run")
    assert not (here.root / "ran").exists()
    assert here.json("run")["passed"] == 2 and (here.root / "ran").exists()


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
