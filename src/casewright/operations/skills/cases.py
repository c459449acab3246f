"""A skill's case sets, from its own files and from agents' transcripts. Nothing here calls a model."""

import os
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.conversations.masks import Mask
from casewright.files.formats.documents import as_text
from casewright.operations.answers import Answer, Line, Passage, Status, Table, Tone, strong
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.decisions import Decision, ask_about
from casewright.skills import case_sets, drafts
from casewright.skills.catalog import PROFILES, WHOSE_RULES, profiles_in_use
from casewright.skills.lint.findings import LintConfig, LintFinding, lint, load_config
from casewright.skills.skill import find_skills, open_skill, require_skills
from casewright.skills.transcripts import Transcripts, usual_folders
from casewright.skills.usage import SHOWN, Discovery, LoadedWork, MinedQueries, read_journal

SessionReader = MinedQueries | Discovery | LoadedWork
Config = Annotated[Path | None, Flag("[default: sqs.config.json beside the skills]")]
Since = Annotated[str | None, Flag("Add a case for each capability gained since this copy.", "REF|DIR")]
HistoryFolders = Annotated[Sequence[Path], Flag("[default: Claude Code's and Codex's, in your home folder]", "DIR")]
JournalFolder = Annotated[Path | None, Flag("The mistakes journal.", "DIR")]
Export = Annotated[Path | None, Flag("With --apply: write its latest 12 loads here, for a judge.", "DIR")]

TONES: dict[str, Tone] = {"error": "bad", "warning": "caution", "info": "plain"}
PAID = {
    "casewright skill trigger": "whether the description routes its queries",
    "casewright skill runtime": "whether the skill helps",
    "casewright skill tune": "a better description, kept only on evidence",
}


@operation("skill lint")
def lint_(
    here: Context,
    skill: Annotated[Path | None, Flag(metavar="SKILL|ROOT")] = None,
    *,
    config: Config = None,
    profile: Annotated[Sequence[str], Flag(WHOSE_RULES, choices=tuple(PROFILES))] = (),
    strict: Annotated[bool, Flag("Exit with 1 on info too.")] = False,
) -> Answer[None]:
    """Find what a harness would reject, and where a skill's promises, behaviour and cases disagree.

    Runs none of the skill's code. Exits with 1 on a warning or an error.
    """
    skills = require_skills(root := skill or here.directory, misnamed_too=True)
    findings = lint(skills, load_config(root, config), profile)
    profiles = sorted({name for one in skills for name in profile or profiles_in_use(one.folder)})
    data = {"skills": len(skills), "profiles": profiles, "findings": [one.to_json() for one in findings]}
    counts = Counter(one.severity for one in findings)
    found = f"{counted(counts['error'], 'error')}, {counted(counts['warning'], 'warning')} and {counts['info']} info"
    harnesses = " and ".join(PROFILES[name].title for name in profiles)
    text = [*_findings(here, findings), f"{found} in {counted(len(skills), 'skill')}, checked for {harnesses}."]
    failed = any(strict or one.severity != "info" for one in findings)
    return Answer(None, data, text, Status.NO if failed else Status.DONE)


def _findings(here: Context, findings: Iterable[LintFinding]) -> Iterator[Passage]:
    for name, own in groupby(findings, lambda finding: finding.skill):
        yield strong(name)
        for one in own:
            place = f"{here.project.relative(one.file)}:{one.line}"
            yield Line(f"  {one.severity:8}{one.code}  {place}: {one.message}", TONES[one.severity])
            yield from [f"{'':17}{one.fix}"] if one.fix else ()


@operation("skill draft")
def draft(
    here: Context,
    skill: Path,
    *,
    since: Since = None,
    apply: Annotated[bool, Flag("Write evals/evals.json, unless there is one.")] = False,
) -> Answer[None]:
    """Draft runtime cases from expectations, promises, gained capabilities and numbered steps.

    Exits with 1 when there are drafts and they were not written.
    """
    found = open_skill(skill)
    rows, existing = drafts.draft_cases(found, _earlier_copy(here, since)), case_sets.evals_file(found)
    document = case_sets.new_evals(found, rows)
    written = drafts.write_new(found.folder / case_sets.EVALS, existing, document, rows) if apply else None
    keep = _how_to_keep(here, existing, skill, *(["--since", since] if since else []))
    end = f"Wrote {written}. Fill in each TODO." if written else keep
    table = Table(["source", "id", "prompt"], ([row["source"], row["id"], one_line(row["prompt"], 80)] for row in rows))
    nothing = f"0 cases drafted. List what you expect in {case_sets.EXPECTATIONS}."
    text: list[Passage] = [table, f"{counted(len(rows), 'case')} drafted. {end}"] if rows else [nothing]
    status = Status.NO if rows and not written else Status.DONE
    return Answer(None, document | {"written": written and str(written)}, text, status)


