"""Pairs each record with its version in another reading, so that what was done to it shows as their difference."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.spatial.distance import cdist

from xbench.audit import identity
from xbench.audit.epoch import Epoch, Matrix, equally_wide

# Only so many leading records are paired, and a search for the nearest looks through only so many.
_MOST_RECORDS = 2048
_MOST_CANDIDATES = 8192
_MOST_COMPARED = 48
_MOSTLY_NEARER = 0.8
# A record is a near copy if it lies within this share of the least distance between two others.
_NEAR_COPY = 0.5
_UNLIKELY = 1e-3


def can_be_looked_up(epoch: Epoch, leaf: str, key: Sequence[str]) -> bool:
    """Tell whether other leaves than this one say which record is which."""
    return leaf not in key and identity.are_distinct(epoch.ids(key))


def differences(ours: Epoch, theirs: Epoch, leaf: str, key: Sequence[str]) -> Matrix:
    """Subtract from each of our leading records its version among theirs. A record that has none gets NaN.

    Where the key doesn't tell records apart, the version is taken to be the nearest record with the same key.
    """
    our_leaf, their_leaf = ours.leaves[leaf], theirs.leaves[leaf]
    values, candidates = equally_wide([our_leaf.values[:_MOST_RECORDS], their_leaf.values])
    if not values.size:
        return values
    others = [name for name in key if name != leaf]
    our_ids = ours.ids(others)[: len(values)]
    their_ids = theirs.ids(others)[: len(candidates)]

    versions = np.full(len(values), -1)
    if can_be_looked_up(ours, leaf, key) and not identity.is_repeat(our_ids).any():
        _, our_places, their_places = np.intersect1d(our_ids, their_ids, return_indices=True)
        versions[our_places] = their_places
    else:
        for group in np.intersect1d(our_ids, their_ids):
            our_places = np.flatnonzero(our_ids == group)
            their_places = np.flatnonzero(their_ids == group)[:_MOST_CANDIDATES]
            versions[our_places] = their_places[_likest(values[our_places], candidates[their_places])]

    found: Matrix = values - candidates[versions]
    # The same record may have been padded to another width.
    found[our_leaf.hashes[: len(values)] == their_leaf.hashes[versions]] = 0
    found[versions < 0] = np.nan
    return found


def are_related(ours: Epoch, theirs: Epoch, leaf: str) -> bool:
    """Tell whether our records that they lack are changed versions of theirs, and so nearer than to our own."""
    values = ours.leaves[leaf].values[:_MOST_RECORDS]
    if not values.size:
        return False
    is_new = ~np.isin(ours.leaves[leaf].hashes, theirs.leaves[leaf].hashes)[: len(values)]
    values, candidates = equally_wide([values, theirs.leaves[leaf].values[:_MOST_CANDIDATES]])
    half = len(values) // 2
    queries = values[:half][is_new[:half]]
    if not len(queries):
        return False
    distances = []
    for pool in candidates, values[half:]:
        distances.append(np.linalg.norm(queries - pool[_nearest(queries, pool)], axis=1))
    # Twice as many candidates are nearer two times in three by chance alone.
    return bool(np.mean(distances[0] < distances[1]) > _MOSTLY_NEARER)


def are_like_new_records(ours: Epoch, theirs: Epoch, leaf: str) -> bool:
    """Tell whether their records lie as far from ours as ours do from each other.

    Under another transform they lie further away, or nearer if they are slightly changed copies of ours.
    """
    our_leaf, their_leaf = ours.leaves[leaf], theirs.leaves[leaf]
    is_one_whole_number = our_leaf.values.shape[1] == 1 and not our_leaf.is_float
    if not our_leaf.values.size or is_one_whole_number:
        return True
    if not their_leaf.values.size:
        return False
    own, held_out = (np.unique(each, axis=0) for each in equally_wide([our_leaf.values, their_leaf.values]))
    draws = np.random.default_rng(0)
    own = draws.permutation(own)[:_MOST_CANDIDATES].astype(float)
    held_out = draws.permutation(held_out)[:_MOST_RECORDS]
    within = cdist(own[:_MOST_RECORDS], own)
    np.fill_diagonal(within, np.inf)
    own_gaps = within.min(axis=1)
    gaps = cdist(held_out, own).min(axis=1)
    has_near_copies = gaps.min() < _NEAR_COPY * own_gaps.min()
    return not has_near_copies and bool(stats.ks_2samp(own_gaps, gaps, method="asymp").pvalue > _UNLIKELY)


def _likest(rows: Matrix, candidates: Matrix) -> NDArray[np.intp]:
    """Prefer a candidate that has most values equal. Under masks and holes, the nearest may only share the mask."""
    columns = slice(None, None, math.ceil(rows.shape[1] / _MOST_COMPARED))
    unequal = cdist(rows[:, columns], candidates[:, columns], "hamming")
    return np.where(unequal.min(axis=1) < 0.5, unequal.argmin(axis=1), _nearest(rows, candidates))


def _nearest(rows: Matrix, candidates: Matrix) -> NDArray[np.intp]:
    centre = candidates.mean(axis=0)
    candidates = candidates - centre
    distances = np.square(candidates).sum(axis=1) - 2 * (rows - centre) @ candidates.T
    return np.asarray(distances.argmin(axis=1))
