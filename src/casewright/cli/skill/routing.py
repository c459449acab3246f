"""The verbs about descriptions: catalog, trigger and tune."""

from pathlib import Path
from typing import Any

import click

from casewright.base.errors import UsageError
from casewright.base.formats import markdown
from casewright.base.storage.files import read_text
from casewright.base.text import counted
from casewright.cli.console import Exit, emit, exit_for, say, say_decision, table, warn
from casewright.cli.executing import controls_from, print_most_calls
from casewright.cli.invocation import (
    Command,
    Invocation,
    cluster_option,
    dry_run_option,
    options,
    pass_invocation,
    spending_options,
)
from casewright.runs.figures.summary import summarise
from casewright.runs.store.results import Results
from casewright.skills.case_sets import require_queries
from casewright.skills.catalog import PROFILES, Catalog, build_catalog, read_framing
from casewright.skills.routing import Routing, takers
from casewright.skills.skill import FILE, open_skill
from casewright.skills.triggers import TriggerOptions, plan_matrix, plan_trigger
from casewright.skills.tuning import Tuning

catalog_options = options(
    click.option("--profile", type=click.Choice(list(PROFILES)), default="dsh", show_default=True, help="Whose rules."),
    click.option(
        "--catalog-from", metavar="PATH", help="@deepseek-ai/dsh-tool-skill, or a captured message: its wording."
    ),
    click.option("--with-user", is_flag=True, help="Add the skills in your home folder."),
)
root_option = click.option("--root", metavar="DIR", help="The skills that it competes with. [default: those beside it]")
target_option = click.option("--target", metavar="NAME", help="[default: the default, or the only one]")
trust_option = click.option("--trust", is_flag=True, help="Allow the skills' own programs to be run.")


def _catalog(here: Invocation, root: Path, flags: dict[str, Any]) -> Catalog:
    framing = read_framing(here.path(flags["catalog_from"])) if flags["catalog_from"] else None
    root = here.path(flags["root"]) if flags.get("root") else root
    return build_catalog(root, PROFILES[flags["profile"]], framing, with_user=flags["with_user"])


@click.command(cls=Command)
@click.argument("path", metavar="ROOT")
@catalog_options
@pass_invocation
def catalog(here: Invocation, /, path: str, **flags: Any) -> None:
    """Print the message that lists the skills to the model. ROOT is a project, or a folder of skills."""
    found = _catalog(here, here.path(path), flags)

    def describe() -> None:
        say(found.message() or "No skill would be shown.")
        left_out = (f"Left out: {here.project.relative(file)}: {why}" for file, why in found.excluded.items())
        for warning in (*left_out, *found.warnings):
            warn(warning)

    here.answer(found.to_json(), describe)


@click.command(cls=Command)
@click.argument("path", metavar="SKILL|ROOT")
@click.argument("queries", required=False)
@target_option
@click.option("--agent/--ask", default=None, help="Watch it run, or ask it. [default: watch a command that streams]")
@click.option("--trials", type=click.IntRange(1), default=1, show_default=True, metavar="K")
@click.option("--name", metavar="RUN")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown.")
@root_option
@trust_option
@catalog_options
@spending_options
@cluster_option
@dry_run_option
@pass_invocation
def trigger(here: Invocation, /, path: str, queries: str | None, **flags: Any) -> Exit:
    """Measure whether a skill triggers on its queries; for a folder of skills, which takes whose.

    Exits with 1 if a query is misrouted, and 5 if a trial is void.
    """
    root, given = (
        here.path(path),
        TriggerOptions(flags["target"], flags["trials"], flags["agent"], flags["trust"], flags["name"]),
    )
    if is_one := (root / FILE).is_file() or root.name == FILE:
        skill = open_skill(root)
        cases = require_queries(skill, here.path(queries) if queries else None)
        planning = plan_trigger(here.project, _catalog(here, skill.folder.parent, flags), skill, cases, given)
    elif queries:
        raise UsageError(f"holds no {FILE}", place=root, remedy="A file of queries goes with one skill.")
    else:
        planning = plan_matrix(here.project, _catalog(here, root, flags), given)
    with planning as experiment, controls_from(flags) as controls:
        if flags["dry_run"]:
            return print_most_calls(here, experiment.calls)
        [results] = experiment.carry_out(controls)
    misrouted = (_print_routing if is_one else _print_matrix)(here, results, flags["as_markdown"])
    if voids := [one.void for one in results.trials if one.void]:
        warn(f"{counted(len(voids), 'trial')} void, such as: {voids[0]}. The same command tries them again.")
    return Exit.UNFINISHED if not summarise(results).complete else Exit.NO if misrouted else Exit.DONE


