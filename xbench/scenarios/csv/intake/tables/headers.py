"""Telling titles, a header and data apart, among a table's first rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from enum import Enum, auto

from xbench.datasets.intake.job import counted
from xbench.datasets.model import DataSpec
from xbench.errors import XbenchError
from xbench.scenarios.csv.intake.tables.rows import Row, usual_width
from xbench.scenarios.csv.intake.tables.spelling import MISSING_MARKS, is_numeral

Cells = list[str]

_ROWS_JUDGED = 100
# At each end of a row.
_COLUMNS_JUDGED = 200


class FirstRow(Enum):
    NAMES = auto()
    # All is text, and nothing speaks against names.
    PROBABLY_NAMES = auto()
    DATA = auto()
    UNCLEAR = auto()


def judge(first: Cells, below: Sequence[Cells], na: Collection[str] = ()) -> FirstRow:
    """What the first row is, by how its cells differ from those below."""
    # Where files were joined, the header recurs, perhaps after a byte order mark.
    repeats = (first, ["\ufeff" + first[0], *first[1:]])
    below = [row for row in below if len(row) == len(first) and row not in repeats][:_ROWS_JUDGED]
    missing = {"", *MISSING_MARKS, *na}
    signs: Counter[str] = Counter()
    for index, cell in enumerate(first):
        if min(index, len(first) - index) < _COLUMNS_JUDGED and cell not in missing:
            signs[_sign(cell, [row[index] for row in below if row[index] not in missing])] += 1
    data = signs["number"] + signs["like the rest"]
    if signs["word above numbers"] or signs["year"] > max(2, 3 * data):
        return FirstRow.NAMES
    if not signs["like the rest"] and _counts_columns(first, below):
        return FirstRow.NAMES
    if signs["word above codes"] or signs["year"] > 1:
        return FirstRow.UNCLEAR if data else FirstRow.NAMES
    if data:
        return FirstRow.DATA
    return FirstRow.UNCLEAR if signs["year"] else FirstRow.PROBABLY_NAMES


def _sign(cell: str, column: Cells) -> str:
    if is_numeral(cell):
        return "year" if _is_year(cell) and column and not any(map(_is_year, column)) else "number"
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


def _counts_columns(first: Cells, below: Sequence[Cells]) -> bool:
    """Whether its numbers are 0, 1, 2..., the names that pandas gives to columns that have none."""
    places = [index for index, cell in enumerate(first) if is_numeral(cell)]
    if len(places) < 2 or not below or [first[index] for index in places] != list(map(str, range(len(places)))):
        return False
    rows = [[row[index] for index in places] for row in below]
    if len(places) == 2 and first[0]:
        return all("." in cell or not cell for row in rows for cell in row)
    return not any(map(_counts_up, rows))


def one_column_lines(table: list[Cells]) -> int:
    """In a column of text that happens to hold the delimiter, how many rows come before the first that does. Else 0."""
    start = _title_rows(table, None)
    if not start or not all(len(row) == 1 and re.match(r"(?!sep=)\w", row[0]) for row in table[:start]):
        return 0
    verdict = judge(table[start], table[start + 1 :])
    if verdict is FirstRow.NAMES or any(map(is_numeral, table[start])) or not table[start][-1]:
        return 0
    # A title has capitals or spaces.
    return start if verdict is FirstRow.DATA or re.fullmatch("[a-z0-9_]+", table[0][0]) else 0


def find_start(rows: list[Row], table: list[Cells], spec: DataSpec, path: str) -> tuple[int, Cells]:
    """The index of the table's first row, and its cells. `table` holds those of all `rows`, trimmed."""
    top = next(index for index, cells in enumerate(table) if any(cells))
    start = max(top, _title_rows(table, spec.header))
    first = table[start]
    above = table[start - 1]
    if start == top:
        return start, first
    verdict = judge(first, table[start + 1 :])
    # Only a header below it shows that a row is a title. Otherwise it may be a header or a record of the wrong width.
    doubtful = any(above) and len(above) != len(first) and verdict is not FirstRow.NAMES
    doubtful = doubtful and not above[0].startswith(("#", "sep="))
    if doubtful and spec.header is not False:
        fitted = _fitted(above, table[start:], quoted=rows[start - 1].text[0] == rows[start].text[0] == '"')
        if fitted and (spec.header or judge(fitted, table[start:]) is not FirstRow.DATA):
            return start - 1, fitted
    if spec.skip_rows is not None:
        return top, table[top]
    is_named = spec.header or (verdict is FirstRow.PROBABLY_NAMES and spec.header is None)
    if not doubtful or (len(above) == 1 and is_named):
        return start, first
    line = rows[start].line
    raise XbenchError(
        f"{path}, line {line:,}: {counted(len(first), 'field')}, but line {line - 1:,} has {len(above):,}. "
        f"If line {line - 1:,} is the header, give it a name for each field. If it is only a title, pass --skip-rows "
        f"{line - 1}." + (" If each line is one value, pass --delimiter none." if len(above) == 1 else "")
    )


def _fitted(header: Cells, below: list[Cells], quoted: bool) -> Cells | None:
    """A header that is one field off, with a name for each field below it."""
    width = len(below[0])
    if len(header) == width + 1 and not header[-1]:
        return header[:-1]
    if len(header) != width - 1:
        return None
    if not any(row[-1] for row in below if len(row) == width):
        return [*header, ""]
    # R's row names are all different. They are in quotes, or else words or the row's number.
    labels = [row[0] for row in below if len(row) == width]
    like_names = len(header) > 1 and (_counts_up(labels) or not any(map(is_numeral, labels)))
    return ["", *header] if len(set(labels)) == len(labels) and (quoted or like_names) else None


def _title_rows(table: list[Cells], header: bool | None) -> int:
    """How many rows, blank ones included, lie above the first that fits the table."""
    width = usual_width(table[1:] or table)
    if 5 * sum(len(row) == width for row in table) < sum(any(row) and row[0][:1] != "#" for row in table):
        return 0
    for index, row in enumerate(table[:_ROWS_JUDGED]):
        if any(row) and len(row) == width and (header is False or not _is_title(row, table[index + 1 :])):
            return index
    return 0


def _is_title(row: Cells, rest: Sequence[Cells]) -> bool:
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
    verdict = judge(table[at], table[at + 1 :])
    if verdict is FirstRow.NAMES:
        return True
    # An index column has no name, so ",value" is a header.
    return verdict is FirstRow.PROBABLY_NAMES and len(filled) == 1 and (bool(row[0]) or len(row) > 2)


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


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(18|19|20|21)[0-9][0-9]", cell))


def _shape(cell: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub("[0-9]+", "9", cell))


def _counts_up(cells: Cells) -> bool:
    start = int(cells[0]) if re.fullmatch("[0-9]{1,9}", cells[0]) else 0
    return all(cell == str(number) for number, cell in enumerate(cells, start))