def _earlier_copy(here: Context, since: str | None) -> str | None:
    return str(here.path(since)) if since and here.path(since).is_dir() else since


def _how_to_keep(here: Context, existing: Path | None, *words: str | Path) -> str:
    """`words` make `skill review` offer the same rows."""
    typed = shlex.join(str(word).removeprefix(f"{here.directory}{os.sep}") for word in words)
    return f"`casewright skill review {typed}` adds them to its case set." if existing else "--apply writes them."


def query_mask(here: Context) -> Mask:
    return Mask(None, here.settings.traces.mask)


def read_sessions(
    here: Context, folders: Sequence[Path], config: LintConfig, *readers: SessionReader, optional: bool = False
) -> dict[str, int]:
    """One pass over the transcripts serves all the readers. Returns how much was read and passed over."""
    folders = folders or ([Path(config.history)] if config.history else usual_folders())
    transcripts = Transcripts(folders, here.steps("Reading sessions"))
    for session in transcripts if folders or not optional else ():
        for reader in readers:
            reader.add(session)
    here.warn(str(transcripts))
    return transcripts.counts


@operation("skill history")
def history(
    here: Context,
    skill: Path,
    *,
    history_dir: HistoryFolders = (),
    apply: Annotated[bool, Flag("Write evals/eval_queries.json, unless there is a trigger set.")] = False,
) -> Answer[None]:
    """Draft trigger queries from what you really typed. They are masked as traces are, which leaves names."""
    found = open_skill(skill)
    counts = read_sessions(here, history_dir, load_config(found.folder), mined := MinedQueries(found, query_mask(here)))
    rows, existing = mined.queries(), next(iter(case_sets.query_files(found)), None)
    written = drafts.write_new(found.folder / case_sets.QUERIES, existing, rows, rows) if apply else None
    flags = [word for folder in history_dir for word in ("--history-dir", str(folder))] or ["--history"]
    keep = f"{counted(len(rows), 'query', 'queries')}. {_how_to_keep(here, existing, skill, *flags)}"
    table = Table(["should", "query"], ([row.get("category", "trigger"), row["query"]] for row in rows))
    text: list[Passage] = [table, f"Wrote {written}." if written else keep] if rows else ["0 queries."]
    return Answer(None, {"skill": found.name, "queries": rows, "written": written and str(written)} | counts, text)


@operation("skill review")
def review(
    here: Context,
    skill: Path,
    *,
    accept: Annotated[Sequence[str], Flag("Add it to the skill's case set.", "KEY")] = (),
    drop: Annotated[Sequence[str], Flag("Never offer it again.", "KEY", names="--reject --drop")] = (),
    set_: Annotated[Mapping[str, str] | None, Flag("Edit what is accepted; lists take lines.", "FIELD=TEXT")] = None,
    history: Annotated[bool, Flag("Offer queries from your transcripts too.")] = False,
    history_dir: HistoryFolders = (),
    since: Since = None,
) -> Answer[None]:
    """Accept, edit or reject each draft and mined query, with one key at a terminal.

    Cases that are already there stay as they are.
    """
    mined, since = MinedQueries(found := open_skill(skill), query_mask(here)), _earlier_copy(here, since)
    if history or history_dir:
        read_sessions(here, history_dir, load_config(found.folder), mined)
    offered = {one.key: one for one in drafts.suggestions(found, mined.queries(), since)}
    for key in {*accept, *drop} - set(offered):
        hint = "" if mined.queries() else " Mined queries are on offer only with --history."
        hint += "" if since else " Drafts of gained capabilities need --since."
        raise UsageError(f"nothing with the key {key!r} is on offer", remedy=choices(key, offered) + hint)
    accepted = [offered[key].edited(set_ or {}) for key in accept]
    review_suggestions(here, accepted, [offered[key] for key in drop])
    if accept or drop:
        here.warn(f"Accepted {len(accept)} and dropped {len(drop)}.")
    else:
        ask_about(here, [_decision(here, one) for one in offered.values()])
    left = drafts.suggestions(found, mined.queries(), since)
    table = Table(["key", "", "text"], ([one.key, one.label, one_line(one.text, 80)] for one in left))
    data = [{"key": one.key, "kind": one.kind, "case": one.row} for one in left]
    return Answer(None, data, [table if left else "Nothing is left to review."])


def _decision(here: Context, one: drafts.Suggestion) -> Decision:
    def accept(edits: Mapping[str, Any]) -> None:
        review_suggestions(here, [one.edited({name: as_text(value or "") for name, value in edits.items()})])

    shown = [one.label, *(f"{name}: {text}" for name, text in one.fields.items() if text)]
    return Decision(shown, one.fields, accept, lambda: review_suggestions(here, [], [one]))


