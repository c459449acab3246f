"""What has been run in the example. The edits and the transcripts are made up; each result and decision is real."""

from collections import Counter, defaultdict
from pathlib import Path

import pygit2
import tomlkit
from pygit2.enums import FileMode

from casewright.base.text import tokens
from casewright.calls.options import CallOptions
from casewright.conversations.inputs import text_of
from casewright.dataset.case import Case
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.store.dataset import Dataset
from casewright.demo.cases import ROUTING_TAG
from casewright.files.formats.documents import json_line
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text, write_atomic
from casewright.prompts.suites.folder import SuiteFolder
from casewright.prompts.suites.plan import SuiteOptions, plan_suite
from casewright.prompts.tuning.rounds import baseline, try_prompt
from casewright.skills.case_sets import require_queries
from casewright.skills.catalog import CatalogOptions, build_catalog
from casewright.skills.measuring.runtime import RuntimeOptions, plan_runtime, preflight
from casewright.skills.measuring.triggers import TriggerOptions, plan_trigger
from casewright.skills.skill import open_skill
from casewright.tasks.proposals import NEW_SUITE, propose
from casewright.tasks.suites import SUITE_FILE, SuiteStore, Task
from casewright.tasks.trials import TaskOptions, TaskRun

PROMPT_SUITE = "routing"
LIVE_PROMPT = "system/routing.md"
EVERYDAY_WORDS = {
    "tracking": "arrive, shipped, package",
    "returns": "broken, faulty, send back",
    "billing": "refund, bank, receipt",
    "account": "email, profile, log in",
    "cancel": "mistake, my mind, no longer",
}

SESSIONS = {
    "monday": {
        "can you tell the person with the cracked teapot that their money is on its way": "refund-letter",
        "order 7731 never turned up, where did it get to": "parcel-trace",
    },
    "tuesday": {
        "the returned order was late and its parcel is missing, trace it before we refund": "parcel-trace",
        "reply to the boots return, we paid them back this morning": "refund-letter",
        "what do we need to buy in before the weekend": "stock-report",
    },
}

SUITE, REPOSITORY = "shipping", "shop-code"
SHIPPING = "FREE_FROM = 50\n\n\ndef shipping(total):\n    return 0 if total > FREE_FROM else 4\n"
FIXED = SHIPPING.replace(">", ">=")
COMMITS = {
    "Charge for shipping": {
        "shipping.py": SHIPPING,
        "test_small.py": "from shipping import shipping\n\nassert shipping(10) == 4\n",
    },
    "Ship an order of exactly 50 for free": {
        "shipping.py": FIXED,
        "test_limit.py": "from shipping import shipping\n\nassert shipping(50) == 0\n",
    },
    "Raise the limit for free shipping to 60": {"shipping.py": FIXED.replace("50", "60")},
}
HIDDEN_TESTS = {
    "test_files": ["test_limit.py"],
    "fail_to_pass": [["{python}", "-S", "test_limit.py"]],
    "pass_to_pass": [["{python}", "-S", "test_small.py"]],
}


def iterate_routing_prompt(dataset: Dataset, target: str, call_options: CallOptions) -> list[Case]:
    """Returns the train cases."""
    project = dataset.project
    cases = draw_sample(dataset, Filters(tag=[ROUTING_TAG]), Design()).cases(dataset)
    plan = plan_suite(
        project, project.root / "prompts" / PROMPT_SUITE, cases, SuiteOptions(target, prompt=project.root / LIVE_PROMPT)
    )
    plan.create()
    workdir = SuiteFolder(plan.folder, project)
    baseline(workdir, call_options)

    first = read_text(project.root / LIVE_PROMPT)
    wider = with_keywords(first, EVERYDAY_WORDS)
    edits = {
        "Customers do not use our terms. Add the everyday words for each team.": wider,
        "Guessing `product` hides the misses. Answer `unsure` when nothing matches.": wider.replace(
            "answer: product", "answer: unsure"
        ),
        "Shared keywords collide. Use only the most telling word of each train message.": _memorised(
            plan.train, first.partition("\n")[0]
        ),
    }
    for hypothesis, text in edits.items():
        try_prompt(workdir, text, hypothesis, call_options)
    return plan.train


