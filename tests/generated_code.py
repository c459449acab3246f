"""The source files that are made from the operations' signatures. Making them reads neither."""

import keyword
import textwrap
from itertools import groupby
from pathlib import Path

import casewright
from casewright.operations.catalog import all_operations
from casewright.operations.parameters import TextOrObject

PACKAGE = Path(casewright.__file__).parent
NOTICE = "Made by `python -m tests.references code`. Run that after a change to an operation, or a conflict here."
TYPES = {str: "str", int: "int", float: "float", bool: "bool", Path: "str | PathLike[str]"}
TYPES[TextOrObject] = "str | Mapping[str, object]"
STUB_OPENING = f"""\
# {NOTICE}
# fmt: off
# ruff: noqa

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from casewright.api.results import Output
"""


def modules():
    rows = "".join(f'    "{one.name}": "{one.module}",\n' for one in all_operations())
    return f'"""The module that declares each operation.\n\n{NOTICE}\n"""\n\nMODULES = {{\n{rows}}}\n'


def _attribute(word):
    assert word.isidentifier(), f"{word!r} cannot be an attribute of project.commands"
    return word + "_" * keyword.iskeyword(word)


def _type_of(parameter):
    """All that `Parameter.read` takes from a program, but for numbers written as text."""
    flag = parameter.flag
    one = f"Literal{list(flag.choices)}" if flag.choices and not flag.commas else TYPES.get(parameter.kind, "Any")
    assert one != "Any" or parameter.shape == "pairs", f"{parameter} would let any value through"
    if parameter.is_positional and parameter.shape == "many":
        return one
    shapes = {
        "one": one,
        "two": f"Sequence[{one}]",
        "many": f"Sequence[{one}] | {'str' if parameter.kind == TextOrObject else one}",
        "pairs": f"Mapping[str, {one}] | Sequence[str] | str",
    }
    return shapes[parameter.shape] + ("" if parameter.is_required else " | None")


def _declaration(parameter):
    if parameter.is_positional and parameter.shape == "many":
        return f"*{parameter.name}: {_type_of(parameter)}"
    default = repr(parameter.default) if isinstance(parameter.default, str | int | float | None) else "..."
    return f"{parameter.name}: {_type_of(parameter)}" + ("" if parameter.is_required else f" = {default}")


def _method(operation):
    arguments = [_declaration(one) for one in operation.parameters.values() if one.is_positional]
    flags = [_declaration(one) for one in operation.parameters.values() if not one.is_positional]
    if flags and not any(one.startswith("*") for one in arguments):
        arguments.append("*")
    rows = "".join(f"    {one},\n" for one in ["self", *arguments, *flags])
    about = operation.about.replace("\\", "\\\\").replace('"', '\\"')
    body = textwrap.indent(f'"""{about}"""\n', "    ")
    return textwrap.indent(f"def {_attribute(operation.name.split()[-1])}(\n{rows}) -> Output:\n{body}", "    ")


def stub():
    classes, members = [], ["    def __init__(self, root: Path) -> None: ...\n"]
    for topic, (first, *rest) in groupby(all_operations(), lambda one: one.name.split()[0]):
        if first.name == topic:
            members.append(_method(first))
        else:
            classes.append(f"class _{topic.title()}:\n" + "\n".join(map(_method, [first, *rest])))
            members.append(f"    {_attribute(topic)}: _{topic.title()}\n")
    return "\n".join([STUB_OPENING, *classes, "class Commands:\n" + "\n".join(members)])


FILES = {"operations/modules.py": modules, "api/commands.pyi": stub}


def write():
    for file, make in FILES.items():
        (PACKAGE / file).write_text(make(), encoding="utf-8", newline="\n")
