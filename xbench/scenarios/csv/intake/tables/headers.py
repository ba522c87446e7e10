"""Telling titles, a header and data apart, among a table's first rows."""

import re
from collections import Counter
from collections.abc import Collection
from enum import Enum, auto

from xbench.scenarios.csv.intake.tables.rows import usual_width
from xbench.scenarios.csv.intake.tables.spelling import MISSING_MARKS, is_numeral

Cells = list[str]

_ROWS_JUDGED = 100
# This many columns are judged at each end of a row.
_COLUMNS_JUDGED = 200
_NO_UNIT = {"", "-", "--", "–", "—"}
_YEAR = re.compile("(18|19|20|21)[0-9][0-9]$")


class FirstRow(Enum):
    """What a table's first row seems to be."""

    NAMES = auto()
    # The row is text above text, so it probably holds names, but nothing shows it.
    WORDS = auto()
    DATA = auto()
    UNCLEAR = auto()


class _Clue(Enum):
    """How a cell of the first row compares with the column below it. Codes are dates, times and identifiers."""

    NUMBER = auto()
    LIKE_THE_REST = auto()
    YEAR_ABOVE_OTHER_VALUES = auto()
    WORD_ABOVE_NUMBERS = auto()
    WORD_ABOVE_CODES = auto()
    NOTHING = auto()


def judge(table: list[Cells], na: Collection[str] = ()) -> FirstRow:
    """Tell what the first row is, by how its cells differ from those below."""
    first = table[0]
    # Where files were joined, the header recurs, perhaps after a byte order mark.
    repeats = (first, ["\ufeff" + first[0], *first[1:]])
    records = [row for row in table if len(row) == len(first) and row not in repeats]
    below = records[:_ROWS_JUDGED]

    clues = _clues(first, below, na)
    like_data = clues[_Clue.NUMBER] + clues[_Clue.LIKE_THE_REST]
    years = clues[_Clue.YEAR_ABOVE_OTHER_VALUES]
    if clues[_Clue.WORD_ABOVE_NUMBERS] or years > max(2, 3 * like_data):
        return FirstRow.NAMES
    if not clues[_Clue.LIKE_THE_REST] and _numbers_the_columns(first, below):
        return FirstRow.NAMES
    if clues[_Clue.WORD_ABOVE_CODES] or years > 1:
        return FirstRow.UNCLEAR if like_data else FirstRow.NAMES
    if like_data:
        return FirstRow.DATA
    if years:
        return FirstRow.UNCLEAR
    return FirstRow.WORDS


def holds_units(row: Cells, rest: list[Cells], na: Collection[str]) -> bool:
    """Return whether the row below a header gives the columns' units, as `,m,°C` does, and so is no record."""
    below = [other for other in rest if len(other) == len(row) and any(other)][:_ROWS_JUDGED]
    if set(row) <= _NO_UNIT:
        has_numbers = any(is_numeral(cell) for other in below for cell in other)
        is_unique = not any(set(other) <= _NO_UNIT for other in below)
        return len(row) > 1 and has_numbers and is_unique
    clues = _clues(row, below, na)
    # A record with a word for a missing number still has other values, such as a name or a number.
    like_values = clues[_Clue.NUMBER] + clues[_Clue.YEAR_ABOVE_OTHER_VALUES] + clues[_Clue.NOTHING]
    return clues[_Clue.WORD_ABOVE_NUMBERS] > like_values and not clues[_Clue.LIKE_THE_REST]


def _clues(first: Cells, below: list[Cells], na: Collection[str]) -> Counter[_Clue]:
    missing = {"", *MISSING_MARKS, *na}
    clues: Counter[_Clue] = Counter()
    for index, cell in enumerate(first):
        from_nearer_end = min(index, len(first) - index)
        if cell in missing or from_nearer_end >= _COLUMNS_JUDGED:
            continue
        column = [row[index] for row in below if row[index] not in missing]
        clues[_clue(cell, column)] += 1
    return clues


def _clue(cell: str, column: Cells) -> _Clue:
    if is_numeral(cell):
        if _YEAR.match(cell) and column and not any(map(_YEAR.match, column)):
            return _Clue.YEAR_ABOVE_OTHER_VALUES
        return _Clue.NUMBER
    if not column:
        return _Clue.NOTHING
    if cell in column:
        return _Clue.LIKE_THE_REST
    if sum(map(is_numeral, column)) >= 0.8 * len(column):
        return _Clue.WORD_ABOVE_NUMBERS
    codes = list(filter(_has_digit, column))
    if len(codes) < 0.9 * len(column):
        return _Clue.NOTHING
    if not _has_digit(cell):
        return _Clue.WORD_ABOVE_CODES
    if _shape(cell) in map(_shape, codes):
        return _Clue.LIKE_THE_REST
    return _Clue.NOTHING


