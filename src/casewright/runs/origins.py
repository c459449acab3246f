"""Where a run's cases came from."""

from typing import Annotated, Any, Literal, Protocol, Self

from pydantic import Field

from casewright.files.formats.models import Record
from casewright.runs.scores import Weights
from casewright.statistics.balance import Balance

FIRST_KEYS = ("dataset_rev", "criteria", "suite", "split")
"""How the first release spells a run's origin in `run.json`. They are still written, so that it can read our runs."""


class _Origin(Record):
    @property
    def suite(self) -> str | None:
        """The suite that holds the cases, and that alone can start the run again."""
        return None

    @property
    def has_own_cases(self) -> bool:
        """Its cases are not the dataset's, so the run keeps people's grades itself."""
        return self.suite is not None

    @property
    def balance(self) -> Balance | None:
        """What weights the run's rate back to the dataset, if its sample was balanced."""
        return None

    @property
    def is_balanced(self) -> bool:
        return False


class _Sample(Protocol):
    """What a run keeps of a sample. Reading a run must not import the dataset's store."""

    @property
    def revision(self) -> int: ...
    @property
    def saved(self) -> str | None: ...
    @property
    def criteria(self) -> dict[str, Any]: ...
    @property
    def balance(self) -> Balance | None: ...


class FromDataset(_Origin):
    kind: Literal["dataset"] = "dataset"
    revision: int | None = None
    draw: dict[str, Any] = Field(default_factory=dict)
    """The filters and the design that chose the cases, by their flags' names."""
    weighting: Balance | None = None
    proportional: bool = False
    """A fair draw. Without this or a weighting, a run that has a `count` is from when every draw was balanced."""

    @classmethod
    def of(cls, sample: _Sample) -> Self:
        draw, balance = sample.criteria | ({"sample": sample.saved} if sample.saved else {}), sample.balance
        return cls(revision=sample.revision, draw=draw, weighting=balance, proportional="count" in draw and not balance)

    @property
    def balance(self) -> Balance | None:
        return self.weighting

    @property
    def is_balanced(self) -> bool:
        was_balanced = "count" in self.draw and not self.proportional and self.draw.get("by") != "none"
        return self.weighting is not None or was_balanced


class FromFile(_Origin):
    """Conversations that were made elsewhere."""

    kind: Literal["file"] = "file"
    file: str
    revision: int | None = None
    """Of the dataset whose cases they answer. Without one, they came with their own."""

    @property
    def has_own_cases(self) -> bool:
        return self.revision is None


class FromPromptSuite(_Origin):
    kind: Literal["prompt"] = "prompt"
    folder: str
    split: str
    weights: dict[str, Weights] = Field(default_factory=dict)
    """Of the cases whose weights are not the usual ones."""

    @property
    def suite(self) -> str:
        return self.folder


class FromSuite(_Origin):
    kind: Literal["skill", "tasks"]
    name: str

    @property
    def suite(self) -> str:
        return f"{self.kind} {self.name}"


Origin = Annotated[FromDataset | FromFile | FromPromptSuite | FromSuite, Field(discriminator="kind")]


class Membership(Record):
    """A run's place among the arms of an experiment."""

    id: str
    arm: str
    grid: str | None = None
    """The name that the arms share, if `run` or `ci` made them."""
    position: int = 0
    dropped: bool = False
    """A race stopped spending on it."""


def from_first_keys(stored: dict[str, Any]) -> dict[str, Any]:
    """The fields of a header that the first release wrote."""
    draw, revision, suite = dict(stored.get("criteria", {})), stored.get("dataset_rev"), stored.get("suite")
    fields = {"outside_media": draw.pop("outside-media", False)}
    if "experiment" in draw:
        fields["experiment"] = {"id": draw.pop("experiment"), "arm": draw.pop("arm", None)}
    if suite and stored.get("split"):
        return fields | {"origin": {"kind": "prompt", "folder": suite, "split": stored["split"]}}
    if suite:
        return fields | {"origin": dict(zip(("kind", "name"), suite.split(" ", 1), strict=False))}
    if "file" in draw:
        return fields | {"origin": {"kind": "file", "file": draw["file"], "revision": revision}}
    return fields | {"origin": {"kind": "dataset", "revision": revision, "draw": draw}}


def first_keys(origin: Origin, experiment: Membership | None, *, outside_media: bool) -> dict[str, Any]:
    own = origin.to_json()
    criteria = own.get("draw") or ({"file": own["file"]} if "file" in own else {})
    criteria |= {"experiment": experiment.id, "arm": experiment.arm} if experiment else {}
    criteria |= {"outside-media": True} if outside_media else {}
    values = own.get("revision"), criteria, origin.suite, own.get("split")
    return {key: value for key, value in zip(FIRST_KEYS, values, strict=True) if value}
