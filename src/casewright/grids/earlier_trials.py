"""What trials with tools or a simulated user took in earlier runs. Nothing else shows how many calls they need."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case
from casewright.engine.plans.plan import is_open_ended
from casewright.files.project import ProjectFolder
from casewright.runs.arms import Arm
from casewright.runs.records import Header, StoredRun, list_runs
from casewright.runs.rows import CallCost
from casewright.settings import load_settings
from casewright.targets.protocol import ToolUserSettings

RUNS_READ, TRIALS_READ = 5, 1000


@dataclass(frozen=True)
class EarlierTrial:
    run: str
    calls: int
    """The target's and the simulated user's."""
    target: CallCost
    user: CallCost | None


def runs_of(project: ProjectFolder, arm: Arm) -> list[StoredRun]:
    """Newest first. A name that has since been given to another model says nothing of this one."""
    own = (run for run in list_runs(project) if run.header.arm.target == arm.target)
    return [run for run in own if run.header.arm.settings.get("model") == arm.settings.get("model")]


def earlier_trials(project: ProjectFolder, header: Header, cases: Sequence[Case]) -> dict[str, list[EarlierTrial]]:
    """By case: its own from the latest run that has any, or else those of the cases that go on in the same way."""
    settings = load_settings(project).targets.get(header.arm.target)
    is_stepwise = isinstance(settings, ToolUserSettings) and settings.is_given_tools
    found, alike = dict[str, list[EarlierTrial]](), defaultdict[object, list[EarlierTrial]](list)
    tools = header.arm.settings.get("tools")
    runs = [run for run in runs_of(project, header.arm) if run.header.arm.settings.get("tools") == tools]
    for run in [run for run in runs if not run.header.arm.is_imported][:RUNS_READ]:
        pinned, own = run.cases(), defaultdict[str, list[EarlierTrial]](list)
        for _, trial in islice(run.trials(), TRIALS_READ):
            case, reply = pinned.get(trial.case), trial.reply
            if case and reply and not (reply.crashed or trial.cached) and is_open_ended(run.header.arm, case):
                calls = _calls_in(case, reply, is_stepwise=is_stepwise)
                made = EarlierTrial(run.name, calls, CallCost(usage=reply.usage, cost=trial.cost), trial.user)
                own[case.fingerprint].append(made)
                alike[_shape(case)].append(made)
        found = own | found
        if all(case.fingerprint in found for case in cases):
            break
    return {case.id: trials for case in cases if (trials := found.get(case.fingerprint) or alike[_shape(case)])}


def _shape(case: Case) -> object:
    return bool(case.dialogue.user), len(case.dialogue.turns)


def _calls_in(case: Case, reply: Conversation, *, is_stepwise: bool) -> int:
    """An application takes one call for a turn, whatever it does in it. A user's bare stop is not in the record."""
    said = [one for one in reply.replies if one.is_users]
    steps = sum(one.role == "assistant" and not one.is_hosted for one in reply.replies)
    calls = steps if is_stepwise else 1 + len(said)
    if user := case.dialogue.user:
        is_over = reply.truncated or reply.refused or len(said) + 1 >= user.max_turns
        calls += max(0, len(said) - len(case.dialogue.turns)) + (not (is_over or any(one.is_last for one in said)))
    return calls
