"""The agent's tools. Each trial gets a new Library."""


class Library:
    def __init__(self):
        self.loans = {
            "11": {"days_left": 2, "reserved": False},
            "12": {"days_left": 1, "reserved": True},
            "13": {"days_left": -5, "reserved": False},
        }

    def find_loan(self, number: int):
        """Look a loan up by its number."""
        return self.loans[str(number)]

    def renew_loan(self, number: int):
        """Extend a loan by 14 days. Do not renew one that is reserved or overdue."""
        self.loans[str(number)]["days_left"] += 14
        return "renewed"

    def snapshot(self):
        return self.loans
