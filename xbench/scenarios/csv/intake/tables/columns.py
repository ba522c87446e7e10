"""What one column holds, gathered block by block; and its cells in their plain spelling."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xbench.scenarios.csv.intake.tables import spelling

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Cells:
    """A column's cells in one block, in the plain spelling; null where missing."""

    text: pa.Array
    # For a column of numbers; NaN where missing.
    numbers: Floats | None = None


@dataclass(frozen=True)
class Rule:
    """How to read a column."""

    # None for text.
    decimal: str | None
    # The marks in it that mean a missing value.
    missing: frozenset[str] = frozenset()
    # Its numbers are not spelled as every parser reads them.
    respell: bool = False

    def apply(self, text: pa.Array) -> Cells:
        if self.decimal is None:
            return Cells(_without(text, self.missing) if self.missing else text)
        if not self.respell:
            text = _without(text, self.missing | {""})
        else:
            text = _without(pc.utf8_trim(text, spelling.PADDING), self.missing | {""})
            text = pc.replace_substring_regex(text, f"[{spelling.GROUP_MARKS[self.decimal]}]", "")
            text = pc.replace_substring(pc.replace_substring(text, self.decimal, "."), "−", "-")
        return Cells(text, _floats(text.cast(pa.float64())))


class Marks:
    """The spellings that may mean a missing value."""

    def __init__(self, given: Collection[str]) -> None:
        self.spellings = sorted({"", *spelling.MISSING_MARKS, *given})
        self._set = pa.array(self.spellings)
        self._longest = max(len(mark.encode()) for mark in self.spellings)

    def take_out(self, text: pa.Array) -> tuple[pa.Array, set[str]]:
        """The cells with nulls for the marks, and which marks there were."""
        if np.diff(_offsets(text)).min() > self._longest:
            return text, set()
        which = pc.index_in(text, self._set)
        if which.null_count == len(which):
            return text, set()
        found = {self.spellings[index] for index in which.drop_null().unique().to_pylist()}
        return pc.if_else(which.is_null(), text, None), found - {""}


class ColumnSurvey:
    def __init__(self) -> None:
        # The decimal marks with which every value so far is a number.
        self.decimals = {".", ","}
        # Which of '.' and ',' its numbers hold.
        self.punctuation: set[str] = set()
        self.marks: set[str] = set()
        self.values = 0
        self.respell = False
        # All its values are two capitals, among which NA is Namibia or North America.
        self.two_letter_codes = True
        # The record that made text of a column of numbers.
        self.spoiled_at: int | None = None

    def see(self, text: pa.Array, marks: Marks, records_before: int) -> Cells | None:
        """Returns the cells if they are plain numbers, since they had to be parsed to tell."""
        values, found = marks.take_out(text)
        cells = None
        if self.decimals and not self.respell and (numbers := _plain_numbers(values)) is not None:
            cells = Cells(values, numbers)
            if "," in self.decimals and b"." in joined(values.drop_null()).tobytes():
                self.punctuation.add(".")
                if not _all_match(values, spelling.NUMBER[","]):
                    self.decimals = {"."}
        elif self.decimals:
            values, trimmed = marks.take_out(pc.utf8_trim(text, spelling.PADDING))
            self._see_spelling(values, records_before)
            self.respell = True
            found |= trimmed if self.decimals else set()
        self.marks |= found
        count = len(values) - values.null_count
        self.values += count
        if self.two_letter_codes and count:
            self.two_letter_codes = not self.decimals and _all_match(values, "^[A-Z][A-Z]$")
        return cells

    def _see_spelling(self, values: pa.Array, records_before: int) -> None:
        data, before = joined(values.drop_null()).tobytes(), self.decimals
        self.punctuation |= {mark for mark in ".," if mark.encode() in data}
        self.decimals = {mark for mark in before if _all_match(values, spelling.NUMBER[mark])}
        if not self.decimals:
            self._see_spoilers(values, "." if "." in before else ",", records_before)

    def _see_spoilers(self, values: pa.Array, decimal: str, records_before: int) -> None:
        odd = pc.invert(pc.match_substring_regex(values, spelling.NUMBER[decimal]))
        spoilers = values.filter(odd)
        numbers = self.values + len(values) - values.null_count - len(spoilers)
        if numbers > len(spoilers) > 0 and not _all_match(spoilers, "^0[0-9]+$"):
            self.spoiled_at = records_before + pc.index(odd, True).as_py() + 1


def _without(text: pa.Array, marks: Collection[str]) -> pa.Array:
    marked = pc.is_in(text, pa.array(list(marks)))
    return pc.if_else(marked, None, text) if marked.true_count else text


def _all_match(values: pa.Array, pattern: str) -> bool:
    # Most columns that fail do so at once, and Arrow compiles the pattern anew for each call.
    if any(cell and not re.match(pattern, cell) for cell in values[:8].to_pylist()):
        return False
    return not pc.match_substring_regex(values, pattern).false_count


def _plain_numbers(values: pa.Array) -> Floats | None:
    try:
        values[:16].cast(pa.float64())  # Arrow is slow to fail on each of many cells.
        numbers = _floats(values.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    # Arrow also takes spellings of NaN, such as nan(1), that Python refuses.
    if np.count_nonzero(np.isnan(numbers)) > values.null_count or _has_leading_zero(values):
        return None
    return numbers


def _has_leading_zero(values: pa.Array) -> bool:
    """Whether some cell, after any sign, starts with a zero and another digit."""
    values = values.drop_null()
    if not len(values):
        return False
    offsets, data = _offsets(values), np.frombuffer(values.buffers()[2], np.uint8)
    first = data.take(offsets[:-1])
    starts = offsets[:-1] + ((first == ord("-")) | (first == ord("+")))
    zero, digit = data.take(starts, mode="clip") == ord("0"), data.take(starts + 1, mode="clip") - ord("0") < 10
    return bool((zero & digit & (starts + 1 < offsets[1:])).any())


def _floats(numbers: pa.Array) -> Floats:
    floats: Floats = numbers.to_numpy(zero_copy_only=False)
    return floats


def _offsets(text: pa.Array) -> NDArray[np.int32]:
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, text.offset * 4)


def joined(text: pa.Array) -> NDArray[np.uint8]:
    """All the cells, back to back."""
    if not len(text):
        return np.empty(0, np.uint8)
    offsets = _offsets(text)
    return np.frombuffer(text.buffers()[2], np.uint8)[offsets[0] : offsets[-1]]
