"""Seeded simulation of a case's statistics. Run this file for a table of figures."""

import math
from dataclasses import dataclass

import numpy as np

from xbench.plan.presets import PRESETS
from xbench.results import statistics
from xbench.results.measured import Measured, comparisons_with_best, rate, ratio
from xbench.results.model import Entry, Trial

ROUNDS = PRESETS["standard"].rounds
PARTS = 4
EDGE = 1 + statistics.MARGIN


@dataclass(frozen=True)
class World:
    """Each entry's true rate, and the standard deviation of the logarithm of its rate in a round."""

    truths: tuple
    scatter: float | tuple = 0.1
    # The share of that variance which belongs to a trial's process, and so is the same in all its parts.
    between: float = 0
    has_parts: bool = True


@dataclass
class Figures:
    """Shares of the intervals, but for the two that say `cases`."""

    covered: float = 0
    equivalent: float = 0
    cases_covered: float = 0
    cases_with_false_verdict: float = 0
    # Of the logarithm of the ratio, on average.
    half_width: float = 0


def draw(world, rng):
    entries = len(world.truths)
    common = rng.normal(0, 0.3, (1, ROUNDS, PARTS))
    of_process = rng.normal(0, math.sqrt(world.between), (entries, ROUNDS, 1))
    of_part = rng.normal(0, math.sqrt(PARTS * (1 - world.between)), (entries, ROUNDS, PARTS))
    scatter = np.reshape(world.scatter, (-1, 1, 1))
    logs = np.log(world.truths).reshape(-1, 1, 1) + common + scatter * (of_process + of_part)

    everyone = []
    for index, rounds in enumerate(logs):
        entry = Entry(f"b/p{index}", "b", f"p{index}", "stock", None)
        trials = []
        for number, log_parts in enumerate(rounds.tolist(), 1):
            timing = {"records": 1000, "passes": 1, "seconds": 1000 / math.exp(sum(log_parts) / PARTS)}
            if world.has_parts:
                timing["parts"] = list(map(math.exp, log_parts))
            trials.append(Trial("c", entry.name, "timed", round=number, method="turns", **timing))
        everyone.append(Measured(entry, trials))
    return everyone


def against_the_best(everyone):
    """The best entry's index, and the others' ratios to it by theirs, as in the summary."""
    totals = [math.prod(map(rate, each.trials)) for each in everyone]
    best = totals.index(max(totals))
    comparisons = comparisons_with_best(everyone[best], everyone)
    others = [index for index in range(len(everyone)) if index != best]
    return best, {index: ratio(everyone[index], everyone[best], comparisons) for index in others}


def simulate(world, cases):
    rng = np.random.default_rng(0)
    figures = Figures()
    intervals = cases * (len(world.truths) - 1)
    for _ in range(cases):
        best, ratios = against_the_best(draw(world, rng))
        covered = []
        false = []
        for index, found in ratios.items():
            truth = world.truths[index] / world.truths[best]
            verdict = statistics.verdict(found)
            covered.append(found.low <= truth <= found.high)
            false.append(verdict == "faster" or (verdict == "slower" and truth >= 1))
            figures.equivalent += (verdict == "equivalent") / intervals
            figures.half_width += math.log(found.high / found.value) / intervals
        figures.covered += sum(covered) / intervals
        figures.cases_covered += all(covered) / cases
        figures.cases_with_false_verdict += any(false) / cases
    return figures


ALSO_RANS = (0.7, 0.6, 0.5, 0.4, 0.3)
CONTESTS = {
    "2 identical": ((1, 1), 0.1),
    "8 identical": ((1,) * 8, 0.1),
    "8 identical, unequal scatter": ((1,) * 8, (0.02, 0.05, 0.1, 0.2) * 2),
    "3 leaders, 5 also-rans": ((1, 1, 0.995, *ALSO_RANS), 0.06),
    "2 at the margin": ((EDGE, 1), 0.02),
    "2 identical, 2%": ((1, 1), 0.02),
    "8 identical, 2%": ((1,) * 8, 0.02),
}

if __name__ == "__main__":
    for title, (truths, scatter) in CONTESTS.items():
        for between, has_parts in ((0, False), (0, True), (0.8, True)):
            result = simulate(World(truths, scatter, between, has_parts), 8000 // len(truths))
            shares = " ".join(f"{name}={value:.3f}" for name, value in vars(result).items())
            print(f"{title}; {between=} {has_parts=}: {shares}", flush=True)
