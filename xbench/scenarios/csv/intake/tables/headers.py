"""Telling titles, a header and data apart, among a table's first rows."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Literal

from xbench.scenarios.csv.intake.tables.rows import usual_width
from xbench.scenarios.csv.intake.tables.spelling import MISSING_MARKS, is_numeral

Cells = list[str]
# Among nothing but text, a first row is "words": probably names.
FirstRow = Literal["names", "words", "data", "unclear"]

_ROWS_JUDGED = 100
# At each end of a row.
_COLUMNS_JUDGED = 200
_YEAR = re.compile("(18|19|20|21)[0-9][0-9]$")


def judge(table: list[Cells], na: Collection[str] = ()) -> FirstRow:
    """What the first row is, by how its cells differ from those below."""
    first = table[0]
    # Where files were joined, the header recurs, perhaps after a byte order mark.
    repeats = (first, ["\ufeff" + first[0], *first[1:]])
    below = [row for row in table if len(row) == len(first) and row not in repeats][:_ROWS_JUDGED]
    missing = {"", *MISSING_MARKS, *na}
    signs: Counter[str] = Counter()
    for index, cell in enumerate(first):
        if min(index, len(first) - index) < _COLUMNS_JUDGED and cell not in missing:
            signs[_sign(cell, [row[index] for row in below if row[index] not in missing])] += 1
    data = signs["number"] + signs["like the rest"]
    if signs["word above numbers"] or signs["year"] > max(2, 3 * data):
        return "names"
    if not signs["like the rest"] and _counts_columns(first, below):
        return "names"
    if signs["word above codes"] or signs["year"] > 1:
        return "unclear" if data else "names"
    if data:
        return "data"
    return "unclear" if signs["year"] else "words"


def _sign(cell: str, column: Cells) -> str:
    if is_numeral(cell):
        return "year" if _YEAR.match(cell) and column and not any(map(_YEAR.match, column)) else "number"
    if cell in column:
        return "like the rest"
    if column and sum(map(is_numeral, column)) >= 0.8 * len(column):
        return "word above numbers"
    # Dates, times and identifiers.
    codes = [other for other in column if re.search("[0-9]", other)]
    if not column or len(codes) < 0.9 * len(column):
        return ""
    if "9" not in _shape(cell):
        return "word above codes"
    return "like the rest" if _shape(cell) in map(_shape, codes) else ""


def _counts_columns(first: Cells, below: list[Cells]) -> bool:
    """Whether its numbers are 0, 1, 2..., the names that pandas gives to columns that have none."""
    places = [index for index, cell in enumerate(first) if is_numeral(cell)]
    if len(places) < 2 or not below or [first[index] for index in places] != list(map(str, range(len(places)))):
        return False
    rows = [[row[index] for index in places] for row in below]
    if len(places) == 2 and first[0]:
        return all("." in cell or not cell for row in rows for cell in row)
    return not any(map(_counts_up, rows))


def title_rows(table: list[Cells], header: bool | None) -> int:
    """How many rows, blank ones included, lie above the first that fits the table."""
    width = usual_width(table[1:] or table)
    if 5 * sum(len(row) == width for row in table) >= sum(any(row) and row[0][:1] != "#" for row in table):
        for index, row in enumerate(table[:_ROWS_JUDGED]):
            if any(row) and len(row) == width and (header is False or not _is_title(row, table[index + 1 :])):
                return index
    return next(index for index, row in enumerate(table) if any(row))


def _is_title(row: Cells, rest: list[Cells]) -> bool:
    """For a row as wide as the table: a spreadsheet pads its titles with empty cells."""
    filled = list(filter(None, row))
    table = [other for other in rest if len(other) == len(row) and any(other)]
    if len(table) < 2 or is_numeral(filled[0]):
        return False
    if len(row) == 1:
        return row[0].startswith("#") or (not any(rest[0]) and all(map(any, rest[1:3])))
    if not (_is_sparse(row) or row[0].startswith("#") or not any(rest[0])):
        return False
    # The first row below that is not itself sparse would be the header.
    at = next((at for at, other in enumerate(table[:20]) if not _is_sparse(other)), 0)
    verdict = judge(table[at:])
    # An index column has no name, so ",value" is a header.
    return verdict == "names" or (verdict == "words" and len(filled) == 1 and (bool(row[0]) or len(row) > 2))


def is_one_column(above: list[Cells], table: list[Cells]) -> bool:
    """Whether this is no title and table, but one column of text that happens to hold the delimiter."""
    if not all(len(row) == 1 and re.match(r"(?!sep=)\w", row[0]) for row in above):
        return False
    # A title has capitals or spaces.
    is_name = judge(table) == "data" or (judge(table) != "names" and bool(re.fullmatch("[a-z0-9_]+", above[0][0])))
    return is_name and bool(table[0][-1]) and not any(map(is_numeral, table[0]))


def fitted(header: Cells, table: list[Cells], quoted: bool) -> Cells | None:
    """A header that is one field off, with a name for each field below it."""
    rows = [row for row in table if len(row) == len(table[0])]
    if len(header) == len(rows[0]) + 1 and not header[-1]:
        return header[:-1]
    if len(header) != len(rows[0]) - 1:
        return None
    if not any(row[-1] for row in rows):
        return [*header, ""]
    # R's row names are all different. They are in quotes, or else words or the row's number.
    labels = [row[0] for row in rows]
    like_names = len(header) > 1 and (_counts_up(labels) or not any(map(is_numeral, labels)))
    return ["", *header] if len(set(labels)) == len(labels) and (quoted or like_names) else None


def column_names(header: Cells) -> list[str]:
    """A different name for each column. An empty cell gets the column's number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)


def _is_sparse(row: Cells) -> bool:
    return sum(map(bool, row)) <= max(1, len(row) // 2)


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub("[0-9]+", "9", cell))


def _counts_up(cells: Cells) -> bool:
    start = int(cells[0]) if re.fullmatch("[0-9]{1,9}", cells[0]) else 0
    return all(cell == str(number) for number, cell in enumerate(cells, start))
