"""`--dry-run` runs and writes nothing, in every operation that has it."""

import shlex
import socket
import subprocess

from casewright.operations.catalog import all_operations
from casewright.programs import functions
from tests.branches import Team
from tests.support import cache_folder

CASE, GONE = "delivery-late-parcel-826668", "products-broken-on-arrival-0977be"
ON_THE_DEMO = {
    "dataset accept": "--all --why w",
    "dataset apply": "new.json --partial --why w",
    "dataset correct": "desk-refund-wait",
    "dataset cover": "SPECIFICATION.md --heading 'Spare parts' --why w",
    "dataset dismiss": "desk-refund-wait",
    "dataset draft": "returns/prompt.md --instruction Recall --class Desk --with drafter --target assistant",
    "dataset extract": "README.md --with assistant",
    "dataset ignore": "SPECIFICATION.md --heading 'Spare parts' --why w",
    "dataset import": "new.csv --why w",
    "dataset note": f"{CASE} -m seen",
    "dataset reanchor": f"{GONE} --heading 'Broken on arrival' --why w",
    "dataset restore": "retired --why w",
    "dataset retire": f"{CASE} --why w",
    "dataset undo": "{revision} --why w",
    "dataset update": f"{CASE} --set expected=no --why w",
    "run": "support-agent --targets helpdesk,assistant --class Delivery",
    "ci": "--accept",
    "runs blame": "desk-before desk-after -o repaired.md",
    "runs import": "outputs.jsonl --own-cases",
    "runs prefer": "refund-with refund-without --judge assistant",
    "runs record": "helpdesk",
    "runs regrade": "first-look --judge assistant",
    "runs remove": "helpdesk",
    "runs save": "router-10 saved",
    "runs sheet": "first-look -o grading.xlsx",
    "traces count": "production rude --judge assistant",
    "traces promote": "production {trace} --rubric 'Is kind' --why w",
    "traces propose": "production --target assistant",
    "judge audit": "first-look --judge assistant",
    "judge example": f"first-look {CASE} r1 --judge strict",
    "judge tune": "strict first-look --rewriter assistant",
    "prompt baseline": "prompts/fresh",
    "prompt coverage": "returns/prompt.md --class Desk --target assistant --judge drafter",
    "prompt deliver": "prompts/routing --to system/routing.md --yes",
    "prompt improve": "prompts/routing --with assistant",
    "prompt init": "prompts/other --class account --class billing --prompt system/routing.md --yes",
    "prompt preview": "returns/prompt.md --edit returns/edited.md --class Desk",
    "prompt submit": "returns/prompt.md --edit returns/edited.md --class Desk --hypothesis h",
    "prompt talk": "returns/prompt.md --say hello --keep --contains hi",
    "prompt try": "prompts/routing edited.md --hypothesis h",
    "skill runtime": "skills/refund-letter --target agent",
    "skill trigger": "skills/refund-letter --target agent",
    "skill tune": "skills/refund-letter --target agent --with assistant",
    "task run": "shipping --baseline agent --candidate agent:system/engineer.md",
}


def watch(monkeypatch):
    """Gives the list of the processes, imports and connections that are started from now on. None of them really is."""
    started = []

    def refuse(_, what, *rest, **options):
        started.append(what)
        raise AssertionError(what)

    monkeypatch.setattr(subprocess.Popen, "_execute_child", refuse)
    monkeypatch.setattr(functions, "resolve_name", lambda name: refuse(None, name))
    monkeypatch.setattr(socket.socket, "connect", refuse)
    return started


def everything(here, home):
    """But for the indexes that any reading refreshes."""
    paths = [*here.root.rglob("*"), *home.rglob("*")]
    kept = (path for path in paths if not (path.is_relative_to(cache_folder()) or path in cache_folder().parents))
    return {path: path.is_file() and path.read_bytes() for path in kept}


def test_every_operation_with_the_flag_is_tried():
    having = {one.name for one in all_operations() if "dry_run" in one.parameters}
    assert having == {*ON_THE_DEMO, "dataset merge"}


def prepare(demo):
    """Something for each operation to do."""
    demo.write("new.json", [{"id": "retired", "input": "q"}])
    demo.run("dataset", "apply", "new.json", "--partial", "--why", "w")
    demo.run("dataset", "retire", "retired", "--why", "w")
    demo.write("new.json", [{"id": "new", "input": "q"}])
    demo.write("new.csv", "input,expected\nq,a\n")
    demo.write("outputs.jsonl", {"id": "x", "input": "I am ann@example.com", "output": "Hello."})
    demo.write("edited.md", demo.read("prompts/routing/prompts/v1.md") + "\nBe brief.\n")
    demo.write("strict.md", "Be strict.")
    judge = '\n[judges.strict]\ntarget = "assistant"\ninstructions = "strict.md"\n'
    demo.write("casewright.toml", demo.read("casewright.toml") + judge)
    demo.run("runs", "grade", "first-look", CASE, "--rubric", "r1=pass", "-m", "It does.")
    cases = [one["case"] for one in demo.json("runs", "show", "first-look", "--trials")["results"]]
    for number, case in enumerate([case for case in cases if case != CASE and demo.dataset.case(case).rubric][:30]):
        demo.run("runs", "grade", "first-look", case, "--rubric", "r1=pass" if number % 2 else "r1=fail")
    first, second = (one["trace"] for one in demo.json("traces", "ls", "production")[:2])
    demo.run("traces", "note", "production", first, "-m", "It is curt.")
    demo.run("traces", "group", "production", "rude", second)
    demo.run("traces", "rubric", "production", "rude", "--line", "It is kind.")
    words = ["--class", "account", "--class", "billing", "--prompt", "system/routing.md", "--yes"]
    demo.run("prompt", "init", "prompts/fresh", *words)
    return {"trace": first, "revision": demo.json("dataset", "status")["revision"]}


def test_none_runs_or_writes_anything(demo, own_home, monkeypatch):
    facts = prepare(demo)
    before, started, faults = everything(demo, own_home), watch(monkeypatch), []
    for name, words in ON_THE_DEMO.items():
        ran = demo.run(*name.split(), *shlex.split(words.format(**facts)), "--dry-run", code=None)
        after = everything(demo, own_home)
        written = [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
        if ran.code or written or started:
            faults.append((name, ran.code, ran.err[-400:], written, [*started]))
        before, started[:] = after, []
    assert not faults, "\n".join(map(str, faults))


def test_nor_does_a_merge(tmp_path, own_home, monkeypatch):
    team = Team(tmp_path.resolve())
    for branch, case in (("other", "a"), ("main", "b")):
        with team.on(branch):
            team.update(case, "--set", "expected=yes")
    assert team.stop_in("merge", "other")
    before, started = everything(team, own_home), watch(monkeypatch)
    team.run("dataset", "merge", "--dry-run")
    assert (everything(team, own_home), started) == (before, [])
