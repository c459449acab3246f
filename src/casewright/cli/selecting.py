"""The flags that choose cases, shared by every verb that takes a sample."""

from dataclasses import fields, replace
from typing import Any

import click

from casewright.cli.invocation import Invocation, options
from casewright.dataset.samples.draw import ORDERS, STRATA, Design, parse_names, parse_weights
from casewright.dataset.samples.filters import ALLOWED, Filters

filter_options = options(
    click.option("--class", "class_", multiple=True, metavar="NAME", help="In this class, or `unclassified`."),
    click.option("--complexity", multiple=True, type=click.Choice(ALLOWED["complexity"])),
    click.option("--tag", multiple=True, metavar="NAME", help="With this tag, or `untagged`."),
    click.option("--status", type=click.Choice(ALLOWED["status"]), help="[default: active]"),
    click.option("--rubric", type=click.Choice(ALLOWED["rubric"]), help="With or without a rubric."),
    click.option("--expected", type=click.Choice(ALLOWED["expected"]), help="With or without an expected answer."),
    click.option("--id", multiple=True, metavar="GLOB", help="With this whole id, or one that matches * and ?."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Without such an id."),
    click.option("--ids-from", metavar="FILE", help="Listed in this file."),
    click.option("--changed-since", type=click.IntRange(0), metavar="REV", help="Revised after that revision."),
    click.option("--restarted", is_flag=True, help="Restarted by the latest revision, or the --at one."),
    click.option("--at", type=int, metavar="REV", help="As the dataset stood then."),
    click.option("--verdict", multiple=True, type=click.Choice(ALLOWED["verdict"]), help="By the latest verdict."),
    click.option("--never-graded", is_flag=True, help="With no grade on the current question."),
    click.option("--note", multiple=True, type=click.Choice(ALLOWED["note"]), help="With a note of this kind."),
    click.option("--graded-in", multiple=True, metavar="RUN", help="With a note from this run."),
    click.option("--mode", multiple=True, metavar="NAME", help="Labelled with this failure mode."),
    click.option("--overridden", is_flag=True, help="With an override."),
    click.option("--source", multiple=True, metavar="GLOB", help="Read from this file."),
    click.option("--anchor", multiple=True, metavar="GLOB", help="Read from this section."),
    click.option("--grep", multiple=True, metavar="TEXT", help="With this in the input or the rubric."),
    click.option("--regex", is_flag=True, help="--grep is a regular expression."),
    click.option("--case-sensitive", is_flag=True, help="--grep minds case."),
    click.option("--word", multiple=True, metavar="TEXT", help="With each of these in its id, class, tags or text."),
)

draw_options = options(
    click.option("-n", "--count", type=click.IntRange(0), metavar="N", help="How many cases. [default: all]"),
    click.option("--seed", type=click.IntRange(0), default=1, metavar="N", help="Breaks ties. [default: 1]"),
    click.option("--by", metavar="FIELDS", help=f"Strata: none, or any of {', '.join(STRATA)}. [default: class]"),
    click.option("--weight", multiple=True, metavar="STRATUM=W", help="Give a stratum more or fewer turns."),
    click.option(
        "--order", metavar="KEYS", help=f"Within a stratum: {', '.join(ORDERS)}. [default: rubric,complexity]"
    ),
    click.option("--stable", is_flag=True, help="Keep the order of ties when cases are added."),
)


def filters_from(here: Invocation, flags: dict[str, Any]) -> Filters:
    filters = Filters(**{field.name: flags[field.name] for field in fields(Filters)})
    return replace(filters, ids_from=here.path(str(filters.ids_from))) if filters.ids_from else filters


def design_from(flags: dict[str, Any], usual: Design | None = None) -> Design:
    usual = usual or Design()
    return Design(
        count=flags["count"],
        seed=flags["seed"],
        by=usual.by if flags["by"] is None else parse_names(flags["by"]),
        weights=parse_weights(flags["weight"]),
        order=usual.order if flags["order"] is None else parse_names(flags["order"]),
        stable=flags["stable"],
    )
