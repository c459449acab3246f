"""The example's support agent: a stand-in with real tools, its cases, and a log of its conversations."""

from casewright.calls.options import CallOptions
from casewright.conversations.masks import Mask
from casewright.dataset.revisions.proposals import apply_proposal
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.plan import RunOptions, plan_sample
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.files.project import ProjectFolder
from casewright.traces.intake.files import records_in
from casewright.traces.intake.formats import TraceReader
from casewright.traces.intake.formats.logs import LogFields
from casewright.traces.intake.importer import TraceImporter

HELPDESK = "helpdesk"
"""Its folder, its target and its run."""
HELPDESK_CLASS = "Helpdesk"
TRIALS = 3
BATCH = "production"


def run_helpdesk(dataset: Dataset, call_options: CallOptions) -> None:
    cases = dataset.project.root / HELPDESK / "cases.yaml"
    apply_proposal(dataset, cases, why="Cover the support agent's tools and conversations", partial=True)
    sample = draw_sample(dataset, Filters(class_=[HELPDESK_CLASS]), Design())
    run = plan_sample(dataset, sample, RunOptions(target=HELPDESK, trials=TRIALS, name=HELPDESK)).start()
    execute([RunJob(run)], call_options)


def import_log(project: ProjectFolder) -> None:
    file = f"{HELPDESK}/log.jsonl"
    with TraceImporter(project, BATCH, Mask(project, {}, personal=True)) as importer:
        records = records_in(project.root / file, file, importer.skips)
        TraceReader(importer, LogFields()).read_file(file, records, lambda: None)
        importer.save(file)
        importer.store()
