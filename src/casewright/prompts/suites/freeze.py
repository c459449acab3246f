"""What a baseline fixes: the cases, their checks, the judge, the target and its files. Thresholds are free."""

from collections.abc import Iterator

from casewright.base.errors import UsageError
from casewright.dataset.store.dataset import Dataset
from casewright.files.formats.documents import digest, pretty
from casewright.files.formats.models import Record, read_versioned
from casewright.files.storage.files import write_atomic
from casewright.prompts.suites.folder import SuiteFolder
from casewright.runs.arms import Arm, differences

FORMAT_VERSION = 1
FILE = "freeze.json"
MAX_NAMED = 5


def _some(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED:,} more" if names[MAX_NAMED:] else "")


class Freeze(Record):
    version: int
    cases: dict[str, str]
    """For each case, the hash of its question, its split and its weights."""
    target: Arm
    judge: Arm | None = None
    user: Arm | None = None

    @classmethod
    def of(cls, workdir: SuiteFolder) -> "Freeze":
        cases = {}
        for own, case in workdir.cases.values():
            checks, judged, weight = map(float, workdir.suite.weights_of(own))
            sent = ["replaces_system"] * workdir.suite.replaces_system
            cases[own.name] = digest([case.fingerprint, own.split, own.must_pass, weight, [checks, judged], *sent])
        return cls(version=FORMAT_VERSION, cases=cases, target=workdir.arm(), judge=workdir.judge, user=workdir.user)

    @property
    def fingerprint(self) -> str:
        user = [self.user.fingerprint] if self.user else []
        return digest([self.cases, self.target.fingerprint, self.judge and self.judge.fingerprint, *user])

    def save(self, workdir: SuiteFolder) -> None:
        write_atomic(workdir.folder / FILE, pretty(self.to_json()))

    def changes_to(self, now: "Freeze") -> Iterator[str]:
        groups = {
            "cases added": [name for name in now.cases if name not in self.cases],
            "cases removed": [name for name in self.cases if name not in now.cases],
            "cases whose question, checks, judge, split or weights changed": [
                name for name, hashed in now.cases.items() if self.cases.get(name, hashed) != hashed
            ],
        }
        for title, names in groups.items():
            if names:
                yield f"{title}: {_some(names)}"
        yield from (f"the target: {change}" for change in differences(self.target, now.target))
        nobody = Arm(target="")
        for part, old, new in (("judge", self.judge, now.judge), ("simulated user", self.user, now.user)):
            yield from (f"the {part}: {change}" for change in differences(old or nobody, new or nobody))


def changes_since_baseline(workdir: SuiteFolder, now: Freeze) -> list[str]:
    era = workdir.registry.era
    frozen = next((row.freeze for row in era if row.freeze), None)
    if frozen is None:  # Prompt Rail made this baseline, and its hash is all that it recorded.
        same = not era or era[-1].suite_hash == workdir.suite_hash
        return [] if same else ["suite.yaml is not the one that Prompt Rail measured"]
    if frozen == now.fingerprint:
        return []
    path = workdir.folder / FILE
    changes = list(read_versioned(path, Freeze, FORMAT_VERSION).changes_to(now)) if path.exists() else []
    return changes or ["the cases, the judge or the target"]


def require_frozen(workdir: SuiteFolder) -> None:
    if changes := changes_since_baseline(workdir, Freeze.of(workdir)):
        cause = "\n  ".join(["has changed since its baseline, so scores would not be comparable", *changes])
        remedy = f"Undo that, or measure the best prompt afresh with `casewright prompt baseline {workdir.label}`."
        raise UsageError(cause, place=workdir.folder, remedy=remedy)


def cautions(workdir: SuiteFolder) -> Iterator[str]:
    """Damage to the registry, test cases that have been seen, and cases that have since changed in the dataset."""
    yield from workdir.registry.warnings
    if workdir.seen:
        yield workdir.seen_note
    dataset = Dataset(workdir.project)
    copies = ((own, dataset.find(own.name)) for own in workdir.suite.cases if own.origin)
    if moved := [own.name for own, now in copies if not now or (now.fingerprint, now.status) != (own.origin, "active")]:
        which = f"{len(moved)} of its cases ({_some(moved)}) have been revised or retired"
        yield f"The dataset has moved under this suite: {which}. It keeps them as they were."
