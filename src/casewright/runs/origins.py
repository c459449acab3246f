"""Where a run's cases came from."""

from typing import Annotated, Any, Literal, Protocol, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from casewright.files.formats.models import Record
from casewright.runs.scores import Weights
from casewright.statistics.balance import Balance


class _Origin(Record):
    kind: str

    @model_serializer(mode="wrap")
    def _with_kind(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """It tells the origins apart, so it is written although it is a default."""
        return {"kind": self.kind, **dump(self)}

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

    def scoring_of(self, case_id: str) -> str | None:
        """What decided a case besides its own lines. Two runs that differ in it saw different questions."""
        return None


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
    balanced: bool = False
    """Its sample was not drawn in proportion to the dataset. Such a run may still lack a `weighting`."""

    @classmethod
    def of(cls, sample: _Sample) -> Self:
        draw, balance = sample.criteria | ({"sample": sample.saved} if sample.saved else {}), sample.balance
        return cls(revision=sample.revision, draw=draw, weighting=balance, balanced=balance is not None)

    @property
    def balance(self) -> Balance | None:
        return self.weighting

    @property
    def is_balanced(self) -> bool:
        return self.balanced


class FromProgram(FromDataset):
    """A program gave the cases, or added its own checks to the dataset's."""

    kind: Literal["program"] = "program"  # type: ignore[assignment]

    @property
    def has_own_cases(self) -> bool:
        return True


class FromFile(_Origin):
    """Conversations that were made elsewhere."""

    kind: Literal["file"] = "file"
    file: str
    revision: int | None = None
    """Of the dataset whose cases they answer. Without one, they came with their own."""
    log: str | None = None
    """The hash of another tool's results, so that they are imported once."""
    scoring: dict[str, str] = Field(default_factory=dict)
    """For each case, the hash of what that tool scored it by."""

    def scoring_of(self, case_id: str) -> str | None:
        return self.scoring.get(case_id)

    @property
    def has_own_cases(self) -> bool:
        return self.revision is None


class FromPromptSuite(_Origin):
    kind: Literal["prompt"] = "prompt"
    folder: str
    split: str
    weights: dict[str, Weights] | None = None
    """Of the cases whose weights are not the usual ones. None where the run did not record them."""

    @property
    def suite(self) -> str:
        return self.folder


class FromSuite(_Origin):
    kind: Literal["skill", "tasks"]
    name: str

    @property
    def suite(self) -> str:
        return f"{self.kind} {self.name}"


Origin = Annotated[FromDataset | FromProgram | FromFile | FromPromptSuite | FromSuite, Field(discriminator="kind")]


class Membership(Record):
    """A run's place among the arms of an experiment."""

    id: str
    arm: str
    grid: str | None = None
    """The name that the arms share, if `run` or `ci` made them."""
    position: int = 0
    dropped: bool = False
    """A race stopped spending on it."""
