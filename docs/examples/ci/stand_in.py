"""A stand-in for a language model. It finds an amount in one of the currencies that its prompt mentions."""

import re

SIGNS = {"dollars": "$", "euros": "€", "pounds": "£"}


def extract(prompt, input):
    known = [sign for currency, sign in SIGNS.items() if currency in prompt]
    amounts = [amount for sign, amount in re.findall(r"(\D)(\d+(?:\.\d+)?)", input) if sign in known]
    return amounts[-1] if amounts else "none"