def _print(here: Invocation, data: Any, title: str, tables: Any, as_markdown: bool) -> None:
    def describe() -> None:
        if as_markdown:
            emit(
                "\n\n".join([f"# {markdown.escaped(title)}", *(markdown.table(*one) for one in tables)]).encode()
                + b"\n"
            )
        else:
            say("\n\n".join([title, *(table(*one) for one in tables)]))

    here.answer(data, describe)


def _print_routing(here: Invocation, results: Results, as_markdown: bool) -> bool:
    routing = Routing.of(results)
    _print(here, routing.to_json(), f"Run {routing.run}: {routing}", routing.tables(), as_markdown)
    return bool(routing.misrouted)


def _print_matrix(here: Invocation, results: Results, as_markdown: bool) -> bool:
    matrix = takers(results)
    columns = list(dict.fromkeys([*matrix, *(taker for row in matrix.values() for taker in row)]))
    rows = [[owner, *(row.get(taker, 0) for taker in columns)] for owner, row in matrix.items()]
    data = {"run": results.run.name, "matrix": matrix}
    _print(here, data, f"Run {results.run.name}", [(["queries of \\ taken by", *columns], rows)], as_markdown)
    return any(one.outcome == "failed" for one in results.trials)


@click.command(cls=Command)
@click.argument("path", metavar="SKILL")
@click.argument("queries", required=False)
@target_option
@click.option("--description", metavar="FILE", help="Gate this description; it needs --hypothesis.")
@click.option("--hypothesis", default="", metavar="TEXT")
@click.option("--with", "rewriter", metavar="TARGET", help="A model that proposes descriptions.")
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True, metavar="N")
@click.option("--apply", is_flag=True, help="Write the best description into SKILL.md.")
@root_option
@catalog_options
@spending_options
@dry_run_option
@pass_invocation
def tune(here: Invocation, /, path: str, queries: str | None, **flags: Any) -> Exit:
    """Iterate a description as a prompt suite, in prompts/skill-NAME.

    One that takes a neighbour's queries is not kept.
    """
    skill = open_skill(here.path(path))
    tuning = Tuning(here.project, _catalog(here, skill.folder.parent, flags), skill)
    plan = (
        None
        if tuning.exists
        else tuning.plan(require_queries(skill, here.path(queries) if queries else None), flags["target"])
    )
    if not plan and (queries or flags["target"] not in (None, tuning.workdir().suite.target)):
        raise UsageError(
            "has its queries and target already", place=tuning.folder, remedy="Leave them out, or move it away."
        )
    edit = (read_text(here.path(flags["description"])), flags["hypothesis"]) if flags["description"] else None
    if flags["dry_run"]:
        rounds = flags["rounds"] if flags["rewriter"] else 0
        return print_most_calls(here, tuning.most_calls(plan, edits=1 if edit else 0, rounds=rounds))
    if plan:
        plan.create()
    with controls_from(flags) as controls:
        done = tuning.iterate(controls, edit, flags["rewriter"], flags["rounds"])
    if (better := tuning.better_description()) and flags["apply"]:
        tuning.apply(better)

    def describe() -> None:
        for one in done:
            say_decision(one["decision"], one["reason"])
        end = f"It is now in {skill.file}." if flags["apply"] else "--apply writes it."
        say(
            f"The best description: {better}\n{end}"
            if better
            else "No edit has been kept. Give --description or --with."
        )

    here.answer({"rounds": done, "description": better, "applied": bool(better and flags["apply"])}, describe)
    return exit_for(done[-1]["decision"]) if edit and not flags["rewriter"] else Exit.DONE
