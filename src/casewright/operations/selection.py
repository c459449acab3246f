"""The flags that choose cases, shared by every operation that takes a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from casewright.base.errors import MissingValueError, UsageError
from casewright.base.flags import Flag
from casewright.dataset.samples.draw import ORDERS, STRATA, Design, parse_names, parse_weights
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import Sample, draw_sample
from casewright.dataset.samples.saved import saved_ids
from casewright.operations.context import Context

SampleName = Annotated[str | None, Flag("Also the cases of this saved sample.", "NAME", offers="samples")]


@dataclass(frozen=True)
class SamplingFlags:
    """Drawing

    For a run or a suite, -n alone draws at random, in proportion, and --by or --weight balances the draw.
    For example: -n 50 --by class,complexity
    """

    count: Annotated[int | None, Flag("How many cases. [default: all]", names="-n --count", least=0)] = None
    seed: Annotated[int, Flag("Breaks ties.", least=0)] = 1
    by: Annotated[str | None, Flag(f"Strata: none, or any of {', '.join(STRATA)}. [default: class]", "FIELDS")] = None
    weight: Annotated[Sequence[str], Flag("Give a stratum more or fewer turns.", "STRATUM=W")] = ()
    order: Annotated[
        str | None, Flag(f"Within a stratum: {', '.join(ORDERS)}. [default: rubric,complexity]", "KEYS")
    ] = None
    stable: Annotated[bool, Flag("Keep the order of ties when cases are added.")] = False

    def design(self) -> Design:
        by = Design.by if self.by is None else parse_names(self.by)
        order = Design.order if self.order is None else parse_names(self.order)
        return Design(self.count, self.seed, by, parse_weights(self.weight), order, self.stable)

    def design_for_a_rate(self) -> Design:
        """Unless it is asked to balance them, it draws so that the sample's pass rate estimates the dataset's."""
        design = self.design()
        if self.count is None or self.by is not None or self.weight:
            return design
        return replace(design, proportional=True, order=() if self.order is None else design.order)


def named(here: Context, ids: Sequence[str], sample: str | None) -> list[str]:
    """For an operation that acts only on cases that were asked for by name."""
    if not (found := [*ids, *(saved_ids(here.project, sample) if sample else ())]):
        cause = f"the sample {sample} has no case" if sample else "ID is missing"
        kind = UsageError if sample else MissingValueError
        raise kind(cause, remedy=f"Name a case, or give {'another sample' if sample else '--sample NAME'}.")
    return list(dict.fromkeys(found)) if sample else found


def selected(here: Context, filters: Filters, drawing: SamplingFlags) -> Sample:
    """Cases to measure, from the dataset or a saved sample. The caller passes on the sample's `warnings`."""
    return draw_sample(here.dataset, filters, drawing.design_for_a_rate())
