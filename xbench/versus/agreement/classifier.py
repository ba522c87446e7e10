"""A two-sample test. A classifier learns from half the batches whose records are whose, and is scored on the rest."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import stats

from xbench.loaders.sketch import Tolerance
from xbench.versus.agreement.features import Feature, Features
from xbench.versus.agreement.values import Array, Values

# With fewer batches than this, runs of records stand in for them.
_LEAST_BATCHES = 8
# Figures are rounded to this share of their spread, or the classifier would learn two decoders' rounding.
_GRAIN = 0.05
# A figure that is scored alone is a share, and is rounded to this many digits.
_DIGITS = 2
# Its chances are multiplied by this, since up to four such figures are tried, each in both directions.
_FIGURES_ALONE = 8


@dataclass(frozen=True)
class Score:
    """How well the sides can be told apart."""

    # The area under the ROC curve is 0.5 for guessing, and 1 if no record is mistaken.
    auc: float
    # These are the chances of doing so well by luck, if records are independent and if only batches are.
    p_records: float
    p_batches: float


@dataclass(frozen=True)
class Side:
    values: Values
    features: Features

    @property
    def groups(self) -> Array:
        """Number each record's batch. The records of a batch may be alike, as under mixup or bucketing."""
        ends = np.cumsum(self.values.epoch.batch_sizes)
        _, batches = np.unique(ends.searchsorted(self.values.places, side="right"), return_inverse=True)
        if batches.max() + 1 < _LEAST_BATCHES:
            return np.arange(len(batches)) * _LEAST_BATCHES // len(batches)
        return batches


def rounded(ours: Side, theirs: Side, tolerance: Tolerance) -> dict[Feature, Array]:
    """Join the sides' figures, ours first, and leave out those that are constant."""
    columns = {}
    for feature in sorted(ours.features.keys() & theirs.features.keys()):
        column = np.concatenate([ours.features[feature], theirs.features[feature]]).astype(float)
        present = column[~np.isnan(column)]
        if len(present) and np.any(present % 1):
            low, middle, high = np.percentile(present, [25, 50, 75])
            grain = max(_GRAIN * (high - low), tolerance.atol + 10 * tolerance.rtol * abs(middle), 1e-12)
            # A figure that is nearly constant must not lie at the edge of a step.
            origin = middle if high - low < grain else 0
            column = origin + np.round((column - origin) / grain) * grain
        column = np.nan_to_num(column, nan=present.min(initial=0) - 1)
        if column.min() < column.max():
            columns[feature] = column
    return columns


def score(ours: Side, theirs: Side, tolerance: Tolerance) -> Score:
    # scikit-learn takes a second to import, and most comparisons end before they need it.
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    columns = rounded(ours, theirs, tolerance)
    if not columns:
        return Score(0.5, 1, 1)
    table = np.column_stack(list(columns.values()))
    is_theirs = np.repeat([False, True], [len(ours.groups), len(theirs.groups)])
    groups = np.concatenate([ours.groups, theirs.groups])
    is_test = groups % 2 == 1
    model = HistGradientBoostingClassifier(max_iter=60, max_leaf_nodes=8, early_stopping=False, random_state=0)
    with threadpool_limits(1):
        model.fit(table[~is_test], is_theirs[~is_test])
        guesses = model.decision_function(table[is_test])
    return _score(guesses, is_theirs[is_test], groups[is_test])


def score_alone(ours: Side, theirs: Side, feature: Feature) -> Score:
    """Score one figure, in whichever direction it differs. With nothing to learn, all the records count."""
    column = np.concatenate([ours.features[feature], theirs.features[feature]])
    is_theirs = np.repeat([False, True], [len(ours.groups), len(theirs.groups)])
    groups = np.concatenate([ours.groups, theirs.groups])
    scores = [_score(sign * column.round(_DIGITS), is_theirs, groups) for sign in (1, -1)]
    best = max(scores, key=lambda each: each.auc)
    return Score(best.auc, best.p_records * _FIGURES_ALONE, best.p_batches * _FIGURES_ALONE)


def _score(guesses: Array, is_theirs: Array, groups: Array) -> Score:
    ranks = stats.rankdata(guesses.round(9))
    by_record = stats.mannwhitneyu(ranks[is_theirs], ranks[~is_theirs], alternative="greater")
    means = [_group_means(ranks[chosen], groups[chosen]) for chosen in (is_theirs, ~is_theirs)]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        by_batch = stats.ttest_ind(means[0], means[1], alternative="greater")
    auc = by_record.statistic / (is_theirs.sum() * (~is_theirs).sum())
    return Score(float(auc), float(by_record.pvalue), float(np.nan_to_num(by_batch.pvalue, nan=1)))


def _group_means(values: Array, groups: Array) -> Array:
    _, numbers = np.unique(groups, return_inverse=True)
    means: Array = np.bincount(numbers, values) / np.bincount(numbers)
    return means
