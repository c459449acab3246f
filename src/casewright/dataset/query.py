"""Filters as they are typed into the workbench: `late parcel class:billing verdict:wrong is:overridden`."""

import re
from dataclasses import fields
from typing import Any

from casewright.base.errors import UsageError, choices
from casewright.dataset.filters import Filters, flag_name

_TERM = re.compile(r'(?:([a-z-]+):)?(?:"([^"]*)"?|(\S+))?')
_FIELDS = {flag_name(one.name): one for one in fields(Filters)}
SWITCHES = [name for name, one in _FIELDS.items() if one.default is False]


def parse_query(query: str) -> Filters:
    """A term that names no filter is a word to search for. Quotes keep spaces together."""
    values: dict[str, Any] = {}
    for term in _TERM.finditer(query):
        name, value = term[1], term[2] or term[3]
        if name != "is" and name not in _FIELDS:
            name, value = "word", term[0].replace('"', "")
        if not value:
            continue
        if name == "is" or name in SWITCHES:
            if value not in SWITCHES:
                raise UsageError(f"there is no filter is:{value}", remedy=choices(value, SWITCHES))
            values[_FIELDS[value].name] = True
        elif _FIELDS[name].default == ():
            values[_FIELDS[name].name] = (*values.get(_FIELDS[name].name, ()), value)
        elif name in ("at", "changed-since"):
            if not value.isdecimal():
                raise UsageError(f"{name}:{value} is not a revision", remedy=f"Write a number, as in {name}:3.")
            values[_FIELDS[name].name] = int(value)
        else:
            values[_FIELDS[name].name] = value
    return Filters(**values)
