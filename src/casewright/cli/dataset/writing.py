"""The verbs that change cases by hand: update, retire, restore and undo."""

from collections.abc import Sequence
from typing import Any

import click

from casewright.base.errors import UsageError, choices
from casewright.base.formats.documents import parse_json
from casewright.cli.dataset.reports import print_report
from casewright.cli.invocation import Command, Invocation, pairs, pass_invocation, write_options
from casewright.dataset.revisions.edits import Edit, set_status, undo_revision, update_cases
from casewright.dataset.samples.filters import ALLOWED

SETTABLE = ("class", "complexity", "expected", "notes", "input")


def _fields(texts: Sequence[str]) -> dict[str, Any]:
    fields = pairs(texts, "--set", "FIELD=VALUE")
    for name in fields:
        if name not in SETTABLE:
            raise UsageError(f"--set does not take {name!r}", remedy=choices(name, SETTABLE))
    if (level := fields.get("complexity")) and level not in (levels := ALLOWED["complexity"][:-1]):
        raise UsageError(f"there is no complexity {level!r}", remedy=choices(level, levels))
    return fields


def _check(text: str) -> Any:
    if text.lstrip().startswith("{"):
        return parse_json(text, "--check-add")
    kind, has_value, value = text.partition("=")
    return {"type": kind.strip()} | ({"value": value} if has_value else {})


@click.command(cls=Command)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--set", "set_", multiple=True, metavar="FIELD=VALUE", help=f"{', '.join(SETTABLE)}. Empty clears it.")
@click.option("--rubric-add", multiple=True, metavar="TEXT")
@click.option("--rubric-edit", multiple=True, metavar="rN=TEXT")
@click.option("--rubric-drop", multiple=True, metavar="rN")
@click.option("--check-add", multiple=True, metavar="TYPE[=VALUE]", help="Or a whole check as JSON.")
@click.option("--check-drop", multiple=True, metavar="cN")
@click.option("--var", multiple=True, metavar="NAME=VALUE", help="Empty removes it.")
@click.option("--tag-add", multiple=True, metavar="TAG")
@click.option("--tag-drop", multiple=True, metavar="TAG")
@click.option("--override", is_flag=True, help="Keep these fields when the source is read again.")
@click.option("--override-drop", multiple=True, metavar="FIELD", help="Let the source give this field again.")
@click.option("--if-rev", type=int, metavar="REV", help="Refuse if the case is no longer at this revision.")
@write_options
@pass_invocation
def update(
    here: Invocation, /, ids: tuple[str, ...], why: str | None, dry_run: bool, if_rev: int | None, **flags: Any
) -> None:
    """Change the fields, rubric lines, checks or tags of cases."""
    edit = Edit(
        set=_fields(flags.pop("set_")),
        rubric_edit=pairs(flags.pop("rubric_edit"), "--rubric-edit", "r2=TEXT"),
        check_add=tuple(map(_check, flags.pop("check_add"))),
        vars=pairs(flags.pop("var"), "--var", "NAME=VALUE"),
        **flags,
    )
    if edit in (Edit(), Edit(override=True)):
        raise UsageError("nothing to change", remedy="`casewright dataset update --help` lists what can be.")
    seen = [] if if_rev is None else [here.dataset.case(case_id).replace(rev=if_rev) for case_id in ids]
    print_report(here, update_cases(here.dataset, ids, edit, why=why, dry_run=dry_run, seen=seen))


@click.command(cls=Command)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@write_options
@pass_invocation
def retire(here: Invocation, ids: tuple[str, ...], why: str | None, dry_run: bool) -> None:
    """Take cases out of every sample. They stay readable."""
    print_report(here, set_status(here.dataset, ids, "retired", why=why, dry_run=dry_run))


@click.command(cls=Command)
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@write_options
@pass_invocation
def restore(here: Invocation, ids: tuple[str, ...], why: str | None, dry_run: bool) -> None:
    """Make retired cases active again."""
    print_report(here, set_status(here.dataset, ids, "active", why=why, dry_run=dry_run))


@click.command(cls=Command)
@click.argument("revision", metavar="REV", type=int)
@write_options
@pass_invocation
def undo(here: Invocation, revision: int, why: str | None, dry_run: bool) -> None:
    """Put a revision's cases back as they were, in a new revision."""
    print_report(here, undo_revision(here.dataset, revision, why=why, dry_run=dry_run))
