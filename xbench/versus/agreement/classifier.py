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
# Its chances are multiplied by this, since up to four such figures are tried.
_FIGURES_ALONE = 4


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
        ranks = stats.rankdata(model.decision_function(table[is_test]).round(9))

    is_theirs, groups = is_theirs[is_test], groups[is_test]
    by_record = stats.mannwhitneyu(ranks[is_theirs], ranks[~is_theirs], alternative="greater")
    means = [_group_means(ranks[chosen], groups[chosen]) for chosen in (is_theirs, ~is_theirs)]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        by_batch = stats.ttest_ind(means[0], means[1], alternative="greater")
    auc = by_record.statistic / (is_theirs.sum() * (~is_theirs).sum())
    return Score(float(auc), float(by_record.pvalue), float(np.nan_to_num(by_batch.pvalue, nan=1)))


def score_alone(ours: Side, theirs: Side, feature: Feature) -> Score:
    """Score one bounded figure by its mean. With nothing to learn, all the records count."""
    columns = [side.features[feature].round(_DIGITS) for side in (ours, theirs)]
    means = [_group_means(column, side.groups) for column, side in zip(columns, (ours, theirs), strict=True)]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        chances = [stats.ttest_ind(one, other, equal_var=False).pvalue for one, other in (columns, means)]
    p_records, p_batches = _FIGURES_ALONE * np.nan_to_num(chances, nan=1)
    auc = stats.mannwhitneyu(columns[0], columns[1]).statistic / (len(columns[0]) * len(columns[1]))
    return Score(float(max(auc, 1 - auc)), float(p_records), float(p_batches))


def _group_means(values: Array, groups: Array) -> Array:
    _, numbers = np.unique(groups, return_inverse=True)
    means: Array = np.bincount(numbers, values) / np.bincount(numbers)
    return means
