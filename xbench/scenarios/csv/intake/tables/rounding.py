"""What rounding to float32 does to a table's numbers."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from xbench.datasets.intake.job import some
from xbench.scenarios.csv.intake.tables.block import Block, Floats, Mask, matches
from xbench.scenarios.csv.intake.tables.columns import text_flags

# Each alias blunts the digest and is sent to every trial. Past this many, a copy spells such numbers unmistakably.
MOST_ALIASES = 1000

_SLACK = 2.0**-50  # Four to eight float64 ulps.


class Rounding:
    """Finds the columns that lose values, and the rare decimals that parsers round differently.

    Rounding to float64 first can put a decimal on the midpoint of two float32 values, and a hasty parser can put it
    on the far side of one. The two neighbours then count as one.
    """

    def __init__(self) -> None:
        self.too_many = False
        # For each pair of neighbours, by the bits of the smaller: the bits that both count as.
        self._counted: dict[int, int] = {}
        self._merged: set[int] = set()
        self._overflowed: set[int] = set()

    def see(self, text: Block, numbers: Floats) -> None:
        # Written in eight characters with no exponent, a number below 2**24 comes to no harm.
        is_long = np.diff(text.offsets).max(initial=0) > 8 or (np.asarray(text.data).view(np.uint8) > ord("9")).any()
        size = np.fmax.reduce(np.abs(numbers), axis=1)
        if not is_long and not (size >= 2**24).any():
            return
        if not self.too_many:
            doubtful = numbers.ravel()[_doubtful(text.cells, numbers.ravel())]
            for lower, own in zip(_bits(doubtful * (1 - _SLACK)), _bits(doubtful), strict=True):
                self._counted[lower] = min(own, self._counted.get(lower, own))
            self.too_many = len(self._counted) > MOST_ALIASES
        unsettled = np.setdiff1d(np.arange(len(numbers)), list(self._merged))
        values = np.sort(numbers[unsettled], axis=1)
        single = values.astype(np.float32)
        merges = (single[:, 1:] == single[:, :-1]) & np.isfinite(single[:, 1:]) & (values[:, 1:] != values[:, :-1])
        self._merged.update(unsettled[merges.any(axis=1)])
        # These are too large for float64 to tell what was written.
        for column in np.flatnonzero(size >= 2**53).tolist():
            cells = text.cells[column * text.rows : (column + 1) * text.rows]
            single = numbers[column].astype(np.float32)
            if matches(cells.filter(np.isinf(single)), "[0-9]").any():
                self._overflowed.add(column)
            huge = (np.abs(single) >= 2**53) & np.isfinite(single)
            if len(cells.filter(huge).unique()) > len(np.unique(single[huge])):
                self._merged.add(column)

    def aliases(self) -> list[tuple[int, int]]:
        """Pairs that share a value join in a run, which all counts as one."""
        counted_as: dict[int, int] = {}
        for lower, own in sorted(self._counted.items()):
            counted_as[lower + 1] = counted_as.setdefault(lower, own)
        return sorted((seen, counted) for seen, counted in counted_as.items() if seen != counted)

    def notes(self, names: list[str]) -> Iterator[str]:
        for loss, columns in (("merges distinct values", self._merged), ("overflows", self._overflowed)):
            if lost := [names[column] for column in sorted(columns)]:
                yield f"Numbers are float32, which {loss} in: {some(lost)}. To keep them, pass {text_flags(lost)}."


def unmistakable(text: Block) -> pa.Array:
    """With each doubtful decimal replaced by the float32 that it stands for."""
    numbers = text.floats().ravel()
    doubtful = _doubtful(text.cells, numbers)
    spelled = pa.array(map(repr, numbers[doubtful].astype(np.float32).tolist()), pa.string())
    return pc.replace_with_mask(text.cells, pa.array(doubtful), spelled)


def _bits(numbers: Floats) -> list[int]:
    return list(map(int, numbers.astype(np.float32).view(np.uint32)))


def _doubtful(text: pa.Array, numbers: Floats) -> Mask:
    below = (numbers * (1 - _SLACK)).astype(np.float32)
    above = (numbers * (1 + _SLACK)).astype(np.float32)
    near = np.abs(below) < np.abs(above)
    # Every parser breaks an exact tie the same way. Most are whole numbers, which need no closer look.
    near[near] = ~matches(text.filter(near), r"^[-+]?[0-9]{1,15}(\.0*)?$")
    for index in np.flatnonzero(near):
        near[index] = Decimal(text[index].as_py()) != Decimal((float(below[index]) + float(above[index])) / 2)
    return near
