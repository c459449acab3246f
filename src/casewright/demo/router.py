"""Ten runs of a router, for `runs history`. The edits are made up, and each result is computed."""

import re
from dataclasses import replace

from casewright.calls.options import CallOptions
from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.demo.experiments import EVERYDAY_WORDS, LIVE_PROMPT, with_keywords
from casewright.engine.plans.plan import RunOptions, plan_cases
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.files.storage.files import read_text, write_atomic
from casewright.runs.origins import FromDataset

ROUTER_PROMPT, SKIMMER = "system/router.md", "skimmer"
MORE_WORDS = {
    "tracking": "delivered",
    "returns": "collect, wrong colour, photo, swap, chipped, drop off, arrived broken",
    "billing": "statement, charged me, PayPal, voucher",
    "account": "unsubscribe, data, signed out, reset, wishlist, locked",
    "cancel": "scrap, withdraw, undo, after all, stop, cancel it, cancel it and",
}


def run_router(dataset: Dataset, train: list[Case], target: str, call_options: CallOptions) -> None:
    """Only on the routing suite's train cases, so that its holdout stays unseen."""
    project, first = dataset.project, read_text(dataset.project.root / LIVE_PROMPT)
    polite = first.replace("Route the", "Please route the")
    wider = with_keywords(polite, EVERYDAY_WORDS)
    keywords = re.findall(r"(?<=[:,] )\w[\w ]+", wider.partition("\n")[2])
    plain = [case for case in train if any(word in case.asked.lower() for word in keywords)]
    tidied = re.sub(r"- billing: .*\n", "", wider)
    fuller = with_keywords(wider, MORE_WORDS)
    story = [
        ("The first prompt", first, target, plain),
        ("Ask politely", polite, target, plain),
        ("Add the words that customers use", wider, target, plain),
        ("Try a target that reads less", wider, SKIMMER, plain),
        ("Go back to the first target", wider, target, plain),
        ("Add the messages that have no keyword", wider, target, train),
        ("Shorten the prompt", tidied, target, train),
        ("Put billing back", wider, target, train),
        ("Add keywords for what it missed", fuller, target, train),
        ("Drop two rare keywords", fuller.replace(", PayPal, voucher", ""), target, train),
    ]
    origin, call_options = FromDataset(revision=dataset.manifest().revision), replace(call_options, concurrency=1)
    for number, (note, prompt, name, cases) in enumerate(story, 1):
        write_atomic(path := project.root / ROUTER_PROMPT, prompt)
        options = RunOptions(prompt=path, name=f"router-{number:02}", note=note, label={"work": "router"})
        execute([RunJob(plan_cases(project, cases, name, options, origin, call_options).start())], call_options)
