"""The verbs that read agents' transcripts: history, review, discover and advise. They write only when told to."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from casewright.base.errors import UsageError, choices
from casewright.base.text import counted, one_line
from casewright.cli.console import progress_bar, say, table, warn
from casewright.cli.invocation import Command, Invocation, options, pairs, pass_invocation
from casewright.cli.skill.writing import config_option, earlier_copy, how_to_keep, say_findings, since_option
from casewright.skills import advice, discovery, suggestions
from casewright.skills.case_sets import query_files
from casewright.skills.config import LintConfig, load_config
from casewright.skills.drafts import write_queries
from casewright.skills.mined import mine
from casewright.skills.mistakes import Mistake, read_journal
from casewright.skills.skill import find_skills, open_skill
from casewright.skills.transcripts import Transcripts, usual_folders

history_option = click.option(
    "--history-dir", multiple=True, metavar="DIR", help="[default: Claude Code's and Codex's, in your home folder]"
)
journal_options = options(config_option, click.option("--mistakes-dir", metavar="DIR", help="The mistakes journal."))


@contextmanager
def _transcripts(here: Invocation, folders: tuple[str, ...], config: LintConfig) -> Iterator[Transcripts]:
    with progress_bar("Reading sessions") as progress:
        yield (transcripts := Transcripts([here.path(one) for one in folders] or usual_folders(config), progress))
    warn(str(transcripts))


def _journal(here: Invocation, root: Path, flags: dict[str, Any]) -> tuple[LintConfig, list[Mistake]]:
    config = load_config(root, here.path(flags["config"]) if flags["config"] else None)
    folder = flags["mistakes_dir"] or config.mistakes
    return config, read_journal(here.path(folder) if folder else None)


def _section(title: str, lines: Iterable[str]) -> None:
    say(title, bold=True)
    say("\n".join(f"  {line}" for line in list(lines) or ["none"]) + "\n")


@click.command(cls=Command)
@click.argument("path", metavar="SKILL")
@history_option
@click.option("--apply", is_flag=True, help="Write evals/eval_queries.json, unless there is a trigger set.")
@pass_invocation
def history(here: Invocation, path: str, history_dir: tuple[str, ...], apply: bool) -> None:
    """Draft trigger queries from what you really typed. Secrets are masked; read the rest before you share it."""
    skill = open_skill(here.path(path))
    with _transcripts(here, history_dir, load_config(skill.folder)) as transcripts:
        rows = mine(skill, transcripts).queries()
    written = write_queries(skill, rows) if apply else None

    def describe() -> None:
        if rows:
            say(table(["should", "query"], ([row.get("category", "trigger"), row["query"]] for row in rows)))
        flags = [word for folder in history_dir for word in ("--history-dir", folder)] or ["--history"]
        advice = f" {how_to_keep(query_files(skill), path, *flags)}" if rows else ""
        say(f"Wrote {written}." if written else f"{counted(len(rows), 'query', 'queries')}.{advice}")

    here.answer(
        {"skill": skill.name, "queries": rows, "written": written and str(written)} | transcripts.counts, describe
    )


@click.command(cls=Command)
@click.argument("path", metavar="SKILL")
@click.option("--accept", multiple=True, metavar="KEY", help="Add it to the skill's case set.")
@click.option("--drop", multiple=True, metavar="KEY", help="Never offer it again.")
@click.option("--set", "edits", multiple=True, metavar="FIELD=TEXT", help="Edit what is accepted; lists take lines.")
@click.option("--history", "with_history", is_flag=True, help="Offer queries from your transcripts too.")
@history_option
@since_option
@pass_invocation
def review(here: Invocation, /, path: str, **flags: Any) -> None:
    """Take drafts and mined queries one by one. Cases that are already there stay as they are."""
    skill, mined = open_skill(here.path(path)), []
    if flags["with_history"] or flags["history_dir"]:
        with _transcripts(here, flags["history_dir"], load_config(skill.folder)) as transcripts:
            mined = mine(skill, transcripts).queries()
    since = earlier_copy(here, flags["since"])
    offered = {one.key: one for one in suggestions.suggestions(skill, mined, since)}
    hint = "" if mined else " Mined queries are on offer only with --history."
    hint += "" if since else " Drafts of gained capabilities need --since."
    for key in {*flags["accept"], *flags["drop"]} - set(offered):
        raise UsageError(f"nothing with the key {key!r} is on offer", remedy=choices(key, offered) + hint)
    edits = pairs(flags["edits"], "--set", "FIELD=TEXT")
    accepted = [offered[key].edited(edits) for key in flags["accept"]]
    suggestions.settle(accepted, [offered[key] for key in flags["drop"]])
    if flags["accept"] or flags["drop"]:
        warn(f"Accepted {len(flags['accept'])} and dropped {len(flags['drop'])}.")
    for gap in filter(None, (one.unchecked for one in accepted)):
        warn(gap)
    left = suggestions.suggestions(skill, mined, since)
    rows = [[one.key, one.label, one_line(one.text, 80)] for one in left]
    data = [{"key": one.key, "kind": one.kind, "case": one.row} for one in left]
    here.answer(data, lambda: say(table(["key", "", "text"], rows) if rows else "Nothing is left to review."))


@click.command(cls=Command)
@click.argument("path", metavar="[ROOT]", default=".")
@history_option
@journal_options
@pass_invocation
def discover(here: Invocation, /, path: str, **flags: Any) -> None:
    """Which skill to fix or write next, from what agents did across all your sessions."""
    config, journal = _journal(here, root := here.path(path), flags)
    with _transcripts(here, flags["history_dir"], config) as transcripts:
        found = discovery.discover(transcripts, journal, [skill.folder.name for skill in find_skills(root)])

    def lines(rows: list[dict[str, Any]]) -> Iterator[str]:
        for row in rows:
            size = f"{counted(row['sessions'], 'session')}, {counted(row['turns'], 'turn')}"
            yield f"{row.get('skill') or row['name']}: {size}, in {', '.join(row['projects'])}"
            yield from (f"    “{prompt}”" for prompt in row["prompts"])

    def describe() -> None:
        _section("Skills whose scripts ran though the skill had not loaded", lines(found["unloaded"]))
        _section("Work that recurs with no skill loaded", lines(found["recurring"]))
        named = (
            f"{row['skill']}: {counted(row['entries'], 'entry', 'entries')}, {row['open']} open"
            for row in found["mistakes"]
        )
        _section("Skills that the mistakes journal names", named)

    here.answer(found | transcripts.counts, describe)


@click.command(cls=Command)
@click.argument("path", metavar="SKILL")
@history_option
@journal_options
@click.option("--transcripts", "out", metavar="DIR", help="With --apply: write its latest 12 loads here, for a judge.")
@click.option("--apply", is_flag=True, help="Allow --transcripts to write.")
@pass_invocation
def advise(here: Invocation, /, path: str, out: str | None, apply: bool, **flags: Any) -> None:
    """What to improve in one skill, from its files, your sessions and the mistakes journal."""
    if bool(out) != apply:
        raise UsageError("--transcripts writes your own prompts to a file", remedy="Give it together with --apply.")
    skill = open_skill(root := here.path(path))
    config, journal = _journal(here, root, flags)
    with _transcripts(here, flags["history_dir"], config) as transcripts:
        found, work = advice.advise(skill, config, transcripts if transcripts.folders else (), journal)
    if out:
        work.export(here.path(out) / f"{skill.folder.name}-loads.jsonl")
    here.answer(found | transcripts.counts, lambda: _describe_advice(here, found))


def _describe_advice(here: Invocation, found: dict[str, Any]) -> None:
    say_findings(here, found["findings"])
    _section("Prompts routed here", found["routed"])
    _section("Prompts that a neighbour won", (f"{one['skill']}: {one['prompt']}" for one in found["won_by_neighbours"]))
    _section("Prompts that ran its scripts without loading it", found["ran_unloaded"])
    work = found["work"]
    totals = "{loads} loads, a median of {median_tokens} tokens, {rereads} rereads, {interruptions} interruptions"
    recurring = (
        f"{kind.replace('_', ' ')}, in {sessions} sessions: {subject}"
        for kind in ("lookups", "heavy_reads", "failed_calls")
        for subject, sessions in work[kind].items()
    )
    _section("Work after it loads", [totals.format(**work), *recurring] if work["loads"] else [])
    _section("Patterns in the mistakes journal", (f"{one['entry']}: {one['pattern']}" for one in found["patterns"]))
    _section("What calls to a model would add", (f"{command}: {what}" for command, what in found["paid"].items()))
