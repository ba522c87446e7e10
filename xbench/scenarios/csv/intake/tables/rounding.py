"""The rare decimals that parsers round to different float32 values.

Rounding to float64 first can put a decimal on the midpoint of two float32 values, and a hasty parser can put it on
the far side of one. The two neighbours then count as one.
"""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xbench.scenarios.csv.intake.tables.columns import Floats

# Each alias blunts the digest and is sent to every trial. Past this many, a copy spells such numbers unmistakably.
MOST_ALIASES = 1000

_SLACK = 2.0**-50  # Four to eight float64 ulps.
_EXACT_DIGITS = 15


class Midpoints:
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
    with np.errstate(over="ignore"):
        spelled = pa.array(map(repr, numbers[doubtful].astype(np.float32).tolist()), pa.string())
    return pc.replace_with_mask(text, pa.array(doubtful), spelled)


def _bits(numbers: Floats) -> list[int]:
    with np.errstate(over="ignore"):
        bits: list[int] = numbers.astype(np.float32).view(np.uint32).tolist()
    return bits


def _doubtful(text: pa.Array, numbers: Floats) -> NDArray[np.bool_]:
    with np.errstate(over="ignore"):
        size = np.abs(numbers)
        near = (size * (1 - _SLACK)).astype(np.float32) < (size * (1 + _SLACK)).astype(np.float32)
    if not near.any():
        return near
    # Every parser breaks an exact tie the same way. Most are whole numbers, which need no closer look.
    at = np.flatnonzero(near)
    near[at] = (numbers[at] % 1 != 0) | (size[at] >= 10.0**_EXACT_DIGITS) | (_lengths(text, at) > _EXACT_DIGITS)
    at = np.flatnonzero(near)
    for index, cell in zip(at, text.take(at).to_pylist(), strict=True):
        value = float(numbers[index])
        with np.errstate(over="ignore"):
            below, above = (float(np.float32(value * (1 + slack))) for slack in (-_SLACK, _SLACK))
        near[index] = not (value == (below + above) / 2 and Decimal(cell) == Decimal(value))
    return near


def _lengths(text: pa.Array, at: NDArray[np.intp]) -> NDArray[np.int32]:
    lengths: NDArray[np.int32] = pc.binary_length(text.take(at)).to_numpy()
    return lengths
