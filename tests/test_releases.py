"""What users stored with a release opens, whole, in this one. Nothing under fixtures/ is ever edited."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests import released_model
from tests.support import Workspace, picked

FIXTURES = Path(__file__).parent / "fixtures"
LATE, SALE = "policy-late-758385", "policy-sale-item-606f8c"


@pytest.fixture
def old(tmp_path):
    return Workspace(shutil.copytree(FIXTURES / "release-1/project", tmp_path.resolve() / "project"))


@pytest.fixture
def measured(tmp_path, server, monkeypatch):
    """Runs of models, agents and judges. The mock is their proxy, since an address is part of an arm."""
    here = Workspace(shutil.copytree(FIXTURES / "release-1-runs/project", tmp_path.resolve() / "project"))
    released_model.make_repository(here.root)
    server.answer = released_model.answer
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    return here


@pytest.fixture
def second(tmp_path):
    """Conversations, a grid, a baseline, a named judge, and traces with their failure modes."""
    return Workspace(shutil.copytree(FIXTURES / "release-2/project", tmp_path.resolve() / "project"))


@pytest.fixture
def third(tmp_path):
    """Runs of version 3, batches in their own format, the project's failure modes, and a prompt's coverage."""
    return Workspace(shutil.copytree(FIXTURES / "release-3/project", tmp_path.resolve() / "project"))


def less_new_keys(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: less_new_keys(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(less_new_keys, now, then))
    return pytest.approx(now) if isinstance(now, float) else now


def without_early_estimate(then):
    """A corrected rate from one or two grades is now only its interval."""
    if (corrected := then.get("corrected")) and corrected["graded"] <= 2:
        corrected["pass_rate" if "pass_rate" in corrected else "rate"] = None
    return then


def allow_for_changes_in_the_third(command, now, then):
    if "a gain of 5 points is unlikely" in json.dumps(then):  # It stood beside an interval of 49 points each way.
        assert "the 95% interval is -49.0 to +49.0" in now["reason"]
        del then["json"]["reason"]
    if "moves" in now and "reason" in then["json"]:  # A verdict now goes on to say what was fixed and broken.
        now["reason"], _ = re.split(r" (?:On train it|It) fixed ", now["reason"])
    if command.startswith("prompt log"):  # Its advice now gives the thresholds.
        now["advice"] = [re.sub(r" of suite.yaml \(.*?\)", "", one) for one in now["advice"]]
    if command.startswith("skill runtime"):  # Its sentences may be reworded, but not their evidence.
        assert all(one["reading"] for one in now["readings"])
        for one in then["json"]["readings"]:
            del one["reading"]
    then["json"] = json.loads(json.dumps(then["json"]), object_hook=without_early_estimate)
    if command.startswith("dataset drift") and then["json"]["newFiles"] == ["system.md"]:  # Its runs' prompt.
        then["json"]["newFiles"] = []


def assert_answers(here, release):
    for command, then in json.loads((FIXTURES / release / "answers.json").read_bytes()).items():
        printed = here.run(*shlex.split(command), "--json", code=then["exit"]).out
        now = json.loads(printed.replace(str(here.root), "PROJECT"))
        if release != "release-3":
            allow_for_changes_in_the_third(command, now, then)
        assert less_new_keys(now, then["json"]) == then["json"], command


def test_commands_answer_as_they_did(old):
    assert_answers(old, "release-1")


def test_runs_read_as_they_did_and_nothing_is_paid_for_again(measured, server):
    assert_answers(measured, "release-1-runs")
    assert server.calls == []


def test_a_run_of_a_model_goes_on_with_its_judges_grades(measured, server):
    resumed = measured.json("run", "--resume", "short")
    assert picked(resumed, "calls", "void", "ungraded", "graded_by_person") == [2, 0, 0, 1]
    assert [call.text for call in server.calls] == ["This one breaks."] * 2


def test_a_frozen_prompt_suite_is_still_frozen(measured):
    tried = measured.run("prompt", "try", "tone", "kind.md", "--hypothesis", "Kindness says sorry", "--json")
    assert picked(tried.json, "version", "decision") == ["v1", "KEEP"]


def test_a_case_keeps_its_own_keys_and_its_fingerprint(measured, server):
    measured.run("dataset", "update", "talk", "--tag-add", "long", "--why", "a tag")
    assert picked(measured.json("dataset", "show", "talk")[0], "turns", "user") == [2, "customer-17"]
    measured.run("run", "--target", "model", "--judge", "judge", "--prompt", "kind.md", "--id", "talk", "--name", "new")
    assert measured.json("runs", "compare", "short", "new")["fixed"] == ["talk"]


def test_every_command_still_takes_its_flags(here):
    for command, flags in json.loads((FIXTURES / "release-1-runs/flags.json").read_bytes()).items():
        assert set(flags.split()) <= set(re.findall(r"-[\w-]+", here.run(*command.split(), "--help").out)), command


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


def test_the_second_release_answers_as_it_did(second):
    assert_answers(second, "release-2")


def test_the_second_releases_work_goes_on(second):
    assert "repeat_calls = true" in second.run("run", "--resume", "unfinished", code=5).out  # It stopped mid-dialogue.
    second.edit("casewright.toml", "[targets.librarian]\n", "[targets.librarian]\nrepeat_calls = true\n")
    resumed = second.json("run", "--resume", "unfinished")
    assert picked(resumed, "complete", "passed", "failed") == [True, 3, 3]
    second.run("ci")
    second.run("prompt", "try", "amounts", "prompt.md", "--hypothesis", "Name each currency", code=None)
    assert second.rows("prompts/amounts/registry.jsonl")[-1]["version"] == "v1"
    second.run("traces", "import", "spans.jsonl", "--name", "live")
    second.run("traces", "import", "log.jsonl", "--name", "week")
    assert [second.json("runs", "show", batch)["trials"] for batch in ("live", "week")] == [1, 6]
    second.run("dataset", "import", "receipts.csv", "--why", "again")
    assert second.json("dataset", "status")["revision"] == 5
    second.run("doctor")


def test_the_third_release_answers_as_it_did(third):
    assert_answers(third, "release-3")


def test_the_third_releases_work_goes_on(third):
    assert third.json("run", "--resume", "unfinished")["complete"]
    third.run("ci", "amounts")
    assert third.json("prompt", "coverage", "rules.md", "--target", "extractor", "--tag", "receipt")["calls"] == 0
    third.run("traces", "import", "spans.jsonl", "--name", "live")
    third.run("traces", "import", "log.jsonl", "--name", "week")
    assert [third.json("runs", "show", batch)["trials"] for batch in ("live", "week")] == [1, 6]
    third.run("doctor")
