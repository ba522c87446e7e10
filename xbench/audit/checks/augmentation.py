"""Random draws must be new for each worker, rank and epoch.

A repeated draw falls on different records, so no record repeats. What was done to a record shows as its difference
from its version in another epoch, and two such differences are alike where the draws were the same.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import stats

from xbench.audit import versions
from xbench.audit.epoch import Epoch, Matrix, equally_wide
from xbench.audit.outcome import Check, failed, passed, unknown
from xbench.audit.subject import Subject
from xbench.core.words import listed

_LEAST_LIKENESS = 0.05
_UNLIKELY = 1e-6
# Fewer pairs of records than this may not show that draws repeat.
_LEAST_PAIRS = 24
_FIXES = {
    "worker": "Make the generator in the worker, from `get_worker_info().seed`.",
    "epoch": "Let the seed depend on the epoch, as `get_worker_info().seed` does.",
    "rank": "Add the rank to the seed.",
}


def check(subject: Subject) -> Check:
    if len(subject.epochs) < 2:
        return unknown("No second epoch could be read.")
    for leaf in subject.leaves_drawn_once:
        if subject.is_shuffled and subject.traits.library != "grain" and subject.has_versions(leaf):
            finding = f"{subject.named(leaf)} differs between two processes, but not between epochs 0 and 1"
            return failed(f"{finding}. Augment after any cache, with a new seed in each epoch.")
    random = [leaf for leaf in subject.leaves if leaf not in subject.stable and subject.changes_by_epoch(leaf)]
    if not random:
        return unknown("No leaf was seen to change from epoch to epoch.")

    pairs = {}
    for leaf in random:
        for unit, likeness in _comparisons(subject, leaf):
            pairs[leaf, unit] = len(likeness)
            if _are_alike(likeness):
                finding = f"{unit.capitalize()}s 0 and 1 make the same random changes to {subject.named(leaf)}"
                size = f"{len(likeness):,} pairs of records correlate by {likeness.mean():.2f}"
                return failed(f"{finding}: {size}. {_FIXES[unit]}")
    if min(pairs.values()) < _LEAST_PAIRS:
        return unknown("It changes from epoch to epoch, but too few records could be compared.")
    if not all(_shows_its_draws(subject, leaf) for leaf in random):
        return unknown("It changes from epoch to epoch, and no draw is seen to repeat. Flips or crops would not show.")
    units = list(dict.fromkeys(unit for _, unit in pairs))
    return passed(f"Its draws are new for each {listed(units)}.")


def _are_alike(likeness: Matrix) -> bool:
    if len(likeness) < _LEAST_PAIRS or likeness.mean() <= _LEAST_LIKENESS:
        return False
    error = max(float(likeness.std()), 1e-9) / math.sqrt(len(likeness))
    return bool(stats.t.sf(likeness.mean() / error, len(likeness) - 1) < _UNLIKELY)


def _changes(subject: Subject, leaf: str, epoch: Epoch, other: Epoch) -> list[Matrix]:
    """Return each batch's changes, centred and scaled to a length of 1."""
    changes = versions.differences(epoch, other, leaf, subject.key)
    if not np.isfinite(changes).any():
        return []
    changes = np.nan_to_num(changes - np.nanmean(changes, axis=0))
    changes /= np.linalg.norm(changes, axis=1, keepdims=True) + 1e-20
    return np.split(changes, np.cumsum(epoch.batch_sizes)[:-1])


def _comparisons(subject: Subject, leaf: str) -> Iterator[tuple[str, Matrix]]:
    """Compare the changes of the first two workers, epochs and ranks."""
    first, second = subject.epochs[:2]
    # The two sides are set against different epochs, or a record that comes on both would look like a repeated draw.
    third = subject.epochs[2] if len(subject.epochs) > 2 else None
    ours = _changes(subject, leaf, first, second)
    workers = subject.traits.workers
    if workers > 1:
        theirs = _changes(subject, leaf, first, third) if third else ours
        yield "worker", _likeness(ours[::workers], theirs[1::workers])
    yield "epoch", _likeness(ours, _changes(subject, leaf, second, third or first))
    for count in subject.sharding_world_sizes[:1]:
        readings = subject.ranks(count)
        ours = _changes(subject, leaf, readings[0].epochs[0], second)
        theirs = _changes(subject, leaf, readings[1].epochs[0], third or second)
        yield "rank", _likeness(ours, theirs)


def _likeness(ours: list[Matrix], theirs: list[Matrix]) -> Matrix:
    """For each place, say how much more alike the two changes are than those in neighbouring rows."""
    found: list[float] = []
    for batches in zip(ours, theirs, strict=False):
        rows = min(map(len, batches))
        if rows:
            one, other = equally_wide([batch[:rows] for batch in batches])
            # A batch of one record has no next row.
            by_chance = np.roll(other, 1, axis=0) if rows > 1 else 0
            found.extend(np.sum(one * (other - by_chance), axis=1))
    return np.array(found)


def _shows_its_draws(subject: Subject, leaf: str) -> bool:
    """Tell whether changes look alike on any record, as masks, holes and noise do, and flips and crops don't."""
    first, second = subject.epochs[:2]
    changes = np.nan_to_num(versions.differences(first, second, leaf, subject.key))
    changed = changes[changes.any(axis=1)]
    if not len(changed) or not first.is_whole:
        return False
    # Draws cancel out between two epochs. Changes that go one way are a drift or a schedule.
    if np.square(changed.mean(axis=0)).mean() > 0.2 * np.square(changed).mean():
        return False
    if np.mean(changed != 0) < 0.5:
        return True
    values = equally_wide([first.leaves[leaf].values[: len(changes)], changes])[0]
    centred = (values - values.mean(axis=0)).astype(float)
    # Noise hardly correlates with the record that it is added to.
    return bool(abs(np.vdot(centred, changes)) < 0.15 * np.linalg.norm(centred) * np.linalg.norm(changes))
