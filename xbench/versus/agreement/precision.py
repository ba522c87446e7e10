"""The default tolerance is too wide for some values, such as Unix times. These must agree more closely."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from xbench.loaders.reading import Epoch
from xbench.loaders.sketch import DEFAULT_TOLERANCE
from xbench.versus.agreement import matching
from xbench.versus.agreement.matching import Records
from xbench.versus.agreement.outcome import Outcome, quoted
from xbench.versus.agreement.pair import Pair
from xbench.versus.agreement.values import Array, Stacker, finite

# Rounding moves a value by less than this share of its column's range, and by less than this part of a whole number.
_MOST_OF_RANGE = 1e-3
_MOST_UNITS = 0.75
# The default --atol counts for at most this share of a leaf's largest value.
_MOST_OF_LARGEST = 0.01
# A value may always be off by this many roundings of its own type.
_ROUNDINGS = 8
_GLANCE_RECORDS = 256
# Two samples have 4 times the chance pairs that the halves of one have, and this allows as many again.
_CHANCE_FACTOR = 8
# A closer partner for a record is looked for by this many columns.
_MOST_COLUMNS = 4
# This many of the most varied leaves are each tried as the one by which a record is known.
_MOST_KEYS = 3


def judge(pair: Pair) -> Outcome | None:
    """Doubt a leaf whose records match within the tolerance, but differ by more than rounding would."""
    for name in pair.names:
        if pair.matcher.rules[name].is_exact:
            continue
        # A glance at a few records spares most leaves the work. Only all of them show a column's largest value.
        if not np.isfinite(_limits(pair, name, _GLANCE_RECORDS)).any():
            continue
        limits = _limits(pair, name, math.inf)
        if np.isfinite(limits).any() and _exceeds(pair, name, limits):
            detail = f"{quoted(name)} differs within the default tolerance, but by more than rounding would"
            remedy = "To see where, pass --rtol 0 --atol 0. To allow it, pass a larger --rtol and --atol"
            return Outcome("unproven", f"{detail}. {remedy}")
    return None


def _limits(pair: Pair, name: str, most_records: float) -> Array:
    """Return the most that rounding moves each column, or infinity where the tolerance is as strict as that."""
    epochs = [side.first for side in pair.sides]
    stacker = Stacker(epochs, pair.matcher)
    stacks = []
    for epoch in epochs:
        places = epoch.samples[name].places
        stacks.append(_rows(stacker, epoch, name, places[:: max(1, int(len(places) / most_records))]))
    rows = np.vstack(stacks)
    sizes = np.fmax.reduce(np.abs(rows), initial=0)
    ranges = np.fmax.reduce(rows, initial=-np.inf) - np.fmin.reduce(rows, initial=np.inf)

    tolerance = pair.matcher.tolerance
    absolute = tolerance.atol
    if tolerance.atol == DEFAULT_TOLERANCE.atol:
        absolute = min(absolute, _MOST_OF_LARGEST * sizes.max())
    relative = tolerance.rtol * sizes
    if tolerance.rtol == DEFAULT_TOLERANCE.rtol:
        relative = np.minimum(relative, np.clip(_MOST_OF_RANGE * ranges, 0, _MOST_UNITS))
    limits = absolute + relative + _ROUNDINGS * pair.matcher.rounding(name) * sizes
    is_stricter = (limits > 0) & (limits < tolerance.atol + tolerance.rtol * sizes)
    return np.where(is_stricter, limits, np.inf)


def _rows(stacker: Stacker, epoch: Epoch, name: str, places: Array) -> Array:
    leaf = stacker.leaf(epoch, name, places)
    rows = finite(leaf).reshape(len(leaf), np.prod(leaf.shape[1:], dtype=int))
    padding = stacker.matcher.rules[name].padding
    if padding and padding.is_leading:
        # Move the padding to the end, so that a value's column doesn't depend on its batch.
        return np.take_along_axis(rows, np.argsort(np.isnan(rows), axis=1, kind="stable"), axis=1)
    return rows


def _exceeds(pair: Pair, name: str, limits: Array) -> bool:
    """Tell whether records that match within the tolerance have no partner within these limits."""
    for epochs, names in _ways_to_match(pair, name):
        ours, theirs = (pair.matcher.records(epoch, names)[epoch.samples[name].places] for epoch in epochs)
        partners = matching.find(theirs, ours)
        is_paired = partners >= 0
        if not is_paired.any():
            continue
        our_rows, their_rows = (_in_limits(pair, epoch, name, limits) for epoch in epochs)
        is_far = np.abs(their_rows[is_paired] - our_rows[partners[is_paired]]) > 1
        if not is_far.any():
            return False

        is_sampled = not all(epoch.is_complete and epoch.kept_share == 1 for epoch in epochs)
        by_chance = _most_chance_pairs(ours)

        # The tolerance may have paired a record with its neighbour, whose true partner may have been dropped.
        columns = np.argsort(-is_far.sum(axis=0))[:_MOST_COLUMNS]
        ours, theirs = _with_points(ours, our_rows[:, columns]), _with_points(theirs, their_rows[:, columns])
        lacked = np.sum(matching.find(theirs[is_paired], ours) < 0)
        added = np.sum(matching.find(ours[np.unique(partners[is_paired])], theirs) < 0)
        if is_sampled:
            return bool(lacked == is_paired.sum() or lacked > by_chance)
        return bool(lacked > pair.ours.plain.most_dropped or added > pair.theirs.plain.most_dropped)
    return False


def _most_chance_pairs(records: Records) -> int:
    """Bound the records that the tolerance pairs with a mere neighbour, where each loader kept other records."""
    places = np.arange(len(records))
    neighbours = matching.find(records[places[::2]], records[places[1::2]]) >= 0
    return _CHANCE_FACTOR * (1 + int(neighbours.sum()))


def _ways_to_match(pair: Pair, name: str) -> Iterator[tuple[Sequence[Epoch], Sequence[str]]]:
    """Yield two epochs and the leaves by which their records may match, from the surest way."""
    firsts = [side.first for side in pair.sides]
    yield firsts, pair.names
    for key in pair.matcher.by_variety[:_MOST_KEYS]:
        if key != name and all(records.are_distinct for records in pair.records([key])):
            yield firsts, [key, name]
    yield [side.seeded.first for side in pair.sides], pair.names
    yield firsts, [name]


def _in_limits(pair: Pair, epoch: Epoch, name: str, limits: Array) -> Array:
    """Return the kept values of the columns that have a limit, in units of that limit."""
    stacker = Stacker([side.first for side in pair.sides], pair.matcher)
    columns = np.isfinite(limits)
    rows = _rows(stacker, epoch, name, epoch.samples[name].places)
    scaled: Array = np.nan_to_num(rows[:, columns] / limits[columns])
    return scaled


def _with_points(records: Records, points: Array) -> Records:
    return Records(records.hashes, np.hstack([records.points, points]))
