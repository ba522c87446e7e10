"""Many cells in one Arrow array, so that work on them costs the same however many columns they are in."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# A flag for each column, or for each cell as [column, row].
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Block:
    # Strings, column after column. Null stands for a missing value.
    cells: pa.Array
    rows: int

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]]) -> "Block":
        return cls(pa.array(list(chain.from_iterable(zip(*rows, strict=True))), pa.string()), len(rows))

    def columns(self, chosen: Mask) -> "Block":
        if chosen.all():
            return self
        runs = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2) * self.rows
        pieces = [self.cells[start:end] for start, end in runs.tolist()]
        return Block(pa.concat_arrays(pieces or [self.cells[:0]]), self.rows)

    def head(self, rows: int) -> "Block":
        places = np.arange(len(self.cells)).reshape(-1, self.rows)[:, :rows]
        return Block(self.cells.take(places.ravel()), places.shape[1])

    def without(self, missing: Mask) -> "Block":
        if not missing.any():
            return self
        return Block(pc.if_else(missing.ravel(), None, self.cells), self.rows)

    def floats(self) -> Floats:
        """NaN where a value is missing."""
        return np.asarray(self.cells.cast(pa.float64())).reshape(-1, self.rows)

    def misfits(self, pattern: str) -> Mask:
        """The cells that neither match nor are missing."""
        return ~np.asarray(pc.match_substring_regex(self.cells, pattern).fill_null(True)).reshape(-1, self.rows)

    def all_match(self, pattern: str) -> Mask:
        """The columns that have no misfit."""
        return np.asarray(~self.misfits(pattern).any(axis=1))

    def holds(self, character: str) -> Mask:
        """The columns in which it occurs."""
        data = self.data().tobytes()
        bounds = pairwise(self.offsets()[:: self.rows].tolist())
        return np.array([data.find(character.encode(), start, end) >= 0 for start, end in bounds], bool)

    def offsets(self) -> NDArray[np.int32]:
        """Where each cell starts in `data`, and where the last ends."""
        return np.frombuffer(self.cells.buffers()[1], np.int32, len(self.cells) + 1, self.cells.offset * 4)

    def data(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.cells.buffers()[2] or b"", np.uint8)[: self.offsets()[-1]]
