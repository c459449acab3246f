"""The product's race and its table of arms, on 8 simulated arms."""

import random
from statistics import fmean

from casewright.statistics.ranking import arms_behind, race
from tests.benchmarks._measuring import verdict
from tests.benchmarks._models import MODELS

SEED, REPEATS, ARMS = 2026, 1000, 8
SIZES = ((100, 1), (200, 1), (100, 3), (400, 1))


def full_grid(chance, model, cases, trials, lead):
    """Every outcome of every arm, with the first trial of each case before any second one, as a race makes them."""
    leader = chance.randrange(ARMS)
    chances = [model(chance, [lead * (arm == leader) for arm in range(ARMS)]) for _ in range(cases)]
    return {
        str(arm): [chance.random() < own[arm] for _ in range(trials) for own in chances] for arm in range(ARMS)
    }, str(leader)


def raced(grid):
    """The arms that were dropped, and what each arm had by its end."""
    seen = {}

    def measure(arms, made):
        seen.update(outcomes := {arm: grid[arm][:made] for arm in arms})
        return outcomes

    return list(race(grid, len(grid["0"]), measure)), seen


def behind(grid, cases):
    return arms_behind(
        {arm: {at: fmean(own[at::cases]) for at in range(min(cases, len(own)))} for arm, own in grid.items()}
    )


def simulate_race(model, cases, trials, repeats=REPEATS):
    """How often the winner is the full grid's, the share of its calls, and how often that is the true leader."""
    chance, rows = random.Random(SEED), []
    for _ in range(repeats):
        grid, leader = full_grid(chance, model, cases, trials, lead=1)
        dropped, seen = raced(grid)
        winner, raced_winner = (
            max(arms, key=lambda arm: sum(grid[arm])) for arms in (grid, [arm for arm in grid if arm not in dropped])
        )
        rows.append((winner == raced_winner, sum(map(len, seen.values())) / (ARMS * cases * trials), winner == leader))
    return [fmean(column) for column in zip(*rows, strict=True)]


def simulate_table(model, cases, trials, repeats=REPEATS):
    """How often any of equal arms is called behind, without a race and with one; and the share found of worse arms."""
    chance, rows = random.Random(SEED), []
    for _ in range(repeats):
        (equal, _), (led, leader) = (full_grid(chance, model, cases, trials, lead) for lead in (0, 1))
        found = len(behind(led, cases) - {leader}) / (ARMS - 1)
        rows.append((bool(behind(equal, cases)), bool(behind(raced(equal)[1], cases)), found))
    return [fmean(column) for column in zip(*rows, strict=True)]


def main():
    print("| Model | Cases × trials | Same winner | Calls | Target | The full grid finds the leader |")
    for name, model in MODELS.items():
        for cases, trials in SIZES:
            same, calls, right = simulate_race(model, cases, trials)
            met = verdict(same >= 0.95 and calls <= 0.5)
            print(f"| {name} | {cases} × {trials} | {same:.1%} | {calls:.1%} | {met} | {right:.1%} |", flush=True)
    print("\n| Model | Cases × trials | Any equal arm is behind | After a race | Arms 10 points worse are behind |")
    for name, model in MODELS.items():
        for cases, trials in (SIZES[0], SIZES[-1]):
            shares = " | ".join(f"{share:.1%}" for share in simulate_table(model, cases, trials))
            print(f"| {name} | {cases} × {trials} | {shares} |", flush=True)
