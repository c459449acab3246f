"""A short history of the routing prompt. The edits are scripted; each decision is the gate's own."""

from collections import Counter, defaultdict

from casewright.base.inputs import text_of
from casewright.base.progress import Progress
from casewright.base.storage.files import read_text
from casewright.base.text import tokens
from casewright.dataset.case import Case
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.store.dataset import Dataset
from casewright.demo.history import ROUTING_TAG
from casewright.prompts.plan import SuiteOptions, plan_suite
from casewright.prompts.rounds import baseline, try_prompt
from casewright.prompts.workdir import Workdir
from casewright.runs.engine.controls import Controls

SUITE = "routing"
LIVE_PROMPT = "system/routing.md"
EVERYDAY_WORDS = {
    "tracking": "arrive, shipped, package",
    "returns": "broken, faulty, send back",
    "billing": "refund, bank, receipt",
    "account": "email, profile, log in",
    "cancel": "mistake, my mind, no longer",
}


def iterate_routing_prompt(dataset: Dataset, target: str, progress: Progress) -> None:
    project = dataset.project
    cases = draw_sample(dataset, Filters(tag=[ROUTING_TAG]), Design()).cases(dataset)
    plan = plan_suite(
        project, project.root / "prompts" / SUITE, cases, SuiteOptions(target, prompt=project.root / LIVE_PROMPT)
    )
    plan.create()
    workdir, controls = Workdir(plan.folder, project), Controls(progress=lambda _, done, total: progress(done, total))
    baseline(workdir, controls)

    lines = read_text(project.root / LIVE_PROMPT).split("\n")
    wider = "\n".join(
        f"{line}, {more}" if (more := EVERYDAY_WORDS.get(line[2:].partition(":")[0])) else line for line in lines
    )
    edits = {
        "Customers do not use our terms. Add the everyday words for each team.": wider,
        "Guessing `product` hides the misses. Answer `unsure` when nothing matches.": wider.replace(
            "answer: product", "answer: unsure"
        ),
        "Shared keywords collide. Use only the most telling word of each train message.": _memorised(
            plan.train, lines[0]
        ),
    }
    for hypothesis, text in edits.items():
        try_prompt(workdir, text, hypothesis, controls)


def _memorised(train: list[Case], opening: str) -> str:
    """Single words pass the leak check. It takes the holdout to show that they are no rule."""
    words = {case.id: tokens(text_of(case.input)) for case in train}
    frequency = Counter(word for own in words.values() for word in own)
    keywords = defaultdict(list)
    for case in train:
        keywords[case.class_].append(min(words[case.id], key=lambda word: (frequency[word], -len(word))))
    rules = [f"- {intent}: {', '.join(dict.fromkeys(own))}" for intent, own in keywords.items()]
    return "\n".join([opening, "", *rules, "", "Otherwise answer: product", ""])
