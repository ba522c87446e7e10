"""Telling titles, a header and data apart, among a table's first rows."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

from xbench.scenarios.csv.intake.tables.spelling import is_missing, is_numeral

Cells = Sequence[str]

_MOST_TITLE_ROWS = 100
_ROWS_JUDGED = 100


class FirstRow(Enum):
    NAMES = auto()
    # All is text, and nothing speaks against names.
    PROBABLY_NAMES = auto()
    DATA = auto()
    UNCLEAR = auto()


def judge(first: Cells, below: Sequence[Cells]) -> FirstRow:
    """What the first row is, by how its cells differ from those below, which are of the same width."""
    below = below[:_ROWS_JUDGED]
    names = years = data = 0
    for index, cell in enumerate(first):
        if is_missing(cell):
            continue
        column = [row[index] for row in below if not is_missing(row[index])]
        if is_numeral(cell):
            if _is_year(cell) and column and not any(map(_is_year, column)):
                years += 1
            else:
                data += 1
        elif cell in column and sum(row == first for row in below) == 0:
            data += 1
        elif column and sum(map(is_numeral, column)) >= 0.8 * len(column):
            return FirstRow.NAMES
        elif column and sum(map(_has_digit, column)) >= 0.9 * len(column):
            # Dates, times and identifiers.
            names += not _has_digit(cell)
            data += _has_digit(cell) and _shape(cell) in map(_shape, column)
    if _counts_columns(first) and below and not any(map(_counts_up, below)):
        return FirstRow.NAMES
    if years > max(2, 3 * data):
        return FirstRow.NAMES
    if names or years > 1:
        return FirstRow.UNCLEAR if data else FirstRow.NAMES
    if data:
        return FirstRow.DATA
    return FirstRow.UNCLEAR if years else FirstRow.PROBABLY_NAMES


def title_rows(rows: Sequence[Cells], width: int, header: bool | None) -> int:
    """How many rows, blank ones included, lie above the table."""
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if any(row) and len(row) == width and (header is False or not _is_title(row, rows[index + 1 :])):
            return index
    return 0


def _is_title(row: Cells, rest: Sequence[Cells]) -> bool:
    """For a row as wide as the table: a spreadsheet pads its titles with empty cells."""
    width, filled = len(row), [cell for cell in row if cell]
    table = [other for other in rest if len(other) == width and any(other)]
    if len(table) < 2 or is_numeral(filled[0]):
        return False
    if width == 1:
        return row[0].startswith("#") or (not any(rest[0]) and all(map(any, rest[1:3])))
    sparse = len(filled) <= max(1, width // 2)
    if not (sparse or row[0].startswith("#") or not any(rest[0])):
        return False
    # The first row below that is not itself sparse would be the header.
    at = next((at for at, other in enumerate(table[:20]) if sum(map(bool, other)) > max(1, width // 2)), 0)
    verdict = judge(table[at], table[at + 1 :])
    if verdict is FirstRow.NAMES:
        return True
    # An index column has no name, so ",value" is a header.
    return verdict is FirstRow.PROBABLY_NAMES and len(filled) == 1 and (bool(row[0]) or width > 2)


def column_names(header: Cells) -> list[str]:
    """A different name for each column. An empty cell gets the column's number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(18|19|20|21)[0-9][0-9]", cell))


def _has_digit(cell: str) -> bool:
    return bool(re.search("[0-9]", cell))


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub("[0-9]+", "9", cell))


def _counts_up(row: Cells) -> bool:
    whole = all(re.fullmatch("[0-9]{1,9}", cell) for cell in row)
    return whole and all(int(after) == int(before) + 1 for before, after in pairwise(row))


def _counts_columns(row: Cells) -> bool:
    """Whether it is 0, 1, 2..., the header that pandas gives to unnamed columns."""
    numbers = row if row[0] else row[1:]
    return len(row) > 2 and numbers[0] == "0" and _counts_up(numbers)
