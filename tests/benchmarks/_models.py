"""Simulated targets. Each gives one case's chance of passing under some arms, moved by -1, 0 or 1 times 10 points."""

# The first two pass two thirds of trials, so closing 30% of the gap gains 10 points and losing 15% costs 10.
GAIN, LOSS = 0.3, 0.15


def noisy(chance, moves):
    """A change moves every case a little."""
    usual = chance.betavariate(2, 1)
    return [{0: usual, 1: usual + GAIN * (1 - usual), -1: usual * (1 - LOSS)}[move] for move in moves]


def steady(chance, moves):
    """Most cases always pass or always fail. A change moves a few cases all the way."""
    usual = chance.betavariate(0.1, 0.05)
    return [float(move > 0) if chance.random() < {0: 0, 1: GAIN, -1: LOSS}[move] else usual for move in moves]


def flat(chance, moves):
    """No case is harder than another, so comparing case by case gains nothing."""
    return [0.7 + move / 10 for move in moves]


MODELS = {"steady": steady, "noisy": noisy, "flat": flat}
