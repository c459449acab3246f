"""The example's support agent: a stand-in with real tools, and its cases."""

from casewright.calls.options import CallOptions
from casewright.dataset.revisions.proposals import apply_proposal
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.plan import RunOptions, plan_sample
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob

HELPDESK = "helpdesk"
"""Its folder, its target and its run."""
HELPDESK_CLASS = "Helpdesk"
TRIALS = 3


def run_helpdesk(dataset: Dataset, call_options: CallOptions) -> None:
    cases = dataset.project.root / HELPDESK / "cases.yaml"
    apply_proposal(dataset, cases, why="Cover the support agent's tools and conversations", partial=True)
    sample = draw_sample(dataset, Filters(class_=[HELPDESK_CLASS]), Design())
    run = plan_sample(dataset, sample, RunOptions(target=HELPDESK, trials=TRIALS, name=HELPDESK)).start()
    execute([RunJob(run)], call_options)
