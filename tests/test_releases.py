"""What users stored with a release opens, whole, in this one. Nothing under fixtures/ is ever edited."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support import Workspace

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("release-*"))
LATE, SALE = "policy-late-758385", "policy-sale-item-606f8c"


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def old(release, tmp_path):
    return Workspace(shutil.copytree(release / "project", tmp_path.resolve() / "project"))


def less_new_keys(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: less_new_keys(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(less_new_keys, now, then))
    return pytest.approx(now) if isinstance(now, float) else now


def test_the_first_release_is_kept():
    assert RELEASES[0].name == "release-1"


def test_commands_answer_as_they_did(release, old):
    for command, then in json.loads((release / "answers.json").read_bytes()).items():
        printed = old.run(*shlex.split(command), "--json", code=then["exit"]).out
        now = json.loads(printed.replace(str(old.root), "PROJECT"))
        assert less_new_keys(now, then["json"]) == then["json"], command


def test_work_goes_on_where_it_stopped(old):
    old.run("run", "--resume", "unfinished")
    assert [row["case"] for row in old.rows("runs/unfinished/trials.jsonl")] == [LATE, SALE]

    old.run("dataset", "accept", "--all", "--why", "settle")
    assert old.dataset.case(SALE).lines == {"r2": "Says no"}

    old.run("dataset", "update", LATE, "--rubric-add", "Signs off", "--why", "more")
    assert list(old.dataset.case(LATE).lines) == ["r1", "r2", "r3", "r4", "r5"]

    old.write("next.md", "refund: money\ntrack: where\ncancel: stop\n")
    old.run("prompt", "try", "routing", "next.md", "--hypothesis", "An unused rule changes nothing", code=1)
    assert old.rows("prompts/routing/registry.jsonl")[-1]["decision"] == "REVERTED"
    old.run("doctor")
