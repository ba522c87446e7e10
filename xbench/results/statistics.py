"""Confidence intervals and verdicts. docs/method.md gives the reasons for each choice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

ALPHA = 0.05
# Two rates are as good as equal while neither is this much above the other.
MARGIN = 0.05
LEAST_ROUNDS = 5
_MOST_ROUNDS = 1000
# Samples of this many seconds each average so much noise that fewer rounds can carry a verdict.
LONG_SAMPLE_S = 5
LEAST_LONG_ROUNDS = 3
# A pass over fewer records than this is all start and end.
LEAST_RECORDS = 100


@dataclass(frozen=True)
class Estimate:
    """A geometric mean and its confidence interval, which is NaN for a single round."""

    value: float
    low: float
    high: float
    # The number of rounds behind it.
    samples: int
    # The standard error of its logarithm, and that error's degrees of freedom.
    error: float = math.nan
    freedom: float = math.nan

    @property
    def reciprocal(self) -> "Estimate":
        return replace(self, value=1 / self.value, low=1 / self.high, high=1 / self.low)

    def times(self, factor: float) -> "Estimate":
        return replace(self, value=self.value * factor, low=self.low * factor, high=self.high * factor)


@dataclass(frozen=True)
class Family:
    """The entries of a case, among which comparisons are corrected."""

    entries: int = 2
    # A baseline that the user did not name is picked from the results, and so could have been any entry.
    baseline_is_named: bool = False

    @property
    def rivals(self) -> int:
        return max(1, self.entries - 1)

    @property
    def pairs(self) -> int:
        """Count the pairs that could get a verdict."""
        if self.baseline_is_named:
            return self.rivals
        return max(1, math.comb(self.entries, 2))


ONE_PAIR = Family()


def mean(values: Sequence[float], comparisons: int = 1) -> Estimate:
    """Return the geometric mean, with a t interval on the logarithms of the rounds' values and Bonferroni's correction.

    Only rounds count as samples. The scatter within a round says nothing of what differs from process to process, and
    a few rounds too often hide that by chance.
    """
    logs = np.log(np.asarray(values, float))
    rounds = len(logs)
    if rounds < 2:
        return _estimate(float(logs.mean()), math.nan, 0, comparisons, rounds)
    error = math.sqrt(float(logs.var(ddof=1)) / rounds)
    return _estimate(float(logs.mean()), error, rounds - 1, comparisons, rounds)


def paired_ratio(values: Sequence[float], baseline: Sequence[float], family: Family = ONE_PAIR) -> Estimate:
    """Estimate the ratio of two figures that were sampled in the same rounds.

    The interval is corrected for the entry's rivals, so it holds whichever of them became the baseline. To exclude 1
    takes the correction for all pairs, so that a whole case seldom has a false verdict.
    """
    ratios = [value / base for value, base in zip(values, baseline, strict=True)]
    found = mean(ratios, family.rivals)
    strict = mean(ratios, family.pairs)
    if strict.low <= 1 <= strict.high:
        return replace(found, low=min(found.low, 1.0), high=max(found.high, 1.0))
    return found


def unpaired_ratio(values: Sequence[float], baseline: Sequence[float], comparisons: int = 1) -> Estimate:
    """Estimate the ratio of two figures that were sampled at different times, with Welch's interval."""
    one = mean(values)
    other = mean(baseline)
    variance = one.error**2 + other.error**2
    freedom = one.freedom + other.freedom
    if variance > 0:
        freedom = variance**2 / (one.error**4 / one.freedom + other.error**4 / other.freedom)
    rounds = min(one.samples, other.samples)
    return _estimate(math.log(one.value / other.value), math.sqrt(variance), freedom, comparisons, rounds)


def verdict(ratio: Estimate, least_rounds: int = LEAST_ROUNDS) -> str:
    """Judge a ratio of speeds: faster, slower, equivalent or inconclusive."""
    if ratio.samples < least_rounds:
        return "inconclusive"
    difference = math.log(ratio.value)
    margin = math.log(1 + MARGIN)
    if difference > margin and ratio.low > 1:
        return "faster"
    if difference < -margin and ratio.high < 1:
        return "slower"
    # Equivalence takes two one-sided tests. It is a claim about one pair, however picked, so it is not corrected.
    reach = float(stdtrit(ratio.freedom, 1 - ALPHA)) * ratio.error
    if abs(difference) + reach <= margin:
        return "equivalent"
    return "inconclusive"


def rounds_needed(ratio: Estimate, family: Family = ONE_PAIR) -> int | None:
    """Return the rounds that would give a verdict if the estimate and its scatter held, or None if too many would."""
    if ratio.samples < 2:
        return LEAST_ROUNDS
    for rounds in range(max(LEAST_ROUNDS, ratio.samples), _MOST_ROUNDS + 1):
        growth = rounds / ratio.samples
        error = ratio.error / math.sqrt(growth)
        freedom = (ratio.freedom + 1) * growth - 1
        if verdict(_estimate(math.log(ratio.value), error, freedom, family.pairs, rounds)) != "inconclusive":
            return rounds
    return None


def _estimate(centre: float, error: float, freedom: float, comparisons: int, rounds: int) -> Estimate:
    half_width = float(stdtrit(freedom, 1 - ALPHA / 2 / comparisons)) * error
    # Two rounds and many entries give a width past what exp() can hold.
    half_width = min(half_width, 300)
    low = math.exp(centre - half_width)
    high = math.exp(centre + half_width)
    return Estimate(math.exp(centre), low, high, rounds, error, freedom)
