"""Deciding how to read each column, from what all of them hold."""

import shlex
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from xbench.datasets.intake.job import some
from xbench.datasets.model import DataSpec
from xbench.errors import XbenchError
from xbench.scenarios.csv.intake.tables import spelling
from xbench.scenarios.csv.intake.tables.block import Block, Mask
from xbench.scenarios.csv.intake.tables.columns import Columns
from xbench.scenarios.csv.intake.tables.layout import Layout


def text_flags(names: list[str]) -> str:
    return " ".join(f"--text {shlex.quote(name)}" for name in names[:5])


class Schema:
    """As it stands after the blocks that `columns` has seen."""

    def __init__(self, columns: Columns, names: list[str], layout: Layout, spec: DataSpec, decimal: str) -> None:
        self._columns = columns
        self._names = names
        self.decimal = decimal
        numeric = columns.fits[decimal].copy()
        # Those who group digits with spaces divide fields with semicolons, so between commas 101 340 is a list.
        self._lists = numeric & columns.holds[" "] & ~columns.holds["."] & ~columns.holds[","]
        self._lists &= layout.dialect.delimiter == "," and not spec.decimal
        numeric &= ~self._lists
        # A delimiter at the end of every row makes a column with no name and no cells.
        used = (columns.values > 0) | columns.marked.any(axis=1) | np.fromiter(map(bool, layout.names), bool)
        self.kept = np.arange(len(names)) <= np.flatnonzero(used).max(initial=0)
        self.numbers = numeric & self.kept
        self.texts = ~numeric
        self.respelled = self.numbers & (~columns.plain | (columns.holds["."] & (decimal == ",")))
        # In text, NA is a word like any other, until the table uses it for a missing number.
        spellings = columns.marks.spellings
        proven = columns.marked[numeric & (columns.values > 0)].any(axis=0)
        in_text = proven & ~(columns.two_letter_codes[:, None] & (spellings == "NA"))
        if spec.na:
            in_text = np.isin(spellings, spec.na)
        # As [column, spelling].
        self.missing = columns.marked & (numeric[:, None] | in_text)

    def numbers_of(self, block: Block) -> Block:
        """In their plain spelling, and null where missing."""
        block = block.columns(self.numbers)
        if not self.respelled.any():
            return block.without(self._columns.marks.find(block) >= 0)
        block = Block(pc.utf8_trim(block.cells, spelling.PADDING), block.rows)
        cells = block.without(self._columns.marks.find(block) >= 0).cells
        cells = pc.replace_substring_regex(cells, f"[{spelling.GROUP_MARKS[self.decimal]}]", "")
        return Block(pc.replace_substring(pc.replace_substring(cells, self.decimal, "."), "−", "-"), block.rows)

    def texts_of(self, block: Block) -> Block:
        """Empty where missing."""
        block = block.columns(self.texts)
        missing = self.missing[self.texts]
        if not missing.any():
            return block
        found = np.maximum(self._columns.marks.find(block), 0)
        return Block(block.without(np.take_along_axis(missing, found, axis=1)).cells.fill_null(""), block.rows)

    def named(self, chosen: Mask) -> list[str]:
        return [self._names[index] for index in np.flatnonzero(chosen)]

    def na(self) -> str | None:
        """The one mark that a reader of the source must be told. None if one is not enough."""
        needed = (self._marks(self.missing) - spelling.NAN_MARKS) | self._marks(self.missing[self.texts])
        if len(needed) > 1 or needed & self._marks(self._columns.marked & ~self.missing):
            return None
        return min(needed, default="")

    def changes(self) -> Iterator[str]:
        """What calls for a copy."""
        if names := self.named(self.respelled):
            how = "decimal commas" if self.decimal == "," else "padding or digit grouping"
            yield (
                f"Numbers with {how} were written plainly in: {some(names)}. "
                f"If a comma or point was misread, pass --decimal. If they are lists, pass {text_flags(names)}."
            )
        if not self.kept.all():
            yield "Empty, unnamed columns at the end of the rows were dropped."
        if self.na() is None:
            yield f"Missing values, marked {some(sorted(self._marks(self.missing)))}, were written as empty cells."

    def remarks(self) -> Iterator[str]:
        columns = self._columns
        if self.missing.any() and self.na() is not None:
            yield f"Cells marked {some(sorted(self._marks(self.missing)))} are missing values."
        if names := self.named((columns.marked & ~self.missing & self.missing.any(axis=0)).any(axis=1)):
            yield f"The same mark is kept as text in: {some(names)}. If it means missing there, pass it to --na."
        if places := [
            f"{self._names[at]} (record {columns.spoiled_at[at]:,})" for at in columns.spoiled_at.nonzero()[0]
        ]:
            yield (
                f"Read as text, though most cells are numbers: {some(places)}. If the rest mark missing values, pass "
                "--na; if their lines are no records, pass what they start with to --comment."
            )
        if names := self.named(self._lists):
            yield f"Read as lists, and so as text: {some(names)}. If the spaces group thousands, pass --decimal ."
        if names := self.named(self.texts & ~self._lists & (columns.fits["."] | columns.fits[","])):
            yield f"Read as text, since the decimal mark is '{self.decimal}': {some(names)}. --decimal sets the mark."

    def _marks(self, marked: Mask) -> set[str]:
        return set(self._columns.marks.spellings[marked.any(axis=0)].tolist())


def decimal_mark(columns: Columns, names: list[str], layout: Layout) -> str:
    """1,234 and 1.234 can be read with either mark, so other numbers must tell."""
    numeric = columns.fits["."] | columns.fits[","]
    points = numeric & ~columns.fits[","]
    commas = numeric & ~columns.fits["."]
    if layout.dialect.delimiter == ",":
        # Here a quoted 1,2 is as likely a list, and 192.168.100.200 is no number. Any sign of a point outweighs them.
        points |= numeric & columns.holds["."] & ~columns.holds[","]
    elif commas.any() and points.any():
        raise XbenchError(
            f"{layout.source.path}: column {names[points.argmax()]!r} has decimal points, but "
            f"{names[commas.argmax()]!r} has commas. Pass --decimal . or --decimal , and the other is read as text."
        )
    if points.any() or commas.any():
        return "." if points.any() else ","
    # Where the comma is the decimal mark, semicolons divide the fields.
    for mark in {",": "", ";": ",."}.get(layout.dialect.delimiter, ","):
        if unclear := [names[index] for index in np.flatnonzero(numeric & columns.holds[mark])]:
            raise XbenchError(
                f"{layout.source.path}: in column {unclear[0]!r}, numbers such as 1{mark}234 could be decimals, "
                f"thousands or lists. Name the mark with --decimal . or --decimal , or else pass {text_flags(unclear)}."
            )
    return "."
