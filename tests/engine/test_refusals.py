"""What cannot fail, cannot differ or cannot fit is refused before any call."""

import pytest

import casewright


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("run --target m --target m2", "--targets A,B"),
        ("run --prompt a.md --prompt=b.md", "--prompts A,B"),
        ("run -n 1 --count 2", "--count is given 2 times"),
        ("run --vary seed=1,2 --vary seed=3", "'seed' more than once"),
        ("dataset update c0 --set expected=a --why x --why y", "--why is given 2 times"),
        ("run --cache --no-cache", "cannot both be given"),
        ("run --trials 100000000", "from 1 to 10000"),
        ("run --trials 100000000 --dry-run", "from 1 to 10000"),
    ],
)
def test_flags(ten, server, words, said):
    assert said in ten.run(*words.split(), code=2).err
    assert not (server.calls or (ten.root / "runs").exists())


def test_a_huge_concurrency_starts_only_the_workers_that_are_needed(ten, server):
    for name in "ab":
        ten.run("run", "--name", name, "--id", "c0", "--concurrency", 10**8)
    ten.run("runs", "prefer", "a", "b", "--judge", "m", "--concurrency", 10**8, "--max-calls", 1, code=5)
    assert len(server.calls) == 3


def test_a_simulated_user_that_is_never_sent_its_goal(ten, server):
    ten.apply([{"id": "talk", "input": "q", "user": {"goal": "Pay."}}], partial=True)
    ten.target("app", kind="http", url=server.url, body={"message": "{{input}}"})
    assert "goal will not be sent" in ten.run("run", "--target", "m", "--user", "app", code=2).err


def test_too_many_trials_from_the_settings_or_a_program(ten):
    with pytest.raises(casewright.UsageError, match="--trials cannot be 100000000"):
        casewright.open_project(ten.root).run("m", trials=10**8)
    ten.write("casewright.toml", "[defaults]\ntrials = 100000000\n" + ten.read("casewright.toml"))
    assert "at most 2,000,000 trials" in ten.run("run", code=2).err
    assert not (ten.root / "runs").exists()


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ("", "is empty"),
        (" \n", "is empty"),
        ("Classify: {input}", "Write {{input}}"),
        ("{{name}} asks: { input }", "Write {{input}}"),
        ("Greet {name}.", "Write {{name}}"),
        ('Answer as {"name": 1} or {label}.', None),
        ("Explain f'{input}' to {name}: {{input}}", None),
    ],
)
def test_prompts(here, server, prompt, said):
    here.apply([{"id": "a", "input": "q", "vars": {"name": "Ann"}}])
    here.model("m", server)
    ran = here.run("run", "--prompt", here.write("p.md", prompt.encode()), code=2 if said else 0)
    assert (said or "") in ran.err and len(server.calls) == (not said)


@pytest.mark.parametrize("prompt", ["", "Classify: {input}"])
def test_a_suites_prompt(ten, server, prompt):
    ten.write("p.md", prompt)
    assert ("single braces" if prompt else "empty") in ten.run("prompt", "init", "s", "--prompt", "p.md", code=2).err
    assert not server.calls


@pytest.mark.parametrize(
    ("parameters", "is_sent"),
    [("input", False), ("input, vars, trial=1", False), ("text", True), ("input, messages", True), ("**all", True)],
)
def test_a_function_that_is_never_sent_the_prompt(here, parameters, is_sent):
    here.apply([{"id": "a", "input": "q"}])
    here.write("bot.py", f"def answer({parameters}):\n    return 'a'\n")
    here.target("bot", kind="python", function="bot:answer")
    for name in "ab":
        here.write(f"{name}.md", f"Say {name}: {{{{input}}}}")
    ran = here.run("run", "--prompts", "a.md,b.md", code=0 if is_sent else 2)
    assert ("never be sent" in ran.err) != is_sent


@pytest.mark.parametrize(
    ("field", "prompt", "code"),
    [("{{input}}", "Be kind.", 2), ("{{input}}", "Kindly: {{input}}", 0), ("", "{{input}}", 2)],
)
def test_an_endpoint_that_is_never_sent_the_prompt(here, server, field, prompt, code):
    here.apply([{"id": "a", "input": "q"}])
    here.target("app", kind="http", url=server.url, body={"message": field})
    here.run("run", "--prompt", here.write("p.md", prompt), "--dry-run", code=code)