def review_suggestions(
    here: Context, accepted: Sequence[drafts.Suggestion], dropped: Sequence[drafts.Suggestion] = ()
) -> Callable[[], None]:
    """`skill review`, for suggestions that are already read and edited. Gives what undoes it."""
    undo = drafts.settle(accepted, dropped)
    for gap in filter(None, (one.unchecked for one in accepted)):
        here.warn(gap)
    return undo


@operation("skill discover")
def discover(
    here: Context,
    root: Path | None = None,
    *,
    history_dir: HistoryFolders = (),
    config: Config = None,
    mistakes_dir: JournalFolder = None,
) -> Answer[None]:
    """Which skill to fix or write next, from what agents did across all your sessions."""
    settings = load_config(root := root or here.directory, config)
    journal = read_journal(mistakes_dir or settings.mistakes)
    counts = read_sessions(here, history_dir, settings, discovery := Discovery(query_mask(here)))
    found = discovery.to_json(journal, [skill.folder.name for skill in find_skills(root)])
    named = (
        f"{row['skill']}: {counted(row['entries'], 'entry', 'entries')}, {row['open']} open"
        for row in found["mistakes"]
    )
    sections = {
        "Skills whose scripts ran though the skill had not loaded": _occurrences(found["unloaded"]),
        "Work that recurs with no skill loaded": _occurrences(found["recurring"]),
        "Skills that the mistakes journal names": named,
    }
    return Answer(None, found | counts, _sections(sections))


def _occurrences(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    for row in rows:
        size = f"{counted(row['sessions'], 'session')}, {counted(row['turns'], 'turn')}"
        yield f"{row.get('skill') or row['name']}: {size}, in {', '.join(row['projects'])}"
        yield from (f"    “{prompt}”" for prompt in row["prompts"])


def _sections(sections: Mapping[str, Iterable[str]]) -> Iterator[Passage]:
    for title, lines in sections.items():
        yield strong(title)
        yield "".join(f"  {line}\n" for line in list(lines) or ["none"])


@operation("skill advise")
def advise(
    here: Context,
    skill: Path,
    *,
    history_dir: HistoryFolders = (),
    config: Config = None,
    mistakes_dir: JournalFolder = None,
    transcripts: Export = None,
    apply: Annotated[bool, Flag("Allow --transcripts to write.")] = False,
) -> Answer[None]:
    """What to improve in one skill, from its files, your sessions and the mistakes journal."""
    if bool(transcripts) != apply:
        raise UsageError("--transcripts writes your own prompts to a file", remedy="Give it together with --apply.")
    found, settings = open_skill(skill), load_config(skill, config)
    mistakes = [one for one in read_journal(mistakes_dir or settings.mistakes) if one.names(found.name)]
    mask = query_mask(here)
    mined, discovery, work = MinedQueries(found, mask), Discovery(mask), LoadedWork(found.name, mask)
    counts = read_sessions(here, history_dir, settings, mined, discovery, work, optional=True)
    findings = lint([found], settings)
    if transcripts:
        work.export(transcripts / f"{found.folder.name}-loads.jsonl")
    advice: dict[str, Any] = {
        "skill": found.name,
        "findings": [finding.to_json() for finding in findings],
        "routed": mined.positives[:SHOWN],
        "won_by_neighbours": [{"prompt": prompt, "skill": taker} for prompt, taker in mined.negatives[:SHOWN]],
        "ran_unloaded": discovery.unloaded[found.name].prompts,
        "work": work.to_json(),
        "patterns": [{"entry": one.name, "pattern": one.pattern, "open": one.is_open} for one in mistakes],
        "paid": PAID,
    }
    sections = {
        "Prompts that loaded it": advice["routed"],
        "Prompts that loaded another skill": (f"{taker}: {prompt}" for prompt, taker in mined.negatives[:SHOWN]),
        "Prompts that ran its scripts without loading it": advice["ran_unloaded"],
        "What the agent did after loading it": _work(advice["work"]) if work.tokens else (),
        "Patterns in the mistakes journal": (f"{one.name}: {one.pattern}" for one in mistakes),
        "To learn more, with calls to a model": (f"{command}: {what}" for command, what in PAID.items()),
    }
    return Answer(None, advice | counts, [*_findings(here, findings), *_sections(sections)])


def _work(work: dict[str, Any]) -> Iterator[str]:
    totals = "{loads} loads, a median of {median_tokens:,.0f} tokens, {rereads} rereads, {interruptions} interruptions"
    yield totals.format(**work)
    for kind in ("lookups", "heavy_reads", "failed_calls"):
        yield from (f"{kind.replace('_', ' ')}, in {times} sessions: {what}" for what, times in work[kind].items())
