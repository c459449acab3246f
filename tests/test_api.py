import asyncio
import dataclasses
import functools
import inspect
import keyword
import re
import signal
import subprocess
import sys

import click
import pytest

import casewright
from casewright.cli.main import root
from tests.support import wait_for

EQUALS = [{"type": "equals"}]


@pytest.fixture
def project(here):
    opened = casewright.open_project(here.root)
    cases = (
        {"id": f"c{n:02}", "input": f"word{n}", "expected": f"word{n}!", "class": f"k{n % 2}", "checks": EQUALS}
        for n in range(12)
    )
    assert len(opened.apply(cases, why="start").added) == 12
    return opened


def public_surface():
    for name in casewright.__all__:
        value = getattr(casewright, name)
        if name == "Case":
            yield f"Case: {' '.join(value.model_fields)}"
        elif dataclasses.is_dataclass(value):
            yield f"{name}{inspect.signature(value)}"
        elif name == "Project":
            members = {key: getattr(one, "fget", one) for key, one in vars(value).items() if key[0] != "_"}
            for key, member in ({"__init__": value.__init__} | members).items():
                yield f"{'async ' * inspect.iscoroutinefunction(member)}Project.{key}{inspect.signature(member)}"
        elif inspect.isclass(value):
            yield f"{name}({value.__base__.__name__})"
        else:
            yield f"{name}{inspect.signature(value)}"


def test_the_public_names_and_signatures_are_a_promise(snapshot):
    """This snapshot may gain lines and optional arguments. It may never lose or change one."""
    # Without module paths, and with what Python versions print differently made alike.
    lines = (re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Z])", "", line) for line in public_surface())
    assert "\n".join(lines) == snapshot


def test_reading_and_revising(project, here):
    assert [case.id for case in project.cases("class:k1 word1")] == ["c01", "c11"]
    seen = project.case("c00")
    revision = project.update(seen, {"rubric": ["is polite"], "tags": ["x"]}, why="more")
    assert (revision.number, revision.restarted) == (2, ["c00"])
    assert (project.case("c00").lines["r1"], project.case("c00@1").rubric) == ("is polite", ())
    with pytest.raises(casewright.DataError, match="after you opened it"):
        project.update(seen, {"notes": "stale"}, why="late")
    assert project.retire("c01", seen, why="old").retired == ["c01", "c00"]
    assert len(project.cases()) == 10
    assert project.restore("c01", why="back").restored == ["c01"]
    drawn = here.run("dataset", "sample", "-n", "4", "--seed", "7").out.split()
    assert [case.id for case in project.sample(4, seed=7)] == drawn


def test_functions_are_run_compared_and_gated(project, here):
    before = project.run(lambda text: text + "!" * text.endswith("0"), trials=2)
    after = project.run(lambda text: text + "!", trials=2, name="after")
    assert (before.passed, before.failed, after.pass_rate, after.complete) == (4, 20, 1, True)
    assert (after.trials[1].number, after.trials[1].output, after.trials[1].grades) == (2, "word0!", {"c1": "pass"})
    assert len(project.compare(before, "after").fixed) == 10
    assert (project.gate(before, after).decision, project.gate(after, before).regressed) == ("KEEP", True)
    assert here.json("runs", "show", "after")["passed"] == 24
    assert sorted(project.runs()) == sorted([before.name, "after"])
    assert "flaky" not in here.run("dataset", "status").out  # Two lambdas are two arms.
    here.run("doctor")


def test_a_named_target_with_a_prompt_on_pinned_versions(project, here):
    here.program("bot", "print(request['prompt'])")
    here.write("prompt.md", "{{input}}!")
    old = project.sample(2)
    project.update(old[0].id, {"expected": "other"}, why="later")
    assert project.run("bot", old, prompt="prompt.md").passed == 2


def test_it_works_inside_a_running_loop(project):
    async def notebook():
        loop = asyncio.get_running_loop()

        async def bound(prompt, case):
            await loop.create_task(asyncio.sleep(0))  # As a client that belongs to this loop would.
            return f"word{int(case[1:])}!"

        async def free(text):
            return text + "!"

        return project.run(free).passed, (await project.run_async(bound)).passed

    assert asyncio.run(notebook()) == (12, 12)


