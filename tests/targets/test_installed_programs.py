"""What a confined program may read of the prefix that it is installed in."""

from tests.support import Workspace, needs_sandbox


@needs_sandbox
def test_it_reads_the_settings_of_its_openssl_and_no_key_beside_them(tmp_path):
    prefix, here = Workspace(tmp_path.resolve() / "prefix"), Workspace(tmp_path.resolve() / "project")
    prefix.write("lib/empty", "")
    prefix.write("ssl/openssl.cnf", "settings")
    prefix.write("ssl/private/key.pem", "key")
    ssl = prefix.root / "ssl"
    program = prefix.write("bin/show", f"#!/bin/sh\ncat '{ssl}/openssl.cnf' '{ssl}/private/key.pem'\nexit 0\n")
    program.chmod(0o755)
    here.apply([{"id": "c", "input": "q", "checks": [{"type": "equals", "value": "settings"}]}])
    here.target("show", kind="command", command=[str(program)], sandbox={"network": False})
    assert [trial["output"] for trial in here.trials(here.json("run")["run"])] == ["settings"]
