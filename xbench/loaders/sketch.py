"""Sketches: a few numbers for each record of a leaf, by which loaders are compared without keeping their data.

A sketch is a sum of the record's values, each with a random weight for its position. Since it is linear, padding can be
subtracted afterwards, when both loaders have shown what their padding is. Positions are counted from the record's start
for padding that trails, and from its end for padding that leads.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from xbench.core.batches import Malformed
from xbench.core.records import Hashes
from xbench.loaders import padding
from xbench.loaders.arrays import channels_first, hash_of_text, is_text
from xbench.loaders.padding import Padding

Floats = NDArray[np.floating[Any]]
# Floats that are all whole numbers, as in masks and labels, are "whole" too.
Kind = Literal["text", "whole", "float"]
Shape = tuple[int, ...]

# A record's values are projected onto this many random directions.
PROJECTIONS = 4
# This many values are sketched at once, so that a large record needs no temporary of its own size.
_TILE_VALUES = 2**15
# A table has weights for this many positions. A longer axis multiplies two of them.
_POSITIONS = 2**12
_AXES = 5
# A smaller relative tolerance needs float64, since float32's own rounding would exceed it.
_LEAST_FLOAT32_RTOL = 1e-4
# A tolerance of zero is raised to this, so that it can be divided by.
_LEAST_TOLERANCE = 1e-12
# An infinity gets this logarithm, which no finite float32 reaches, and NaN gets one that differs from both infinities'.
_LOG_OF_INFINITY = 120
_LOG_OF_NAN = -130
# Whole floats are clipped to this to fit an integer, since an additive mask holds minus infinity.
_LARGEST_WHOLE = 2.0**62
_WHOLE_NAN = -1.5 * _LARGEST_WHOLE


@dataclass(frozen=True)
class Tolerance:
    """Two values are the same if they differ by at most `atol`, plus `rtol` times their size."""

    rtol: float
    atol: float

    @property
    def dtype(self) -> type[np.floating[Any]]:
        return np.float32 if self.rtol >= _LEAST_FLOAT32_RTOL else np.float64

    def scaled(self, values: NDArray[Any]) -> Floats:
        """Map values to a scale on which the tolerance is 1 everywhere: linear near zero, logarithmic further out."""
        rtol = max(self.rtol, _LEAST_TOLERANCE)
        atol = max(self.atol, _LEAST_TOLERANCE)
        values = values.astype(self.dtype, copy=False)
        scaled: Floats = np.abs(values)
        scaled *= rtol / atol
        scaled += 1
        np.log(scaled, out=scaled)
        np.copysign(scaled, values, out=scaled)
        if not np.isfinite(scaled.sum()):
            np.nan_to_num(scaled, copy=False, nan=_LOG_OF_NAN, posinf=_LOG_OF_INFINITY, neginf=-_LOG_OF_INFINITY)
        scaled /= rtol
        return scaled


DEFAULT_TOLERANCE = Tolerance(rtol=1e-4, atol=1e-5)


@dataclass(frozen=True)
class Sketch:
    """The sketch of one leaf. Its arrays have a row for each record, with the sums from its start and from its end."""

    kind: Kind
    # The records' shapes in order, each with the number of records that have it. Images have their channels first.
    shapes: list[tuple[Shape, int]]
    # Exact sums of whole numbers, or the hashes of texts.
    hashes: Hashes
    # Projections of the scaled values.
    points: Floats
    # The cells at the records' ends that each possible padding fills.
    edges: Counter[Padding]

    def __len__(self) -> int:
        return len(self.hashes)

    @property
    def distinct_shapes(self) -> set[Shape]:
        return {shape for shape, _ in self.shapes}

    def without(self, left_out: Padding, tolerance: Tolerance) -> tuple[Hashes, Floats]:
        """Return each record's hash and point, such that no amount of this padding changes them."""
        direction = int(left_out.is_leading)
        hashes = self.hashes[:, direction]
        points = self.points[:, direction]
        if left_out.value == 0:
            return hashes, points
        counts = [count for _, count in self.shapes]
        totals = [_total_weights(shape) for shape, _ in self.shapes]
        multipliers = np.repeat([multiplier for multiplier, _ in totals], counts)
        weights = np.repeat([weight for _, weight in totals], counts, axis=0)
        value = np.array([left_out.filler])
        with np.errstate(all="ignore"):
            return hashes - _codes(value) * multipliers, points - tolerance.scaled(value) * weights


def sketch_of(blocks: Sequence[NDArray[Any]], tolerance: Tolerance) -> Sketch:
    """Sketch one leaf of one batch. Raise `Malformed` if it holds neither numbers nor text."""
    with np.errstate(all="ignore"):
        return joined([_sketch(channels_first(block), tolerance) for block in blocks])


def joined(sketches: Sequence[Sketch]) -> Sketch:
    """Join the sketches of one leaf's batches or blocks, in order."""
    if len(sketches) == 1:
        return sketches[0]
    edges: Counter[Padding] = Counter()
    for each in sketches:
        edges.update(each.edges)
    return Sketch(
        kind=common_kind(sketches),
        shapes=[shape for each in sketches for shape in each.shapes],
        hashes=np.concatenate([each.hashes for each in sketches]),
        points=np.concatenate([each.points for each in sketches]),
        edges=edges,
    )


