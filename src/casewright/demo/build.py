"""Creating the example project, by the same operations that a person would use."""

import shutil
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from casewright.base.errors import UsageError
from casewright.base.progress import Progress, unwatched
from casewright.calls.options import CallOptions
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample, save_sample
from casewright.dataset.store.dataset import Dataset
from casewright.demo.cases import ROUTING_TAG, edit_specification, make_history
from casewright.demo.experiments import iterate_routing_prompt, make_suite, measure_skill, write_history
from casewright.demo.helpdesk import HELPDESK_CLASS, run_helpdesk
from casewright.demo.returns import DESK_CLASS, examine_desk
from casewright.demo.router import SKIMMER, run_router
from casewright.demo.traffic import make_traffic
from casewright.engine.plans.plan import RunOptions, plan_sample
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import new_folder, write_atomic
from casewright.programs.processes import PYTHON
from casewright.review.grades import record_verdicts
from casewright.settings import add_target

DEMO_RUN = "first-look"
DEMO_SAMPLE = "smoke"
DEMO_TARGET = "assistant"
DEMO_AGENT = "agent"
SUPPORT_PROMPT = "system/support.md"
FILES = Path(__file__).with_name("files")
FINISHED = ".casewright-demo"


def create_demo(folder: Path, progress: Progress = unwatched) -> ProjectFolder:
    """Fill a new or empty folder. One that already holds a finished demo is returned as it is."""
    root = folder.resolve()
    if (root / FINISHED).is_file():
        return ProjectFolder(root)
    existed = root.exists()
    if existed and (not root.is_dir() or any(root.iterdir())):
        cause = "is not empty" if root.is_dir() else "is not a folder"
        raise UsageError(cause, place=folder, remedy="Name a new or empty folder for the demo.")
    # It is built elsewhere, so that a kill leaves no half of it. An existing folder is filled, not replaced:
    # it may be somebody's working directory.
    with TemporaryDirectory(prefix="casewright-") as scratch:
        _build(
            ProjectFolder(Path(scratch).resolve()),
            CallOptions(progress=lambda _, done, total: progress(done, total or 0)),
        )
        with nullcontext(root) if existed else new_folder(root) as place:
            for path in list(Path(scratch).iterdir()):
                shutil.move(path, place)
            write_atomic(place / FINISHED, "`casewright demo` made this folder, and will open it again as it is.\n")
    return ProjectFolder(root)


def _build(project: ProjectFolder, call_options: CallOptions) -> None:
    _copy_files(project.root)
    call_options.progress("", 0, 1)  # The first run is some way off.
    assistant = {"kind": "python", "function": "assistant:reply", "files": [SUPPORT_PROMPT], "deterministic": True}
    add_target(project, DEMO_TARGET, assistant)
    dataset = Dataset(project)
    make_history(dataset)
    examine_desk(dataset, DEMO_TARGET, call_options)
    train = iterate_routing_prompt(dataset, DEMO_TARGET, call_options)
    add_target(project, SKIMMER, {"kind": "python", "function": "assistant:skim", "deterministic": True})
    run_router(dataset, train, DEMO_TARGET, call_options)
    agent = {"kind": "command", "command": [PYTHON, "-S", "agent.py"], "output": "claude-stream"}
    # Our own script, and not confined, so that the demo is the same on every machine.
    add_target(project, DEMO_AGENT, agent | {"sandbox": False})
    write_history(project)
    measure_skill(project, DEMO_AGENT, call_options)
    make_suite(project, DEMO_AGENT, call_options)
    make_traffic(project, call_options)
    run_helpdesk(dataset, call_options)
    _run_support_cases(dataset, call_options)
    edit_specification(project)


def _copy_files(root: Path) -> None:
    """Contents only, so that the copies can be edited even where the package is installed read-only."""
    for path in FILES.rglob("*"):
        name = path.relative_to(FILES)
        if path.is_file() and "__pycache__" not in name.parts:
            write_atomic(root / name, path.read_bytes())


def _run_support_cases(dataset: Dataset, call_options: CallOptions) -> None:
    project = dataset.project
    classes = {one.class_ or "" for one in dataset.entries() if ROUTING_TAG not in one.tags}
    support = Filters(class_=sorted(classes - {HELPDESK_CLASS, DESK_CLASS}))
    save_sample(project, DEMO_SAMPLE, draw_sample(dataset, support, Design(count=16)))
    options = RunOptions(target=DEMO_TARGET, prompt=project.root / SUPPORT_PROMPT, name=DEMO_RUN)
    run = plan_sample(dataset, draw_sample(dataset, support, Design()), options).start()
    record_verdicts(execute([RunJob(run)], call_options)[0])
