"""What rounding to float32 does to a table's numbers."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xbench.scenarios.csv.intake.tables.block import Block, Floats, Mask

# Each alias blunts the digest and is sent to every trial. Past this many, a copy spells such numbers unmistakably.
MOST_ALIASES = 1000

_SLACK = 2.0**-50  # Four to eight float64 ulps.
_EXACT_DIGITS = 15


def at_risk(text: Block, numbers: Floats) -> Mask:
    """The columns that matter here. Written out in eight characters, a number below 2**24 comes to no harm."""
    is_long = np.diff(text.offsets()).reshape(numbers.shape).max(axis=1) > 8
    is_large = np.fmax.reduce(np.abs(numbers), axis=1) >= 2**24
    return np.asarray(is_long | is_large | text.holds("e") | text.holds("E"))


class Losses:
    """The columns in which distinct values of one block become one, or a finite value becomes infinite."""

    def __init__(self, width: int) -> None:
        self.merged = np.zeros(width, bool)
        self.overflowed = np.zeros(width, bool)

    def see(self, text: Block, numbers: Floats, risky: Mask) -> None:
        unsettled = risky & ~self.merged
        values = np.sort(numbers[unsettled], axis=1)
        single = values.astype(np.float32)
        same = (single[:, 1:] == single[:, :-1]) & np.isfinite(single[:, 1:])
        self.merged[unsettled] = (same & (values[:, 1:] != values[:, :-1])).any(axis=1)
        # These are too large for float64 to tell what was written.
        for column in np.flatnonzero((np.abs(numbers) >= 2**53).any(axis=1)):
            cells = text.cells[column * text.rows : (column + 1) * text.rows]
            single = numbers[column].astype(np.float32)
            self.overflowed[column] |= pc.match_substring_regex(cells.filter(np.isinf(single)), "[0-9]").true_count > 0
            huge = (np.abs(single) >= 2**53) & np.isfinite(single)
            self.merged[column] |= len(cells.filter(huge).unique()) > len(np.unique(single[huge]))


class Midpoints:
    """The rare decimals that parsers round to different float32 values.

    Rounding to float64 first can put a decimal on the midpoint of two float32 values, and a hasty parser can put it
    on the far side of one. The two neighbours then count as one.
    """

    def __init__(self) -> None:
        # For each pair of neighbours, by the bits of the smaller: the bits that both count as.
        self._counted: dict[int, int] = {}

    @property
    def too_many(self) -> bool:
        return len(self._counted) > MOST_ALIASES

    def see(self, text: pa.Array, numbers: Floats) -> None:
        if self.too_many:
            return
        doubtful = numbers[_doubtful(text, numbers)]
        for lower, own in zip(_bits(doubtful * (1 - _SLACK)), _bits(doubtful), strict=True):
            self._counted[lower] = min(own, self._counted.get(lower, own))

    def aliases(self) -> list[tuple[int, int]]:
        """Pairs that share a value join in a run, which all counts as one."""
        counted_as: dict[int, int] = {}
        for lower, own in sorted(self._counted.items()):
            counted_as[lower + 1] = counted_as.setdefault(lower, own)
        return sorted((seen, counted) for seen, counted in counted_as.items() if seen != counted)


def unmistakable(text: pa.Array, numbers: Floats) -> pa.Array:
    """With each doubtful decimal replaced by the float32 that it stands for."""
    doubtful = _doubtful(text, numbers)
    spelled = pa.array(map(repr, numbers[doubtful].astype(np.float32).tolist()), pa.string())
    return pc.replace_with_mask(text, pa.array(doubtful), spelled)


def _bits(numbers: Floats) -> list[int]:
    return list(map(int, numbers.astype(np.float32).view(np.uint32)))


def _doubtful(text: pa.Array, numbers: Floats) -> Mask:
    size = np.abs(numbers)
    below = (size * (1 - _SLACK)).astype(np.float32)
    above = (size * (1 + _SLACK)).astype(np.float32)
    near = below < above
    # Every parser breaks an exact tie the same way. Most are whole numbers, which need no closer look.
    at = np.flatnonzero(near)
    lengths = np.asarray(pc.binary_length(text.take(at)))
    near[at] = (numbers[at] % 1 != 0) | (size[at] >= 10.0**_EXACT_DIGITS) | (lengths > _EXACT_DIGITS)
    at = np.flatnonzero(near)
    for index, cell in zip(at, text.take(at).to_pylist(), strict=True):
        midpoint = (float(below[index]) + float(above[index])) / 2
        near[index] = Decimal(cell).copy_abs() != Decimal(midpoint)
    return near
