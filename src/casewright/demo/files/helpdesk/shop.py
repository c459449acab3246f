"""The support agent's tools. Each trial gets a new shop, so that none sees another's changes."""

from typing import Any

POLICIES = {
    "cancellations": "An order can be cancelled until it has shipped.",
    "damage": "An item that arrives broken is refunded in full, and need not be sent back.",
    "returns": "An unused item can be returned within 30 days.",
}


class Shop:
    def __init__(self) -> None:
        self._orders: dict[int, dict[str, Any]] = {
            7: {"item": "kettle", "status": "open", "total": 40},
            8: {"item": "lamp", "status": "shipped", "total": 65},
            9: {"item": "teapot", "status": "delivered", "total": 24},
        }

    def find_order(self, number: int) -> dict[str, Any]:
        """Look an order up by its number."""
        if number not in self._orders:
            raise LookupError(f"there is no order {number}")
        return dict(self._orders[number])

    def search_policies(self, word: str) -> list[str]:
        """The shop's policies that have this word."""
        return [text for text in POLICIES.values() if word.lower() in text.lower()]

    def cancel_order(self, number: int) -> str:
        """Cancel an order that has not shipped."""
        if (status := self.find_order(number)["status"]) != "open":
            raise ValueError(f"order {number} is already {status}")
        self._orders[number]["status"] = "cancelled"
        return "cancelled"

    def refund_order(self, number: int) -> dict[str, int]:
        """Pay an order's total back."""
        total = self.find_order(number)["total"]
        self._orders[number]["status"] = "refunded"
        return {"refunded": total}

    def snapshot(self) -> dict[str, Any]:
        return {"orders": self._orders}
