"""The project's named judges."""

from collections.abc import Sequence
from typing import Annotated

from casewright.base.errors import CasewrightError, UsageError, explain
from casewright.base.flags import Flag
from casewright.files.project import checked_name
from casewright.files.storage.files import write_atomic
from casewright.grading.identity import load_judge
from casewright.grading.judge import STANDARD
from casewright.operations.answers import Answer, Table
from casewright.operations.arguments import TargetName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.settings import set_judge


@operation("judge add")
def add(
    here: Context,
    name: str,
    *,
    target: TargetName | None = None,
    member: Annotated[Sequence[str], Flag("Make it a panel, with this judge or target.", "NAME", offers="judges")] = (),
) -> Answer[None]:
    """Name a judge, with a file of instructions to edit, or a panel of judges that vote."""
    if checked_name(name, "judge") in here.settings.judges:
        raise UsageError(f"there already is a judge {name!r}", remedy="Choose another name.")
    if member:
        for panel in (one for one in member if len(load_judge(here.project, one).voters) > 1):
            raise UsageError(f"{panel} is itself a panel", remedy="Name its judges instead.")
        set_judge(here.project, name, panel=list(member), **({"target": target} if target else {}))
        return Answer(None, {"judge": name, "panel": list(member)}, [f"Added the panel {name}."])
    own = {"target": here.settings.target_name(target), "instructions": (file := f"judges/{name}.md")}
    set_judge(here.project, name, **own)
    if not (here.project.root / file).exists():
        write_atomic(here.project.root / file, f"{STANDARD}\n")
    return Answer(None, {"judge": name, **own}, [f"Added the judge {name}. Write how it should decide in {file}."])


@operation("judge ls")
def list_judges(here: Context) -> Answer[None]:
    """List the named judges, with their fingerprints."""
    data, rows = [], []
    for name, own in here.settings.judges.items():
        try:
            judge = load_judge(here.project, name)
            fingerprint, examples = judge.arm.fingerprint, sum(len(one.guidance.examples) for one in judge.voters)
        except (CasewrightError, OSError) as error:
            here.warn(f"The judge {name} cannot be used. {explain(error)}")
            fingerprint, examples = None, 0
        data.append({"judge": name, **own.to_json(), "fingerprint": fingerprint})
        rows.append([name, own.target or ", ".join(own.panel), own.instructions or "", examples, fingerprint or "?"])
    table = Table(["judge", "asks", "instructions", "examples", "fingerprint"], rows)
    return Answer(None, data, [table if rows else "No judge is named. `casewright judge add NAME` adds one."])
