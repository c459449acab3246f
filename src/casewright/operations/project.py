"""The project as a whole: starting one, checking it, and the schemas of the files that people write in it."""

from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated

from pydantic import TypeAdapter

from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.doctor.checkup import Checkup, check_up
from casewright.doctor.problems import KEPT
from casewright.files.formats.documents import pretty
from casewright.files.project import ProjectFolder
from casewright.operations.answers import Answer, Line, Passage, Status, some, strong
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.sandbox.systems import obstacle
from casewright.settings import create_settings
from casewright.skills.own import install_own_skill

if TYPE_CHECKING:
    from casewright.promptfoo.importer import Imported

DEMO_FOLDER = "casewright-demo"
MAX_PROBLEMS_LISTED = 50
NEXT_STEP = "Next: `casewright dataset import FILE --why TEXT`, and `casewright targets add`."
NO_SANDBOX = "The sandbox cannot start ({}), so agents and checks that are programs need a wrapper."
SCHEMAS = {
    "settings": "casewright.settings:Settings",
    "proposal": "casewright.dataset.revisions.proposals:Proposal",
    "prompt-suite": "casewright.prompts.suites.suite:PromptSuite",
    "task-suite": "casewright.tasks.suites:SuiteManifest",
    "task": "casewright.tasks.suites:TaskManifest",
}


@operation("demo")
def demo(here: Context, folder: Annotated[Path | None, Flag(metavar="DIR")] = None) -> Answer[ProjectFolder]:
    """Create the example project, by default in ./casewright-demo. Needs no key and no network."""
    from casewright.demo.build import DEMO_RUN, create_demo  # It needs every package, and the others here do not.

    project = create_demo(folder or here.path(DEMO_FOLDER), here.steps("Creating the demo"))
    return Answer(project, {"dir": str(project.root), "run": DEMO_RUN}, [f"The demo is in {project.root}."])


@operation("init")
def init(
    here: Context,
    *,
    agent: Annotated[bool, Flag("Also install a skill that teaches Claude Code and Codex these commands.")] = False,
    from_: Annotated[Path | None, Flag("Import this promptfoo configuration, for `run` to run.", "FILE")] = None,
) -> Answer[None]:
    """Write casewright.toml in this folder. What a file that is already there says is kept."""
    project = ProjectFolder(here.directory.resolve())
    was_absent, imported = not project.settings_file.exists(), _import(project, from_) if from_ else None
    created, skills = create_settings(project) or was_absent, install_own_skill(project) if agent else {}
    text: list[Passage] = [
        f"Wrote {project.relative(path)}." if is_new else f"{project.relative(path)} is already there."
        for path, is_new in ({project.settings_file: created} | skills).items()
    ]
    text += _describe_import(imported) if imported else [NEXT_STEP] * created
    installed = [{"file": str(path), "created": is_new} for path, is_new in skills.items()]
    data = {"file": str(project.settings_file), "created": created, "skills": installed}
    if not imported:
        return Answer(None, data, text)
    return Answer(None, data | imported.to_json(), text, Status.NO if imported.not_imported else Status.DONE)


def _import(project: ProjectFolder, path: Path) -> "Imported":
    from casewright.dataset.store.dataset import Dataset
    from casewright.promptfoo.importer import Importer  # A plain `init` needs neither.

    return Importer(Dataset(project), path).run()


def _describe_import(found: "Imported") -> Iterator[Passage]:
    sizes = counted(len(found.cases), "case"), counted(len(found.prompts), "prompt")
    yield strong(f"The eval {found.eval} has {', '.join(sizes)} and {counted(len(found.targets), 'target')}.")
    yield from (Line(f"✗ Not imported: {one}", "bad") for one in found.not_imported)
    held: dict[str, list[str]] = {}
    for case_id, reasons in found.held_back.items():
        held.setdefault("; ".join(reasons), []).append(case_id)
    for why, ids in list(held.items())[:MAX_PROBLEMS_LISTED]:
        yield Line(f"! Held back: {some(ids)}: {why}", "caution")
    if rest := len(list(held)[MAX_PROBLEMS_LISTED:]):
        yield f"And {rest:,} more, which --json lists."
    yield from (Line(f"! {note}", "caution") for note in found.notes)
    if found.cases and found.prompts and found.targets:
        yield f"Next: `casewright run{'' if found.is_default else ' ' + found.eval}`."


@operation("doctor")
def doctor(
    here: Context,
    *,
    repair: Annotated[bool, Flag(f"Adopt or mend what it finds. What is replaced is kept in {KEPT}/.")] = False,
) -> Answer[Checkup]:
    """Verify every stored file, the targets and the sandbox. Runs no program. Exits with 1 while a problem remains."""
    found = check_up(here.project, repair=repair)
    sandbox = NO_SANDBOX.format(cause) if (cause := obstacle()) else "This system has a sandbox."
    text = [sandbox, *_describe_checkup(found, here.project, repair)]
    return Answer(found, found.to_json(), text, Status.NO if found.problems else Status.DONE)


def _describe_checkup(found: Checkup, project: ProjectFolder, repair: bool) -> Iterator[Passage]:
    root = f"{project.root}/"
    for one in found.repaired[:MAX_PROBLEMS_LISTED]:
        yield from (Line(f"✓ mended {one.place.removeprefix(root)}: {one.cause}", "good"), f"    Done: {one.remedy}")
    for one in found.problems[:MAX_PROBLEMS_LISTED]:
        yield from (Line(f"✗ {one.place.removeprefix(root)}: {one.cause}", "bad"), f"    {one.remedy}")
    if rest := len(found.repaired[MAX_PROBLEMS_LISTED:]) + len(found.problems[MAX_PROBLEMS_LISTED:]):
        yield f"And {rest:,} more, which --json lists."
    mendable = 0 if repair else sum(one.mend is not None for one in found.problems)
    offer = f"; --repair mends {mendable:,}, and then looks further" if mendable else ""
    yield strong(f"{counted(len(found.problems), 'problem')}{offer}." if found.problems else "No problem found.")


@operation("schema")
def schema(here: Context, name: Annotated[str, Flag(choices=tuple(SCHEMAS))]) -> Answer[None]:
    """Print the JSON Schema of casewright.toml, a proposal, suite.yaml, suite.toml or task.toml."""
    found = TypeAdapter(resolve_name(SCHEMAS[name])).json_schema()
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", **found}
    return Answer(None, document, [pretty(document, indent=2)])