def test_a_cancelled_run_can_be_resumed_at_once(project, here):
    asked = []

    async def slow(text):
        asked.append(text)
        await asyncio.sleep(60 * (len(asked) == 4))
        return text + "!"

    async def notebook():
        running = asyncio.create_task(project.run_async(slow, name="r", concurrency=1))
        while len(asked) < 4:
            await asyncio.sleep(0.01)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running

    asyncio.run(notebook())
    assert (project.load_run("r").passed, project.load_run("r").complete) == (3, False)
    assert "project.resume" in here.run("run", "--resume", "r", code=2).err
    with pytest.raises(casewright.UsageError, match="Pass that function"):
        project.resume("r", str.upper)
    assert (project.resume("r", slow).passed, len(asked)) == (12, 13)


def test_ctrl_c_ends_a_run_and_keeps_its_trials(project, here):
    target = "lambda text: time.sleep(60 * (text != 'word0')) or text"
    script = f"import casewright, time; casewright.open_project().run({target}, name='r')"
    process = subprocess.Popen([sys.executable, "-c", script], cwd=here.root, stderr=subprocess.PIPE)
    wait_for(lambda: (here.root / "runs/r/grades.jsonl").exists() and here.read("runs/r/grades.jsonl"))
    process.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
    assert project.load_run("r").failed == 1


def test_an_exception_is_a_failure_and_mistakes_are_named(project, here):
    run = project.run(lambda text: 1 / 0, project.sample(2))
    assert (run.void, run.crashed, run.pass_rate, run.trials[0].error[:17]) == (0, 2, 0, "ZeroDivisionError")
    for mistake in (
        lambda: project.run(str.upper, []),
        lambda: project.run(3),
        lambda: project.run(str.upper, trials=0),
        lambda: project.cases("class:nope"),
        lambda: project.apply([{"id": "x"}], why="no input"),
        lambda: project.update("c00", {"colour": "red"}, why="x"),
        lambda: casewright.open_project(here.root / "missing"),
    ):
        with pytest.raises(casewright.CasewrightError):
            mistake()


def test_runs_that_start_together_each_get_a_name(project):
    async def both():
        return await asyncio.gather(*(project.run_async(lambda prompt: prompt, ["c01", "c02"]) for _ in range(4)))

    assert sorted(run.name for run in asyncio.run(both())) == project.runs()
    assert len(project.runs()) == 4


def test_a_lock_left_by_another_branchs_run_does_not_take_its_name(project, here):
    here.write("runs/nightly/.lock", b"")
    assert project.run(lambda prompt: prompt, ["c01"], name="nightly").failed == 1


def test_a_cases_own_lines_can_be_given_back(project):
    for text in ("one", "two"):
        project.update(case := project.case("c01"), {"rubric": [*case.rubric, text]}, why="more")
    assert [(line.id, line.text) for line in project.case("c01").rubric] == [("r1", "one"), ("r2", "two")]


def test_a_list_where_one_belongs_and_the_reverse_are_refused(project):
    with pytest.raises(casewright.UsageError, match="not a case"):
        project.retire(["c01"], why="x")
    with pytest.raises(casewright.DataError):
        project.apply({"id": "z", "input": "x"}, why="x")


def test_a_changed_copy_of_a_case_has_its_own_fingerprint(project):
    case = project.case("c01")
    assert case.fingerprint != case.model_copy(update={"input": "another"}).fingerprint


def test_a_command_gives_its_json_its_exit_code_and_its_warnings(project, here):
    here.write("out.csv", "id,output\nc00,word0!\nc01,no\n")
    imported = project.commands.runs.import_("out.csv", name="r")
    assert (imported.data["passed"], imported.exit_code, imported.warnings) == (1, 0, [])
    assert project.commands.runs.show("r", outcome=["failed"]).data == here.json(
        "runs", "show", "r", "--outcome", "failed"
    )
    judged = project.commands.run(resume="r", min_pass=0.9)
    assert (judged.exit_code, "below --min-pass" in judged.warnings[0]) == (1, True)
    for flags in ({"trials": 0}, {"colour": "red"}, {"resume": "missing"}):
        with pytest.raises(casewright.UsageError):
            project.commands.run(**flags)


def leaves(command, words=()):
    if not isinstance(command, click.Group):
        return [(words, command)]
    context = click.Context(command)
    verbs = command.list_commands(context)
    return [leaf for verb in verbs for leaf in leaves(command.get_command(context, verb), (*words, verb))]


def test_every_command_is_a_function_that_takes_all_of_its_flags(project):
    interactive = ("open", "playground", "demo", "completion")
    found = {words: command for words, command in leaves(root) if words[0] not in interactive}
    assert len(found) > 60
    for words, command in found.items():
        function = functools.reduce(getattr, (word + "_" * keyword.iskeyword(word) for word in words), project.commands)
        flags = {one.name for one in command.params if one.expose_value} - {"no_input"}  # A function never asks.
        assert set(inspect.signature(function).parameters) == flags