def common_kind(sketches: Sequence[Sketch]) -> Kind:
    """Return the most general of the sketches' kinds."""
    kinds = {each.kind for each in sketches}
    if "text" in kinds:
        return "text"
    return "float" if "float" in kinds else "whole"


def _sketch(block: NDArray[Any], tolerance: Tolerance) -> Sketch:
    records = len(block)
    shapes = [(block.shape[1:], records)]
    hashes = np.zeros((records, 2), np.uint64)
    if is_text(block):
        hashes[:, 0] = np.fromiter(map(hash_of_text, block.reshape(records, -1).tolist()), np.uint64, records)
        return Sketch("text", shapes, hashes, np.zeros((records, 2, PROJECTIONS), np.float32), Counter())
    if block.dtype.kind == "c":
        block = np.stack([block.real, block.imag], axis=1)
    if block.dtype.kind not in "biuf":
        raise Malformed(f"a batch holds values of type {block.dtype}, which can't be compared")

    is_whole = True
    # In float32, a record's sums would depend on its place in the batch.
    points = np.zeros((records, 2 * PROJECTIONS))
    for tile in _tiles(block.shape):
        values = block[tile]
        multipliers, weights = [], []
        for axis in range(1, block.ndim):
            of_axis = _weights(block.ndim - 1 - axis, block.shape[axis], tile[axis].start, tile[axis].stop)
            multipliers.append(of_axis[0])
            weights.append(of_axis[1])
        points[tile[0]] += _weighted_sums(tolerance.scaled(values), weights)
        is_whole = is_whole and _are_whole(values)
        if is_whole:
            hashes[tile[0]] += _weighted_sums(_codes(values), multipliers)
    kind: Kind = "whole" if is_whole else "float"
    stored = points.reshape(records, 2, PROJECTIONS).astype(tolerance.dtype)
    return Sketch(kind, shapes, hashes, stored, padding.evidence(block))


def _are_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or not np.any(np.floor(values) < values)


def _codes(values: NDArray[Any]) -> Hashes:
    """Convert whole numbers of any type to 64 bits, of which the low ones depend on all."""
    if values.dtype.kind == "f":
        clipped = values.astype(float).clip(-_LARGEST_WHOLE, _LARGEST_WHOLE)
        values = np.where(np.isnan(clipped), _WHOLE_NAN, clipped).astype(np.int64)
    codes: Hashes = values.astype(np.uint64)
    codes ^= codes >> np.uint64(33)
    return codes


def _tiles(shape: Shape) -> Iterator[tuple[slice, ...]]:
    """Cut an array of this shape into tiles of bounded size."""
    room = _TILE_VALUES
    slices = []
    for length in reversed(shape):
        step = max(1, min(length, room, _POSITIONS))
        room //= step
        slices.append([slice(start, min(start + step, length)) for start in range(0, length, step)])
    return product(*reversed(slices))


def _weighted_sums(values: NDArray[Any], weights: list[NDArray[Any]]) -> NDArray[Any]:
    """Sum each record's values. A value's weight is the product of one weight for each axis."""
    if not weights:
        return values[:, np.newaxis]
    sums: NDArray[Any] = values.reshape(-1, values.shape[-1]) @ weights[-1]
    sums = sums.reshape(*values.shape[:-1], -1)
    for of_axis in reversed(weights[:-1]):
        sums = np.einsum("...pw,pw->...w", sums, of_axis)
    return sums


@lru_cache(maxsize=32)
def _weights(axis: int, length: int, start: int, stop: int) -> tuple[Hashes, Floats]:
    """Return the multipliers and the weights of a stretch of an axis. Axes are counted from the last."""
    forwards = np.arange(start, stop)
    high, low = np.divmod(np.stack([forwards, length - 1 - forwards], axis=1), _POSITIONS)
    multipliers, weights = (
        table[axis % _AXES].take(low, axis=0) * table[_AXES].take(high, axis=0, mode="wrap") for table in _tables()
    )
    return multipliers, weights.reshape(len(forwards), -1)


@lru_cache(maxsize=2**14)
def _total_weights(shape: Shape) -> tuple[np.uint64, Floats]:
    """Return the sums of a record of this shape that holds only ones."""
    multiplier = 1
    weight = np.ones(PROJECTIONS)
    for axis, length in enumerate(reversed(shape)):
        stretches = [_weights(axis, length, tile.start, tile.stop) for (tile,) in _tiles((length,))]
        multiplier *= sum(int(multipliers[:, 0].sum()) for multipliers, _ in stretches)
        weight *= sum(weights[:, :PROJECTIONS].sum(axis=0, dtype=float) for _, weights in stretches)
    return np.uint64(multiplier % 2**64), weight


@cache
def _tables() -> tuple[Hashes, Floats]:
    """Draw the multipliers and weights, which are the same in any version of NumPy.

    The first position has the weight 1, so that a leading axis of length 1 changes nothing.
    """
    draws = np.random.RandomState(0)
    shape = (_AXES + 1, _POSITIONS)
    multipliers = np.frombuffer(draws.bytes(8 * math.prod(shape)), np.uint64).reshape(shape) | np.uint64(1)
    weights = draws.uniform(0.5, 1.5, (*shape, PROJECTIONS)) * draws.choice([-1, 1], (*shape, PROJECTIONS))
    multipliers[:, 0] = 1
    weights[:, 0] = 1
    return multipliers, weights
