"""`prompt init`."""

from dataclasses import fields, replace
from typing import Any

import click

from casewright.base.errors import UsageError
from casewright.base.inputs import text_of
from casewright.base.text import counted, one_line
from casewright.cli.console import Exit, has_terminal, say, some, table, warn
from casewright.cli.executing import warn_of
from casewright.cli.invocation import Command, Invocation, dry_run_option, pairs, pass_invocation
from casewright.cli.prompt.shared import folder_argument
from casewright.cli.selecting import design_from, draw_options, filter_options, filters_from
from casewright.dataset.samples.sample import draw_from_saved
from casewright.dataset.store.manifest import Mapping
from casewright.prompts.plan import LEFT_OUT, SuiteOptions, SuitePlan, plan_suite, plan_suite_from_file
from casewright.prompts.workdir import workdir_folder

FILE_FIELDS = ("id", "input", "expected", "class", "rubric", "checks", "media", "check", "vars")


@click.command(cls=Command)
@folder_argument
@click.option("--target", metavar="NAME", help="[default: the default, or the only one]")
@click.option("--judge", metavar="NAME", help="Grades rubric lines.")
@click.option("--prompt", metavar="FILE", help="The present prompt. [default: the shortest that could pass]")
@click.option("--from", "file", metavar="FILE", help="Take the cases from this file instead of the dataset.")
@click.option("--column", multiple=True, metavar="FIELD=COL", help="With --from: as the flags of `dataset import`.")
@click.option("--sample", metavar="NAME", help="Take the cases of a saved sample.")
@click.option("--test-share", type=click.FloatRange(0, 1, min_open=True, max_open=True), default=0.3, show_default=True)
@click.option("--must-pass", multiple=True, metavar="ID", help="A high-cost case: it goes to test, and may not break.")
@click.option("--threshold", type=click.FloatRange(0, 1), default=0.9, show_default=True, help="For both splits.")
@click.option("--no-smoke", is_flag=True, help="Do not try one case first.")
@click.option("--yes", is_flag=True, help="Approve the split without being asked.")
@dry_run_option
@filter_options
@draw_options
@pass_invocation
def init(here: Invocation, /, folder: str, **flags: Any) -> Exit:
    """Make a workdir: a suite split into train and test, and the first prompt."""
    plan = _plan(here, folder, flags)
    if not here.as_json:
        _describe(plan)
    if has_terminal() and not (
        flags["yes"] or flags["dry_run"] or click.confirm("Use this split?", default=True, err=True)
    ):
        return Exit.NO
    smoke = None if flags["dry_run"] or flags["no_smoke"] else plan.smoke_test()
    if not flags["dry_run"]:
        plan.create()

    def conclude() -> None:
        if smoke:
            outcome = "passes" if smoke["passed"] else "fails"
            say(f"Smoke test on {smoke['case']}: {one_line(smoke['output'], 80)!r} {outcome}.")
        say(
            "Nothing was written."
            if flags["dry_run"]
            else f"Wrote {plan.folder}. Next: casewright prompt baseline {folder}"
        )

    here.answer(plan.to_json() | {"smoke": smoke}, conclude)
    return Exit.DONE


def _plan(here: Invocation, folder: str, flags: dict[str, Any]) -> SuitePlan:
    given = {field.name: flags[field.name] for field in fields(SuiteOptions)}
    options = replace(SuiteOptions(**given), prompt=here.path(flags["prompt"]) if flags["prompt"] else None)
    path, filters = workdir_folder(here.project, folder, here.directory), filters_from(here, flags)
    if not flags["file"]:
        if flags["column"]:
            raise UsageError("--column maps a file", remedy="Add --from FILE.")
        sample = draw_from_saved(here.dataset, flags["sample"], filters, design_from(flags))
        warn_of(sample.warnings)
        return plan_suite(here.project, path, sample.cases(here.dataset), options)
    if filters.given() or flags["sample"] or flags["count"] is not None:
        raise UsageError(
            "filters choose from the dataset, not from a file", remedy="Import the file first, or leave them out."
        )
    columns: dict[str, Any] = pairs(flags["column"], "--column", "FIELD=COL")
    if unknown := columns.keys() - set(FILE_FIELDS):
        raise UsageError(f"--column knows no field {min(unknown)!r}", remedy=f"Choose from: {', '.join(FILE_FIELDS)}.")
    mapping = Mapping.model_validate(columns | {"vars": list(filter(None, columns.get("vars", "").split(",")))})
    return plan_suite_from_file(here.project, path, here.path(flags["file"]), mapping, options)


def _describe(plan: SuitePlan) -> None:
    guarded = plan.to_json()["must_pass"]
    for name, cases in (("Train", plan.train), ("Test", plan.test)):
        say(f"{name}: {counted(len(cases), 'case')}", bold=True)
        rows = (
            [case.id, case.class_, "must pass: " * (case.id in guarded) + one_line(text_of(case.input), 60)]
            for case in cases
        )
        say(table(["id", "label", "input"], rows) + "\n")
    if groups := plan.partition.together:
        say(f"{counted(len(groups), 'group')} of near-duplicates stay on one side each.")
    if plan.left_out:
        warn(f"{LEFT_OUT}: {some(plan.left_out)}")
