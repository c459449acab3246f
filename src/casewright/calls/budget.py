"""Limits on calls and cost, shared by everything that one command pays for."""

import asyncio
from dataclasses import dataclass, field

from casewright.base.errors import UnfinishedError

SECONDS_BETWEEN_LOOKS = 0.005


class BudgetSpentError(UnfinishedError):
    """No further call may start. Those in flight finish, and are kept."""


@dataclass
class Budget:
    max_calls: int | None = None
    max_cost: float | None = None
    calls: int = 0
    cost: float = 0
    is_spent: bool = False
    """A call has been refused."""
    _in_flight: int = field(default=0, repr=False)
    _dearest: float | None = field(default=None, repr=False)

    async def reserve(self) -> None:
        """Wait until one more call fits. A call's cost is unknown beforehand, so the dearest so far is assumed."""
        while self.max_cost is not None and not self._affords(self._in_flight + 1, self.max_cost):
            if not self._in_flight:
                self.is_spent = True
                raise BudgetSpentError(
                    f"stopped at a cost of {self.cost:.4f}: another call could pass the limit of {self.max_cost:g}"
                )
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
        if self.max_calls is not None and self.calls >= self.max_calls:
            self.is_spent = True
            raise BudgetSpentError(f"stopped at the limit of {self.max_calls:,} calls")
        self.calls += 1
        self._in_flight += 1

    def _affords(self, calls: int, limit: float) -> bool:
        if self._dearest is None:
            return calls == 1 and limit > 0
        return round(self.cost + calls * self._dearest, 10) <= limit

    def settle(self, cost: float | None) -> None:
        self._in_flight -= 1
        if cost is not None:
            self.cost += cost
            self._dearest = max(cost, self._dearest or 0)
