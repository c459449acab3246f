import re
import shlex

import click
import pytest

from casewright.cli.commands import EXAMPLE, verb_for
from casewright.cli.main import root
from casewright.cli.sections import SECTIONS
from casewright.operations.catalog import all_operations, operations_in


@pytest.mark.parametrize("topic", [topic for topic in SECTIONS if topic != root.name])
def test_every_verb_is_listed_once_under_a_heading_with_its_whole_sentence(here, topic):
    assert set(" ".join(SECTIONS[topic].values()).split()) <= operations_in(topic).keys()
    listed = here.run(topic, "--help").out.partition("\n\n")[2]
    assert "..." not in listed
    assert [verb for verb in operations_in(topic) if listed.count(f"\n  {verb} ") != 1] == []


def test_the_help_leads_with_ten_commands_that_exist_and_leaves_none_out(here):
    first, rest = here.run("--help").out.partition("What most people need:")[2].split("\n\n", 1)
    leading, others = (re.findall(r"(?m)^  (\w+(?: \w+)?)  ", part) for part in (first, rest))
    assert len(leading) == 10
    for command in leading:
        assert f"Usage: casewright {command} " in here.run(*command.split(), "--help").out
    words = [name for name in leading + others if " " not in name]
    assert sorted(words) == sorted(root.list_commands(click.Context(root)))


def test_each_example_in_the_help_uses_flags_and_choices_that_its_command_takes():
    examples = [
        (operation, verb, line.removeprefix(EXAMPLE))
        for operation in all_operations()
        for verb in [verb_for(operation)]
        for about in verb.sections
        for line in about.splitlines()
        if line.startswith(EXAMPLE)
    ]
    assert examples
    for operation, verb, example in examples:
        given, _, _ = verb.make_parser(click.Context(verb)).parse_args(shlex.split(example))
        for name, value in given.items():
            choices = operation.parameters[name].flag.choices
            if choices and isinstance(value, str | list):
                assert set([value] if isinstance(value, str) else value) <= set(choices), example


def test_the_opposite_of_a_switch_works_and_is_not_listed(here):
    here.apply([{"id": "a", "input": "Hello"}])
    here.write("casewright.toml", "[evals.look]\nregex = true\ngrep = 'H.llo'\n")
    here.function("echo", "return input")
    assert "--no-regex" not in here.run("run", "--help").out
    assert here.json("run", "look")["cases"] == 1
    assert "no case" in here.run("run", "look", "--no-regex", code=2).err.lower()