def _numbers_the_columns(first: Cells, below: list[Cells]) -> bool:
    """Return whether the row's numbers are 0, 1, 2..., the names that pandas gives to columns that have none."""
    places = [index for index, cell in enumerate(first) if is_numeral(cell)]
    if len(places) < 2 or not below:
        return False
    numbers = _at(first, places)
    if numbers[0] != "0" or not _counts_up(numbers):
        return False
    rows = [_at(row, places) for row in below]
    if len(places) == 2 and first[0]:
        # "0,1" is a common record too, so it is a header only above decimals.
        return all(map(_are_decimals, rows))
    return not any(map(_counts_up, rows))


def title_rows(table: list[Cells], header: bool | None) -> int:
    """Count the rows, blank ones included, above the first that fits the table."""
    width = usual_width(table[1:] or table)
    fitting = sum(len(row) == width for row in table)
    candidates = sum(any(row) and not row[0].startswith("#") for row in table)
    # Unless a fifth of the rows share a width, the width says nothing about where the table starts.
    if 5 * fitting >= candidates:
        for index, row in enumerate(table[:_ROWS_JUDGED]):
            if not any(row) or len(row) != width:
                continue
            if header is False or not _is_title(row, table[index + 1 :]):
                return index
    return leading_blank_rows(table)


def leading_blank_rows(table: list[Cells]) -> int:
    return next(index for index, row in enumerate(table) if any(row))


def _is_title(row: Cells, rest: list[Cells]) -> bool:
    """Return whether a row that is as wide as the table is a title, as one that a spreadsheet has padded is."""
    filled = list(filter(None, row))
    table = [other for other in rest if len(other) == len(row) and any(other)]
    if len(table) < 2 or is_numeral(filled[0]):
        return False
    is_comment = row[0].startswith("#")
    is_above_blank_row = not any(rest[0])
    if len(row) == 1:
        is_set_apart = is_above_blank_row and all(map(any, rest[1:3]))
        return is_comment or is_set_apart
    if not (_is_sparse(row) or is_comment or is_above_blank_row):
        return False
    # If this row is a title, the header is the first row below it that is not sparse.
    header_at = next((at for at, other in enumerate(table[:20]) if not _is_sparse(other)), 0)
    verdict = judge(table[header_at:])
    if verdict is FirstRow.WORDS:
        # An index column has no name, so ",value" is a header.
        is_index_header = len(row) == 2 and not row[0]
        return len(filled) == 1 and not is_index_header
    return verdict is FirstRow.NAMES


def may_be_header_above_units(table: list[Cells], start: int, na: Collection[str]) -> bool:
    """Return whether what looks like a title and the header at `start` could as well be a header and its units."""
    above = [row for row in table[:start] if any(row)]
    if not above or len(above[-1]) != len(table[start]):
        return False
    if _is_sparse(above[-1]) or above[-1][0].startswith("#"):
        return False
    records = table[start + 1 :]
    return judge([above[-1], *records], na) is FirstRow.NAMES and holds_units(table[start], records, na)


def is_one_column(above: list[Cells], table: list[Cells]) -> bool:
    """Return whether what looks like a title and a table is one column of text that holds the delimiter."""
    for row in above:
        if len(row) != 1 or not re.match(r"(?!sep=)\w", row[0]):
            return False
    first = table[0]
    if not first[-1] or any(map(is_numeral, first)):
        return False
    verdict = judge(table)
    if verdict is FirstRow.DATA:
        return True
    if verdict is FirstRow.NAMES:
        return False
    # A title has capitals or spaces, and a column's name seldom does.
    return bool(re.fullmatch("[a-z0-9_]+", above[0][0]))


def fitted(header: Cells, table: list[Cells], quoted: bool) -> Cells | None:
    """Mend a header that has one field more or fewer than the rows. Return None if nothing explains the difference."""
    width = len(table[0])
    rows = [row for row in table if len(row) == width]
    if len(header) == width + 1 and not header[-1]:
        return header[:-1]
    if len(header) != width - 1:
        return None
    if not any(row[-1] for row in rows):
        return [*header, ""]
    # R writes row names under no header. They all differ, and are quoted, or words, or the rows' numbers.
    labels = [row[0] for row in rows]
    if len(set(labels)) < len(labels):
        return None
    are_words = not any(map(is_numeral, labels))
    look_like_row_names = len(header) > 1 and (are_words or _counts_up(labels))
    if quoted or look_like_row_names:
        return ["", *header]
    return None


def column_names(header: Cells) -> list[str]:
    """Return a different name for each column. An empty cell gets the column's number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)


def _at(row: Cells, places: list[int]) -> Cells:
    return [row[index] for index in places]


def _is_sparse(row: Cells) -> bool:
    return sum(map(bool, row)) <= max(1, len(row) // 2)


def _has_digit(cell: str) -> bool:
    return bool(re.search("[0-9]", cell))


def _are_decimals(cells: Cells) -> bool:
    return all("." in cell for cell in cells if cell)


def _shape(cell: str) -> str:
    """Reduce each run of digits to "9" and each run of letters to "a", so that "AB-12" becomes "a-9"."""
    return re.sub(r"[^\W\d]+", "a", re.sub("[0-9]+", "9", cell))


def _counts_up(cells: Cells) -> bool:
    if not re.fullmatch("[0-9]{1,9}", cells[0]):
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))
