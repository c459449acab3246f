"""The example's returns desk, whose tests have faults to find: unguarded rules, a harmful hunk and a wrong key."""

from casewright.calls.options import CallOptions
from casewright.dataset.revisions.proposals import apply_proposal
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.plan import RunOptions, plan_sample
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.files.storage.files import read_text, write_atomic
from casewright.mutation.coverage.job import CoverageJob
from casewright.mutation.variants import Subject

DESK_CLASS = "Desk"
DESK_PROMPT, EDITED_PROMPT = "returns/prompt.md", "returns/edited.md"
DESK_RUNS = {"desk-before": DESK_PROMPT, "desk-after": EDITED_PROMPT}
DRAFTER = "drafter"
EDITS = {
    "Apologise when something": "Be kind when something",
    "with a prepaid label.": "with a prepaid label from the Orders page.",
    "Broken, smashed:": "Broken, smashed, chipped:",
}


def examine_desk(dataset: Dataset, target: str, call_options: CallOptions) -> None:
    project = dataset.project
    apply_proposal(dataset, project.root / "returns/cases.yaml", why="Cover the returns desk", partial=True)
    text = edited = read_text(project.root / DESK_PROMPT)
    for old, new in EDITS.items():
        edited = edited.replace(old, new)
    write_atomic(project.root / EDITED_PROMPT, edited)
    sample = draw_sample(dataset, Filters(class_=[DESK_CLASS]), Design())
    plans = [
        plan_sample(dataset, sample, RunOptions(target, project.root / prompt, judge=DRAFTER, name=name))
        for name, prompt in DESK_RUNS.items()
    ]
    execute([RunJob(plan.start()) for plan in plans], call_options)
    flags = {"target": target, "judge": DRAFTER, "class_": [DESK_CLASS]}
    CoverageJob(Subject.of_plan(plans[0]), DESK_PROMPT, text, flags=flags).carry_out(call_options)
