"""Intervals and verdicts. Pure functions; docs/method.md gives the reasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

ALPHA = 0.05
MARGIN = 0.05
LEAST_ROUNDS = 5


@dataclass(frozen=True)
class Estimate:
    """A geometric mean and its interval, which is NaN for a single sample."""

    value: float
    low: float
    high: float
    samples: int


def pairs(entries: int, baseline_was_chosen: bool) -> int:
    """How many comparisons to correct for. A baseline picked afterwards could have been any entry."""
    return max(1, entries - 1 if baseline_was_chosen else math.comb(entries, 2))


def mean(values: Sequence[float], comparisons: int = 1) -> Estimate:
    """A t interval on the logarithms, with Bonferroni's correction."""
    logs = np.log(np.asarray(values, float))
    count = len(logs)
    error = float(logs.std(ddof=1)) / math.sqrt(count) if count > 1 else math.nan
    return _estimate(float(logs.mean()), _quantile(count - 1, comparisons) * error, count)


def paired_ratio(values: Sequence[float], baseline: Sequence[float], comparisons: int = 1) -> Estimate:
    """From samples taken in the same rounds."""
    return mean([value / base for value, base in zip(values, baseline, strict=True)], comparisons)


def unpaired_ratio(values: Sequence[float], baseline: Sequence[float], comparisons: int = 1) -> Estimate:
    """From separate runs: Welch's interval."""
    groups = [np.log(np.asarray(group, float)) for group in (values, baseline)]
    centre, count = float(groups[0].mean() - groups[1].mean()), min(map(len, groups))
    if count < 2:
        return _estimate(centre, math.nan, count)
    variances = [float(group.var(ddof=1)) / len(group) for group in groups]
    if not sum(variances):
        return _estimate(centre, 0, count)
    freedom = sum(variances) ** 2 / sum(v**2 / (len(group) - 1) for v, group in zip(variances, groups, strict=True))
    return _estimate(centre, _quantile(freedom, comparisons) * math.sqrt(sum(variances)), count)


def verdict(ratio: Estimate) -> str:
    """Of a ratio of speeds."""
    if ratio.samples < LEAST_ROUNDS:
        return "inconclusive"
    if ratio.low >= 1 - MARGIN and ratio.high <= 1 + MARGIN:
        return "equivalent"
    if ratio.low > 1 and ratio.value > 1 + MARGIN:
        return "faster"
    if ratio.high < 1 and ratio.value < 1 - MARGIN:
        return "slower"
    return "inconclusive"


def rounds_needed(ratio: Estimate, comparisons: int = 1, most: int = 1000) -> int | None:
    """The rounds that would give a verdict, were the estimate and the scatter to hold. None: more than `most`."""
    if ratio.samples < 2:
        return LEAST_ROUNDS
    scatter = math.log(ratio.high / ratio.value) / _quantile(ratio.samples - 1, comparisons) * math.sqrt(ratio.samples)
    for rounds in range(max(LEAST_ROUNDS, ratio.samples), most + 1):
        half = _quantile(rounds - 1, comparisons) * scatter / math.sqrt(rounds)
        if verdict(_estimate(math.log(ratio.value), half, rounds)) != "inconclusive":
            return rounds
    return None


def _quantile(freedom: float, comparisons: int) -> float:
    return float(stdtrit(freedom, 1 - ALPHA / 2 / comparisons)) if freedom > 0 else math.nan


def _estimate(centre: float, half_width: float, samples: int) -> Estimate:
    # Two rounds and many entries give a width past what exp() can hold.
    half_width = min(half_width, 300)
    return Estimate(math.exp(centre), math.exp(centre - half_width), math.exp(centre + half_width), samples)
