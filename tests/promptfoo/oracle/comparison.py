"""Importing a project, running it, and setting each verdict beside promptfoo's."""

import os
from dataclasses import dataclass, field
from itertools import groupby
from unittest.mock import patch

from tests.promptfoo.oracle.mock import REPEAT, Mock
from tests.promptfoo.oracle.recording import copy_project, is_known_by_prompt

AGREES, DIFFERS, HELD_BACK, NOT_IMPORTED = STATES = ("agrees", "differs", "held back", "not imported")
VERDICTS = {"passed": "pass", "failed": "fail"}


@dataclass
class Comparison:
    states: dict = field(default_factory=dict)
    """Of each of promptfoo's results, by its reply."""
    details: list = field(default_factory=list)
    extra: list = field(default_factory=list)
    """Replies that only Casewright got."""
    sent: list = field(default_factory=list)
    other_messages: list = field(default_factory=list)
    other_settings: list = field(default_factory=list)


def compare(name, record, here):
    with Mock() as mock, patch.dict(os.environ, mock.environment):
        ran = here.run("init", "--from", copy_project(name, here.root, mock), "--json", code=None)
        imported = ran.json if ran.out.strip() else {}
        run = here.run("run", code=None) if "cases" in imported else ran
        found = Comparison(sent=mock.sent())
    runs = here.json("runs", "ls") if "cases" in imported else []
    trials = [trial | {"reply": _reply(name, trial)} for one in runs for trial in here.trials(one["run"])]
    if not trials:
        found.details.append(f"nothing ran: {run.err or run.out}")
    _compare_verdicts(found, record["tests"], imported, trials)
    _compare_requests(found, record["sent"])
    return found


def _reply(name, trial):
    if is_known_by_prompt(name) and trial["messages"]:
        return trial["messages"][0]["content"].removeprefix(REPEAT)
    return trial["output"]


def _compare_verdicts(found, results, imported, trials):
    """A result is one test on one prompt and provider. No two of a project have the same reply."""
    tests = [list(same) for _, same in groupby(results, key=lambda result: result["vars"])]
    cases = imported.get("cases", [])
    for case, test in zip(cases if len(cases) == len(tests) else [None] * len(tests), tests, strict=True):
        for result in test:
            reply = result["reply"]
            trial = next((one for one in trials if one["reply"] == reply), None)
            if trial:
                trials.remove(trial)
                state = AGREES if VERDICTS.get(trial["outcome"]) == result["verdict"] else DIFFERS
                why = f"{trial['outcome']} {trial['faults']} {trial['check_error'] or trial['judge_error'] or ''}"
            elif case in imported.get("held_back", ()):
                state, why = HELD_BACK, imported["held_back"][case]
            elif imported.get("not_imported") and not any(one["case"] == case and one["void"] for one in trials):
                state, why = NOT_IMPORTED, imported["not_imported"]
            else:
                state, why = DIFFERS, "no trial has this reply"
            found.states[reply] = state
            if state != AGREES:
                found.details.append(f"{state}: {reply!r}: promptfoo says {result['verdict']}; here {why}")
    found.extra = [trial["void"] or trial["reply"] for trial in trials]


def _compare_requests(found, theirs):
    for ours in found.sent:
        same = [one for one in theirs if (one["model"], one["messages"]) == (ours["model"], ours["messages"])]
        if not same:
            found.other_messages.append(ours)
        elif ours not in same:
            found.other_settings.append((same[0]["settings"], ours["settings"]))
