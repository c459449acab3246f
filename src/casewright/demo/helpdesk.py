"""The example's support agent: a stand-in with real tools, which talks to scripted and simulated users."""

from casewright.dataset.revisions.proposals import apply_proposal
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.store.dataset import Dataset
from casewright.runs.engine.controls import Controls
from casewright.runs.engine.lanes import Lane
from casewright.runs.engine.scheduler import execute
from casewright.runs.plans.plan import RunOptions, plan_sample

HELPDESK = "helpdesk"
"""Its folder, its target and its run."""
HELPDESK_CLASS = "Helpdesk"
TRIALS = 3


def run_helpdesk(dataset: Dataset, controls: Controls) -> None:
    cases = dataset.project.root / HELPDESK / "cases.yaml"
    apply_proposal(dataset, cases, why="Cover the support agent's tools and conversations", partial=True)
    sample = draw_sample(dataset, Filters(class_=[HELPDESK_CLASS]), Design())
    run = plan_sample(dataset, sample, RunOptions(target=HELPDESK, trials=TRIALS, name=HELPDESK)).start()
    execute([Lane(run)], controls)