def with_keywords(prompt: str, keywords: dict[str, str]) -> str:
    lines = prompt.split("\n")
    return "\n".join(f"{one}, {more}" if (more := keywords.get(one[2:].partition(":")[0])) else one for one in lines)


def _memorised(train: list[Case], opening: str) -> str:
    """Single words pass the leak check. It takes the holdout to show that they are no rule."""
    words = {case.id: tokens(text_of(case.input)) for case in train}
    frequency = Counter(word for own in words.values() for word in own)
    keywords = defaultdict(list)
    for case in train:
        keywords[case.class_].append(min(words[case.id], key=lambda word: (frequency[word], -len(word))))
    rules = [f"- {intent}: {', '.join(dict.fromkeys(own))}" for intent, own in keywords.items()]
    return "\n".join([opening, "", *rules, "", "Otherwise answer: product", ""])


def write_history(project: ProjectFolder) -> None:
    """In the shape of Claude Code's transcripts."""
    for name, turns in SESSIONS.items():
        records = []
        for number, (prompt, skill) in enumerate(turns.items()):
            load = {"type": "tool_use", "id": f"call-{number}", "name": "Skill", "input": {"skill": skill}}
            records.append({"type": "user", "cwd": "shop", "message": {"role": "user", "content": prompt}})
            records.append({"type": "assistant", "message": {"role": "assistant", "content": [load]}})
        write_atomic(project.root / "history" / f"{name}.jsonl", b"".join(map(json_line, records)))


def measure_skill(project: ProjectFolder, agent: str, call_options: CallOptions) -> None:
    skill = open_skill(project.root / "skills/refund-letter")
    catalog = build_catalog(skill.folder.parent, CatalogOptions("claude-code"))
    watched = TriggerOptions(agent, name="refund-trigger")
    with plan_trigger(project, catalog, skill, require_queries(skill), watched) as experiment:
        experiment.carry_out(call_options)
    with plan_runtime(project, skill, preflight(skill), RuntimeOptions(agent, trials=2, name="refund")) as experiment:
        experiment.carry_out(call_options)


def make_suite(project: ProjectFolder, agent: str, call_options: CallOptions) -> None:
    store, code = SuiteStore.of(project), project.root / REPOSITORY
    _commit_history(code)
    write_atomic(store.own / SUITE / SUITE_FILE, NEW_SUITE)
    fix = propose(store, code, "HEAD~1", suite=SUITE, session="process", name="free-at-fifty")
    _edit(fix, state="approved", process_grading=HIDDEN_TESTS)
    review = propose(store, code, "HEAD", suite=SUITE, name="review-new-limit")
    _edit(review, criteria="The review says that test_limit.py now fails.")
    arms = TaskOptions(agent, f"{agent}:system/engineer.md", name=SUITE)
    TaskRun.plan(project, store.suite(SUITE), arms).carry_out(call_options)


def _commit_history(folder: Path) -> None:
    """Bare, since git would leave a nested working copy out when the project is committed."""
    repository = pygit2.init_repository(folder, bare=True, initial_head="main")
    tree = repository.TreeBuilder()
    author, parents = pygit2.Signature("Casewright demo", "demo@example.invalid", 1_750_000_000, 0), list[pygit2.Oid]()
    for message, files in COMMITS.items():
        for name, text in files.items():
            tree.insert(name, repository.create_blob(text.encode()), FileMode.BLOB)
        parents = [repository.create_commit("HEAD", author, author, message, tree.write(), parents)]


def _edit(task: Task, **fields: object) -> None:
    document = tomlkit.parse(read_text(task.file))
    document.update(fields)
    write_atomic(task.file, tomlkit.dumps(document))
