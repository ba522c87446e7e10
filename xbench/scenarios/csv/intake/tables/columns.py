"""What the columns hold, gathered block by block. Each fact is an array, with an entry for each column."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xbench.scenarios.csv.intake.tables import spelling
from xbench.scenarios.csv.intake.tables.block import Block, Floats, Mask

_PROBE_ROWS = 64


class Marks:
    """The spellings that may mean a missing value. The first is the empty cell."""

    def __init__(self, given: Collection[str]) -> None:
        self.spellings = np.array(sorted({"", *spelling.MISSING_MARKS, *given}))
        self._set = pa.array(self.spellings)
        self._longest = max(len(mark.encode()) for mark in self.spellings)
        self._ends_one = np.isin(np.arange(256), [mark.encode()[-1] for mark in self.spellings[1:]])

    def find(self, block: Block) -> NDArray[np.int32]:
        """For each cell, the index of its spelling, or -1."""
        offsets = block.offsets()
        lengths = np.diff(offsets)
        found: NDArray[np.int32] = (lengths == 0).astype(np.int32) - 1
        # Looking a cell up takes far longer than ruling it out by its length or its last byte.
        likely = (lengths > 0) & (lengths <= self._longest)
        if likely.any():
            at = np.flatnonzero(likely & self._ends_one.take(block.data().take(offsets[1:] - 1)))
            found[at] = pc.index_in(block.cells.take(at), self._set).fill_null(-1)
        return found.reshape(-1, block.rows)


class Columns:
    def __init__(self, as_text: Mask, marks: Marks) -> None:
        self.marks = marks
        self.records = 0
        self.values = np.zeros(len(as_text), int)
        # With each decimal mark, whether every value so far is a number; and whether one that every parser reads.
        self.fits = {".": ~as_text, ",": ~as_text}
        self.plain = ~as_text
        # What its numbers hold.
        self.holds = {character: np.zeros_like(as_text) for character in "., "}
        # As [column, spelling].
        self.marked = np.zeros((len(as_text), len(marks.spellings)), bool)
        # All its values are two capitals, among which NA is Namibia or North America.
        self.two_letter_codes = np.ones_like(as_text)
        # The record that made text of a column of numbers, or 0.
        self.spoiled_at = np.zeros(len(as_text), int)

    def see(self, block: Block) -> tuple[Block, Floats]:
        """Returns the plain columns and their numbers, since they had to be parsed to tell."""
        if not self.records and block.rows > _PROBE_ROWS:
            # A few rows rule out most kinds of value, at little cost.
            self.see(block.head(_PROBE_ROWS))
            self.records = self.values[:] = 0
        found = self.marks.find(block)
        values = block.without(found >= 0)
        parsed = self._plain_numbers(values)
        self.two_letter_codes[self.two_letter_codes] = values.columns(self.two_letter_codes).all_match("^[A-Z][A-Z]$")
        self._see_marks(found, np.ones_like(self.plain))
        # A plain 1.234 is also a number if the point groups thousands.
        dotted = self.plain & self.fits[","]
        dotted[dotted] = values.columns(dotted).holds(".")
        self.holds["."] |= dotted
        self.fits[","][dotted] = values.columns(dotted).all_match(spelling.NUMBER[","])
        self._see_spelling(block, (self.fits["."] | self.fits[","]) & ~self.plain)
        self.values += (found < 0).sum(axis=1)
        self.records += block.rows
        return parsed

    def _plain_numbers(self, values: Block) -> tuple[Block, Floats]:
        chosen = values.columns(self.plain)
        with suppress(pa.ArrowInvalid):
            numbers = chosen.floats()
            # Arrow also takes spellings of NaN, such as nan(1), that Python refuses.
            if np.count_nonzero(np.isnan(numbers)) == chosen.cells.null_count and not _has_leading_zero(chosen):
                return chosen, numbers
        self.plain[self.plain] = chosen.all_match(spelling.PLAIN_NUMBER)
        chosen = values.columns(self.plain)
        return chosen, chosen.floats()

    def _see_marks(self, found: NDArray[np.int32], chosen: Mask) -> None:
        at = np.flatnonzero(found > 0)
        self.marked[np.flatnonzero(chosen)[at // found.shape[1]], found.ravel()[at]] = True

    def _see_spelling(self, block: Block, chosen: Mask) -> None:
        if not chosen.any():
            return
        block = Block(pc.utf8_trim(block.columns(chosen).cells, spelling.PADDING), block.rows)
        found = self.marks.find(block)
        values = block.without(found >= 0)
        misfits = {mark: values.misfits(spelling.NUMBER[mark]) for mark in ".,"}
        spoilers = np.where(self.fits["."][chosen, None], misfits["."], misfits[","])
        for mark in ".,":
            self.fits[mark][chosen] &= ~misfits[mark].any(axis=1)
        for character, holds in self.holds.items():
            holds[chosen] |= values.holds(character)
        is_text = ~(self.fits["."] | self.fits[","])[chosen]
        self._see_marks(np.where(is_text[:, None], -1, found), chosen)
        spoiled = is_text & (self.values[chosen] + (found < 0).sum(axis=1) > 2 * spoilers.sum(axis=1))
        if spoiled.any():
            # Codes with a leading zero are no surprise.
            spoiled &= (spoilers & values.misfits("^0[0-9]+$")).any(axis=1)
            self.spoiled_at[chosen] = spoiled * (self.records + spoilers.argmax(axis=1) + 1)


def _has_leading_zero(values: Block) -> bool:
    """Whether some cell, after any sign, starts with a zero and another digit. A pattern would take far longer."""
    offsets, data = values.offsets(), values.data()
    if not len(data):
        return False
    first = data.take(offsets[:-1], mode="clip")
    starts = offsets[:-1] + ((first == ord("-")) | (first == ord("+")))
    zero = data.take(starts, mode="clip") == ord("0")
    digit = data.take(starts + 1, mode="clip") - ord("0") < 10
    return bool((zero & digit & (starts + 1 < offsets[1:])).any())
