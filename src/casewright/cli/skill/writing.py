"""The verbs that read a skill's own files: lint and draft."""

import shlex
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from casewright.base.text import counted, one_line
from casewright.cli.console import Exit, say, table
from casewright.cli.invocation import Command, Invocation, pass_invocation
from casewright.skills.case_sets import evals_file
from casewright.skills.config import load_config
from casewright.skills.drafts import draft_cases, write_evals
from casewright.skills.lint import lint
from casewright.skills.skill import open_skill, require_skills

config_option = click.option("--config", metavar="FILE", help="[default: sqs.config.json beside the skills]")
since_option = click.option("--since", metavar="REF|DIR", help="Add a case for each capability gained since this copy.")
COLOURS = {"error": "red", "warning": "yellow"}


def how_to_keep(existing: object, *words: str) -> str:
    """`words` make `skill review` offer the same rows."""
    review = f"`casewright skill review {shlex.join(words)}` adds them to its case set."
    return review if existing else "--apply writes them."


def earlier_copy(here: Invocation, since: str | None) -> str | None:
    return str(here.path(since)) if since and here.path(since).is_dir() else since


def say_findings(here: Invocation, findings: Iterable[dict[str, Any]]) -> None:
    for name, own in groupby(findings, lambda finding: finding["skill"]):
        say(name, bold=True)
        for one in own:
            place = f"{here.project.relative(Path(one['file']))}:{one['line']}"
            say(f"  {one['severity']:8}{one['code']}  {place}: {one['message']}", colour=COLOURS.get(one["severity"]))
            if one["fix"]:
                say(f"{'':17}{one['fix']}")


@click.command("lint", cls=Command)
@click.argument("path", metavar="[SKILL|ROOT]", default=".")
@config_option
@click.option("--strict", is_flag=True, help="Exit with 1 on info too.")
@pass_invocation
def lint_(here: Invocation, path: str, config: str | None, strict: bool) -> Exit:
    """Find what a harness would reject, and where a skill's promises, behaviour and cases disagree.

    Runs none of the skill's code. Exits with 1 on a warning or an error.
    """
    skills = require_skills(root := here.path(path), misnamed_too=True)
    findings = [one.to_json() for one in lint(skills, load_config(root, here.path(config) if config else None))]

    def describe() -> None:
        say_findings(here, findings)
        say(f"{counted(len(findings), 'finding')} in {counted(len(skills), 'skill')}.")

    here.answer({"skills": len(skills), "findings": findings}, describe)
    return Exit.NO if any(strict or one["severity"] != "info" for one in findings) else Exit.DONE


@click.command(cls=Command)
@click.argument("path", metavar="SKILL")
@since_option
@click.option("--apply", is_flag=True, help="Write evals/evals.json, unless there is one.")
@pass_invocation
def draft(here: Invocation, path: str, since: str | None, apply: bool) -> Exit:
    """Draft runtime cases from expectations, promises, gained capabilities and numbered steps.

    Exits with 1 when there are drafts and they were not written.
    """
    skill = open_skill(here.path(path))
    rows = draft_cases(skill, earlier_copy(here, since))
    written = write_evals(skill, rows) if apply else None

    def describe() -> None:
        if rows:
            say(
                table(
                    ["source", "id", "prompt"],
                    ([row["source"], row["id"], one_line(row["prompt"], 80)] for row in rows),
                )
            )
        keep = how_to_keep(evals_file(skill), path, *(["--since", since] if since else []))
        end = f"Wrote {written}. Fill in each TODO." if written else keep
        say(
            f"{counted(len(rows), 'case')} drafted. {end if rows else 'List what you expect in evals/expectations.md.'}"
        )

    here.answer({"skill_name": skill.name, "evals": rows, "written": written and str(written)}, describe)
    return Exit.NO if rows and not written else Exit.DONE
